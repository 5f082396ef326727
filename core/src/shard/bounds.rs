//! The values of one key field that a filter can match, as a mongos works them out.
//!
//! A mongos plans the filter on an index of the shard key, and then joins the branches of each `$or`
//! field by field. So this is wider than what the filter matches, and in the same ways.

use bson::Bson;

use crate::{
    index::{Collation, Index, Kind},
    query::{Conjunction, Intervals, Leaf, Test},
    target::Version,
    value::{self, Class},
    workload::Query,
};

/// From this version an `$in` inside an `$expr` bounds a scan.
const EXPR_LISTS: Version = Version(8, 3);
/// From this version an empty `$in` makes the whole filter false, which bounds no field.
const FOLDS_EMPTY_LISTS: Version = Version(7, 1);

/// A filter that is ready to be routed under any key.
pub(super) struct Routable<'a> {
    filter: &'a Conjunction<'a>,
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

    /// The one value that a plain equality gives this path. A single write needs that of its key.
    fn pinned(&self, path: &str) -> Option<&'a Bson> {
        let mut equalities = self.filter.leaves.iter().filter(|leaf| leaf.is_equality());
        equalities.find_map(|leaf| {
            let found = match (leaf.operands(), value::below(path, &leaf.path)) {
                ([whole], _) if leaf.path == path => whole,
                ([Bson::Document(whole)], Some(below)) => value::at(whole, below)?,
                _ => return None,
            };
            let is_plain = leaf.element.is_none() && found.as_array().is_none();
            (is_plain && !self.is_blurred(found)).then_some(found)
        })
    }

    pub(super) fn pins(&self, path: &str) -> bool {
        self.pinned(path).is_some()
    }

    /// Whether a collation makes other values equal to this one.
    fn is_blurred(&self, operand: &Bson) -> bool {
        self.is_collated && value::holds_text(operand)
    }

    /// The values of each field of the key, before any is hashed.
    pub(super) fn bounds(&self, key: &Index) -> Vec<Intervals<'_>> {
        let unbounded = || vec![Intervals::all(); key.fields.len()];
        if self.filter.is_impossible && self.version >= FOLDS_EMPTY_LISTS {
            return unbounded();
        }
        let whole_key = key.paths().map(|path| Some(Intervals::points([self.pinned(path)?])));
        if let Some(points) = whole_key.collect() {
            return points;
        }
        if self.filter.all_leaves().iter().any(|leaf| matches!(leaf.test, Test::Text(_))) {
            return unbounded();
        }
        let of_field = |(path, kind): &(String, Kind)| {
            if self.filter.empty_list.as_deref() == Some(path) {
                return Intervals::points([]);
            }
            self.of_all(self.filter, path, *kind == Kind::Hashed)
        };
        let bounds: Vec<Intervals> = key.fields.iter().map(of_field).collect();
        // The index is of no use to a filter that does not test its first field.
        if bounds[0].complement().is_empty() { unbounded() } else { bounds }
    }

    fn of_all(&self, all: &'a Conjunction<'a>, path: &str, is_hashed: bool) -> Intervals<'_> {
        let on_path = all.leaves.iter().filter(|leaf| leaf.path == path);
        let mut sets: Vec<Intervals> = on_path.map(|leaf| self.of_leaf(leaf, is_hashed)).collect();
        for branches in &all.ors {
            let each = branches.iter().map(|branch| self.of_all(branch, path, is_hashed));
            sets.push(Intervals::any_of(each));
        }
        Intervals::common(&sets)
    }

    fn of_leaf(&self, leaf: &'a Leaf<'a>, is_hashed: bool) -> Intervals<'_> {
        let is_unplanned = leaf.is_expr_list && self.version < EXPR_LISTS;
        if is_unplanned || leaf.operands().iter().any(|operand| self.is_blurred(operand)) {
            return Intervals::all();
        }
        let bounds = match leaf.test {
            Test::Regex { .. } | Test::Mod(_) if leaf.negated => Intervals::all(),
            Test::Regex { .. } => {
                // A pattern also matches a stored copy of itself, which sorts after every string.
                let strings = self.stretches_of(leaf).unwrap_or_else(|| leaf.bounds());
                Intervals::any_of([strings, Intervals::class(Class::Regex)].into_iter())
            }
            Test::Compare { above, inclusive, operand } if leaf.in_expr => {
                Intervals::beyond(above, inclusive, operand)
            }
            _ => leaf.key_bounds(),
        };
        let can_be_hashed = bounds.point_count().is_some() && leaf.element.is_none();
        if is_hashed && !can_be_hashed { Intervals::all() } else { bounds }
    }

    fn stretches_of(&self, leaf: &Leaf) -> Option<Intervals<'_>> {
        let (_, stretches) = self.prefixes.iter().find(|(own, _)| std::ptr::eq(*own, leaf))?;
        let each = stretches.iter().map(|[first, last]| {
            let from = Intervals::compared(true, true, first);
            from.intersection(&Intervals::compared(false, true, last))
        });
        Some(Intervals::any_of(each))
    }
}
