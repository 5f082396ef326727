//! Why a shape still reads more than it needs, once the advice is followed.

use super::{
    Budget,
    account::Bill,
    demand::Demand,
    ledger::{Ledger, Line},
    pool::IndexId,
    terms::MAX_BRANCHES,
};
use crate::{
    finding::{Finding, counted, finding},
    plan::{Waste, obstacle_showing},
    query::Conjunction,
    syntax::print_document,
};

/// The operators with which workers commonly pick their share of a collection.
const SHARING_OPERATORS: [&str; 3] = ["$where", "$mod", "$toHashedIndexKey"];
/// An index must leave at most this share of a shape's reads for its absence to need a reason.
const CLEARLY_LESS: f64 = 0.7;

pub(super) enum Unserved {
    /// The budget has no room for the indexes with which it would read this much.
    OverBudget {
        possible: f64,
    },
    Because(Finding),
}

fn no_advice(demand: &Demand, reason: &str) -> Finding {
    finding!(Info, NoAdvice, "{}: {reason}", demand.shape.description)
}

fn not_modelled(demand: &Demand, filter: &Conjunction) -> Option<Finding> {
    let operator = filter.unmodelled.or(filter.special_operator())?;
    Some(finding!(
        Info,
        NotModelled,
        "{}: keywise advises no index for {operator}",
        demand.shape.description
    ))
}

/// For a shape that could not be priced at all.
pub(super) fn unpriced(demand: &Demand, is_view: bool) -> Finding {
    match Conjunction::of(demand.filter()) {
        _ if is_view => no_advice(
            demand,
            "this is a view whose definition is not known, so index the collection behind it",
        ),
        Err(_) => no_advice(demand, "the server refuses this filter"),
        Ok(filter) => not_modelled(demand, &filter)
            .unwrap_or_else(|| no_advice(demand, "it hints an index that is not known here")),
    }
}

impl Ledger<'_> {
    /// `None` if the shape is served well enough.
    pub(super) fn unserved(
        &self,
        line: &Line,
        after: &Bill,
        chosen: &[IndexId],
        budget: Budget,
    ) -> Option<Unserved> {
        let demand = line.demand();
        let per_run = |count: f64| (count / demand.asked.max(1.0)).round() as u64;
        let scans = after.indexes.is_empty() && after.reads > 0.0;
        // Through an index a match costs a key and a document.
        let is_wasteful =
            Waste::of(per_run(after.reads), per_run(2.0 * after.found).max(1)) > Waste::Little;
        if !scans && !is_wasteful {
            return self.scanned_beside_its_index(line).map(Unserved::Because);
        }
        match &line.best_seed {
            Some(seed) if line.least <= after.cost() * CLEARLY_LESS => {
                Some(self.left_without(line, seed, after, chosen, budget))
            }
            _ if chosen.iter().any(|id| {
                line.account
                    .view_of(*id, &self.pool)
                    .is_some_and(|view| after.indexes.contains(&view))
            }) =>
            {
                None
            }
            _ => Some(Unserved::Because(self.beyond_help(demand, is_wasteful))),
        }
    }

    /// The log of a collection whose indexes are not known can contradict itself.
    fn scanned_beside_its_index(&self, line: &Line) -> Option<Finding> {
        let demand = line.demand();
        let uses_another = line.before.indexes.iter().any(|id| !self.pool[*id].index.is_id());
        (!self.pool.facts.is_complete
            && uses_another
            && demand.runs.iter().all(|run| run.scanned_collection()))
        .then(|| {
            no_advice(
                demand,
                "it scanned, although other queries used an index that should serve it",
            )
            .with_hint(
                "that index may be newer, sparse or partial; give the existing indexes to find out",
            )
        })
    }

    /// Why a shape goes without the indexes that would help it.
    fn left_without(
        &self,
        line: &Line,
        seed: &[IndexId],
        after: &Bill,
        chosen: &[IndexId],
        budget: Budget,
    ) -> Unserved {
        let (demand, pool) = (line.demand(), &self.pool);
        let saved = after.cost() - line.least;
        let burdens = || seed.iter().filter_map(|id| Some((&pool[*id].index, pool.burden(*id)?)));
        let keys: Vec<String> = burdens().map(|(index, _)| print_document(&index.key())).collect();
        let would_save = format!(
            "an index on {} would save {}",
            keys.join(" and one on "),
            counted(saved as u64, "read")
        );
        if burdens().map(|(_, burden)| burden.writes).sum::<f64>() >= saved {
            let slowed: f64 = burdens()
                .map(|(index, burden)| pool.upkeep.slowed(index, burden.keys_per_document))
                .sum();
            let (shown, slowed) =
                (&demand.shape.description, counted(slowed.round() as u64, "write"));
            return Unserved::Because(finding!(
                Info,
                WriteHeavy,
                "{shown}: {would_save}, and slow {slowed}"
            ));
        }
        if self.room(chosen) < seed.len() {
            return Unserved::Because(no_advice(
                demand,
                &format!("{would_save}, but a collection holds at most 64"),
            ));
        }
        if budget.is_set() {
            return Unserved::OverBudget { possible: line.least };
        }
        Unserved::Because(no_advice(
            demand,
            &format!(
                "{would_save}, which is too little beside the rest, or would slow another shape"
            ),
        ))
    }

    /// Why no index would help.
    fn beyond_help(&self, demand: &Demand, is_wasteful: bool) -> Finding {
        let (shown, facts) = (&demand.shape.description, self.pool.facts);
        let filter = Conjunction::of(demand.filter()).unwrap_or_default();
        if let Some(finding) = not_modelled(demand, &filter) {
            return finding;
        }
        if let Some((path, index)) = demand.missed_parts(facts) {
            let path = demand.shape.shown_path(&path);
            return finding!(
                Warning,
                WholeSubdocument,
                "{shown} compares `{path}` as a whole, and so misses {}",
                index.name
            )
            .with_hint("filter on the dotted paths, or let a model's `rewrite` do it")
            .on_index(&index.name);
        }
        if demand.is_hinted() {
            return no_advice(demand, "its hint would keep it from a better index");
        }
        if demand.uses_any(&SHARING_OPERATORS) {
            return finding!(Warning, ShouldPartition, "{shown} computes on every document, so workers that share a collection this way each read all of it")
                .with_hint("give each worker a part from `hash_parts` or `split`");
        }
        if self.pool.table.documents() <= 1.0 {
            return no_advice(demand, "its collection is empty, or nearly so");
        }
        if demand.terms.has_wide_or {
            let reason = format!(
                "its $or has over {MAX_BRANCHES} kinds of branch, and each would need an index"
            );
            return no_advice(demand, &reason);
        }
        match obstacle_showing(&filter, |path| demand.shape.shown_path(path)) {
            None => no_advice(demand, "it asks for everything"),
            Some(obstacle)
                if obstacle.is_specific
                    || demand.terms.own.paths().next().is_none() && demand.terms.ors.is_empty() =>
            {
                finding!(Warning, Unindexable, "{shown}: {}", obstacle.reason)
                    .with_hint(obstacle.remedy)
            }
            _ if facts.time_series.is_some() => no_advice(
                demand,
                "in a time series, only an index that starts with the metadata is sure to help",
            ),
            _ if is_wasteful => no_advice(demand, "no index would read clearly less"),
            _ => no_advice(demand, "it needs most of what it reads"),
        }
    }
}
