//! Prices one query under many sets of indexes.
//!
//! A search asks this thousands of times, so it cannot plan each set afresh. Each index makes its
//! offers once, as does each group that could serve an `$or` together. [`accepted`] then picks among
//! the offers of a set as the server would.

use super::{
    CollectionFacts, Confidence, Question,
    candidate::Candidate,
    cost::{Contest, Cost, Entrant, Estimator, Selection, Table, contest, first_in_race},
    planner::{Planner, views},
    rules::Rules,
    weigh::{reads_nothing, refusal},
};
use crate::{error::Result, index::Index, query::Conjunction, value, workload::Query};

pub(crate) struct Pricer<'a> {
    question: Question<'a>,
    filter: Conjunction<'a>,
    /// Its `indexes` are those that exist, which tell its collation and its text fields.
    collection: CollectionFacts<'a>,
    estimator: Estimator<'a>,
    matched: Selection,
}

/// What one run of a plan takes.
#[derive(Clone, Copy)]
pub(crate) struct Price {
    /// The keys and documents that it examines.
    pub reads: f64,
    /// The rows that it sorts in memory.
    pub sorted: f64,
    /// The matches that it needs, with those that it then skips.
    pub found: f64,
    /// Whether some condition could not be tried on a sample.
    pub is_guess: bool,
}

impl From<Cost> for Price {
    fn from(cost: Cost) -> Price {
        let is_guess = cost.confidence == Confidence::Low;
        Price { reads: cost.reads(), sorted: cost.sorted, found: cost.found, is_guess }
    }
}

/// One plan, as it would enter the race.
#[derive(Clone, Copy)]
pub(crate) struct Offer {
    standing: Standing,
    entrant: Entrant,
    /// A bit for each index that it scans, by its position among those that made the offer.
    scanned: u64,
}

/// How a plan gets into the race.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// The server takes it with no race. Of several such, it takes the one with the fewest fields.
    Outright { fields: usize },
    /// A condition starts its scan.
    Driven,
    /// It only gives the order, and is tried only if no other plan does.
    Walk,
}

/// The plan that the server would run with a whole set of indexes.
pub(crate) struct Pick {
    pub price: Price,
    /// The positions, in that set, of the indexes that it scans.
    pub indexes: Vec<usize>,
}

impl Offer {
    pub(crate) fn price(&self) -> Price {
        self.entrant.cost.into()
    }

    /// Whether it scans the index at this position among those that made the offer.
    pub(crate) fn scans(&self, position: usize) -> bool {
        self.scanned >> position & 1 == 1
    }
}

/// Which of these offers the server would take. With none, it reads the collection.
pub(crate) fn accepted<'o, T: Copy>(
    offers: impl Iterator<Item = (T, &'o Offer)> + Clone,
) -> Option<(T, &'o Offer)> {
    let mut outright = None;
    let mut has_ordered_plan = false;
    for (owner, offer) in offers.clone() {
        match offer.standing {
            Standing::Outright { fields } if outright.is_none_or(|(fewest, _)| fields < fewest) => {
                outright = Some((fields, (owner, offer)));
            }
            Standing::Driven => has_ordered_plan |= !offer.entrant.sorts_in_memory(),
            _ => {}
        }
    }
    if let Some((_, taken)) = outright {
        return Some(taken);
    }
    let mut racing =
        offers.filter(|(_, offer)| offer.standing == Standing::Driven || !has_ordered_plan);
    let winner = first_in_race(racing.clone().map(|(_, offer)| &offer.entrant))?;
    racing.nth(winner)
}

impl<'a> Pricer<'a> {
    /// `number` is the one by which the table's guesses know this query.
    pub(crate) fn new(
        query: &'a Query,
        number: usize,
        collection: CollectionFacts<'a>,
        table: &'a Table<'a>,
    ) -> Result<Pricer<'a>> {
        value::check_depth(&query.filter)?;
        let (question, filter) = (Question::of(query), Conjunction::of(&query.filter)?);
        let estimator = Estimator::new(&question, &filter, &collection, table).for_query(number);
        let matched = estimator.matching(question.filter, &filter);
        Ok(Pricer { question, filter, collection, estimator, matched })
    }

    /// How many documents the filter matches.
    pub(crate) fn matches(&self) -> f64 {
        self.matched.count
    }

    /// Takes the conditions on `path` to pass this many times what they do in the sample.
    pub(crate) fn correct(&mut self, path: &str, factor: f64) {
        self.estimator.correct(path, factor);
        self.matched = self.estimator.matching(self.question.filter, &self.filter);
    }

    fn with_planner<T>(&self, indexes: &[&Index], work: impl FnOnce(&Planner) -> T) -> T {
        let (question, filter) = (&self.question, &self.filter);
        // An index whose partial filter cannot be read serves no query.
        let views =
            views(question, &self.collection, indexes.iter().copied(), filter).unwrap_or_default();
        work(&Planner {
            question,
            filter,
            views: &views,
            rules: Rules::of(self.collection.version),
        })
    }

    /// The plans of one index or, given several, the plans that join more than one of them.
    pub(crate) fn offers(&self, indexes: &[&Index]) -> Vec<Offer> {
        let indexes = &indexes[..indexes.len().min(Index::MAX_COUNT)];
        let scanned_by = |plan: &Candidate| {
            let is_scanned =
                |index: &Index| plan.scans().any(|scan| std::ptr::eq(scan.view.index, index));
            indexes
                .iter()
                .rev()
                .fold(0, |bits: u64, index| bits << 1 | u64::from(is_scanned(index)))
        };
        self.with_planner(indexes, |planner| {
            let (mut plans, is_outright) = planner.shortlist();
            plans.retain(|plan| indexes.len() == 1 || scanned_by(plan).count_ones() > 1);
            let entrants = self.estimator.entrants(&self.question, &plans, &self.matched);
            let standing = |plan: &Candidate| {
                if is_outright {
                    Standing::Outright { fields: plan.field_count() }
                } else if plan.scans().all(|scan| scan.leaves().next().is_none()) {
                    Standing::Walk
                } else {
                    Standing::Driven
                }
            };
            let offer = |(plan, entrant)| Offer {
                standing: standing(plan),
                entrant,
                scanned: scanned_by(plan),
            };
            plans.iter().zip(entrants).map(offer).collect()
        })
    }

    /// Plans a whole set. `None` if the server would refuse the query with it.
    pub(crate) fn pick(&self, indexes: &[&Index]) -> Option<Pick> {
        self.with_planner(indexes, |planner| {
            let mut plans = planner.candidates();
            if reads_nothing(planner, &plans) {
                return Some(Pick { price: Cost::NOTHING.into(), indexes: Vec::new() });
            }
            if plans.is_empty() {
                if refusal(planner).is_some() {
                    return None;
                }
                plans.push(Candidate::collection_scan(planner.filter));
            }
            let Contest { plans, entrants, winner } =
                contest(planner, &self.estimator, &self.matched, plans);
            let is_scanned = |position: &usize| {
                plans[winner].scans().any(|scan| std::ptr::eq(scan.view.index, indexes[*position]))
            };
            let scanned = (0..indexes.len()).filter(is_scanned).collect();
            Some(Pick { price: entrants[winner].cost.into(), indexes: scanned })
        })
    }
}
