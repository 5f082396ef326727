//! Measures what the server's plan cache does to a shape.
//!
//! An explain plans each run for its own values. A server that really runs them keeps one plan for as
//! long as it starts well enough, which can read far more. That matters only where the explains chose
//! different plans, so only those reads are really run, in the log's order, under the profiler.

use bson::{Document, doc};

use super::{explained::Explained, script::command_for};
use crate::{
    error::Result,
    job::{Conn, Find, refusal::is_lasting},
    query::Sort,
    target::Namespace,
    value::{count_at, documents_at},
    workload::Run,
};

/// A run that passes on more rows than this is left as it was explained, as they would cross the wire.
const MOST_ROWS: u64 = 10_000;
const MOST_BYTES: usize = 8 << 20;

/// A run, and what it read.
pub(super) struct Tried<'a> {
    pub run: &'a Run,
    pub explained: Explained,
}

/// Corrects the figures of runs on `copy`, the collection behind any view that they name. They stay
/// as they are on a scratch server that has no profiler, such as a mongos.
pub(super) async fn with_cached_plans(
    conn: &Conn,
    copy: &Namespace,
    mut tried: Vec<&mut Tried<'_>>,
) -> Result<()> {
    if tried.windows(2).all(|pair| pair[0].explained.indexes == pair[1].explained.indexes) {
        return Ok(());
    }
    let database = copy.database();
    for setting in [doc! { "planCacheClear": copy.collection() }, doc! { "profile": 2 }] {
        match conn.command(database, setting).await {
            Err(error) if is_lasting(&error) => return Ok(()),
            outcome => outcome?,
        };
    }
    tried.sort_by_key(|tried| tried.run.time);
    for Tried { run, explained } in tried {
        let is_small = explained.joins.is_empty() && explained.found <= MOST_ROWS;
        if is_small && read_whole(conn, database, run).await? {
            correct(explained, &latest_profiled(conn, database).await?, copy.collection());
        }
    }
    conn.command(database, doc! { "profile": 0 }).await.map(drop)
}

/// Whether it was run to its end. A write never is.
async fn read_whole(conn: &Conn, database: &str, run: &Run) -> Result<bool> {
    let command = command_for(run);
    let field = |name| command.get_document(name).ok().cloned();
    let has_variables = command.contains_key("let");
    let outcome = if let Ok(collection) = command.get_str("find") {
        if has_variables || run.query.other_order.is_some() {
            return Ok(false);
        }
        let find = Find {
            filter: field("filter").unwrap_or_default(),
            sort: Sort::try_from(field("sort").unwrap_or_default()).unwrap_or_default(),
            projection: field("projection").unwrap_or_default(),
            collation: field("collation"),
            skip: run.query.skip,
            limit: run.query.limit.unwrap_or(MOST_ROWS + 1),
            ..Find::default()
        };
        conn.find(&Namespace::new(database, collection), find).await.map(|found| !found.cut_short)
    } else if let Ok(collection) = command.get_str("aggregate") {
        let pipeline = documents_at(&command, "pipeline").cloned().collect();
        let options = ["collation", "let"].into_iter();
        let options = options.filter_map(|name| Some((name.to_owned(), field(name)?.into())));
        let namespace = Namespace::new(database, collection);
        let found = conn.up_to(MOST_BYTES).pipeline(&namespace, pipeline, options.collect()).await;
        found.map(|found| !found.cut_short)
    } else if command.contains_key("count") || command.contains_key("distinct") {
        conn.command(database, command).await.map(|_| true)
    } else {
        Ok(false)
    };
    match outcome {
        Err(error) if is_lasting(&error) => Ok(false),
        outcome => outcome,
    }
}

async fn latest_profiled(conn: &Conn, database: &str) -> Result<Document> {
    let profile = Namespace::new(database, "system.profile");
    let latest = Find {
        sort: Sort(vec![("$natural".into(), -1)]),
        projection: doc! { "command": 0, "locks": 0 },
        // The profiler also lists the reads of itself.
        ..Find::one(doc! { "ns": { "$ne": profile.to_string() } })
    };
    let entry = conn.find_one(&profile, latest).await?;
    entry.map_or(Ok(Document::new()), |entry| entry.decode_lossy())
}

fn correct(explained: &mut Explained, entry: &Document, collection: &str) {
    let (Some(keys), Some(documents)) =
        (count_at(entry, "keysExamined"), count_at(entry, "docsExamined"))
    else {
        return;
    };
    explained.keys = keys;
    explained.documents = documents;
    explained.sorts_in_memory = entry.contains_key("hasSortStage");
    explained.indexes.extend(Explained::of(entry, collection).indexes);
}
