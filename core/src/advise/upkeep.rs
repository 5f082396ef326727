//! What an index costs its collection's writes.

use super::Facts;
use crate::{
    index::Index,
    query, value,
    workload::{Workload, Writes},
};

/// Writing one key takes about as long as reading this many documents in a scan.
const READS_PER_KEY_WRITTEN: f64 = 2.0;
/// A log whose quickest operation took this long has left the quick ones out, and most writes are.
const SLOW_MILLIS: u64 = 2;
/// A log is taken to cover at least this long, so that one of a single line has a period.
const LEAST_PERIOD_SECONDS: f64 = 1.0;

/// One collection's writes, over the period of the log.
pub(super) struct Upkeep {
    logged: Writes,
    /// The writes that the server has counted and the log lacks. Each may change any field.
    pub unlogged: f64,
    /// Whether the log may lack writes, and no server has said how many.
    pub is_unknown: bool,
}

impl Upkeep {
    pub(super) fn of(workload: &Workload, namespace: &str, facts: &Facts) -> Upkeep {
        let logged = workload.writes.get(namespace).cloned().unwrap_or_default();
        let is_slow_only = workload.fastest_millis().is_some_and(|millis| millis >= SLOW_MILLIS);
        let may_lack_writes = is_slow_only || logged.operations == 0;
        let millis = workload.span().map_or(0, |(first, last)| {
            last.timestamp_millis().saturating_sub(first.timestamp_millis())
        });
        let seconds = (millis as f64 / 1000.0).max(LEAST_PERIOD_SECONDS);
        let counted =
            facts.writes_per_second.filter(|_| may_lack_writes).map(|rate| rate * seconds);
        Upkeep {
            unlogged: counted
                .map_or(0.0, |counted| (counted - logged.operations as f64).max(0.0).floor()),
            is_unknown: is_slow_only && counted.is_none(),
            logged,
        }
    }

    /// Whether the workload's own updates change the value at `path`.
    pub(super) fn changes(&self, path: &str) -> bool {
        self.logged.changed.keys().flatten().any(|written| value::within(path, written))
    }

    fn touching(&self, index: &Index) -> Touching {
        let keys: Vec<&str> = index.paths().map(|path| path.trim_end_matches(".$**")).collect();
        let deciding = match index.partial() {
            Some(filter) => query::paths(filter),
            None if index.options.sparse => keys.clone(),
            None => Vec::new(),
        };
        let mut touching = Touching {
            whole: self.logged.inserted as f64 + self.logged.deleted as f64 + self.unlogged,
            keys: 0.0,
            filter: 0.0,
        };
        for (written, documents) in &self.logged.changed {
            if overlap(written, &deciding) {
                touching.filter += *documents as f64;
            } else if written.is_empty() || overlap(written, &keys) {
                touching.keys += *documents as f64;
            }
        }
        touching
    }

    /// The writes of a document that the index slows.
    pub(super) fn slowed(&self, index: &Index, keys_per_document: f64) -> f64 {
        let Touching { whole, keys, filter } = self.touching(index);
        (whole + keys) * keys_per_document.min(1.0) + filter
    }

    /// What those cost, in reads. A change of a key takes one out and puts another in.
    pub(super) fn cost(&self, index: &Index, keys_per_document: f64) -> f64 {
        let Touching { whole, keys, filter } = self.touching(index);
        ((whole + 2.0 * keys) * keys_per_document + filter * keys_per_document.max(1.0))
            * READS_PER_KEY_WRITTEN
    }
}

/// The written documents that may need a write to one index too.
struct Touching {
    /// Those inserted or deleted.
    whole: f64,
    /// Those with a changed key, of which it holds its usual share.
    keys: f64,
    /// Those with a change to a field that decides whether it holds them. Each is taken to be in it
    /// before or after, however few it holds at once, as every job passes through `done: false`.
    filter: f64,
}

fn overlap(written: &[String], paths: &[&str]) -> bool {
    let mut written = written.iter().map(|path| path.trim_end_matches(".*"));
    written.any(|written| paths.iter().any(|path| value::overlap(path, written)))
}
