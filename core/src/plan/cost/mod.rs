//! What each plan would read, and which one the server would pick, told from a sample.

mod column;
mod conditions;
mod guesses;
mod pace;
mod price;
mod race;
mod repeats;
mod rows;
mod selection;
mod size;
mod table;

use std::{
    cell::RefCell,
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    rc::Rc,
};

use bson::Document;

use super::{CollectionFacts, Confidence, Question, candidate::Candidate, planner::Planner};
use crate::{index::Kind, query::Conjunction, value};

use column::Column;
use conditions::Tried;
pub(crate) use guesses::{Guesses, Observation, Trust};
pub(super) use race::{Entrant, first_in_race};
pub(crate) use repeats::distinct_values;
use rows::RowSet;
pub(super) use selection::Selection;
pub(crate) use table::Table;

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
    pub entrants: Vec<Entrant>,
    pub winner: usize,
}

/// Prices `plans`, of which there is at least one, and runs the server's race among them.
pub(super) fn contest<'a>(
    planner: &Planner<'a>,
    estimator: &Estimator,
    matched: &Selection,
    mut plans: Vec<Candidate<'a>>,
) -> Contest<'a> {
    let question = planner.question;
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
    let entrants = estimator.entrants(question, &plans, matched);
    let winner = winner.or_else(|| first_in_race(entrants.iter())).unwrap_or(0);
    Contest { plans, entrants, winner }
}

fn is_same(a: &Candidate, b: &Candidate) -> bool {
    a.legs.len() == b.legs.len()
        && a.scans().zip(b.scans()).all(|(a, b)| std::ptr::eq(a.view, b.view))
}

/// Tries one query's conditions on a table, each only once however many plans have it.
pub(super) struct Estimator<'a> {
    table: &'a Table<'a>,
    /// Which query this is, among those that the table's guesses were fitted to.
    query: usize,
    /// How many documents each row stands for.
    scale: f64,
    ignores_case: bool,
    /// Whether the sample is tested otherwise than the server tests: text, shapes, or a collation.
    is_approximate: bool,
    /// The fields of the text index.
    text_paths: Option<Vec<String>>,
    /// A path whose conditions pass this many times what the sample shows.
    correction: Option<(String, f64)>,
    selections: RefCell<HashMap<Tried, Rc<Selection>>>,
    /// Many plans scan the same rows, and what takes a pass over those is worked out once.
    passes: RefCell<HashMap<u64, f64>>,
}

impl<'a> Estimator<'a> {
    /// An estimator knows leaves by their addresses, so `filter` must stay while it is in use.
    pub(super) fn new(
        question: &Question,
        filter: &Conjunction,
        collection: &CollectionFacts,
        table: &'a Table<'a>,
    ) -> Estimator<'a> {
        let collation = question.collation_in(collection);
        let text_index = collection.indexes.iter().find(|index| index.is_text());
        let text_paths = text_index.map(|index| {
            let fields = index.fields.iter().filter(|(_, kind)| *kind == Kind::Text);
            fields.map(|(path, _)| path.clone()).collect()
        });
        Estimator {
            ignores_case: collation.is_some_and(ignores_case),
            is_approximate: collation.is_some() || filter.special_operator().is_some(),
            text_paths,
            ..Estimator::of_table(table)
        }
    }

    /// For conditions that belong to no query, as those of a partial index.
    fn of_table(table: &'a Table<'a>) -> Estimator<'a> {
        Estimator {
            table,
            query: usize::MAX,
            scale: (table.total / table.rows().len().max(1) as f64).max(1.0),
            ignores_case: false,
            is_approximate: false,
            text_paths: None,
            correction: None,
            selections: RefCell::default(),
            passes: RefCell::default(),
        }
    }

    pub(super) fn for_query(self, query: usize) -> Estimator<'a> {
        Estimator { query, ..self }
    }

    pub(super) fn correct(&mut self, path: &str, factor: f64) {
        self.correction = Some((path.to_owned(), factor));
        self.selections.get_mut().clear();
    }

    /// The result of a pass over some rows, which `question` tells apart from other passes.
    fn once(&self, rows: &RowSet, question: impl Hash, pass: impl FnOnce() -> f64) -> f64 {
        let mut hasher = DefaultHasher::new();
        (rows.print(), question).hash(&mut hasher);
        let key = hasher.finish();
        if let Some(known) = self.passes.borrow().get(&key) {
            return *known;
        }
        let result = pass();
        self.passes.borrow_mut().insert(key, result);
        result
    }

    /// Whether some condition behind a selection could not be tried on the sample.
    fn is_guess(&self, selection: &Selection) -> bool {
        let corrected = self.correction.as_ref().map_or(1.0, |(_, factor)| factor.min(1.0));
        self.table.guesses().is_some() || selection.guessed_share < corrected
    }

    fn size(&self) -> usize {
        self.table.rows().len()
    }

    fn total(&self) -> f64 {
        self.table.total
    }

    /// Whether the sample is the whole collection.
    fn is_whole(&self) -> bool {
        self.size() as f64 >= self.total()
    }

    fn column(&self, path: &str) -> Rc<Column<'a>> {
        self.table.column(path)
    }

    /// For a filter that is one `$or`, the server races each branch's plans by themselves, with no
    /// limit. It gives that up if a walk in the sort's order wins some branch.
    fn union_of_winners<'p>(&self, planner: &Planner<'p>) -> Option<Candidate<'p>> {
        let question = Question { limit: None, skip: 0, ..*planner.question };
        let branches = planner.filter.ors.first()?;
        let mut winners = Vec::new();
        for branch in branches {
            let mut plans = planner.driven_by(branch, &[]);
            let driven = plans.len();
            if plans.iter().all(|plan| plan.sorts_in_memory(&question)) {
                plans.extend(planner.walks_in_order(branch));
            }
            let entrants = self.entrants(&question, &plans, &self.all(&self.parts_of(branch)));
            let winner = first_in_race(entrants.iter())?;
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
