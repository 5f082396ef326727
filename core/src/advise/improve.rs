//! The moves of the search within one collection.

use super::{
    design::{Condition, Design},
    edits::{Wish, trims, widenings},
    ledger::{Change, Choice, Ledger},
    pool::IndexId,
    seeds::Seed,
};

/// The seeds of this many shapes are compared at a time.
const SHAPES_SOWN: usize = 12;
/// Once the effort is spent, only this many are, and their seeds are taken as they come.
const SHAPES_SOWN_IN_HASTE: usize = 2;
/// This many of the best are then shaped, since an index may show its worth only once it is widened.
const SEEDS_SHAPED: usize = 3;
/// An index is widened for this many of the shapes that can use it, and of those that cannot.
const WISHES_HEARD: usize = 6;
const STRANGERS_HEARD: usize = 2;
/// A gain below this is the rounding of sums.
pub(super) const LEAST_GAIN: f64 = 1e-6;

/// What one collection may still take.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// The most new indexes that it may have, with those that it has.
    pub indexes: usize,
    pub bytes: Option<f64>,
    /// Whether a new index is judged by its gain for each byte.
    pub weighs_bytes: bool,
}

/// A choice with one more index, or with those for one `$or`.
#[derive(Clone)]
pub(super) struct Growth {
    pub choice: Choice,
    /// What it gains for each index or byte that it takes.
    pub worth: f64,
}

impl<'a> Ledger<'a> {
    pub(super) fn fits(&self, indexes: &[IndexId], room: Room) -> bool {
        indexes.len() <= room.indexes && room.bytes.is_none_or(|most| self.bytes(indexes) <= most)
    }

    /// What some new indexes take of the room that is scarce.
    fn taken(&self, indexes: &[IndexId], room: Room) -> f64 {
        if room.weighs_bytes { self.bytes(indexes) } else { indexes.len() as f64 }
    }

    /// The best way to add an index, if any gains.
    pub(super) fn growth(&mut self, choice: &Choice, room: Room) -> Option<Growth> {
        if choice.indexes.len() >= room.indexes {
            return None;
        }
        let regretful = self.regretful(choice);
        regretful
            .chunks(if self.effort_left > 0 { SHAPES_SOWN } else { SHAPES_SOWN_IN_HASTE })
            .find_map(|lines| {
                let seeds = self.best_seeds(choice, lines, room);
                let grown = seeds.into_iter().filter_map(|seed| self.grown(choice, &seed, room));
                grown.reduce(|best, other| if other.worth > best.worth { other } else { best })
            })
    }

    /// The seeds of these lines that gain most as they are, the best first.
    pub(super) fn best_seeds(&mut self, choice: &Choice, lines: &[usize], room: Room) -> Vec<Seed> {
        let mut seeds: Vec<Seed> = Vec::new();
        for seed in lines.iter().flat_map(|line| &self.lines[*line].seeds) {
            let mut lacking = seed.clone();
            lacking.retain(|id| !choice.indexes.contains(id));
            if !lacking.is_empty() && !seeds.contains(&lacking) {
                seeds.push(lacking);
            }
        }
        let mut best: Vec<(f64, Seed)> = Vec::new();
        for seed in seeds {
            let change = Change { out: &[], into: &seed };
            if !self.fits(&change.applied_to(&choice.indexes), room) {
                continue;
            }
            let taken = self.taken(&seed, room).max(1.0);
            let to_beat = best.get(SEEDS_SHAPED - 1).map_or(0.0, |(worth, _)| worth * taken);
            if let Some(gain) = self.gain(choice, change, to_beat + LEAST_GAIN) {
                self.rank(&mut best, gain / taken, seed);
            }
        }
        best.into_iter().take(SEEDS_SHAPED).map(|(_, seed)| seed).collect()
    }

    /// Puts a seed among the best. Two that start alike would be shaped into the same index, so
    /// only the better one stays.
    fn rank(&self, best: &mut Vec<(f64, Seed)>, worth: f64, seed: Seed) {
        let start = |seed: &Seed| {
            let index = &self.pool[seed[0]].index;
            (index.paths().take(2).collect::<Vec<_>>(), index.is_whole(), seed.len())
        };
        if best.iter().any(|(known, other)| *known >= worth && start(other) == start(&seed)) {
            return;
        }
        best.retain(|(_, other)| start(other) != start(&seed));
        best.insert(best.partition_point(|(known, _)| *known >= worth), (worth, seed));
    }

    fn grown(&mut self, choice: &Choice, seed: &[IndexId], room: Room) -> Option<Growth> {
        let mut grown = choice.clone();
        self.apply(&mut grown, Change { out: &[], into: seed });
        for id in seed.iter().filter(|_| !room.weighs_bytes) {
            self.shape(&mut grown, *id, room);
        }
        let added = &grown.indexes[choice.indexes.len().min(grown.indexes.len())..];
        let gain = self.total(choice) - self.total(&grown);
        let worth = gain / self.taken(added, room).max(1.0);
        (gain > LEAST_GAIN).then_some(Growth { worth, choice: grown })
    }

    /// Edits one index for as long as that gains. True if it changed.
    fn shape(&mut self, choice: &mut Choice, mut id: IndexId, room: Room) -> bool {
        let first = id;
        while self.effort_left > 0
            && let Some(design) = self.design(id)
        {
            let (mut best, mut to_beat) = (None, LEAST_GAIN);
            let mut tried = choice.indexes.clone();
            for edit in self.edits(choice, id, &design) {
                let Some(new) = self.pool.admit(edit).filter(|new| !tried.contains(new)) else {
                    continue;
                };
                tried.push(new);
                let change = Change { out: &[id], into: &[new] };
                if let Some(gain) = self.gain(choice, change, to_beat)
                    && self.fits(&change.applied_to(&choice.indexes), room)
                {
                    (best, to_beat) = (Some(new), gain + LEAST_GAIN);
                }
            }
            let Some(new) = best else { break };
            self.apply(choice, Change { out: &[id], into: &[new] });
            id = new;
        }
        id != first
    }

    fn edits(&self, choice: &Choice, id: IndexId, design: &Design<'a>) -> Vec<Design<'a>> {
        let users: Vec<usize> = self.users(id).collect();
        let (mut seeing, mut others): (Vec<usize>, Vec<usize>) =
            self.regretful(choice).into_iter().partition(|line| users.contains(line));
        seeing.truncate(WISHES_HEARD);
        others.retain(|line| {
            design.keys.iter().any(|key| self.lines[*line].demand().terms.leads.contains(key.path))
        });
        others.truncate(if design.holds.conditions().is_empty() {
            STRANGERS_HEARD
        } else {
            WISHES_HEARD
        });
        let mut edits = Vec::new();
        for position in seeing.iter().chain(&others) {
            let line = &self.lines[*position];
            let wish = Wish {
                terms: &line.demand().terms,
                rare: &line.rare,
                sees_it: seeing.contains(position),
            };
            edits.extend(widenings(design, &wish));
        }
        let mut rare: Vec<Condition> =
            users.iter().flat_map(|line| self.lines[*line].rare.iter().copied()).collect();
        rare.sort_unstable();
        rare.dedup();
        edits.extend(trims(design, &rare));
        edits
    }

    /// Edits and removes indexes until no such move gains.
    pub(super) fn refine(&mut self, choice: &mut Choice, room: Room) {
        let mut has_changed = true;
        while has_changed {
            has_changed = false;
            for id in choice.indexes.clone() {
                let removal = Change { out: &[id], into: &[] };
                if self.gain(choice, removal, 0.0).is_some() {
                    self.apply(choice, removal);
                    has_changed = true;
                } else {
                    has_changed |= self.shape(choice, id, room);
                }
            }
        }
    }
}
