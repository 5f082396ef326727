//! The shards that one operation is sent to.

use bson::Bson;

use super::{bounds::Routable, layout::Layout};
use crate::{
    index::{Index, Kind},
    query::Intervals,
    value,
};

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

/// `None` stands for a filter that cannot be read, which bounds nothing.
pub(super) fn route(operation: Option<&Routable>, key: &Index, layout: Option<&Layout>) -> Routed {
    let is_bounded = |operation: &&Routable| {
        !operation.is_a_search() || key.paths().all(|path| operation.pins(path))
    };
    let Some(operation) = operation.filter(is_bounded) else { return over(&[], layout) };
    let values: Vec<Intervals> = key
        .fields
        .iter()
        .map(|(path, kind)| operation.bounds(path, *kind == Kind::Hashed))
        .collect();
    // A filter that nothing can match is still sent to one shard.
    if operation.filter.is_impossible || values.iter().any(Intervals::is_empty) {
        return Routed { reach: Reach::One, shards: Vec::new() };
    }
    let hashed = key.fields.iter().position(|(_, kind)| *kind == Kind::Hashed);
    let hashes: Option<Vec<Bson>> = hashed.and_then(|field| {
        Some(
            values[field].as_points()?.into_iter().map(|one| value::hash_key(one).into()).collect(),
        )
    });
    let mut bounds = Vec::new();
    for (field, values) in values.into_iter().enumerate() {
        let values = match &hashes {
            _ if hashed != Some(field) => values,
            Some(hashes) => Intervals::points(hashes),
            None => Intervals::all(),
        };
        let is_range = values.point_count().is_none();
        bounds.push(values);
        // A range holds keys with any values in the later fields.
        if is_range {
            break;
        }
    }
    over(&bounds, layout)
}

/// `bounds` are those of the key's first fields. The others can have any value.
fn over(bounds: &[Intervals], layout: Option<&Layout>) -> Routed {
    let Some(layout) = layout else { return Routed { reach: guess(bounds), shards: Vec::new() } };
    let (mut shards, mut passed_over) = (Vec::new(), Vec::new());
    for chunk in layout.chunks() {
        if shards.contains(&chunk.shard) {
            continue;
        }
        if meets(bounds, chunk.start, chunk.end) {
            shards.push(chunk.shard);
        } else {
            passed_over.push(chunk.shard);
        }
    }
    let reach = match shards.len() {
        0 | 1 => Reach::One,
        _ if passed_over.iter().all(|shard| shards.contains(shard)) => Reach::All,
        _ => Reach::Several,
    };
    Routed { reach, shards }
}

/// With no layout, one value of the first field is taken to lie on one shard, and a range on several.
fn guess(bounds: &[Intervals]) -> Reach {
    match bounds.first() {
        Some(first) if first.point_count() == Some(1) => Reach::One,
        Some(first) if !first.contains(&Bson::MinKey) || !first.contains(&Bson::MaxKey) => {
            Reach::Several
        }
        _ => Reach::All,
    }
}

/// Whether some key within the bounds lies from `start` up to, but not at, `end`.
///
/// Its first field lies strictly between theirs, or equals one of them and the next field decides.
fn meets(bounds: &[Intervals], start: Option<&[Bson]>, end: Option<&[Bson]>) -> bool {
    let Some((values, later)) = bounds.split_first() else {
        return end.is_none_or(|end| end.iter().any(|value| *value != Bson::MinKey));
    };
    let (low, high) = (start.and_then(<[_]>::split_first), end.and_then(<[_]>::split_first));
    if values.has_any_between(low.map(|(value, _)| value), high.map(|(value, _)| value)) {
        return true;
    }
    match (low, high) {
        (Some((low, start)), Some((high, end))) if value::equal(low, high) => {
            values.contains(low) && meets(later, Some(start), Some(end))
        }
        _ => {
            low.is_some_and(|(low, start)| values.contains(low) && meets(later, Some(start), None))
                || high.is_some_and(|(high, end)| {
                    values.contains(high) && meets(later, None, Some(end))
                })
        }
    }
}
