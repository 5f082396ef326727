//! The shards that one operation is sent to.
//!
//! A mongos turns the bounds of the key's fields into spans of whole keys, and asks the owners of the
//! chunks that those touch. A span holds both its ends, even where the filter leaves one out.

use bson::Bson;

use super::{bounds::Routable, layout::Layout};
use crate::{
    index::{Index, Kind},
    query::{Edge, Intervals},
    value,
};

/// Lists on several fields multiply. Past this many spans, a later list counts as one range.
const MOST_SPANS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    One,
    Several,
    /// Every shard that holds a part of the collection.
    All,
}

pub(super) struct Routed {
    pub reach: Reach,
    /// Which shards those are, if the layout is known.
    pub shards: Vec<usize>,
}

impl Routed {
    pub(super) const TO_ANY_ONE: Routed = Routed { reach: Reach::One, shards: Vec::new() };
}

/// The keys from one to another, each with an edge for every field.
#[derive(Clone, Default)]
struct Span<'a> {
    first: Vec<Edge<'a>>,
    last: Vec<Edge<'a>>,
}

impl<'a> Span<'a> {
    fn then(&self, [first, last]: [Edge<'a>; 2]) -> Span<'a> {
        Span {
            first: [&self.first[..], &[first]].concat(),
            last: [&self.last[..], &[last]].concat(),
        }
    }
}

/// `None` stands for a filter that cannot be read, which bounds nothing.
pub(super) fn route(operation: Option<&Routable>, key: &Index, layout: Option<&Layout>) -> Routed {
    let mut bounds = operation.map_or_else(|| vec![Intervals::all()], |filter| filter.bounds(key));
    let hashes: Vec<Bson>;
    if let Some(field) = key.fields.iter().position(|(_, kind)| *kind == Kind::Hashed)
        && let Some(points) = bounds.get(field).and_then(Intervals::as_points)
    {
        hashes = points.into_iter().map(|point| value::hash_key(point).into()).collect();
        bounds[field] = Intervals::points(&hashes);
    }
    // A filter that no key can match is still sent to one shard.
    if bounds.iter().any(Intervals::is_empty) {
        return Routed::TO_ANY_ONE;
    }
    bounds.resize(key.fields.len(), Intervals::all());
    match layout {
        Some(layout) => over(&spans(&bounds), layout),
        None => Routed { reach: guess(&bounds[0]), shards: Vec::new() },
    }
}

/// Each field multiplies the spans, up to the first that has a range. The later ones only trim the ends.
fn spans<'a>(bounds: &[Intervals<'a>]) -> Vec<Span<'a>> {
    let (mut spans, mut are_points) = (vec![Span::default()], true);
    for values in bounds {
        let mut edges = values.edges();
        are_points &= spans.len() == 1 || spans.len() * edges.len() <= MOST_SPANS;
        if !are_points {
            edges = vec![[edges[0][0], edges[edges.len() - 1][1]]];
        }
        spans = spans.iter().flat_map(|span| edges.iter().map(|ends| span.then(*ends))).collect();
        are_points &= values.point_count().is_some();
    }
    spans
}

fn over(spans: &[Span], layout: &Layout) -> Routed {
    let mut shards = Vec::new();
    for span in spans {
        for owner in layout.owners_between(&span.first, &span.last) {
            if !shards.contains(owner) {
                shards.push(*owner);
            }
        }
    }
    let reach = match shards.len() {
        0 | 1 => Reach::One,
        count if count == layout.shards_in_use() => Reach::All,
        _ => Reach::Several,
    };
    Routed { reach, shards }
}

/// With no layout, one value of the first field is taken to lie on one shard, and a range on several.
fn guess(first: &Intervals) -> Reach {
    if first.point_count() == Some(1) {
        Reach::One
    } else if first.contains(&Bson::MinKey) && first.contains(&Bson::MaxKey) {
        Reach::All
    } else {
        Reach::Several
    }
}
