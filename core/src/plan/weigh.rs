//! The planner's one entrance: a query and a collection in, and whole plans with their costs out.

use std::borrow::Cow;

use super::{
    CollectionFacts, Plan, Question, Scan,
    candidate::Candidate,
    cost::{Contest, Cost, Estimator, Table, contest},
    planner::{Planner, views},
    rules::Rules,
    scan::{IndexScan, Service},
    view::{View, wildcard_holds},
};
use crate::{
    error::Result,
    finding::{Finding, finding},
    index::Index,
    query::{Conjunction, TEXT},
    syntax::print,
};

pub(crate) struct Weighed<'a> {
    pub scan: Scan,
    pub plans: Vec<Plan>,
    /// Its position in `plans`. With no statistics it is known only if there is just one.
    pub winner: Option<usize>,
    /// Each index that no plan uses, and why.
    pub unusable: Vec<(&'a Index, Cow<'static, str>)>,
    /// Why the server would refuse the query.
    pub refusal: Option<Finding>,
}

impl Weighed<'_> {
    /// The winner or, where that is not known, the plan whose shape is best.
    pub(crate) fn likeliest(&self) -> Option<&Plan> {
        let by_shape =
            || self.plans.iter().min_by_key(|plan| (plan.walks, plan.blocking_sort, plan.slack));
        self.winner.map(|winner| &self.plans[winner]).or_else(by_shape)
    }
}

/// `filter` is the question's own, taken apart.
pub(crate) fn weigh<'a>(
    question: &Question,
    filter: &Conjunction,
    collection: &CollectionFacts<'a>,
) -> Result<Weighed<'a>> {
    let leaves = filter.all_leaves();
    let may_use_id = question.sort.has("_id")
        || question.hint.is_some()
        || leaves.iter().any(|leaf| leaf.path == "_id");
    let implied = (may_use_id && !collection.indexes.iter().any(Index::is_id)).then(Index::id);
    let views = views(question, collection, collection.indexes.iter().chain(&implied), filter)?;
    let planner = Planner { question, filter, views: &views, rules: Rules::of(collection.version) };
    let mut candidates = planner.candidates();

    let mut weighed = Weighed {
        scan: Scan::Index,
        plans: Vec::new(),
        winner: None,
        unusable: Vec::new(),
        refusal: None,
    };
    if reads_nothing(&planner, &candidates) {
        let cost = collection.sample.map(|_| Cost::NOTHING);
        let nothing = Plan { bounded: true, ..Plan::default() }.costing(cost);
        return Ok(Weighed { scan: Scan::None, plans: vec![nothing], winner: Some(0), ..weighed });
    }
    if candidates.is_empty() {
        weighed.refusal = refusal(&planner);
        weighed.scan = if weighed.refusal.is_some() { Scan::Unknown } else { Scan::Collection };
        candidates.push(Candidate::collection_scan(filter));
    }
    match collection.sample {
        _ if weighed.refusal.is_some() => {}
        Some(sample) => {
            let table = Table::of_sample(sample);
            let estimator = Estimator::new(question, filter, collection, &table);
            let matched = estimator.matching(question.filter, filter);
            let Contest { plans, entrants, winner } =
                contest(&planner, &estimator, &matched, candidates);
            let priced = plans
                .iter()
                .zip(entrants)
                .map(|(plan, entrant)| described(plan, question).costing(Some(entrant.cost)));
            weighed.plans = priced.collect();
            weighed.winner = Some(winner);
        }
        None => {
            weighed.plans = candidates.iter().map(|plan| described(plan, question)).collect();
            weighed.winner = (candidates.len() == 1).then_some(0);
        }
    }
    for index in collection.indexes.iter().filter(|index| !index.is_id()) {
        if !weighed.plans.iter().any(|plan| plan.indexes.contains(&index.name)) {
            weighed.unusable.push((index, planner.why_not(index, &leaves)));
        }
    }
    Ok(weighed)
}

pub(super) fn reads_nothing(planner: &Planner, candidates: &[Candidate]) -> bool {
    let Planner { question, filter, .. } = planner;
    if let Some(path) = filter.empty_list.as_ref().filter(|_| !planner.rules.skips_empty_lists) {
        // An index on the field is scanned within no bounds at all.
        let leads = |view: &View| {
            (view.index.is_plain() && view.path(0) == path)
                || (view.index.is_wildcard() && wildcard_holds(view.index, path))
        };
        return planner.views.iter().any(leads);
    }
    filter.is_impossible
        || (!candidates.is_empty() && candidates.iter().all(Candidate::is_empty))
        || (question.is_count_command && filter.is_empty() && question.hint.is_none())
}

/// Why a query that has no plan through an index cannot read the collection either.
pub(super) fn refusal(planner: &Planner) -> Option<Finding> {
    if let Some(hint) = planner.question.index_hint() {
        let hint = print(hint);
        return Some(
            finding!(
                Error,
                MissingIndex,
                "the query fails, because no usable index answers to its hint {hint}"
            )
            .with_hint("take the hint out, or build or unhide that index"),
        );
    }
    let leaves = planner.filter.all_leaves();
    let path = &leaves.iter().find(|leaf| leaf.needs_its_index())?.path;
    Some(if path == TEXT {
        finding!(Error, MissingIndex, "the query fails, because no text index can answer its $text")
            .with_hint("index the fields to search as \"text\", and give each field before them an equality")
    } else {
        finding!(
            Error,
            MissingIndex,
            "the query fails, because no geo index can answer its $near on `{path}`"
        )
        .with_hint("index it as \"2dsphere\" for GeoJSON, or as \"2d\" for pairs of numbers")
    })
}

fn described(candidate: &Candidate, question: &Question) -> Plan {
    let bounding = candidate.scans().flat_map(IndexScan::leaves).filter(|leaf| !leaf.is_open());
    let in_branches = candidate.legs.iter().filter_map(|leg| Some((leg.tests?, &leg.scan)));
    let in_branches =
        in_branches.flat_map(|(branch, scan)| branch.leaves.iter().zip(&scan.outcomes));
    let unserved =
        in_branches.filter(|(_, outcome)| outcome.service == Service::None).map(|(leaf, _)| leaf);
    let filter =
        each_once(candidate.residual.iter().copied().chain(unserved).map(|leaf| &*leaf.path));
    Plan {
        indexes: each_once(candidate.scans().map(|scan| scan.view.index.name())),
        bounds: each_once(bounding.map(|leaf| &*leaf.path)),
        filter,
        bounded: candidate.is_bounded(),
        blocking_sort: candidate.sorts_in_memory(question),
        covered: candidate.is_covered(question),
        tests_more: candidate.other_tests > 0,
        walks: candidate.walks(),
        finds_one: candidate.only_scan().is_some_and(IndexScan::finds_one),
        slack: candidate.slack(),
        ..Plan::default()
    }
}

/// The names in the order in which they first come.
pub(super) fn each_once<'n>(names: impl Iterator<Item = &'n str>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
}
