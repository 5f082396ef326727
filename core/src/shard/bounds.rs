//! The values of one key field that a filter can match, as a mongos works them out.
//!
//! A mongos plans the filter on an index of the shard key, and then joins the branches of each `$or`
//! field by field. So this is wider than what the filter matches, and in the same ways.

use bson::Bson;

use crate::{
    index::Collation,
    query::{Conjunction, Intervals, Leaf, Relation, Test},
    target::Version,
    value,
    workload::Query,
};

/// From this version an `$in` inside an `$expr` bounds a scan.
const EXPR_LISTS: Version = Version(8, 3);

/// A filter that is ready to be routed under any key.
pub(super) struct Routable<'a> {
    pub filter: &'a Conjunction<'a>,
    /// Whether it compares strings under a collation. Chunks are in the order of their bytes.
    is_collated: bool,
    version: Version,
    /// The first and last string that each pattern of a leaf can match.
    prefixes: Vec<(&'a Leaf<'a>, Vec<[Bson; 2]>)>,
}

impl<'a> Routable<'a> {
    pub(super) fn of(
        filter: &'a Conjunction<'a>,
        query: &Query,
        has_default_collation: bool,
        version: Version,
    ) -> Routable<'a> {
        let stated = query.collation.as_ref().map(Collation::unless_simple);
        let mut prefixes = Vec::new();
        for leaf in filter.all_leaves() {
            if let Test::Regex { anchored: true, patterns } = &leaf.test {
                prefixes.push((leaf, patterns.stretches()));
            }
        }
        let is_collated = stated.map_or(has_default_collation, |stated| stated.is_some());
        Routable { filter, is_collated, version, prefixes }
    }

    /// Whether a mongos gives up on bounds, as it does for a search by text or by distance.
    pub(super) fn is_a_search(&self) -> bool {
        let is_search = |leaf: &&Leaf| match &leaf.test {
            Test::Text(_) => true,
            Test::Geo(geo) => geo.relation == Relation::Near,
            _ => false,
        };
        self.filter.unmodelled == Some("$geoNear") || self.filter.all_leaves().iter().any(is_search)
    }

    /// Whether a plain equality gives this path one value. A single write needs that of its key.
    pub(super) fn pins(&self, path: &str) -> bool {
        self.filter.leaves.iter().any(|leaf| {
            matches!(leaf.test, Test::In(_))
                && !leaf.negated
                && self.of_leaf(leaf, path, true).point_count() == Some(1)
        })
    }

    /// With `only_points`, ranges count for nothing, as on a hashed field.
    pub(super) fn bounds(&self, path: &str, only_points: bool) -> Intervals<'_> {
        self.of_all(self.filter, path, only_points)
    }

    fn of_all(&self, all: &'a Conjunction<'a>, path: &str, only_points: bool) -> Intervals<'_> {
        let on_path = all.leaves.iter().filter(|leaf| value::within(path, &leaf.path));
        let mut sets: Vec<Intervals> =
            on_path.map(|leaf| self.of_leaf(leaf, path, only_points)).collect();
        for branches in &all.ors {
            let each = branches.iter().map(|branch| self.of_all(branch, path, only_points));
            sets.push(Intervals::any_of(each));
        }
        Intervals::common(&sets)
    }

    fn of_leaf(&self, leaf: &'a Leaf<'a>, path: &str, only_points: bool) -> Intervals<'_> {
        let is_unplanned = leaf.is_expr_list && self.version < EXPR_LISTS;
        if is_unplanned || (self.is_collated && leaf.operands().iter().any(value::holds_text)) {
            return Intervals::all();
        }
        let bounds = if leaf.path == path {
            self.stretches_of(leaf).unwrap_or_else(|| leaf.key_bounds())
        } else {
            inside_equality(leaf, path)
                .map_or_else(Intervals::all, |part| Intervals::points([part]))
        };
        if only_points && bounds.point_count().is_none() { Intervals::all() } else { bounds }
    }

    fn stretches_of(&self, leaf: &Leaf) -> Option<Intervals<'_>> {
        let (_, stretches) = self.prefixes.iter().find(|(own, _)| std::ptr::eq(*own, leaf))?;
        let each = stretches.iter().map(|[first, last]| {
            let from = Intervals::compared(true, true, first);
            from.intersection(&Intervals::compared(false, true, last))
        });
        (!leaf.negated).then(|| Intervals::any_of(each))
    }
}

/// What an equality with a whole subdocument holds at a path below it.
fn inside_equality<'a>(leaf: &'a Leaf, path: &str) -> Option<&'a Bson> {
    let below = value::below(path, &leaf.path).filter(|_| leaf.is_equality())?;
    let [Bson::Document(whole)] = leaf.operands() else { return None };
    value::at(whole, below)
}
