//! What a workload reads before and after a change of its indexes.

use super::Shape;
use crate::target::Namespace;

/// The keys and documents that are examined, over all runs.
///
/// ```
/// let advice = keywise::advise(&keywise::Workload::new(), &keywise::Catalog::default())?;
/// assert_eq!((advice.reads.before, advice.reads.after), (0, 0));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reads {
    /// With the indexes as they are.
    pub before: u64,
    /// Once the change is made.
    pub after: u64,
}

/// What one shape reads.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "#)?;
/// workload.feed(br#""command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
/// workload.end_file()?;
/// let shape = &keywise::advise(&workload, &keywise::Catalog::default())?.shapes[0];
/// assert!(shape.after < shape.before && shape.indexes == ["to_1"]);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShapeReads {
    /// The collection that it reads.
    pub namespace: Namespace,
    /// The operation, the filter with `?` for its values, and the sort.
    pub shape: String,
    /// How often it ran.
    pub runs: u64,
    /// Its reads in all those runs, with the indexes as they are.
    pub before: u64,
    /// And once the change is made.
    pub after: u64,
    /// The names of the indexes that it then uses.
    pub indexes: Vec<String>,
    /// What it would read with the best indexes for it alone, where the budget has no room for them.
    pub possible: Option<u64>,
}

/// A shape has got worse once it reads this many times as much,
const WORSE_FACTOR: f64 = 1.2;
/// and this many more in each run. A few keys beside a few documents do no harm.
const WORSE_READS_PER_RUN: u64 = 20;

impl Reads {
    pub(crate) fn of_all<'a>(shapes: impl Iterator<Item = &'a ShapeReads>) -> Reads {
        shapes.fold(Reads::default(), |sum, shape| Reads {
            before: sum.before.saturating_add(shape.before),
            after: sum.after.saturating_add(shape.after),
        })
    }
}

impl ShapeReads {
    /// With no index named yet.
    pub(crate) fn of(shape: &Shape, before: f64, after: f64) -> ShapeReads {
        ShapeReads {
            namespace: shape.namespace.clone(),
            shape: shape.description.clone(),
            runs: shape.count,
            before: before.round() as u64,
            after: after.round() as u64,
            indexes: Vec::new(),
            possible: None,
        }
    }

    pub(crate) fn is_worse(&self) -> bool {
        self.after as f64 > self.before as f64 * WORSE_FACTOR
            && self.after - self.before >= WORSE_READS_PER_RUN.saturating_mul(self.runs)
    }
}
