//! Chooses the new indexes of all collections, within one budget.
//!
//! It minimises the reads, the cost of the writes, and a small price for each index and key. First
//! it adds the index that gains most, shapes it and those before it, and repeats. Then it takes out
//! each index in turn, lets the others grow into its work, spends the freed room where it gains most,
//! and keeps the result if that is better.

use super::{
    Budget,
    improve::{Growth, LEAST_GAIN, Room},
    ledger::{Change, Choice, Ledger},
    pool::IndexId,
};
use crate::plan::Waste;

/// An index must save this share of the reads that indexes can bear on, unless it ends a scan.
const INDEX_SHARE: f64 = 0.006;
/// And at least this many reads.
const LEAST_INDEX_PRICE: f64 = 5.0;
/// Later rounds of exchanges seldom gain.
const MAX_ROUNDS: usize = 3;
/// The effort that each stage may spend on one collection, which is about a second's work.
const EFFORT_WITH_A_SAMPLE: usize = 10_000_000;
/// Guesses are not worth fine tuning.
const EFFORT_WITHOUT: usize = 300_000;

/// A choice for each collection.
#[derive(Clone)]
struct State {
    choices: Vec<Choice>,
    prospects: Vec<Prospect>,
}

/// How one collection's choice could best grow.
#[derive(Clone)]
enum Prospect {
    /// That has not been worked out since the choice changed.
    Unknown,
    NoGain,
    Best(Growth),
}

/// A line, and what it could still gain.
struct Shortfall {
    collection: usize,
    line: usize,
    regret: f64,
}

struct Search<'s, 'a> {
    ledgers: &'s mut [Ledger<'a>],
    budget: Budget,
    weighs_bytes: bool,
}

/// The new indexes of each ledger's collection.
pub(super) fn search(ledgers: &mut [Ledger], budget: Budget) -> Vec<Vec<IndexId>> {
    let choices: Vec<Choice> = ledgers.iter().map(Ledger::nothing_new).collect();
    let nothing = State { prospects: vec![Prospect::Unknown; choices.len()], choices };
    let mut search = Search { ledgers, budget, weighs_bytes: false };
    search.start_stage(None);
    let mut state = search.grown(nothing.clone());
    if budget.bytes.is_some() {
        // Many small indexes may gain more than the largest gain does.
        search.weighs_bytes = true;
        search.start_stage(None);
        let thrifty = search.grown(nothing);
        search.weighs_bytes = search.total(&thrifty) < search.total(&state);
        if search.weighs_bytes {
            state = thrifty;
        }
    }
    search.start_stage(Some(&state));
    (0..state.choices.len()).for_each(|collection| search.refine(&mut state, collection));
    for _ in 0..MAX_ROUNDS {
        if !search.exchange(&mut state) {
            break;
        }
    }
    search.end_scans(&mut state);
    search.remove_idle(&mut state);
    state.choices.into_iter().map(|choice| choice.indexes).collect()
}

impl Search<'_, '_> {
    /// Sets the price of an index by what `state` reads, or else by the least that any could.
    fn start_stage(&mut self, state: Option<&State>) {
        let ledgers = self.ledgers.iter().enumerate();
        let cost: f64 = ledgers
            .map(|(at, ledger)| ledger.improvable_cost(state.map(|state| &state.choices[at])))
            .sum();
        let price = (INDEX_SHARE * cost).max(LEAST_INDEX_PRICE);
        for ledger in self.ledgers.iter_mut() {
            ledger.index_price = price;
            ledger.effort_left =
                if ledger.pool.table.has_rows() { EFFORT_WITH_A_SAMPLE } else { EFFORT_WITHOUT };
        }
    }

    fn total(&self, state: &State) -> f64 {
        self.ledgers.iter().zip(&state.choices).map(|(ledger, choice)| ledger.total(choice)).sum()
    }

    /// What the budget leaves to one collection, beside what the others have.
    fn room(&self, state: &State, collection: usize) -> Room {
        let others = || (0..self.ledgers.len()).filter(move |other| *other != collection);
        let indexes_of = |at: usize| &state.choices[at].indexes;
        let own = self.ledgers[collection].room(&[]);
        let left = |most: u64| {
            (most as usize).saturating_sub(others().map(|at| indexes_of(at).len()).sum())
        };
        let bytes_left = |most: u64| {
            most as f64 - others().map(|at| self.ledgers[at].bytes(indexes_of(at))).sum::<f64>()
        };
        Room {
            indexes: self
                .budget
                .indexes
                .map_or(own, |most| own.min(left(most.min(u32::MAX.into())))),
            bytes: self.budget.bytes.map(bytes_left),
            weighs_bytes: self.weighs_bytes,
        }
    }

    fn refine(&mut self, state: &mut State, collection: usize) {
        let room = self.room(state, collection);
        self.ledgers[collection].refine(&mut state.choices[collection], room);
        state.prospects[collection] = Prospect::Unknown;
    }

    /// How a collection can best grow now. That is worked out again only if its room has changed.
    fn worth_of_growth(&mut self, state: &mut State, collection: usize) -> Option<f64> {
        let (room, choice) = (self.room(state, collection), &state.choices[collection]);
        if choice.indexes.len() >= room.indexes {
            return None;
        }
        let ledger = &mut self.ledgers[collection];
        let is_current = match &state.prospects[collection] {
            Prospect::Best(growth) => ledger.fits(&growth.choice.indexes, room),
            Prospect::NoGain => room.bytes.is_none(),
            Prospect::Unknown => false,
        };
        if !is_current {
            state.prospects[collection] =
                ledger.growth(choice, room).map_or(Prospect::NoGain, Prospect::Best);
        }
        let Prospect::Best(growth) = &state.prospects[collection] else { return None };
        Some(growth.worth)
    }

    /// Adds indexes for as long as one gains and fits.
    fn grown(&mut self, mut state: State) -> State {
        loop {
            let mut best: Option<(usize, f64)> = None;
            for collection in 0..self.ledgers.len() {
                if let Some(worth) = self.worth_of_growth(&mut state, collection)
                    && best.is_none_or(|(_, most)| worth > most)
                {
                    best = Some((collection, worth));
                }
            }
            let Some((collection, _)) = best else { return state };
            let prospect = std::mem::replace(&mut state.prospects[collection], Prospect::Unknown);
            if let Prospect::Best(growth) = prospect {
                state.choices[collection] = growth.choice;
            }
            if !self.weighs_bytes && self.ledgers[collection].effort_left > 0 {
                self.refine(&mut state, collection);
            }
        }
    }

    /// Tries the state without each of its indexes. True if that led to a better one.
    fn exchange(&mut self, state: &mut State) -> bool {
        let mut has_gained = false;
        for collection in 0..self.ledgers.len() {
            for id in state.choices[collection].indexes.clone() {
                if self.ledgers[collection].effort_left == 0
                    || !state.choices[collection].indexes.contains(&id)
                {
                    continue;
                }
                let mut without = state.clone();
                self.ledgers[collection]
                    .apply(&mut without.choices[collection], Change { out: &[id], into: &[] });
                without.prospects[collection] = Prospect::Unknown;
                // The others may take its work before the room is spent, or another index may take it.
                let mut absorbed = without.clone();
                self.refine(&mut absorbed, collection);
                let has_absorbed =
                    absorbed.choices[collection].indexes != without.choices[collection].indexes;
                for start in has_absorbed.then_some(absorbed).into_iter().chain([without]) {
                    let trial = self.grown(start);
                    if self.total(&trial) < self.total(state) - LEAST_GAIN {
                        (*state, has_gained) = (trial, true);
                        break;
                    }
                }
            }
        }
        has_gained
    }

    /// Gives its own index to each shape that still wastes most of its reads, however seldom it
    /// runs, if that saves more than the writes cost and there is room.
    fn end_scans(&mut self, state: &mut State) {
        let mut shortfalls = Vec::new();
        for (collection, ledger) in self.ledgers.iter_mut().enumerate() {
            ledger.count_lines(ledger.lines.len(), &mut state.choices[collection]);
            for line in 0..ledger.lines.len() {
                let regret = ledger.regret(line, &state.choices[collection]);
                shortfalls.push(Shortfall { collection, line, regret });
            }
        }
        shortfalls.sort_by(|a, b| b.regret.total_cmp(&a.regret));
        for Shortfall { collection, line, .. } in shortfalls {
            let room = self.room(state, collection);
            let (ledger, choice) = (&mut self.ledgers[collection], &mut state.choices[collection]);
            let (runs, least) =
                (ledger.lines[line].demand().shape.count as f64, ledger.lines[line].least);
            let waste = Waste::of(
                (ledger.cost_of(line, choice) / runs) as u64,
                (least / runs).ceil() as u64,
            );
            if waste < Waste::Much || choice.indexes.len() >= room.indexes {
                continue;
            }
            let usual_price = ledger.index_price;
            ledger.index_price = usual_price.min(least.max(LEAST_INDEX_PRICE));
            if let Some(seed) = ledger.best_seeds(choice, &[line], room).first() {
                ledger.apply(choice, Change { out: &[], into: seed });
            }
            ledger.index_price = usual_price;
        }
    }

    /// An index that ended a scan may have taken all the work of an earlier one.
    fn remove_idle(&mut self, state: &mut State) {
        for (ledger, choice) in self.ledgers.iter_mut().zip(&mut state.choices) {
            ledger.index_price = LEAST_INDEX_PRICE;
            for id in choice.indexes.clone() {
                let removal = Change { out: &[id], into: &[] };
                if ledger.gain(choice, removal, 0.0).is_some() {
                    ledger.apply(choice, removal);
                }
            }
        }
    }
}
