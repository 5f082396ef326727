//! Keyset paging: the queries that go on from a place in a sort, whatever the types of its keys.

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    index::{Index, same_collation},
    query::{self, Bound, Sort},
    value::{Class, Fields},
};

/// The place between two documents of a sort.
pub(crate) struct Gap {
    /// The direction in which `_id` breaks ties, or 0 if the sort has none.
    pub tie: i32,
    /// The key of a document beside the gap.
    pub key: Vec<Bson>,
    /// Whether the gap is after that document, and not before it.
    pub after: bool,
}

impl Gap {
    pub(crate) const FIELDS: [&str; 3] = ["tie", "key", "after"];

    pub(crate) fn to_document(&self) -> Document {
        doc! { "tie": self.tie, "key": &self.key, "after": self.after }
    }

    /// A token is input, so nothing in it is trusted to fit the sort.
    pub(crate) fn read(mut fields: Fields, sort: &Sort) -> Result<Gap> {
        let tie = fields.required::<i64>("tie")?.signum() as i32;
        let gap = Gap { tie, key: fields.required("key")?, after: fields.required("after")? };
        let has_no_place =
            |value: &Bson| matches!(Class::of(value), Class::Array | Class::Undefined);
        if gap.key.len() != with_tie(sort, tie)?.0.len() || gap.key.iter().any(has_no_place) {
            return Err(error!(BadToken, "the key does not fit the sort"));
        }
        Ok(gap)
    }
}

pub(crate) fn with_tie(sort: &Sort, tie: i32) -> Result<Sort> {
    if tie == 0 { Ok(sort.clone()) } else { sort.clone().then("_id", tie) }
}

/// The indexes that hold every document, in the collection's own order of strings.
fn usable(indexes: &[Index]) -> impl Iterator<Item = &Index> + Clone {
    let collation = Index::default_collation(indexes);
    indexes.iter().filter(move |it| {
        it.is_whole() && it.is_plain() && same_collation(it.collation(), collation)
    })
}

/// The index that gives `order` under `filter`, unless the filter may be better served by another.
///
/// The server plans each branch of an `$or` by itself. Given a choice it may read an empty branch
/// through some other index, and must then sort all the rest in memory.
pub(crate) fn hint<'a>(order: &Sort, filter: &Document, indexes: &'a [Index]) -> Option<&'a Index> {
    let fixed = |index: &Index| {
        index.paths().take_while(|it| !order.has(it) && query::pinned(filter, it).is_some()).count()
    };
    let gives = |index: &&Index| {
        let rest = &index.fields[fixed(index)..];
        [order.clone(), order.reversed()]
            .iter()
            .any(|way| rest.starts_with(&Index::of_sort(way).fields))
    };
    let best = usable(indexes).filter(gives).max_by_key(|index| fixed(index))?;
    let has_rival = |path: &&str| {
        let leads = |index: &Index| {
            !index.is_plain()
                || index.paths().next().is_some_and(|it| crate::value::within(it, path))
        };
        path.starts_with('$') || (!best.paths().any(|it| it == *path) && indexes.iter().any(leads))
    };
    (!query::paths(filter).iter().any(has_rival)).then_some(best)
}

/// How `_id` should break ties so that an index can still provide the order: not at all if a unique
/// index leaves none, and otherwise in the direction that an index has it.
pub(crate) fn tie_break(sort: &Sort, filter: &Document, indexes: &[Index]) -> i32 {
    let mut usable = usable(indexes);
    let is_fixed = |path: &str| sort.has(path) || query::pinned(filter, path).is_some();
    if sort.has("_id")
        || usable
            .clone()
            .any(|index| index.options.unique && !index.is_id() && index.paths().all(is_fixed))
    {
        return 0;
    }
    let following = |index: &Index| {
        let at = index.paths().position(|path| path == "_id")?;
        let ((path, kind), (last, direction)) =
            (index.fields.get(at.checked_sub(1)?)?, sort.0.last()?);
        (path == last).then_some(index.fields[at].1.direction()? * kind.direction()? * direction)
    };
    usable.find_map(following).unwrap_or(1)
}

/// The filters and sorts whose results, one after another, are the documents beyond `key`.
///
/// When the server merges the branches of an `$or`, it puts a missing field before null, although
/// a sort has them equal. So a new query starts after each null in the key.
pub(crate) fn beyond(order: &Sort, key: &[Bson], inclusive: bool) -> Vec<(Document, Sort)> {
    let mut groups: Vec<(usize, Vec<Document>)> = Vec::new();
    for (level, ((path, direction), value)) in order.0.iter().zip(key).enumerate().rev() {
        let bound = Some(Bound { value, inclusive: inclusive && level + 1 == key.len() });
        let ranges = if *direction > 0 {
            query::range(path, bound, None)
        } else {
            query::range(path, None, bound)
        };
        let pins: Document = order
            .paths()
            .zip(&key[..level])
            .flat_map(|(path, it)| query::equals(path, it))
            .collect();
        let branches = ranges.into_iter().map(|range| query::and(pins.clone(), range));
        let unsettled =
            key[..level].iter().rposition(|value| *value == Bson::Null).map_or(0, |at| at + 1);
        match groups.last_mut().filter(|(from, _)| *from == unsettled) {
            Some((_, known)) => known.extend(branches),
            None => groups.push((unsettled, branches.collect())),
        }
    }
    groups.retain(|(_, branches)| !branches.is_empty());
    groups
        .into_iter()
        .map(|(from, branches)| (query::or(branches), Sort(order.0[from..].to_vec())))
        .collect()
}

/// A loose bound on the sort's first field that no document beyond `key` fails, whatever its type.
/// Under an `$in` or a range, the server cannot get one from the branches of the `$or`.
pub(crate) fn loose_bound(order: &Sort, key: &[Bson]) -> Document {
    match order.0.first().zip(key.first()) {
        Some((_, Bson::Null | Bson::RegularExpression(_))) | None => Document::new(),
        Some(((path, direction), value)) => {
            doc! { path: { "$not": { if *direction > 0 { "$lt" } else { "$gt" }: value } } }
        }
    }
}
