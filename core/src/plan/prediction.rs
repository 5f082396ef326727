//! What a prediction says: whole plans, each with its cost.

use super::{Scan, cost::Cost};
use crate::finding::Finding;

/// The plans that a server would choose among, and with statistics the one that it would pick.
///
/// ```
/// use keywise::{Index, bson::doc};
/// let indexes = [Index::try_from(doc! { "a": 1 })?];
/// let prediction = keywise::predict(&indexes, &doc! { "a": 1 }).plan()?;
/// assert_eq!(prediction.to_string(), "Bounded scan of a_1.");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// How the query finds its documents.
    pub scan: Scan,
    /// The names of the indexes that it can use.
    pub indexes: Vec<String>,
    /// Whether some plan reads only a part of its index, and does not walk all of it.
    pub bounded: bool,
    /// Whether every plan sorts in memory.
    pub blocking_sort: bool,
    /// Whether some plan answers from an index alone.
    pub covered: bool,
    /// What is wrong, and why each other index is of no use.
    pub findings: Vec<Finding>,
    /// Each whole plan. The three fields above may each speak of a different one.
    pub plans: Vec<Plan>,
    /// The plan that the server would pick. Without statistics it is known only if there is one plan.
    pub winner: Option<Plan>,
    /// The prediction as things stand, if this one is for other indexes.
    pub before: Option<Box<Prediction>>,
}

/// One whole way to run a query. Its counts are estimates, and it has none without statistics.
///
/// ```
/// use keywise::{Index, Sort, bson::doc};
/// let indexes = [Index::try_from(doc! { "a": 1 })?];
/// let (filter, sort) = (doc! { "a": 1, "b": 2 }, Sort::ascending("c")?);
/// let plan = &keywise::predict(&indexes, &filter).sort(&sort).plan()?.plans[0];
/// assert_eq!(plan.to_string(), "a_1 on a, then tests b, then sorts in memory");
/// assert_eq!(plan.keys_examined, None);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// The indexes that it scans: several for an `$or`, and none if it reads the collection.
    pub indexes: Vec<String>,
    /// The paths whose conditions bound its scans.
    pub bounds: Vec<String>,
    /// The paths whose conditions it must test on documents.
    pub filter: Vec<String>,
    /// Whether it reads only a part of each index.
    pub bounded: bool,
    /// Whether it sorts in memory.
    pub blocking_sort: bool,
    /// Whether it answers from its indexes alone.
    pub covered: bool,
    /// The index keys that it reads.
    pub keys_examined: Option<u64>,
    /// The documents that it reads.
    pub docs_examined: Option<u64>,
    /// The rows that it sorts in memory.
    pub rows_sorted: Option<u64>,
    /// The rows that it returns or, for a count, a write or a pipeline, passes on.
    pub returned: Option<u64>,
    /// How far the counts can be trusted.
    pub confidence: Option<Confidence>,
    pub(super) cost: Option<Cost>,
    /// Whether documents must also pass an `$or`, or another test that is not on one path.
    pub(super) tests_more: bool,
    /// Whether it reads an index from end to end.
    pub(super) walks: bool,
    pub(super) finds_one: bool,
    /// How poorly its scans serve the filter.
    pub(super) slack: usize,
}

/// How far a plan's counts can be trusted.
///
/// ```
/// assert!(keywise::Confidence::High > keywise::Confidence::Low);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Confidence {
    /// Some condition could not be tried on the sample as the server tries it.
    Low,
    /// Few sampled rows meet the conditions, so the counts rest on how often values repeat.
    Medium,
    /// Many sampled rows stand behind the counts, or a unique index does.
    High,
}

impl Confidence {
    /// `"low"`, `"medium"` or `"high"`.
    ///
    /// ```
    /// assert_eq!(keywise::Confidence::High.as_str(), "high");
    /// ```
    pub fn as_str(self) -> &'static str {
        match self {
            Confidence::Low => "low",
            Confidence::Medium => "medium",
            Confidence::High => "high",
        }
    }
}

impl Plan {
    pub(super) fn costing(self, cost: Option<Cost>) -> Plan {
        let count = |part: fn(Cost) -> f64| cost.map(|cost| part(cost).round() as u64);
        Plan {
            keys_examined: count(|cost| cost.keys),
            docs_examined: count(|cost| cost.documents),
            rows_sorted: count(|cost| cost.sorted),
            returned: count(|cost| cost.returned),
            confidence: cost.map(|cost| cost.confidence),
            cost,
            ..self
        }
    }

    /// The keys and documents that it examines.
    pub(super) fn reads(&self) -> Option<f64> {
        self.cost.map(|cost| cost.reads())
    }

    pub(super) fn tests_documents(&self) -> bool {
        !self.filter.is_empty() || self.tests_more
    }

    /// Whether it reads only a part of some index.
    pub(crate) fn is_narrow(&self) -> bool {
        !self.scans_collection() && !self.walks
    }

    pub(super) fn scans_collection(&self) -> bool {
        self.indexes.is_empty() && !self.bounded
    }
}
