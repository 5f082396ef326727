//! Which documents of a large collection are copied.
//!
//! A random share keeps the skew and the correlations, so what a query reads can be scaled up from
//! it. But a query for a few documents would find none in it. So the rows that such queries match are
//! copied too, up to a small part of the whole.

use bson::{Bson, Document, doc};

use super::script::Script;
use crate::{
    error::Result,
    job::{Conn, refusal::is_lasting},
    query,
    target::Namespace,
};

/// The runs of a shape that are replayed on a part of the data. Each may add rows to it.
const RUNS_ON_A_PART: usize = 48;
/// A shape's rows are copied if its runs match no more than this many each.
const FEW_ROWS: usize = 5;
/// Such rows are no random sample, and may make up at most this share of the copy.
const MOST_CHOSEN: f64 = 0.15;
/// And their ids must fit in a filter.
const MAX_CHOSEN_IDS: usize = 20_000;
/// The hashes of the ids are spread over this many buckets, of which some are taken.
const BUCKETS: i64 = 1 << 30;

/// The filter of about `wanted` of a collection's `documents`.
pub(super) async fn choose(
    source: &Conn,
    namespace: &Namespace,
    documents: u64,
    wanted: u64,
    scripts: &mut [Script<'_>],
) -> Result<Document> {
    let room = ((wanted as f64 * MOST_CHOSEN) as usize).min(MAX_CHOSEN_IDS);
    let mut own: Vec<&mut Script> =
        scripts.iter_mut().filter(|script| script.shape.namespace == *namespace).collect();
    own.sort_by_key(|script| script.shape.returned / script.shape.count.max(1));
    let mut ids = Vec::new();
    for script in own {
        script.most_runs = RUNS_ON_A_PART;
        if let Some(matched) = few_matches(source, script, room - ids.len()).await? {
            script.meets_all_rows = true;
            ids.extend(matched);
        }
    }
    let share = wanted.saturating_sub(ids.len() as u64) as f64 / documents as f64;
    let bucket = doc! { "$abs": { "$mod": [{ "$toHashedIndexKey": "$_id" }, BUCKETS] } };
    let random = doc! { "$expr": { "$lt": [bucket, share * BUCKETS as f64] } };
    Ok(if ids.is_empty() {
        random
    } else {
        doc! { "$or": [{ "_id": { "$in": ids } }, random] }
    })
}

/// The ids of all that a shape's runs match, if those are few. It takes one read of the source.
async fn few_matches(source: &Conn, script: &Script<'_>, room: usize) -> Result<Option<Vec<Bson>>> {
    let (shape, runs) = (script.shape, script.runs());
    let most = room.min(FEW_ROWS * runs.len());
    let is_plainly_many =
        shape.returns_matches() && shape.returned > shape.count.saturating_mul(FEW_ROWS as u64);
    if is_plainly_many || most == 0 || runs.iter().any(|run| run.query.filter.is_empty()) {
        return Ok(None);
    }
    let filter = query::or(runs.iter().map(|run| run.query.filter.clone()).collect());
    let pipeline = vec![
        doc! { "$match": filter },
        doc! { "$limit": most as i64 + 1 },
        doc! { "$project": { "_id": 1 } },
    ];
    let options = runs[0]
        .query
        .collation
        .iter()
        .map(|collation| ("collation".to_owned(), collation.into()))
        .collect();
    match source.pipeline(&shape.namespace, pipeline, options).await {
        Ok(found) if found.rows.len() <= most => {
            Ok(found.rows.iter().map(|row| row.id().ok()).collect())
        }
        // A `$text` or a `$near` cannot stand in an `$or`.
        Err(error) if !is_lasting(&error) => Err(error),
        _ => Ok(None),
    }
}
