//! Stretches of `_id` that hold documents outside the usual skew.

use bson::{Bson, Document, doc};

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
    pub(crate) fn id_times(&self, kind: IdKind) -> Option<(i64, i64)> {
        kind.read(&self.first).zip(kind.read(&self.last))
    }

    fn is_single(&self) -> bool {
        value::equal(&self.first, &self.last)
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
        let own = |it: &Segment| reads(it.count as f64, it.earliest, it.latest);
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
pub(crate) fn compact(segments: &mut Vec<Segment>, kind: IdKind, rate: f64) {
    while segments.len() > MAX_SEGMENTS {
        let costs = segments.windows(2).map(|pair| pair[0].cost_of_absorbing(&pair[1], kind, rate));
        let mut costs: Vec<(f64, usize)> = costs.zip(1..).collect();
        costs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut joins = vec![false; segments.len() + 1];
        // Few at a time and never two in a row, because each merge changes its neighbours' costs.
        for &(_, at) in &costs[..(segments.len() - MAX_SEGMENTS).div_ceil(2)] {
            joins[at] = !joins[at - 1] && !joins[at + 1];
        }
        let mut at = 0;
        segments.dedup_by(|next, kept| {
            at += 1;
            joins[at].then(|| kept.absorb(next)).is_some()
        });
    }
}

/// The branches that reach all these segments.
pub(super) fn branches<'a>(
    segments: impl Iterator<Item = &'a Segment>,
    kind: IdKind,
) -> Vec<Document> {
    let (singles, mut runs): (Vec<Segment>, Vec<Segment>) =
        segments.cloned().partition(Segment::is_single);
    runs.dedup_by(|next, kept| {
        let times = kept.id_times(kind).zip(next.id_times(kind));
        let touch = times
            .is_some_and(|(kept, next)| kept.0 < next.0 && next.0 <= kept.1 + kind.tick_millis());
        (touch && kind == IdKind::ObjectId).then(|| kept.absorb(next)).is_some()
    });
    let mut branches: Vec<Document> = runs.iter().flat_map(|run| run.branches(kind)).collect();
    branches.dedup();
    if !singles.is_empty() {
        let ids: Vec<Bson> = singles.into_iter().map(|single| single.first).collect();
        branches.push(doc! { "_id": { "$in": ids } });
    }
    branches
}
