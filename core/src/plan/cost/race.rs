//! Which plan the server would pick.
//!
//! It does not compare costs. It runs every plan a step at a time, and takes the first to fill a
//! batch or to finish. So a plan can win on its first hundred rows, and read far more than another.

use super::{Estimator, price::Priced, selection::Selection};
use crate::plan::{Question, candidate::Candidate};

/// The rows in a cursor's first batch.
const FIRST_BATCH: f64 = 101.0;
/// The race is called off after this many steps, or a share of the collection if that is more.
const LEAST_STEPS_ALLOWED: f64 = 10_000.0;
const SHARE_OF_COLLECTION_ALLOWED: f64 = 0.3;

/// How a plan does in the race. The least wins, field by field.
#[derive(PartialEq, PartialOrd)]
struct Standing {
    steps: f64,
    fetches: bool,
    sorts_in_memory: bool,
    documents: f64,
    slack: usize,
}

impl Estimator<'_> {
    /// The position of the winner among `plans`, of which there is at least one.
    pub(super) fn race(&self, question: &Question, plans: &[Candidate], matched: &Selection) -> usize {
        if plans.len() == 1 {
            return 0;
        }
        let standings: Vec<Standing> = plans.iter().map(|plan| self.standing(question, plan, matched)).collect();
        let mut winner = 0;
        for (position, standing) in standings.iter().enumerate() {
            if *standing < standings[winner] {
                winner = position;
            }
        }
        winner
    }

    fn standing(&self, question: &Question, plan: &Candidate, matched: &Selection) -> Standing {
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
        Standing {
            steps: steps.round(),
            fetches: !plan.is_covered(question),
            sorts_in_memory,
            documents: priced.cost().documents.round(),
            slack: plan.slack(),
        }
    }
}
