//! The ids that a tail has returned and that could still have others arrive between them.
//!
//! One client makes ObjectIds by counting, so a burst is a run with no id missing. A run is kept
//! as its two ends, and a query skips it in one step.

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    value,
};

/// A shorter run is cheaper to list than to give a branch of its own.
const LEAST_RUN: u128 = 64;

#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    /// In order, and outside every run.
    singles: Vec<Bson>,
    /// In order, and apart.
    runs: Vec<Run>,
}

/// The ObjectIds from `first` to `last`, as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    first: u128,
    last: u128,
}

fn number(id: &Bson) -> Option<u128> {
    let bytes = id.as_object_id()?.bytes();
    Some(bytes.iter().fold(0, |number, byte| number << 8 | u128::from(*byte)))
}

fn object_id(number: u128) -> Bson {
    let bytes = number.to_be_bytes();
    bson::oid::ObjectId::from_bytes(std::array::from_fn(|at| bytes[at + 4])).into()
}

impl Seen {
    /// From a token's lists: ids, and the two ends of each run.
    pub(super) fn read(singles: Vec<Bson>, runs: Vec<Vec<Bson>>) -> Result<Seen> {
        let run = |ends: Vec<Bson>| match ends.iter().map(number).collect::<Vec<_>>()[..] {
            [Some(first), Some(last)] if first <= last => Ok(Run { first, last }),
            _ => Err(error!(BadToken, "a run is two ObjectIds in order")),
        };
        let mut seen =
            Seen { singles: Vec::new(), runs: runs.into_iter().map(run).collect::<Result<_>>()? };
        seen.add(singles);
        Ok(seen)
    }

    pub(super) fn to_document(&self) -> Document {
        let mut lists = doc! { "seen": &self.singles };
        if !self.runs.is_empty() {
            let ends = |run: &Run| vec![object_id(run.first), object_id(run.last)];
            lists.insert("runs", self.runs.iter().map(ends).collect::<Bson>());
        }
        lists
    }

    /// How many ids and runs a token and a query must list.
    pub(super) fn len(&self) -> usize {
        self.singles.len() + self.runs.len()
    }

    pub(super) fn singles(&self) -> &[Bson] {
        &self.singles
    }

    pub(super) fn greatest(&self) -> Option<Bson> {
        let in_run = self.runs.last().map(|run| object_id(run.last));
        self.singles.last().cloned().into_iter().chain(in_run).max_by(value::compare)
    }

    pub(super) fn add(&mut self, ids: Vec<Bson>) {
        let mut pieces = std::mem::take(&mut self.runs);
        for id in std::mem::take(&mut self.singles).into_iter().chain(ids) {
            match number(&id) {
                Some(number) => pieces.push(Run { first: number, last: number }),
                None => self.singles.push(id),
            }
        }
        for run in joined(pieces) {
            if run.last - run.first + 1 >= LEAST_RUN {
                self.runs.push(run);
            } else {
                self.singles.extend((run.first..=run.last).map(object_id));
            }
        }
        self.singles.sort_by(value::compare);
        self.singles.dedup_by(|a, b| value::equal(a, b));
    }

    pub(super) fn forget_below(&mut self, floor: &Bson) {
        self.singles.retain(|id| value::compare(id, floor).is_ge());
        if let Some(floor) = number(floor) {
            self.runs.retain(|run| run.last >= floor);
        }
    }

    /// Filters, one of which holds for each unseen id from `floor` on, and below `end` or up to
    /// `greatest`.
    pub(super) fn gaps(&self, floor: &Bson, upper: Upper) -> Vec<Document> {
        let (operator, end) = match upper {
            Upper::Below(end) => ("$lt", end),
            Upper::UpTo(end) => ("$lte", end),
        };
        let mut singles = self.singles.as_slice();
        let mut gap = |mut ids: Document, operator: &str, end: &Bson| {
            let inside = singles.partition_point(|id| value::compare(id, end).is_le());
            ids.insert(operator, end);
            ids.insert("$nin", &singles[..inside]);
            singles = &singles[inside..];
            doc! { "_id": ids }
        };
        let mut gaps = Vec::new();
        let mut open = doc! { "$gte": floor };
        for run in &self.runs {
            let first = object_id(run.first);
            if value::compare(&first, end).is_gt() {
                break;
            }
            gaps.push(gap(open, "$lt", &first));
            open = doc! { "$gt": object_id(run.last) };
        }
        gaps.push(gap(open, operator, end));
        gaps
    }
}

#[derive(Clone, Copy)]
pub(super) enum Upper<'a> {
    Below(&'a Bson),
    UpTo(&'a Bson),
}

/// The runs in order, with those that touch made one.
fn joined(mut pieces: Vec<Run>) -> Vec<Run> {
    pieces.sort_unstable();
    let mut runs: Vec<Run> = Vec::new();
    for piece in pieces {
        match runs.last_mut() {
            Some(run) if piece.first <= run.last + 1 => run.last = run.last.max(piece.last),
            _ => runs.push(piece),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::query;

    #[test]
    fn a_burst_is_one_entry_however_it_arrives() {
        let mut seen = Seen::default();
        for batch in [0..40, 80..100_000, 40..80] {
            seen.add(batch.map(object_id).collect());
        }
        assert_eq!((seen.len(), seen.greatest()), (1, Some(object_id(99_999))));
        seen.forget_below(&object_id(99_999));
        assert_eq!(seen.len(), 1);
        seen.forget_below(&object_id(100_000));
        assert_eq!(seen.len(), 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_gaps_hold_exactly_the_unseen_ids(
            bursts in prop::collection::vec((0..400u128, 1..100u128), 0..6),
            floor in 0..200u128,
            end in 200..500u128,
        ) {
            let mut seen = Seen::default();
            let mut added = BTreeSet::new();
            for (first, length) in bursts {
                seen.add((first..first + length).map(object_id).collect());
                added.extend(first..first + length);
            }
            seen.forget_below(&object_id(floor));
            let filter = query::or(seen.gaps(&object_id(floor), Upper::Below(&object_id(end))));
            for id in 0..520 {
                let matches = query::matches(&filter, &doc! { "_id": object_id(id) }, false).unwrap();
                prop_assert_eq!(matches, (floor..end).contains(&id) && !added.contains(&id), "{}", id);
            }
        }
    }
}
