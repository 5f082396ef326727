//! What each plan would read, and which one the server would pick, told from a sample.

mod conditions;
mod pace;
mod price;
mod race;
mod rows;
mod selection;

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use bson::Document;

use super::{CollectionFacts, Confidence, Question, candidate::Candidate, planner::Planner};
use crate::{index::Kind, stats::Sample, value};

use conditions::Tried;
use price::Priced;
use rows::Column;
use selection::Selection;

/// The lowest strength of a collation at which case matters.
const CASE_STRENGTH: u64 = 3;

/// The reads of one run of a plan.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    pub keys: f64,
    pub documents: f64,
    pub sorted: f64,
    /// The matches that it needs, with those that it then skips.
    pub found: f64,
    pub returned: f64,
    pub confidence: Confidence,
}

impl Cost {
    pub(super) const NOTHING: Cost = Cost {
        keys: 0.0,
        documents: 0.0,
        sorted: 0.0,
        found: 0.0,
        returned: 0.0,
        confidence: Confidence::High,
    };

    pub(super) fn reads(&self) -> f64 {
        self.keys + self.documents
    }
}

/// The plans of one query, each with its cost.
pub(super) struct Contest<'a> {
    pub plans: Vec<Candidate<'a>>,
    pub costs: Vec<Cost>,
    pub winner: usize,
}

/// Prices `plans`, of which there is at least one, and runs the server's race among them.
pub(super) fn contest<'a>(
    planner: &Planner<'a>,
    collection: &CollectionFacts<'a>,
    sample: &'a Sample,
    mut plans: Vec<Candidate<'a>>,
) -> Contest<'a> {
    let question = planner.question;
    let estimator = Estimator::new(planner, collection, sample);
    let matched = estimator.matching(question.filter, planner.filter);
    let mut winner = None;
    if planner.is_planned_apart() && !plans[0].legs.is_empty() && plans[0].only_scan().is_none() {
        match estimator.union_of_winners(planner) {
            Some(union) => {
                winner = Some(
                    plans.iter().position(|plan| is_same(plan, &union)).unwrap_or(plans.len()),
                );
                plans.extend((winner == Some(plans.len())).then_some(union));
            }
            None if plans.iter().all(|plan| plan.sorts_in_memory(question)) => {
                plans.extend(planner.walks_in_order(planner.filter));
            }
            None => {}
        }
    }
    let winner = winner.unwrap_or_else(|| estimator.race(question, &plans, &matched));
    let costs =
        plans.iter().map(|plan| Priced::of(&estimator, question, plan, &matched).cost()).collect();
    Contest { plans, costs, winner }
}

fn is_same(a: &Candidate, b: &Candidate) -> bool {
    a.legs.len() == b.legs.len()
        && a.scans().zip(b.scans()).all(|(a, b)| std::ptr::eq(a.view, b.view))
}

/// Tries conditions on one sample, each only once however many plans have it.
struct Estimator<'a> {
    sample: &'a Sample,
    /// How many documents each row stands for.
    scale: f64,
    ignores_case: bool,
    /// Whether the sample is tested otherwise than the server tests: text, shapes, or a collation.
    is_approximate: bool,
    /// The fields of the text index.
    text_paths: Option<Vec<&'a str>>,
    columns: RefCell<HashMap<String, Rc<Column<'a>>>>,
    selections: RefCell<HashMap<Tried, Rc<Selection>>>,
    rare_values: RefCell<HashMap<String, f64>>,
}

impl<'a> Estimator<'a> {
    fn new(
        planner: &Planner<'a>,
        collection: &CollectionFacts<'a>,
        sample: &'a Sample,
    ) -> Estimator<'a> {
        let collation = planner.question.collation_in(collection);
        let text_index = planner.views.iter().find(|view| view.index.is_text());
        let text_paths = text_index.map(|view| {
            let fields = view.index.fields.iter().filter(|(_, kind)| *kind == Kind::Text);
            fields.map(|(path, _)| path.as_str()).collect()
        });
        Estimator {
            sample,
            scale: (sample.count as f64 / sample.rows.len().max(1) as f64).max(1.0),
            ignores_case: collation.is_some_and(ignores_case),
            is_approximate: collation.is_some() || planner.filter.special_operator().is_some(),
            text_paths,
            columns: RefCell::default(),
            selections: RefCell::default(),
            rare_values: RefCell::default(),
        }
    }

    fn size(&self) -> usize {
        self.sample.rows.len()
    }

    fn total(&self) -> f64 {
        (self.sample.count as f64).max(self.size() as f64)
    }

    /// Whether the sample is the whole collection.
    fn is_whole(&self) -> bool {
        self.size() as u64 >= self.sample.count
    }

    fn column(&self, path: &str) -> Rc<Column<'a>> {
        let mut columns = self.columns.borrow_mut();
        columns
            .entry(path.to_owned())
            .or_insert_with(|| Rc::new(Column::of(&self.sample.rows, path)))
            .clone()
    }

    /// For a filter that is one `$or`, the server races each branch's plans by themselves, with no
    /// limit. It gives that up if a walk in the sort's order wins some branch.
    fn union_of_winners(&self, planner: &Planner<'a>) -> Option<Candidate<'a>> {
        let question = Question { limit: None, skip: 0, ..*planner.question };
        let branches = planner.filter.ors.first()?;
        let mut winners = Vec::new();
        for branch in branches {
            let mut plans = planner.driven_by(branch, &[]);
            let driven = plans.len();
            if plans.iter().all(|plan| plan.sorts_in_memory(&question)) {
                plans.extend(planner.walks_in_order(branch));
            }
            let winner = self.race(&question, &plans, &self.all(&self.parts_of(branch)));
            if winner >= driven {
                return None;
            }
            winners.push(plans.swap_remove(winner));
        }
        Some(Candidate::union(branches.iter().zip(&winners), planner.filter, 0))
    }
}

fn ignores_case(collation: &Document) -> bool {
    let keeps_case = collation.get("caseLevel").is_some_and(value::truthy);
    !keeps_case
        && value::count_at(collation, "strength").is_some_and(|strength| strength < CASE_STRENGTH)
}
