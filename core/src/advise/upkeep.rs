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

    /// The documents whose writing must also write to `index`, were it to hold them all.
    fn changed(&self, index: &Index) -> f64 {
        let filtered = index.partial().map(query::paths).unwrap_or_default();
        let paths: Vec<&str> =
            index.paths().map(|path| path.trim_end_matches(".$**")).chain(filtered).collect();
        let touches = |written: &String| {
            let written = written.trim_end_matches(".*");
            paths.iter().any(|path| value::within(path, written) || value::within(written, path))
        };
        let changes = self
            .logged
            .changed
            .iter()
            .filter(|(written, _)| written.is_empty() || written.iter().any(touches));
        changes.map(|(_, documents)| *documents as f64).sum()
    }

    fn added_or_removed(&self) -> f64 {
        self.logged.inserted as f64 + self.logged.deleted as f64 + self.unlogged
    }

    /// The writes of a document that the index slows.
    pub(super) fn slowed(&self, index: &Index, keys_per_document: f64) -> f64 {
        (self.added_or_removed() + self.changed(index)) * keys_per_document.min(1.0)
    }

    /// What those cost, in reads. A change takes one key out and puts another in.
    pub(super) fn cost(&self, index: &Index, keys_per_document: f64) -> f64 {
        (self.added_or_removed() + 2.0 * self.changed(index))
            * keys_per_document
            * READS_PER_KEY_WRITTEN
    }
}
