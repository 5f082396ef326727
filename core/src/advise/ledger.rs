//! One collection's shapes, and what a change of its indexes would gain.

use std::collections::BTreeMap;

use super::{
    account::{Account, Bill, EFFORT_OF_A_PLAN},
    demand::Demand,
    design::{Condition, Design, Holds},
    pool::{IndexId, Place, Pool},
    seeds::{Popularity, Seed, Sower, rare_conditions},
};
use crate::index::Index;

/// Only this many of a collection's shapes, those with most to gain, shape its indexes.
const MAX_SHAPES_SEARCHED: usize = 120;
/// A shape that gets worse counts this many times its loss, since its users feel that more.
const HARM_WEIGHT: f64 = 2.0;
/// A run that reads no more than this through an index spends its time on other things.
const FEW_READS: f64 = 10.0;
/// A shape that has an index gains from another only if that leaves at most this share of its cost.
/// A smaller gain is within the error of the estimates, and the server may well keep its plan.
const CLEAR_GAIN_SHARE: f64 = 0.85;
/// Unhiding an index costs this share of a new one, whatever its keys, since it is there already.
const HIDDEN_SHARE: f64 = 0.25;
/// And one that replaces another costs this share, beside its keys.
const REPLACING_SHARE: f64 = 0.5;
/// Each key past the first costs this share of an index.
const KEY_SHARE: f64 = 0.12;
/// A key of this many bytes costs a whole index more, and a shorter one by the square. A date then
/// costs next to nothing, and a long text, which would double the index, must earn its place.
const HEAVY_KEY_BYTES: f64 = 36.0;
/// And holding every document costs this share, so that the smaller of two equals wins.
const SIZE_SHARE: f64 = 0.1;
/// A partial filter is one more thing to understand, and bars the queries that lack it.
const CONDITION_SHARE: f64 = 0.04;
/// One that joins the conditions of several shapes with `$or` is far more so.
const ALTERNATIVE_SHARE: f64 = 0.25;

/// A shape that can be priced, and the range within which its cost can move.
pub(super) struct Line<'a> {
    pub account: Account<'a>,
    pub before: Bill,
    pub seeds: Vec<Seed>,
    pub rare: Vec<Condition<'a>>,
    /// Its best seed, if any helps.
    pub best_seed: Option<Seed>,
    /// Its cost with that.
    pub least: f64,
}

/// A set of new indexes, and what each shape costs with it.
#[derive(Clone)]
pub(super) struct Choice {
    pub indexes: Vec<IndexId>,
    costs: Vec<f64>,
}

/// Indexes to take out of a choice, and others to put in.
#[derive(Clone, Copy)]
pub(super) struct Change<'c> {
    pub out: &'c [IndexId],
    pub into: &'c [IndexId],
}

pub(super) struct Ledger<'a> {
    pub pool: Pool<'a>,
    /// Those with most to gain come first.
    pub lines: Vec<Line<'a>>,
    /// How many of them count so far.
    counted: usize,
    /// The positions of the counted lines that can start a scan at each key.
    by_lead: BTreeMap<&'a str, Vec<usize>>,
    /// The reads that an index must save, beyond its writes, to be worth having.
    pub index_price: f64,
    /// The work that may still go into editing indexes. Unlike time, it is the same on every machine.
    pub effort_left: usize,
}

impl<'a> Line<'a> {
    fn open(
        demand: &'a Demand<'a>,
        number: usize,
        popularity: &Popularity<'a>,
        pool: &mut Pool<'a>,
    ) -> Option<Line<'a>> {
        let mut account = Account::open(demand, number, pool)?;
        let before = account.bill(&[], pool)?;
        let collation = demand.collation(pool.facts).map(|stated| pool.collation_number(stated));
        let is_quick = !before.indexes.is_empty() && before.cost() <= FEW_READS * demand.asked;
        // A rewrite of a filter on a whole subdocument serves it with the index that is there.
        let needs_no_index =
            is_quick || demand.is_hinted() || demand.missed_parts(pool.facts).is_some();
        let seeds = if needs_no_index {
            Vec::new()
        } else {
            Sower { demand, collation, popularity }.seeds(pool)
        };
        let rare = rare_conditions(&demand.terms.own, pool);
        let mut line = Line {
            least: before.cost(),
            account,
            before,
            seeds: Vec::new(),
            rare,
            best_seed: None,
        };
        let is_branch = !demand.terms.ors.is_empty();
        for seed in seeds {
            let cost = line.cost(&seed, pool);
            if cost < line.least {
                (line.least, line.best_seed) = (cost, Some(seed.clone()));
            }
            // An index for one branch of an `$or` helps only beside those for the others.
            if cost < line.before.cost() || is_branch {
                line.seeds.push(seed);
            }
        }
        line.account.effort = 0;
        Some(line)
    }

    fn cost(&mut self, new: &[IndexId], pool: &Pool) -> f64 {
        let before = self.before.cost();
        let cost = self.account.bill(new, pool).map_or(before, |bill| bill.cost());
        if cost > before {
            return before + HARM_WEIGHT * (cost - before);
        }
        let is_unclear = !self.before.indexes.is_empty() && cost > CLEAR_GAIN_SHARE * before;
        if is_unclear { before } else { cost }
    }

    pub(super) fn demand(&self) -> &'a Demand<'a> {
        self.account.demand
    }
}

impl<'a> Ledger<'a> {
    /// A demand that the server would refuse, with the indexes that are known, gets no line.
    pub(super) fn open(demands: &'a [Demand<'a>], mut pool: Pool<'a>) -> Ledger<'a> {
        let mut popularity = Popularity::new();
        for path in demands.iter().flat_map(|demand| &demand.terms.own.equal) {
            *popularity.entry(path).or_default() += 1;
        }
        let numbered = demands.iter().enumerate();
        let mut lines: Vec<Line> = numbered
            .filter_map(|(number, demand)| Line::open(demand, number, &popularity, &mut pool))
            .collect();
        let at_stake = |line: &Line| line.before.cost() - line.least;
        lines.sort_by(|a, b| at_stake(b).total_cmp(&at_stake(a)));
        let mut ledger = Ledger {
            pool,
            lines,
            counted: 0,
            by_lead: BTreeMap::new(),
            index_price: 0.0,
            effort_left: 0,
        };
        ledger.count_lines(
            MAX_SHAPES_SEARCHED,
            &mut Choice { indexes: Vec::new(), costs: Vec::new() },
        );
        ledger
    }

    /// Makes the first `count` lines count, in the ledger and in its choice.
    pub(super) fn count_lines(&mut self, count: usize, choice: &mut Choice) {
        for position in self.counted..count.min(self.lines.len()) {
            let line = &mut self.lines[position];
            for lead in &line.demand().terms.leads {
                self.by_lead.entry(lead).or_default().push(position);
            }
            choice.costs.push(line.cost(&choice.indexes, &self.pool));
            self.counted += 1;
        }
    }

    pub(super) fn nothing_new(&self) -> Choice {
        Choice {
            indexes: Vec::new(),
            costs: self.lines[..self.counted].iter().map(|line| line.before.cost()).collect(),
        }
    }

    /// The indexes that the collection still has room for.
    pub(super) fn room(&self, new: &[IndexId]) -> usize {
        Index::MAX_COUNT.saturating_sub(self.pool.facts.indexes.len() + new.len())
    }

    pub(super) fn design(&self, id: IndexId) -> Option<Design<'a>> {
        self.pool[id].design.clone()
    }

    /// What a line could still gain.
    pub(super) fn regret(&self, line: usize, choice: &Choice) -> f64 {
        (choice.costs[line] - self.lines[line].least).max(0.0)
    }

    pub(super) fn cost_of(&self, line: usize, choice: &Choice) -> f64 {
        choice.costs[line]
    }

    /// The lines that could gain more than a key costs, those with most to gain first.
    pub(super) fn regretful(&self, choice: &Choice) -> Vec<usize> {
        let mut lines: Vec<usize> = (0..self.counted)
            .filter(|line| self.regret(*line, choice) > KEY_SHARE * self.index_price)
            .collect();
        lines.sort_by(|a, b| self.regret(*b, choice).total_cmp(&self.regret(*a, choice)));
        lines
    }

    /// What the shapes that an index can help cost in all: with `choice`, or else at their least.
    ///
    /// Those that one helps already count too. Else the price of an index would fall once advice
    /// was followed, and asking again would give those that were not worth having.
    pub(super) fn improvable_cost(&self, choice: Option<&Choice>) -> f64 {
        let is_helped = |line: &Line| line.best_seed.is_some() || !line.before.indexes.is_empty();
        let improvable = (0..self.counted).filter(|line| is_helped(&self.lines[*line]));
        improvable
            .map(|line| choice.map_or(self.lines[line].least, |choice| choice.costs[line]))
            .sum()
    }

    /// What an index must save: its writes, and the price of having one more, with its keys.
    pub(super) fn price(&self, id: IndexId) -> f64 {
        let (Some(burden), Some(design)) = (self.pool.burden(id), &self.pool[id].design) else {
            return 0.0;
        };
        let own = match burden.place {
            Place::New => 1.0,
            Place::OfAnother => REPLACING_SHARE,
            Place::Hidden => return self.index_price * HIDDEN_SHARE,
        };
        let per_condition = if matches!(design.holds, Holds::AnyOf(_)) {
            ALTERNATIVE_SHARE
        } else {
            CONDITION_SHARE
        };
        let share = own
            + KEY_SHARE * (design.keys.len() - 1) as f64
            + SIZE_SHARE * burden.keys_per_document
            + burden.squared_bytes / HEAVY_KEY_BYTES.powi(2)
            + per_condition * design.holds.conditions().len() as f64;
        burden.writes + self.index_price * share
    }

    pub(super) fn total(&self, choice: &Choice) -> f64 {
        choice.costs.iter().sum::<f64>()
            + choice.indexes.iter().map(|id| self.price(*id)).sum::<f64>()
    }

    pub(super) fn bytes(&self, indexes: &[IndexId]) -> f64 {
        indexes.iter().map(|id| self.pool.bytes(*id)).sum()
    }

    /// The counted lines that can use an index.
    pub(super) fn users(&self, id: IndexId) -> impl Iterator<Item = usize> {
        let lead = self.pool[id].index.paths().next().unwrap_or_default();
        let lines = self.by_lead.get(lead).into_iter().flatten().copied();
        lines.filter(move |line| self.lines[*line].account.view_of(id, &self.pool).is_some())
    }

    /// The lines to which a change makes a difference.
    fn affected(&self, change: Change) -> Vec<usize> {
        let mut lines: Vec<usize> =
            change.out.iter().chain(change.into).flat_map(|id| self.users(*id)).collect();
        lines.sort_unstable();
        lines.dedup();
        if let ([old], [new]) = (change.out, change.into) {
            lines.retain(|line| {
                let account = &self.lines[*line].account;
                account.view_of(*old, &self.pool) != account.view_of(*new, &self.pool)
            });
        }
        lines
    }

    /// How much lower the total would be after a change, if that is by more than `to_beat`.
    ///
    /// No line can gain much more than its regret. So the lines with most are priced first, and the
    /// rest are spared once they could not make up what is lacking.
    pub(super) fn gain(&mut self, choice: &Choice, change: Change, to_beat: f64) -> Option<f64> {
        let price_of = |indexes: &[IndexId]| indexes.iter().map(|id| self.price(*id)).sum::<f64>();
        let mut gain = price_of(change.out) - price_of(change.into);
        let mut lines = self.affected(change);
        lines.sort_by(|a, b| self.regret(*b, choice).total_cmp(&self.regret(*a, choice)));
        let mut hope: f64 = lines.iter().map(|line| self.regret(*line, choice)).sum();
        let indexes = change.applied_to(&choice.indexes);
        self.effort_left = self.effort_left.saturating_sub(EFFORT_OF_A_PLAN + lines.len());
        for line in lines {
            if gain + hope <= to_beat {
                return None;
            }
            hope -= self.regret(line, choice);
            gain += choice.costs[line] - self.lines[line].cost(&indexes, &self.pool);
            self.effort_left = self
                .effort_left
                .saturating_sub(std::mem::take(&mut self.lines[line].account.effort));
        }
        (gain > to_beat).then_some(gain)
    }

    pub(super) fn apply(&mut self, choice: &mut Choice, change: Change) {
        choice.indexes = change.applied_to(&choice.indexes);
        for line in self.affected(change) {
            choice.costs[line] = self.lines[line].cost(&choice.indexes, &self.pool);
        }
    }
}

impl Change<'_> {
    pub(super) fn applied_to(&self, indexes: &[IndexId]) -> Vec<IndexId> {
        let mut changed: Vec<IndexId> =
            indexes.iter().copied().filter(|id| !self.out.contains(id)).collect();
        for id in self.into {
            if !changed.contains(id) {
                changed.push(*id);
            }
        }
        changed
    }
}
