//! A bounded, uniform sample of a shape's runs that does not depend on the order of the lines.
//!
//! Each run gets a rank from a hash of its line, and the sample is the runs of the lowest ranks.
//! A line that repeats letter for letter gets a new rank each time, from the count of its copies
//! so far. Copies are alike, so it makes no difference which of them came first.

use std::sync::Arc;

use super::{
    record::{ByHash, Text, stable_hash},
    view::Resolution,
};

/// Enough for a rehearsal to know the mean reads of a skewed shape to within a few percent.
const MAX_RUNS: usize = 1024;
/// What all shapes' samples may hold. Repeated lines, and a file's undo, may each double it.
const ALL_SAMPLES_BYTES: usize = 12 << 20;
/// Copies are counted in a log of up to this many different lines, which takes 5 MB. A longer one
/// is a server's own, where each line has its time, and there a copy is sampled as one line.
const MAX_COUNTED_LINES: usize = 200_000;
/// Set in the rank of a `getMore`, so that it comes after every run.
const CONTINUES_BIT: u64 = 1 << 63;

/// One of the queries of a record.
#[derive(Clone, Debug)]
pub(super) struct Kept {
    pub text: Box<[u8]>,
    pub is_shortened: bool,
    /// Its place among the record's queries.
    pub ordinal: usize,
    /// The views that it is then seen through.
    pub resolutions: Vec<Resolution>,
}

impl Kept {
    pub(super) fn of(text: &Text, ordinal: usize) -> Kept {
        Kept {
            text: text.joined(),
            is_shortened: text.is_shortened,
            ordinal,
            resolutions: Vec::new(),
        }
    }
}

/// The bytes that each sample may hold. It only falls as shapes are added, and seldom changes.
pub(super) fn bytes_for_each(shapes: usize) -> usize {
    ALL_SAMPLES_BYTES / shapes.next_power_of_two()
}

/// A run, as a sample is offered it.
pub(super) struct Offer<'a> {
    pub text: &'a Text<'a>,
    pub ordinal: usize,
    /// How many lines before it were the same.
    pub copy: u32,
    pub continues: bool,
}

impl Offer<'_> {
    fn rank(&self) -> u64 {
        let identity = [self.text.hash, self.copy.into(), self.ordinal as u64];
        let hash = stable_hash(identity.map(u64::to_le_bytes).as_flattened());
        if self.continues { hash | CONTINUES_BIT } else { hash & !CONTINUES_BIT }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    firsts: Lowest,
    /// These stand apart, so that they can be dropped if the log proves too long to count copies.
    copies: Lowest,
}

impl Sample {
    pub(super) fn offer(&mut self, offer: &Offer, most_bytes: usize) {
        let rank = offer.rank();
        // A copy that ranks after a run which was turned away can never be among the lowest.
        if self.firsts.is_past_cutoff(rank) {
            return;
        }
        let lowest = if offer.copy == 0 { &mut self.firsts } else { &mut self.copies };
        if !lowest.is_past_cutoff(rank) {
            lowest.insert(rank, Kept::of(offer.text, offer.ordinal).into());
            lowest.trim(most_bytes);
        }
    }

    pub(super) fn trim(&mut self, most_bytes: usize) {
        self.firsts.trim(most_bytes);
        self.copies.trim(most_bytes);
    }

    /// Makes this a sample of another shape's runs too.
    pub(super) fn absorb(&mut self, other: Sample) {
        self.firsts.absorb(other.firsts);
        self.copies.absorb(other.copies);
    }

    pub(super) fn resolve(&mut self, resolution: &Resolution) {
        for run in self.firsts.runs.iter_mut().chain(&mut self.copies.runs) {
            Arc::make_mut(&mut run.kept).resolutions.push(resolution.clone());
        }
    }

    pub(super) fn forget_copies(&mut self) {
        self.copies = Lowest::default();
    }

    /// The runs in the order of their ranks. A `getMore` is among them only if all are.
    pub(super) fn kept(&self) -> Vec<&Kept> {
        let is_within =
            |rank: u64| !self.firsts.is_past_cutoff(rank) && !self.copies.is_past_cutoff(rank);
        let mut all: Vec<&Ranked> = self.firsts.runs.iter().chain(&self.copies.runs).collect();
        all.retain(|run| is_within(run.rank));
        all.sort_by_key(|run| run.rank);
        if all.first().is_some_and(|run| run.rank < CONTINUES_BIT) {
            all.retain(|run| run.rank < CONTINUES_BIT);
        }
        all.into_iter().take(MAX_RUNS).map(|run| &*run.kept).collect()
    }
}

#[derive(Clone, Debug)]
struct Ranked {
    rank: u64,
    kept: Arc<Kept>,
}

/// The most runs of the lowest ranks that fit, and at least one.
///
/// More runs and fewer bytes can only push a run out. So one that has not fitted never will, and
/// neither will any that ranks after it, in whatever order they come.
#[derive(Clone, Debug, Default)]
struct Lowest {
    runs: Vec<Ranked>,
    bytes: usize,
    /// The lowest rank that has not fitted.
    cutoff: Option<u64>,
}

impl Lowest {
    fn is_past_cutoff(&self, rank: u64) -> bool {
        self.cutoff.is_some_and(|cutoff| rank >= cutoff)
    }

    fn insert(&mut self, rank: u64, kept: Arc<Kept>) {
        if let Err(at) = self.runs.binary_search_by_key(&rank, |run| run.rank) {
            self.bytes += kept.text.len();
            self.runs.insert(at, Ranked { rank, kept });
        }
    }

    /// Past the lower of the two cutoffs, only one of the shapes would have runs.
    fn absorb(&mut self, other: Lowest) {
        let runs = std::mem::take(&mut self.runs).into_iter().chain(other.runs);
        self.cutoff = self.cutoff.into_iter().chain(other.cutoff).min();
        self.bytes = 0;
        for Ranked { rank, kept } in runs {
            if !self.is_past_cutoff(rank) {
                self.insert(rank, kept);
            }
        }
        self.trim(usize::MAX);
    }

    fn trim(&mut self, most_bytes: usize) {
        while self.runs.len() > MAX_RUNS || (self.runs.len() > 1 && self.bytes > most_bytes) {
            let Some(last) = self.runs.pop() else { break };
            self.bytes -= last.kept.text.len();
            self.cutoff = Some(last.rank);
        }
        if self.runs.capacity() > 4 * self.runs.len() {
            self.runs.shrink_to_fit();
        }
    }
}

/// How often each line has come, by its hash.
#[derive(Clone, Debug, Default)]
pub(super) struct Copies {
    /// The counts of the files that have ended.
    earlier: ByHash<u32>,
    /// The counts that the open file has raised, which stand apart because it may yet fail.
    current: ByHash<u32>,
    new_lines: usize,
    was_full: bool,
}

impl Copies {
    pub(super) fn is_full(&self) -> bool {
        self.was_full || self.earlier.len() + self.new_lines > MAX_COUNTED_LINES
    }

    /// Counts a line, and says how many before it were the same.
    pub(super) fn count(&mut self, hash: u64) -> u32 {
        if self.is_full() {
            return 0;
        }
        let count = self.current.entry(hash).or_insert_with(|| {
            let earlier = self.earlier.get(&hash).copied();
            self.new_lines += usize::from(earlier.is_none());
            earlier.unwrap_or(0)
        });
        std::mem::replace(count, count.saturating_add(1))
    }

    pub(super) fn keep_current(&mut self) {
        if self.is_full() {
            *self = Copies { was_full: true, ..Copies::default() };
        }
        let current = std::mem::take(&mut self.current);
        if self.earlier.is_empty() {
            self.earlier = current
        } else {
            self.earlier.extend(current)
        }
        self.new_lines = 0;
    }

    pub(super) fn drop_current(&mut self) {
        self.current = ByHash::default();
        self.new_lines = 0;
    }
}
