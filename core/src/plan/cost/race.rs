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

/// Estimates cannot tell apart two plans whose steps differ by less than this share.
const DEAD_HEAT: f64 = 0.03;

/// How a plan does in the race.
struct Standing {
    steps: f64,
    tie_break: TieBreak,
}

/// What the server prefers among plans that finish together. The least wins, field by field.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TieBreak {
    fetches: bool,
    sorts_in_memory: bool,
    documents: u64,
    slack: usize,
}

impl Estimator<'_> {
    /// The position of the winner among `plans`, of which there is at least one.
    pub(super) fn race(
        &self,
        question: &Question,
        plans: &[Candidate],
        matched: &Selection,
    ) -> usize {
        if plans.len() == 1 {
            return 0;
        }
        let standings: Vec<Standing> =
            plans.iter().map(|plan| self.standing(question, plan, matched)).collect();
        let fewest = standings.iter().map(|standing| standing.steps).fold(f64::INFINITY, f64::min);
        let leaders =
            (0..plans.len()).filter(|at| standings[*at].steps <= fewest * (1.0 + DEAD_HEAT) + 1.0);
        leaders.min_by_key(|at| &standings[*at].tie_break).unwrap_or(0)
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
        let documents = priced.cost().documents.round() as u64;
        let tie_break = TieBreak {
            fetches: !plan.is_covered(question),
            sorts_in_memory,
            documents,
            slack: plan.slack(),
        };
        Standing { steps, tie_break }
    }
}
