//! What a shape would read with any set of indexes, outside the search.

use super::ledger::Line;
use crate::{
    index::Index,
    workload::{Shape, ShapeReads},
};

pub(super) struct Trial {
    pub reads: f64,
    /// The names of the indexes that some run would scan.
    pub indexes: Vec<String>,
}

impl Trial {
    /// `None` if the shape would fail with these indexes.
    pub(super) fn of(line: &Line, indexes: &[&Index]) -> Option<Trial> {
        let mut trial = Trial { reads: 0.0, indexes: Vec::new() };
        for run in line.account.runs() {
            let pick = run.pricer.pick(indexes)?;
            let share = if pick.indexes.is_empty() { line.demand().scan_share } else { 1.0 };
            trial.reads += pick.price.reads * run.weight * share;
            for name in pick.indexes.into_iter().map(|position| &indexes[position].name) {
                if !trial.indexes.contains(name) {
                    trial.indexes.push(name.clone());
                }
            }
        }
        Some(trial)
    }

    pub(super) fn followed_by(self, after: Trial, shape: &Shape) -> ShapeReads {
        ShapeReads { indexes: after.indexes, ..ShapeReads::of(shape, self.reads, after.reads) }
    }
}

impl Line<'_> {
    /// Whether an index could be in any plan of its shape.
    pub(super) fn could_use(&self, index: &Index) -> bool {
        let leads = &self.demand().terms.leads;
        !index.is_plain() || index.paths().next().is_some_and(|lead| leads.contains(lead))
    }
}
