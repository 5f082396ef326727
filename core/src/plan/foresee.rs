//! Puts the planner's plans and the verdict on them together into a prediction.

use super::{
    CollectionFacts, Confidence, Prediction, Question, Scan,
    verdict::faults,
    weigh::{each_once, weigh},
};
use crate::{
    code::Code,
    error::Result,
    finding::{Finding, Severity, finding},
    query::Conjunction,
    stats::Sample,
    value,
};

pub(crate) fn foresee(question: &Question, collection: &CollectionFacts) -> Result<Prediction> {
    value::check_depth(question.filter)?;
    let filter = Conjunction::of(question.filter)?;
    if let (Some(operator), None) = (filter.unmodelled, collection.sample) {
        return Ok(Prediction::unknown(operator));
    }
    let weighed = weigh(question, &filter, collection)?;
    let is_computed = collection.sample.is_some_and(Sample::is_computed);
    let mut findings =
        if is_computed { Vec::new() } else { faults(question, &filter, collection, &weighed) };
    for (index, reason) in &weighed.unusable {
        let message = [&index.name, " is of no use: ", reason].concat();
        findings
            .push(Finding::new(Severity::Info, Code::IndexUnusable, message).on_index(&index.name));
    }
    let mut plans = weighed.plans;
    let mut scan = weighed.scan;
    if let Some(operator) = filter.unmodelled.or(is_computed.then_some("a view or a time series")) {
        // The plans are those of the other conditions, on an ordinary collection.
        scan = Scan::Unknown;
        findings.insert(0, not_modelled(operator));
        for plan in &mut plans {
            plan.confidence = Some(Confidence::Low);
        }
    }
    let is_used =
        |name: &&str| plans.iter().any(|plan| plan.indexes.iter().any(|used| used == name));
    let listed = collection.indexes.iter().map(|index| index.name()).chain(["_id_"]);
    Ok(Prediction {
        scan,
        indexes: each_once(listed.filter(is_used)),
        bounded: plans.iter().any(|plan| plan.bounded),
        blocking_sort: !plans.is_empty() && plans.iter().all(|plan| plan.blocking_sort),
        covered: plans.iter().any(|plan| plan.covered),
        findings,
        winner: weighed.winner.and_then(|winner| plans.get(winner)).cloned(),
        plans,
        before: None,
    })
}

impl Prediction {
    pub(super) fn unknown(what: &str) -> Prediction {
        Prediction {
            scan: Scan::Unknown,
            indexes: Vec::new(),
            bounded: false,
            blocking_sort: false,
            covered: false,
            findings: vec![not_modelled(what)],
            plans: Vec::new(),
            winner: None,
            before: None,
        }
    }
}

fn not_modelled(what: &str) -> Finding {
    finding!(Info, NotModelled, "keywise does not model how the server plans {what}")
        .with_hint("ask the server, with explain")
}
