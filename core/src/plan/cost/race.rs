//! Which plan the server would pick.
//!
//! It does not compare costs. It runs every plan a step at a time, and takes the first to fill a
//! batch or to finish. So a plan can win on its first hundred rows, and read far more than another.

use super::{Cost, Estimator, price::Priced, selection::Selection};
use crate::plan::{Question, candidate::Candidate};

/// The rows in a cursor's first batch.
const FIRST_BATCH: f64 = 101.0;
/// The race is called off after this many steps, or a share of the collection if that is more.
const LEAST_STEPS_ALLOWED: f64 = 10_000.0;
const SHARE_OF_COLLECTION_ALLOWED: f64 = 0.3;

/// Estimates cannot tell apart two plans whose steps differ by less than this share.
const DEAD_HEAT: f64 = 0.03;

/// How a plan does in the race, and what it reads if it wins.
#[derive(Clone, Copy)]
pub(in crate::plan) struct Entrant {
    steps: f64,
    tie_break: TieBreak,
    pub cost: Cost,
}

impl Entrant {
    pub(in crate::plan) fn sorts_in_memory(&self) -> bool {
        self.tie_break.sorts_in_memory
    }
}

/// What the server prefers among plans that finish together. The least wins, field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TieBreak {
    fetches: bool,
    sorts_in_memory: bool,
    documents: u64,
    slack: usize,
}

/// The position of the winner, if there is any entrant.
pub(in crate::plan) fn first_in_race<'e>(
    entrants: impl Iterator<Item = &'e Entrant> + Clone,
) -> Option<usize> {
    let fewest = entrants.clone().map(|entrant| entrant.steps).fold(f64::INFINITY, f64::min);
    let leaders = entrants
        .enumerate()
        .filter(|(_, entrant)| entrant.steps <= fewest * (1.0 + DEAD_HEAT) + 1.0);
    leaders.min_by_key(|(_, entrant)| entrant.tie_break).map(|(position, _)| position)
}

impl Estimator<'_> {
    pub(in crate::plan) fn entrants(
        &self,
        question: &Question,
        plans: &[Candidate],
        matched: &Selection,
    ) -> Vec<Entrant> {
        plans.iter().map(|plan| self.entrant(question, plan, matched)).collect()
    }

    fn entrant(&self, question: &Question, plan: &Candidate, matched: &Selection) -> Entrant {
        let priced = Priced::of(self, question, plan, matched);
        let batch = question.limit.map_or(FIRST_BATCH, |limit| FIRST_BATCH.min(limit as f64));
        let sorts_in_memory = plan.sorts_in_memory(question);
        let mut steps = priced.keys_for(batch + question.skip as f64);
        if sorts_in_memory {
            steps += priced.matches().min(batch) + 1.0;
        }
        // When the race is called off, a plan that sorts has returned nothing. Of the others, the
        // one that would have finished first has returned most.
        let allowed = LEAST_STEPS_ALLOWED.max(self.total() * SHARE_OF_COLLECTION_ALLOWED);
        if steps > allowed && (sorts_in_memory || priced.matches() * allowed < steps) {
            steps = f64::INFINITY;
        }
        let cost = priced.cost();
        let tie_break = TieBreak {
            fetches: !plan.is_covered(question),
            sorts_in_memory,
            documents: cost.documents.round() as u64,
            slack: plan.slack(),
        };
        Entrant { steps, tie_break, cost }
    }
}
