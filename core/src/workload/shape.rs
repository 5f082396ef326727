//! A shape: the queries that one plan serves, and their total cost.

use super::{Query, entry::Cost};
use crate::target::Namespace;

/// The queries that differ only in their values, and what they cost in all.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}}"#)?;
/// workload.end_file()?;
/// assert_eq!(workload.shapes()[0].to_string(), "shop.orders: find {}");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shape {
    /// The collection that they read.
    pub namespace: Namespace,
    /// The operation, the filter with `?` for its values, and the sort.
    pub description: String,
    /// How often it ran.
    pub count: u64,
    /// The time that it took.
    pub millis: u64,
    /// The index keys that it examined. A mongos does not log this or the next.
    pub keys_examined: u64,
    /// The documents that it examined.
    pub docs_examined: u64,
    /// The documents that it returned or changed.
    pub returned: u64,
    /// Its costliest run.
    pub(crate) example: Query,
    pub(crate) most_examined: u64,
    /// The `planSummary` of that run.
    pub(crate) plan: String,
    pub(crate) sorts_in_memory: bool,
}

impl Shape {
    /// A shape that has not run yet.
    pub(super) fn of(example: Query, description: String) -> Shape {
        Shape {
            namespace: example.namespace.clone(),
            description,
            count: 0,
            millis: 0,
            keys_examined: 0,
            docs_examined: 0,
            returned: 0,
            example,
            most_examined: 0,
            plan: String::new(),
            sorts_in_memory: false,
        }
    }

    /// The keys and documents that it examined and did not return.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}, "#)?;
    /// workload.feed(br#""docsExamined": 900, "nreturned": 20}"#)?;
    /// workload.end_file()?;
    /// assert_eq!(workload.shapes()[0].wasted(), 880);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn wasted(&self) -> u64 {
        let needed = if self.returns_matches() { self.returned } else { self.count };
        self.examined().saturating_sub(needed)
    }

    pub(crate) fn examined(&self) -> u64 {
        self.keys_examined.max(self.docs_examined)
    }

    /// Whether `returned` is all that the filter matched, or all that was wanted of it.
    pub(crate) fn returns_matches(&self) -> bool {
        !self.example.reduces && !self.example.is_joined
    }

    /// Adds its share of a cost that was logged for several statements together.
    pub(super) fn add_share(&mut self, cost: Cost, statements: u64) {
        let add =
            |total: &mut u64, more: u64| *total = total.saturating_add(more / statements.max(1));
        add(&mut self.millis, cost.millis);
        add(&mut self.keys_examined, cost.keys);
        add(&mut self.docs_examined, cost.documents);
        add(&mut self.returned, cost.returned);
        self.sorts_in_memory |= cost.sorts_in_memory;
    }
}
