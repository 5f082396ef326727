//! What would make a query cheaper. Each fix is planned before it is offered.

mod proposals;
mod words;

use bson::Bson;

use super::{
    CollectionFacts, Need, Plan, Question, obstacle,
    waste::deep_skip,
    weigh::{Weighed, weigh},
    whole_subdocument,
};
use crate::{code::Code, error::Result, index::Index, query::Conjunction, workload::OtherOrder};

/// A fix must leave at most this share of the reads, since an estimate can be off by the rest.
const WORTH_BUILDING: f64 = 0.7;
/// A later proposal has more keys or options, and must save this much more to be preferred.
const WORTH_PREFERRING: f64 = 0.85;

pub(super) const LATE_SORT: &str = "an index can serve a $sort only at the start of a pipeline, so move it to just after the first $match";

/// The plan that a fix must beat.
#[derive(Clone, Copy)]
pub(crate) struct Baseline {
    pub slack: usize,
    pub sorts_in_memory: bool,
    /// Whether it reads an index from end to end.
    pub walks: bool,
    /// Measured or estimated.
    pub reads: Option<f64>,
}

impl Baseline {
    pub(crate) fn of(plan: &Plan) -> Baseline {
        Baseline {
            slack: plan.slack,
            sorts_in_memory: plan.blocking_sort,
            walks: plan.walks,
            reads: plan.reads(),
        }
    }

    fn is_beaten_by(&self, plan: &Plan) -> bool {
        let spares_sort = self.sorts_in_memory && !plan.blocking_sort;
        if let (Some(before), Some(after)) = (self.reads, plan.reads()) {
            return after
                <= before * if spares_sort { 1.0 / WORTH_PREFERRING } else { WORTH_BUILDING };
        }
        if plan.walks {
            // With nothing to test, a walk reads only what it returns.
            return spares_sort && !plan.tests_documents();
        }
        let adds_sort = plan.blocking_sort && !self.sorts_in_memory;
        spares_sort || (plan.slack < self.slack && (self.walks || !adds_sort))
    }
}

/// A fix in words, or what stands in the way of any.
pub(crate) fn remedy(
    question: &Question,
    filter: &Conjunction,
    collection: &CollectionFacts,
    baseline: &Baseline,
) -> Option<String> {
    if let Some((path, index)) = whole_subdocument(filter, collection.indexes) {
        return Some(format!(
            "{} holds parts of `{path}`, so filter on those dotted paths, or let a model's `rewrite` do it",
            index.name
        ));
    }
    let trial =
        Trial { question: Question { hint: None, ..*question }, filter, collection, baseline };
    if trial.is_cured_without(question.hint) {
        return Some("without its hint, it has a cheaper plan".into());
    }
    if let Some(fix) = trial.best_fix() {
        let first = if question.hint.is_some() { "without its hint, " } else { "" };
        return Some(format!("{first}{}", trial.in_words(&fix)));
    }
    if question.other_order == Some(OtherOrder::Computed) && baseline.sorts_in_memory {
        return Some(
            "no index can help a sort by a computed value; store that value, and index it".into(),
        );
    }
    if question.other_order == Some(OtherOrder::Late) {
        return Some(LATE_SORT.into());
    }
    if filter.special_operator().is_some() && baseline.sorts_in_memory {
        return Some(
            "a text or geo index gives no other order, so narrow the search to sort fewer rows"
                .into(),
        );
    }
    let is_unindexable = Need::of(filter, question.sort, collection.array_paths).is_empty();
    match obstacle(filter) {
        Some(obstacle) if is_unindexable || obstacle.is_specific => {
            Some(obstacle.remedy.into_owned())
        }
        _ if collection.sample.is_none() => {
            Some("only statistics can tell whether some index would read less".into())
        }
        _ => Some("keywise finds no index that would read clearly less".into()),
    }
}

/// What to do about a query, in words and as the indexes to build.
pub(crate) struct Cure {
    pub words: Option<String>,
    pub indexes: Vec<Index>,
}

/// The cure for the fault of this code in a query's likeliest plan.
pub(crate) fn cure_for(
    question: &Question,
    collection: &CollectionFacts,
    fault: Code,
) -> Result<Cure> {
    if fault == Code::DeepSkip {
        return Ok(Cure { words: deep_skip(question.skip).hint, indexes: Vec::new() });
    }
    let filter = &Conjunction::of(question.filter)?;
    let weighed = weigh(question, filter, collection)?;
    let Some(baseline) = &weighed.likeliest().map(Baseline::of) else {
        return Ok(Cure {
            words: weighed.refusal.and_then(|refusal| refusal.hint),
            indexes: Vec::new(),
        });
    };
    let trial =
        Trial { question: Question { hint: None, ..*question }, filter, collection, baseline };
    let fix = trial.best_fix().filter(|_| !trial.is_cured_without(question.hint));
    Ok(Cure {
        words: remedy(question, filter, collection, baseline),
        indexes: fix.map(|fix| fix.indexes).unwrap_or_default(),
    })
}

struct Trial<'a> {
    question: Question<'a>,
    filter: &'a Conjunction<'a>,
    collection: &'a CollectionFacts<'a>,
    baseline: &'a Baseline,
}

/// Indexes to build, and the plan that they give.
struct Fix {
    indexes: Vec<Index>,
    plan: Plan,
}

impl Trial<'_> {
    fn weighed<'i>(&'i self, indexes: &'i [Index]) -> Option<Weighed<'i>> {
        weigh(&self.question, self.filter, &CollectionFacts { indexes, ..*self.collection }).ok()
    }

    fn plan_among(&self, indexes: &[Index]) -> Option<Plan> {
        self.weighed(indexes)?.likeliest().cloned()
    }

    /// Whether the indexes that exist would do, if the query did not have this hint.
    fn is_cured_without(&self, hint: Option<&Bson>) -> bool {
        let plan = hint.and_then(|_| self.plan_among(self.collection.indexes));
        plan.is_some_and(|plan| self.baseline.is_beaten_by(&plan))
    }

    fn best_fix(&self) -> Option<Fix> {
        let mut best: Option<Fix> = None;
        for fix in self.proposals().into_iter().filter_map(|proposal| self.tried(proposal)) {
            let is_better = |best: &Fix| match (best.plan.reads(), fix.plan.reads()) {
                (Some(before), Some(after)) => after < before * WORTH_PREFERRING,
                _ => best.plan.blocking_sort && !fix.plan.blocking_sort,
            };
            if best.as_ref().is_none_or(is_better) {
                best = Some(fix);
            }
        }
        best
    }

    /// The fix that these indexes are, if the server would use them and read less.
    fn tried(&self, proposal: Vec<Index>) -> Option<Fix> {
        let mut all = self.collection.indexes.to_vec();
        let mut indexes = Vec::new();
        for index in proposal {
            if !all.iter().any(|existing| existing.is_usable() && existing.holds_same(&index)) {
                let index = index.named_apart(all.iter());
                all.push(index.clone());
                indexes.push(index);
            }
        }
        if indexes.is_empty() {
            return None;
        }
        let is_used = |index: &Index, plan: &Plan| plan.indexes.contains(&index.name);
        let mut weighed = self.weighed(&all)?;
        if weighed.winner.is_none() {
            weighed.plans.retain(|plan| indexes.iter().any(|index| is_used(index, plan)));
        }
        let plan = weighed.likeliest()?.clone();
        indexes.retain(|index| is_used(index, &plan));
        (!indexes.is_empty() && self.baseline.is_beaten_by(&plan)).then_some(Fix { indexes, plan })
    }
}
