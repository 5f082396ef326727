//! Stretches of `_id` that hold documents outside the usual skew.

use bson::{Bson, Document, doc};

use super::times::Span;
use crate::{
    id::IdKind,
    query::{self, Bound},
    value::{self, Class},
};

/// The most segments that a key keeps. More exceptions share segments, which costs only reads.
const MAX_SEGMENTS: usize = 1000;
/// The width of query that merging is tuned for.
const TYPICAL_WINDOW: f64 = 600_000.0;

/// `count` documents with ids from `first` to `last`, and dates from `earliest` to `latest`.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub first: Bson,
    pub last: Bson,
    pub earliest: i64,
    pub latest: i64,
    pub count: u64,
}

impl Segment {
    /// The times in its two ends, if they are ids of this kind.
    pub(super) fn id_times(&self, kind: IdKind) -> Option<Span> {
        Some(Span { first: kind.read(&self.first)?, last: kind.read(&self.last)? })
    }

    fn is_single(&self) -> bool {
        value::equal(&self.first, &self.last)
    }

    /// Whether `next` starts by the tick after this one ends. Only ObjectIds are joined so, since
    /// their order does not depend on a collation.
    fn touches(&self, next: &Segment, kind: IdKind) -> bool {
        let (Some(ours), Some(theirs)) = (self.id_times(kind), next.id_times(kind)) else {
            return false;
        };
        kind == IdKind::ObjectId
            && ours.first < theirs.first
            && theirs.first <= ours.last + kind.tick_millis()
    }

    fn absorb(&mut self, next: &Segment) {
        // The server's order decides for text, which may be collated.
        if value::holds_text(&next.last) || value::compare(&self.last, &next.last).is_lt() {
            self.last = next.last.clone();
        }
        self.earliest = self.earliest.min(next.earliest);
        self.latest = self.latest.max(next.latest);
        self.count = self.count.saturating_add(next.count);
    }

    /// The extra documents that queries would read if `next` joined this segment.
    fn cost_of_absorbing(&self, next: &Segment, kind: IdKind, rate: f64) -> f64 {
        if Class::of(&self.last) != Class::of(&next.first) {
            return f64::INFINITY;
        }
        let reads = |count: f64, earliest: i64, latest: i64| {
            count * (latest as f64 - earliest as f64 + TYPICAL_WINDOW)
        };
        let own = |alone: &Segment| reads(alone.count as f64, alone.earliest, alone.latest);
        let gap = kind.read(&self.last).zip(kind.read(&next.first)).map_or(0, |(a, b)| b - a);
        let count = (self.count + next.count) as f64 + gap as f64 * rate;
        reads(count, self.earliest.min(next.earliest), self.latest.max(next.latest))
            - own(self)
            - own(next)
    }

    /// Filters on `_id`, one of which holds for each of its documents.
    pub(super) fn branches(&self, kind: IdKind) -> Vec<Document> {
        if self.is_single() {
            vec![query::equals("_id", &self.first)]
        } else if self.id_times(kind).is_none()
            && !matches!(Class::of(&self.first), Class::Number | Class::Binary | Class::ObjectId)
        {
            // A query's collation could reorder text, so no range of it is safe.
            vec![doc! { "_id": { "$type": Class::of(&self.first).type_names() } }]
        } else {
            query::range("_id", Bound::including(&self.first), Bound::including(&self.last))
        }
    }
}

/// Merges the neighbours that cost least, until few enough remain. `rate` is in documents a
/// millisecond.
pub(super) fn compact(segments: &mut Vec<Segment>, kind: IdKind, rate: f64) {
    while segments.len() > MAX_SEGMENTS {
        let cost_of_joining = |position: usize| {
            segments[position - 1].cost_of_absorbing(&segments[position], kind, rate)
        };
        let costs: Vec<f64> = (1..segments.len()).map(cost_of_joining).collect();
        let mut cheapest_first: Vec<usize> = (1..segments.len()).collect();
        cheapest_first.sort_by(|a, b| costs[a - 1].total_cmp(&costs[b - 1]));
        // Few at a time and never two in a row, because each merge changes its neighbours' costs.
        let mut joins_previous = vec![false; segments.len() + 1];
        for &position in &cheapest_first[..(segments.len() - MAX_SEGMENTS).div_ceil(2)] {
            joins_previous[position] =
                !joins_previous[position - 1] && !joins_previous[position + 1];
        }
        for (segment, joins) in std::mem::take(segments).into_iter().zip(joins_previous) {
            match segments.last_mut() {
                Some(previous) if joins => previous.absorb(&segment),
                _ => segments.push(segment),
            }
        }
    }
}

/// The branches that reach all these segments.
pub(super) fn branches<'a>(
    segments: impl Iterator<Item = &'a Segment>,
    kind: IdKind,
) -> Vec<Document> {
    let mut singles: Vec<&Bson> = Vec::new();
    let mut runs: Vec<Segment> = Vec::new();
    for segment in segments {
        match runs.last_mut() {
            _ if segment.is_single() => singles.push(&segment.first),
            Some(previous) if previous.touches(segment, kind) => previous.absorb(segment),
            _ => runs.push(segment.clone()),
        }
    }
    let mut branches: Vec<Document> = runs.iter().flat_map(|run| run.branches(kind)).collect();
    branches.dedup();
    if !singles.is_empty() {
        branches.push(doc! { "_id": { "$in": singles } });
    }
    branches
}

#[cfg(test)]
mod tests {
    use super::*;

    const KIND: IdKind = IdKind::ObjectId;

    /// The ids of these seconds, all dated `date`.
    fn segment(first: i64, last: i64, date: i64) -> Segment {
        let count = (last - first + 1) as u64;
        Segment {
            first: KIND.least(first),
            last: KIND.least(last),
            earliest: date,
            latest: date,
            count,
        }
    }

    #[test]
    fn compacting_keeps_every_document_and_joins_the_nearest() {
        let far_apart = (0..MAX_SEGMENTS as i64).map(|n| segment(n * 1000, n * 1000, n << 30));
        let mut segments: Vec<Segment> = far_apart.collect();
        segments.insert(8, segment(7001, 7001, (7 << 30) + 5));
        compact(&mut segments, KIND, 1.0);
        assert_eq!(segments.len(), MAX_SEGMENTS);
        let Segment { first, last, earliest, latest, count } = segments[7].clone();
        assert_eq!([first, last], [KIND.least(7000), KIND.least(7001)]);
        assert_eq!((earliest, latest, count), (7 << 30, (7 << 30) + 5, 2));
    }

    #[test]
    fn runs_that_touch_share_a_branch_and_singles_share_a_list() {
        let segments = [segment(1, 3, 0), segment(4, 6, 0), segment(7, 7, 0), segment(8, 9, 0)];
        let range =
            |first, last| doc! { "_id": { "$gte": KIND.least(first), "$lte": KIND.least(last) } };
        assert_eq!(
            branches(segments.iter(), KIND),
            [range(1, 6), range(8, 9), doc! { "_id": { "$in": [KIND.least(7)] } }]
        );
    }
}
