//! What a collection's indexes mean for a page: which one to hint, and how to break ties.

use bson::Document;

use crate::{
    index::{Index, same_collation},
    query::{self, Sort},
    value,
};

pub(super) struct Candidates<'a> {
    all: &'a [Index],
    /// Those that hold every document, in the page's own order of strings.
    usable: Vec<&'a Index>,
    filter: &'a Document,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(
        all: &'a [Index],
        filter: &'a Document,
        collation: Option<&Document>,
    ) -> Candidates<'a> {
        let is_usable = |index: &&Index| {
            index.is_whole() && index.is_plain() && same_collation(index.collation(), collation)
        };
        Candidates { all, usable: all.iter().filter(is_usable).collect(), filter }
    }

    fn is_pinned(&self, path: &str) -> bool {
        query::pinned(self.filter, path).is_some()
    }

    /// The index that gives `order`, unless the filter may be better served by another.
    ///
    /// The server plans each branch of an `$or` by itself. Given a choice it may read an empty
    /// branch through some other index, and must then sort all the rest in memory.
    pub(super) fn hint(&self, order: &Sort) -> Option<&'a Index> {
        let pinned_fields = |index: &Index| {
            index.paths().take_while(|path| !order.has(path) && self.is_pinned(path)).count()
        };
        let ways = [order.clone(), order.reversed()].map(|way| Index::of_sort(&way).fields);
        let gives_order = |index: &&Index| {
            let rest = &index.fields[pinned_fields(index)..];
            ways.iter().any(|way| rest.starts_with(way))
        };
        let giving = self.usable.iter().copied().filter(gives_order);
        let best = giving.max_by_key(|index| pinned_fields(index))?;
        let has_rival = query::paths(self.filter).iter().any(|path| self.has_rival(best, path));
        (!has_rival).then_some(best)
    }

    /// Whether another index could serve the filter's test of `path`, which `best` lacks.
    fn has_rival(&self, best: &Index, path: &str) -> bool {
        let leads = |index: &Index| {
            let first = index.paths().next().unwrap_or_default();
            !index.is_plain() || value::within(first, path)
        };
        let is_operator = path.starts_with('$');
        is_operator || (!best.paths().any(|held| held == path) && self.all.iter().any(leads))
    }

    /// A unique index that leaves the sort no ties, provided that it is built.
    pub(super) fn unique_for(&self, sort: &Sort) -> Option<&'a Index> {
        let is_fixed = |path: &str| sort.has(path) || self.is_pinned(path);
        let leaves_no_ties =
            |index: &&Index| index.options.unique && !index.is_id() && index.paths().all(is_fixed);
        self.usable.iter().copied().find(leaves_no_ties)
    }

    /// The direction in which `_id` should follow the sort, so that an index can give the order.
    pub(super) fn id_direction(&self, sort: &Sort) -> i32 {
        let direction_in = |index: &&Index| {
            let id_position = index.paths().position(|path| path == "_id")?;
            let (path, kind) = index.fields.get(id_position.checked_sub(1)?)?;
            let (last_path, last_direction) = sort.0.last()?;
            let relative = index.fields[id_position].1.direction()? * kind.direction()?;
            (path == last_path).then_some(relative * last_direction)
        };
        self.usable.iter().find_map(direction_in).unwrap_or(1)
    }

    /// An index that has seen every value at `path`, and so knows whether any was an array.
    pub(super) fn holding(&self, path: &str) -> Option<&'a Index> {
        let holds = |index: &&Index| {
            index.is_whole() && index.is_plain() && index.paths().any(|held| held == path)
        };
        self.all.iter().find(holds)
    }
}
