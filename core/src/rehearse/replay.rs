//! Measures a shape on the copy, and scales the figure to all its runs and all the data.

use std::collections::BTreeSet;

use bson::doc;

use super::{
    CopiedCollection,
    cached::{Tried, with_cached_plans},
    explained::Explained,
    script::{Script, command_for},
    stage::Stage,
};
use crate::{error::Result, job::refusal::is_lasting, target::Namespace, workload::Query};

/// A shape's runs are replayed until their mean is known to within this share. A scan reads the same
/// each time, and is slow, so that spares most of the time.
const PRECISION: f64 = 0.015;
/// Fewer runs than this could all miss a busy tenant, and look alike by chance.
const LEAST_RUNS: usize = 24;

/// One shape, with the indexes as they were at one time.
#[derive(Default)]
pub(super) struct Measured {
    /// What each of its first runs read, or the code with which the server refused it.
    runs: Vec<std::result::Result<f64, i32>>,
    /// Each a collection's name and an index's.
    pub indexes: BTreeSet<(String, String)>,
}

impl Measured {
    pub(super) fn replayed(&self) -> usize {
        self.runs.len()
    }

    fn reads(&self) -> impl Iterator<Item = f64> + Clone {
        self.runs.iter().filter_map(|run| run.ok())
    }

    /// What one run reads. `None` if none could be replayed.
    pub(super) fn mean(&self) -> Option<f64> {
        let count = self.reads().count();
        (count > 0).then(|| self.reads().sum::<f64>() / count as f64)
    }

    pub(super) fn first_refusal(&self) -> Option<i32> {
        self.runs.iter().find_map(|run| run.err())
    }

    /// The refusal of a run that was not refused `earlier`.
    pub(super) fn new_refusal(&self, earlier: &Measured) -> Option<i32> {
        self.runs
            .iter()
            .zip(&earlier.runs)
            .find_map(|(now, then)| now.err().filter(|_| then.is_ok()))
    }

    /// The same, of only the runs that `other` has too.
    pub(super) fn beside(&self, other: &Measured) -> Measured {
        Measured {
            runs: self.runs.iter().copied().take(other.runs.len()).collect(),
            indexes: BTreeSet::new(),
        }
    }

    fn is_precise(&self) -> bool {
        let Some(mean) = self.mean() else { return self.runs.len() >= LEAST_RUNS };
        let count = self.reads().count() as f64;
        let variance = self.reads().map(|reads| (reads - mean).powi(2)).sum::<f64>() / count;
        self.runs.len() >= LEAST_RUNS && (variance / count).sqrt() <= PRECISION * mean
    }
}

/// It replays at least as many runs as there are in `earlier`, so that the two can be compared.
pub(super) async fn measure(
    stage: &Stage,
    script: &Script<'_>,
    copied: &[CopiedCollection],
    earlier: &Measured,
) -> Result<Measured> {
    let namespace = &script.shape.namespace;
    let share_of = |collection: &str| {
        let source = Namespace::new(namespace.database(), collection);
        copied.iter().find(|copy| copy.namespace == source).map_or(1.0, CopiedCollection::share)
    };
    let scaled = |Tried { run, explained }: &Tried| {
        let share = share_of(namespace.collection());
        let growth = Growth::of(explained, &run.query, share, script.meets_all_rows);
        let joined = explained.joins.iter().map(|join| {
            let rows = if join.is_per_row { growth.rows } else { 1.0 };
            join.reads as f64 / share_of(&join.collection) * rows
        });
        growth.reads + joined.sum::<f64>()
    };
    let (copy, runs) = (stage.copy_of(namespace), script.runs());
    let own_documents =
        copied.iter().find(|own| own.namespace == *namespace).map_or(0, |own| own.copied);
    let mut measured = Measured::default();
    let mut outcomes = Vec::new();
    for run in &runs {
        if measured.replayed() >= earlier.replayed() && measured.is_precise() {
            break;
        }
        let explain = doc! { "explain": command_for(run), "verbosity": "executionStats" };
        let outcome = match stage.conn.command(copy.database(), explain).await {
            Ok(reply) => {
                let explained = Explained::of(&reply, copy.collection());
                Ok(Tried { run, explained: explained.with_joins_apart(own_documents) })
            }
            Err(error) if is_lasting(&error) => Err(error.server_code().unwrap_or_default()),
            Err(error) => return Err(error),
        };
        measured.runs.push(outcome.as_ref().map(scaled).map_err(|code| *code));
        outcomes.push(outcome);
    }
    with_cached_plans(&stage.conn, &copy, outcomes.iter_mut().flatten().collect()).await?;
    let indexes = outcomes.iter().flatten().flat_map(|tried| tried.explained.indexes.clone());
    Ok(Measured {
        indexes: indexes.collect(),
        runs: outcomes.into_iter().map(|outcome| outcome.map(|tried| scaled(&tried))).collect(),
    })
}

/// What a run would do on all the data, when it ran on a random share of it.
#[derive(Debug, PartialEq)]
struct Growth {
    reads: f64,
    /// How many times as many rows it would pass on.
    rows: f64,
}

impl Growth {
    fn of(explained: &Explained, query: &Query, share: f64, meets_all_rows: bool) -> Growth {
        let (keys, documents, found) =
            (explained.keys as f64, explained.documents as f64, explained.found as f64);
        let limit = query.limit.map_or(f64::INFINITY, |limit| limit as f64);
        if meets_all_rows {
            // Its matches are all there. Only what it passed over between them was thinned out.
            let of_matches = keys.min(found + 1.0) + documents.min(found);
            return Growth {
                reads: of_matches + (keys + documents - of_matches) / share,
                rows: 1.0,
            };
        }
        if explained.hops {
            return Growth { reads: keys + documents, rows: 1.0 };
        }
        let rows = (limit / found.max(1.0)).clamp(1.0, 1.0 / share);
        if explained.sorts_in_memory {
            // It reads every match, and may then fetch only those that it returns.
            let fetched = if documents <= found { documents * rows } else { documents / share };
            return Growth { reads: keys / share + fetched, rows };
        }
        // Matches lie as thick in the copy as in the whole, so a scan that stops at a limit reads as
        // far. One that found nothing says only that they are thin.
        let reach = if found == 0.0 { 1.0 / share } else { rows };
        Growth { reads: (keys + documents) * reach, rows }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    /// The reads on all the data of a run on a tenth of it.
    fn scaled(
        limit: u64,
        [keys, documents, found]: [u64; 3],
        sorts_in_memory: bool,
        meets_all_rows: bool,
    ) -> u64 {
        let command = document(&format!("{{ find: 'c', limit: {limit} }}"));
        let query = &Query::all_in(&Namespace::new("d", "c"), &command)[0];
        let mut explained = Explained::default();
        (explained.keys, explained.documents, explained.found) = (keys, documents, found);
        explained.sorts_in_memory = sorts_in_memory;
        Growth::of(&explained, query, 0.1, meets_all_rows).reads.round() as u64
    }

    #[test]
    fn a_scan_grows_with_the_data_until_its_limit_stops_it() {
        assert_eq!(scaled(0, [0, 1000, 5], false, false), 10_000);
        assert_eq!(scaled(20, [20, 20, 20], false, false), 40);
        assert_eq!(scaled(20, [5, 5, 5], false, false), 40);
        assert_eq!(scaled(20, [1, 1, 1], false, false), 20);
        assert_eq!(scaled(20, [0, 1000, 20], true, false), 10_000);
    }

    #[test]
    fn the_rows_that_were_copied_for_a_query_do_not_grow() {
        assert_eq!(scaled(1, [1, 1, 1], false, true), 2);
        assert_eq!(scaled(0, [0, 1000, 1], false, true), 9991);
    }
}
