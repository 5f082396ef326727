//! What any change would do, by the planner's prices. A rehearsal shows this beside what it measures.

use std::collections::BTreeMap;

use super::{
    Catalog, Facts, Proposal, advisor::with_ledgers, join::Join, ledger::Ledger, trial::Trial,
};
use crate::{error::Result, index::Index, stats::Sample, target::Namespace, workload::Workload};

#[derive(Default)]
pub(crate) struct Estimate {
    /// Before and after, by collection and shape. A pipeline's figures have its joins' in them.
    pub shapes: BTreeMap<(Namespace, String), (f64, f64)>,
    /// For each index to create, in order.
    pub created: Vec<Created>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Created {
    pub bytes: Option<f64>,
    /// Beyond those before it.
    pub saves: f64,
}

/// The proposal names each index by itself, and holds no model.
pub(crate) fn estimate(
    workload: &Workload,
    samples: Vec<(Namespace, Sample)>,
    proposal: &Proposal,
) -> Result<Estimate> {
    let mut catalog = Catalog::default();
    for (namespace, sample) in samples {
        let mut facts = Facts::default();
        facts.add_sample(sample.into());
        catalog.facts.insert(namespace.to_string(), facts);
    }
    with_ledgers(workload, &catalog, |cases, _, ledgers| {
        let mut estimate = Estimate {
            created: vec![Created::default(); proposal.create.len()],
            ..Estimate::default()
        };
        for (case, ledger) in cases.iter().zip(ledgers.iter()) {
            estimate.add(&case.namespace, ledger, proposal);
        }
        estimate
    })
}

impl Estimate {
    fn add(&mut self, namespace: &Namespace, ledger: &Ledger, proposal: &Proposal) {
        let facts = ledger.pool.facts;
        let is_named = |list: &[(Namespace, String)], index: &Index| {
            list.contains(&(namespace.clone(), index.name.clone()))
        };
        let mut indexes = facts.indexes.clone();
        indexes.retain(|index| !is_named(&proposal.drop, index));
        indexes
            .iter_mut()
            .for_each(|index| index.options.hidden &= !is_named(&proposal.unhide, index));
        let reads_with = |indexes: &[Index], line| {
            Trial::of(line, &Vec::from_iter(indexes)).map(|trial| trial.reads)
        };
        let mut after: Vec<Option<f64>> =
            ledger.lines.iter().map(|line| reads_with(&indexes, line)).collect();
        for ((_, index), created) in
            proposal.create.iter().zip(&mut self.created).filter(|((own, _), _)| own == namespace)
        {
            let mut built = index.clone();
            if built.options.collation.is_none() {
                built.options.collation =
                    facts.collation().cloned().map(crate::index::Collation::of);
            }
            let can_be_sized = built.is_plain() || built.is_wildcard();
            created.bytes =
                can_be_sized.then(|| ledger.pool.table.bytes_of(&built, &facts.array_paths));
            indexes.push(built);
            for (line, after) in
                ledger.lines.iter().zip(&mut after).filter(|(line, _)| line.could_use(index))
            {
                let now = reads_with(&indexes, line);
                created.saves += after.zip(now).map_or(0.0, |(earlier, now)| earlier - now);
                *after = now;
            }
        }
        for (line, after) in ledger.lines.iter().zip(after) {
            let demand = line.demand();
            let source = demand.is_joined().then(|| Join::of(&demand.runs[0]).source).flatten();
            let shape = source.map_or_else(
                || (namespace.clone(), demand.shape.description.clone()),
                |source| (source.namespace.clone(), source.describe()),
            );
            let (sum_before, sum_after) = self.shapes.entry(shape).or_default();
            *sum_before += line.before.reads;
            // A shape that would fail saves nothing.
            *sum_after += after.unwrap_or(line.before.reads);
        }
    }
}
