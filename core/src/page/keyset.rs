//! Keyset paging: the queries that go on from a place in a sort, whatever the types of its keys.

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    query::{self, Bound, Sort},
    value::{Class, Fields},
};

/// The place between two documents of a sort.
#[derive(Clone)]
pub(super) struct Gap {
    /// The direction in which `_id` breaks ties, or 0 if the sort has none.
    pub tie: i32,
    /// The key of a document beside the gap.
    pub key: Vec<Bson>,
    /// Whether the gap is after that document, and not before it.
    pub after: bool,
    /// For a gap among documents that all have this key: how many of them lie before it.
    pub offset: Option<u64>,
}

impl Gap {
    pub(super) const FIELDS: [&str; 4] = ["tie", "key", "after", "offset"];

    pub(super) fn to_document(&self) -> Document {
        let mut position = doc! { "tie": self.tie, "key": &self.key, "after": self.after };
        if let Some(offset) = self.offset {
            position.insert("offset", offset as i64);
        }
        position
    }

    /// A token is input, so nothing in it is trusted to fit the sort.
    pub(super) fn read(mut fields: Fields, sort: &Sort) -> Result<Gap> {
        let gap = Gap {
            tie: fields.required::<i64>("tie")?.signum() as i32,
            key: fields.required("key")?,
            after: fields.required("after")?,
            offset: fields.optional("offset")?,
        };
        let has_no_place =
            |value: &Bson| matches!(Class::of(value), Class::Array | Class::Undefined);
        if gap.key.len() != with_tie(sort, gap.tie)?.0.len() || gap.key.iter().any(has_no_place) {
            return Err(error!(BadToken, "the key does not fit the sort"));
        }
        Ok(gap)
    }
}

pub(super) fn with_tie(sort: &Sort, tie: i32) -> Result<Sort> {
    if tie == 0 { Ok(sort.clone()) } else { sort.clone().then("_id", tie) }
}

/// The documents that one query reads: those that match any of the branches, in this order.
pub(super) struct Leg {
    pub branches: Vec<Document>,
    pub sort: Sort,
}

/// The filter for the documents whose leading fields have these values.
pub(super) fn at(order: &Sort, key: &[Bson]) -> Document {
    order.paths().zip(key).flat_map(|(path, value)| query::equals(path, value)).collect()
}

/// The legs whose results, one after another, are the documents beyond `key`.
///
/// When the server merges the branches of an `$or`, it puts a missing field before null, although
/// a sort has them equal. So a new leg starts after each null in the key.
pub(super) fn beyond(order: &Sort, key: &[Bson], inclusive: bool) -> Vec<Leg> {
    let mut legs: Vec<Leg> = Vec::new();
    for (level, ((path, direction), value)) in order.0.iter().zip(key).enumerate().rev() {
        let bound = Some(Bound { value, inclusive: inclusive && level + 1 == key.len() });
        let ranges = if *direction > 0 {
            query::range(path, bound, None)
        } else {
            query::range(path, None, bound)
        };
        let pins = at(order, &key[..level]);
        let branches = ranges.into_iter().map(|range| query::and(pins.clone(), range));
        let last_null = key[..level].iter().rposition(|value| *value == Bson::Null);
        let sort = Sort(order.0[last_null.map_or(0, |position| position + 1)..].to_vec());
        match legs.last_mut().filter(|leg| leg.sort == sort) {
            Some(leg) => leg.branches.extend(branches),
            None => legs.push(Leg { branches: branches.collect(), sort }),
        }
    }
    legs.retain(|leg| !leg.branches.is_empty());
    legs
}

/// A loose bound on the sort's first field that no document beyond `key` fails, whatever its type.
/// Under an `$in` or a range, the server cannot get one from the branches of the `$or`.
pub(super) fn loose_bound(order: &Sort, key: &[Bson]) -> Document {
    match order.0.first().zip(key.first()) {
        Some((_, Bson::Null | Bson::RegularExpression(_))) | None => Document::new(),
        Some(((path, direction), value)) => {
            doc! { path: { "$not": { if *direction > 0 { "$lt" } else { "$gt" }: value } } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_null_in_the_key_starts_a_leg_that_does_not_sort_by_it() {
        let order = Sort::try_from(doc! { "a": 1, "b": 1, "_id": 1 }).unwrap();
        let sorts = |key: [Bson; 3]| -> Vec<Document> {
            beyond(&order, &key, false).iter().map(|leg| leg.sort.to_document()).collect()
        };
        assert_eq!(sorts([1.into(), 2.into(), 3.into()]), [order.to_document()]);
        assert_eq!(
            sorts([Bson::Null, 2.into(), 3.into()]),
            [doc! { "b": 1, "_id": 1 }, order.to_document()]
        );
    }
}
