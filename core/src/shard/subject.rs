//! What is known of the collection whose keys are ranked.

use std::sync::Arc;

use bson::Bson;

use crate::{
    id::id_time,
    index::Index,
    stats::Sample,
    target::{Namespace, Version},
    value,
    workload::{Run, Shape, Workload, Writes},
};

/// The runs that are routed in all. They are shared among the shapes by how often each ran.
const MOST_RUNS: u64 = 20_000;
const LEAST_RUNS_EACH: u64 = 16;

pub(super) struct Subject<'a> {
    pub namespace: &'a Namespace,
    pub workload: &'a Workload,
    /// The shapes of its own operations, in the order of their descriptions.
    pub shapes: Vec<&'a Shape>,
    pub writes: Writes,
    pub shards: usize,
    pub version: Version,
    /// It has rows.
    pub sample: Option<Arc<Sample>>,
    /// `None` if they are not known.
    pub indexes: Option<Vec<Index>>,
    pub current_key: Option<Index>,
    pub array_paths: Vec<String>,
}

impl Subject<'_> {
    pub(super) fn queries(&self) -> u64 {
        self.shapes.iter().map(|shape| shape.count).fold(0, u64::saturating_add)
    }

    /// An insert command counts once, however many documents it holds.
    pub(super) fn operations(&self) -> u64 {
        self.queries().saturating_add(self.writes.inserts)
    }

    /// A sample of a shape's runs, and how many operations each stands for.
    pub(super) fn runs_of(&self, shape: &Shape, all_queries: u64) -> (Vec<Run>, f64) {
        let share = MOST_RUNS.saturating_mul(shape.count).div_ceil(all_queries.max(1));
        let runs = shape.first_runs(share.max(LEAST_RUNS_EACH) as usize);
        let weight = shape.count as f64 / runs.len() as f64;
        (runs, weight)
    }

    pub(super) fn known_indexes(&self) -> &[Index] {
        self.indexes.as_deref().unwrap_or_default()
    }

    pub(super) fn is_sharded_by(&self, key: &Index) -> bool {
        self.current_key.as_ref().is_some_and(|current| current.fields == key.fields)
    }

    pub(super) fn has_index_for(&self, key: &Index) -> bool {
        self.known_indexes().iter().any(|index| index.supports(key))
    }

    pub(super) fn has_default_collation(&self) -> bool {
        Index::default_collation(self.known_indexes()).is_some()
    }

    pub(super) fn is_array(&self, path: &str) -> bool {
        value::within_any(path, &self.array_paths)
    }

    /// The sample, if it still holds every field of the key.
    pub(super) fn sample_for(&self, key: &Index) -> Option<&Sample> {
        self.sample.as_deref().filter(|sample| key.paths().all(|path| sample.knows(path)))
    }

    /// For each sampled row, how many others were inserted before it.
    ///
    /// Where the stored order is not known, ids that hold a time or look like a counter stand in.
    pub(super) fn ages(&self) -> Option<Vec<usize>> {
        let sample = self.sample.as_deref()?;
        if let Some(order) = &sample.stored_order {
            return Some(order.clone());
        }
        let tells_order = |id: &Bson| match value::integer(id) {
            Some(number) => number.unsigned_abs() <= sample.count.saturating_mul(100),
            None => id.as_datetime().is_some() || id_time(id).is_ok(),
        };
        let is_ordered = sample.rows.iter().all(|row| row.get("_id").is_some_and(tells_order));
        is_ordered.then(|| (0..sample.rows.len()).collect())
    }
}
