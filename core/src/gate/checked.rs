//! What a gate found.

use std::collections::BTreeSet;

use super::{Baseline, BaselineEntry};
use crate::{
    code::Code,
    error::Result,
    finding::Finding,
    index::Index,
    target::Namespace,
    workload::{Query, ReadCounts},
};

/// The verdict on a log. It displays as a report, and holds no value from a query.
///
/// ```
/// fn passes(checked: &keywise::Checked) -> bool {
///     checked.unserved.is_empty()
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The shapes to fix, by collection and shape.
    pub unserved: Vec<Unserved>,
    /// Those that the baseline accepts.
    pub accepted: Vec<Unserved>,
    /// The baseline's entries that no unserved query of the log has.
    pub stale: Vec<BaselineEntry>,
    /// How many shapes were judged.
    pub shapes: u64,
    /// How much was read.
    pub read: ReadCounts,
    /// What could not be judged, and what the log lacks.
    pub findings: Vec<Finding>,
    pub(super) baseline: Baseline,
}

/// A shape that no index serves.
///
/// ```
/// fn shown(unserved: &keywise::Unserved) -> String {
///     format!("{}: {}", unserved.namespace, unserved.message)
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unserved {
    /// The collection, in the first database in which the shape was not served.
    pub namespace: Namespace,
    /// The operation, the filter with `?` for its values, and the sort.
    pub shape: String,
    /// What is wrong.
    pub code: Code,
    /// The shape, and that in words.
    pub message: String,
    /// What would fix it.
    pub hint: Option<String>,
    /// The indexes that would: several for an `$or`, and none if the query itself must change.
    pub indexes: Vec<Index>,
    /// How often it ran and was not served.
    pub runs: u64,
    /// The line of the log that first shows it.
    pub line: Option<u64>,
    /// Why the baseline accepts it, if that says.
    pub reason: Option<String>,
}

impl Unserved {
    pub(super) fn of(
        query: &Query,
        code: Code,
        fault: &str,
        hint: Option<String>,
        indexes: Vec<Index>,
    ) -> Unserved {
        let shape = query.describe_without_data();
        // A name that is a user's data would show in the index, and in the words about it.
        let names_data = shape != query.describe();
        let for_data =
            "its field names are data, so use a wildcard index, or keep those names as values";
        Unserved {
            namespace: query.namespace.clone(),
            message: format!("{shape} {fault}"),
            shape,
            code,
            hint: if names_data { Some(for_data.into()) } else { hint },
            indexes: if names_data { Vec::new() } else { indexes },
            runs: 1,
            line: None,
            reason: None,
        }
    }

    pub(super) fn entry(&self) -> BaselineEntry {
        BaselineEntry {
            collection: self.namespace.collection().to_owned(),
            shape: self.shape.clone(),
        }
    }

    /// The mongosh commands that build its indexes, in whichever database is current.
    pub(super) fn commands(&self) -> Vec<String> {
        self.indexes.iter().map(|index| index.create_command(self.namespace.collection())).collect()
    }
}

impl Checked {
    /// The gate's baseline with the unserved shapes added, and the stale entries removed.
    ///
    /// ```
    /// let mut log = keywise::TestLog::new();
    /// log.feed(br#"{"op": "query", "ns": "test.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
    /// log.end_file()?;
    /// let baseline = keywise::Gate::new().check(&log)?.to_baseline()?;
    /// assert!(keywise::Gate::new().baseline(baseline).check(&log)?.unserved.is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_baseline(&self) -> Result<Baseline> {
        self.baseline
            .changed(&BTreeSet::from_iter(self.unserved.iter().map(Unserved::entry)), &self.stale)
    }
}
