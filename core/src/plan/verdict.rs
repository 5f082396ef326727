//! What is wrong with a query's predicted plans.
//!
//! With statistics, the verdict is on what the winner would read. Without them it is on the plans'
//! shapes, and a query is well only if one whole plan is.

use super::{
    CollectionFacts, Confidence, Plan, Question, Scan,
    cost::Cost,
    remedy::{Baseline, remedy},
    waste::{NOTICEABLE, Waste, deep_skip, skips_much},
    weigh::Weighed,
};
use crate::{
    finding::{Finding, Severity, finding, thousands},
    query::Conjunction,
    workload::OtherOrder,
};

/// The winner is worth a word if another plan reads this many times fewer.
const CLEARLY_CHEAPER: f64 = 3.0;

pub(crate) fn faults(
    question: &Question,
    filter: &Conjunction,
    collection: &CollectionFacts,
    weighed: &Weighed,
) -> Vec<Finding> {
    let Some(likeliest) = weighed.likeliest().filter(|_| weighed.scan != Scan::None) else {
        return weighed.refusal.iter().cloned().collect();
    };
    let mut faults = match likeliest.cost {
        Some(cost) => priced_faults(question, likeliest, cost),
        None => shape_faults(question, &weighed.plans),
    };
    if filter.is_empty() {
        for fault in faults.iter_mut().filter(|fault| fault.code != crate::code::Code::BlockingSort)
        {
            fault.severity = Severity::Info;
        }
    }
    if let Some(first) = faults.iter_mut().find(|fault| fault.severity == Severity::Warning) {
        first.hint = remedy(question, filter, collection, &Baseline::of(likeliest));
    }
    if skips_much(question.skip, likeliest.returned.or(question.limit)) {
        faults.push(deep_skip(question.skip));
    }
    if likeliest.confidence == Some(Confidence::Low) {
        let rough = finding!(
            Info,
            Estimate,
            "the counts are rough, because the sample cannot be tested as the server tests"
        );
        faults.push(rough.with_hint("ask the server, with explain(\"executionStats\")"));
    }
    faults.extend(poor_winner(likeliest, &weighed.plans));
    faults
}

fn sorts_wastefully(plan: &Plan) -> bool {
    plan.blocking_sort && !plan.finds_one
}

fn shape_faults(question: &Question, plans: &[Plan]) -> Vec<Finding> {
    let narrow: Vec<&Plan> = plans.iter().filter(|plan| plan.is_narrow()).collect();
    if narrow.iter().any(|plan| !sorts_wastefully(plan)) {
        return Vec::new();
    }
    let in_order = plans.iter().find(|plan| !plan.blocking_sort);
    if let (Some(narrow), Some(in_order)) = (narrow.first(), in_order) {
        let (narrow, walked) = (narrow.indexes.join(" and "), in_order.indexes.join(" and "));
        return vec![
            finding!(
                Warning,
                BlockingSort,
                "no plan both narrows the query and gives its order: with {narrow} it sorts in memory"
            ),
            finding!(Warning, IndexWalk, "with {walked} it walks the whole index, with no bounds")
                .on_index(&walked),
        ];
    }
    let mut faults = Vec::new();
    if narrow.is_empty() {
        faults.extend(plans.first().map(|plan| full_read(plan, "")));
    }
    if in_order.is_none() {
        faults.push(sort_in_memory(question, ""));
    }
    faults
}

fn priced_faults(question: &Question, winner: &Plan, cost: Cost) -> Vec<Finding> {
    let examined = cost.keys.max(cost.documents).round() as u64;
    let matches = cost.found.max(cost.sorted).round() as u64;
    let waste = Waste::of(examined, matches);
    let counts =
        format!(": it examines about {} to find {}", thousands(examined), thousands(matches));
    let mut faults = Vec::new();
    if winner.scans_collection() || (winner.walks && waste > Waste::Little) {
        faults.push(Finding { severity: waste.severity(), ..full_read(winner, &counts) });
    } else if waste > Waste::Little {
        let unselective =
            finding!(Warning, Unselective, "the index narrows the query too little{counts}");
        faults.push(Finding { severity: waste.severity(), ..unselective });
    }
    if sorts_wastefully(winner) {
        let sorted = cost.sorted.round() as u64;
        let mut fault = sort_in_memory(question, &format!(", about {} rows", thousands(sorted)));
        if sorted < NOTICEABLE {
            fault.severity = Severity::Info;
        }
        faults.push(fault);
    }
    faults
}

fn full_read(plan: &Plan, counts: &str) -> Finding {
    match plan.indexes.first() {
        None => finding!(Warning, CollectionScan, "the query reads the whole collection{counts}"),
        Some(index) => {
            finding!(Warning, IndexWalk, "the query walks a whole index, with no bounds{counts}")
                .on_index(index)
        }
    }
}

fn sort_in_memory(question: &Question, rows: &str) -> Finding {
    if question.other_order == Some(OtherOrder::Computed) {
        return finding!(
            Info,
            BlockingSort,
            "the query sorts in memory by a value that it computes{rows}, so no index can help"
        );
    }
    finding!(Warning, BlockingSort, "the query sorts in memory before it returns anything{rows}")
}

fn poor_winner(winner: &Plan, plans: &[Plan]) -> Option<Finding> {
    let reads = winner.reads()?;
    let priced = plans.iter().filter_map(|plan| Some((plan, plan.reads()?)));
    let (cheapest, fewest) = priced.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
    let [index] = cheapest.indexes.as_slice() else { return None };
    if reads < fewest * CLEARLY_CHEAPER || reads - fewest < NOTICEABLE as f64 {
        return None;
    }
    let (reads, fewest) = (thousands(reads as u64), thousands(fewest as u64));
    let finding = finding!(
        Warning,
        PoorWinner,
        "the plan that wins the server's trial reads about {reads}, and {index} would read {fewest}"
    );
    Some(finding.on_index(index).with_hint(format!("hint {index}")))
}
