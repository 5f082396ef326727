//! What a rehearsal found.

use crate::{
    finding::Finding,
    index::Index,
    target::Namespace,
    workload::{Reads, ShapeReads},
};

/// What a change did on a copy of the data. It displays as a report, and holds no value from a query.
///
/// ```
/// fn is_safe(rehearsal: &keywise::Rehearsal) -> bool {
///     rehearsal.regressions.is_empty() && rehearsal.failures.is_empty()
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rehearsal {
    /// What the replayed shapes read, as measured.
    pub reads: Reads,
    /// And as the planner estimates it.
    pub estimated: Reads,
    /// Each shape that was replayed, those that read most before the change first.
    pub shapes: Vec<RehearsedShape>,
    /// Those that read clearly more after it.
    pub regressions: Vec<RehearsedShape>,
    /// Those that ran before it, and fail after it.
    pub failures: Vec<RehearsedShape>,
    /// The new indexes that no query used, and the old ones that none uses any more.
    pub unused: Vec<UnusedIndex>,
    /// The indexes that were built, in order.
    pub create: Vec<BuiltIndex>,
    /// The indexes that were dropped.
    pub drop: Vec<DroppedIndex>,
    /// The collections that were copied.
    pub copied: Vec<CopiedCollection>,
    /// The most severe first.
    pub findings: Vec<Finding>,
}

/// One shape. What its `$lookup`s read is in its own figures.
///
/// ```
/// fn saved(shape: &keywise::RehearsedShape) -> u64 {
///     shape.measured.before.saturating_sub(shape.measured.after)
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RehearsedShape {
    /// What the replayed runs read, scaled to all its runs and all the data. For a shape that
    /// fails, `after` repeats `before`.
    pub measured: ShapeReads,
    /// What the planner estimates, if it can.
    pub estimated: Option<Reads>,
    /// How many of its runs were replayed after the change.
    pub replayed: u64,
}

/// An index that no replayed query used after the change.
///
/// ```
/// fn shown(unused: &keywise::UnusedIndex) -> String {
///     format!("{} {}", unused.namespace, unused.name)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct UnusedIndex {
    /// Its collection.
    pub namespace: Namespace,
    /// Its name.
    pub name: String,
}

/// An index that was built on the copy.
///
/// ```
/// fn shown(built: &keywise::BuiltIndex) -> String {
///     format!("{} took {} ms", built.index.name(), built.build_millis)
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BuiltIndex {
    /// Its collection.
    pub namespace: Namespace,
    /// The index.
    pub index: Index,
    /// Its real size, scaled to all the data, if the scratch server told it.
    pub bytes: Option<u64>,
    /// The size that the planner estimates.
    pub estimated_bytes: Option<u64>,
    /// How long the scratch server took to build it, scaled to all the data.
    pub build_millis: u64,
    /// The reads that the planner expects it to save, beyond those before it.
    pub estimated_saves: u64,
    /// The mongosh command that builds it on the source.
    pub command: String,
    /// And the one that drops it again.
    pub undo: String,
}

/// An index that was dropped from the copy.
///
/// ```
/// fn shown(dropped: &keywise::DroppedIndex) -> &str {
///     &dropped.command
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DroppedIndex {
    /// Its collection.
    pub namespace: Namespace,
    /// Its name.
    pub name: String,
    /// The mongosh command that drops it on the source.
    pub command: String,
    /// And the one that builds it again.
    pub undo: String,
}

/// How much of a collection was copied.
///
/// ```
/// fn is_whole(collection: &keywise::CopiedCollection) -> bool {
///     collection.copied == collection.documents
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CopiedCollection {
    /// The collection.
    pub namespace: Namespace,
    /// The documents that it holds.
    pub documents: u64,
    /// Those that were copied.
    pub copied: u64,
}

impl CopiedCollection {
    /// The share that was copied.
    pub(super) fn share(&self) -> f64 {
        if self.copied == 0 { 1.0 } else { (self.copied as f64 / self.documents as f64).min(1.0) }
    }
}
