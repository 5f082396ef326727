//! What one index can do for one set of conditions. The rules mirror MongoDB 8.0.

use bson::Bson;

use crate::{
    index::{Index, Kind},
    query::{Intervals, Leaf, Sort, Test},
    value,
};

/// The most scans that the server merges to keep a sort under an `$in`.
pub(super) const MAX_MERGED_SCANS: usize = 200;

/// An index as it stands to one query.
pub(super) struct View<'a> {
    pub index: &'a Index,
    /// The path that stands in the place of `$**`.
    pub wild: Option<&'a str>,
    pub same_collation: bool,
    pub array_paths: &'a [String],
}

/// A scan of one index.
pub(super) struct Access<'a> {
    view: &'a View<'a>,
    /// The bounds on each field of the index that has any.
    bounds: Vec<Option<Intervals<'a>>>,
    /// How many of the conditions the keys alone decide.
    pub settled: usize,
    /// Whether the scan reads less than the whole index.
    pub is_bounded: bool,
}

impl<'a> View<'a> {
    pub(super) fn path(&self, at: usize) -> &'a str {
        let path = self.index.fields[at].0.as_str();
        self.wild.filter(|_| path.ends_with("$**")).unwrap_or(path)
    }

    /// The outermost array on the way to `path`.
    fn array_of(&self, path: &str) -> Option<&'a String> {
        self.array_paths.iter().filter(|array| value::within(path, array)).min_by_key(|it| it.len())
    }

    /// Why field `at` cannot serve a test on its path.
    pub(super) fn objection(&self, at: usize, leaf: &Leaf) -> Option<&'static str> {
        let (path, kind) = &self.index.fields[at];
        let (is_wild, is_array) = (path.ends_with("$**"), self.array_of(&leaf.path).is_some());
        let holds = |test: fn(&Bson) -> bool| leaf.operands().iter().any(test);
        let is_ne_null =
            leaf.negated && matches!(leaf.test, Test::In(_)) && leaf.operands() == [Bson::Null];
        let compares_text =
            holds(|it| matches!(it, Bson::String(_) | Bson::Document(_) | Bson::Array(_)));
        Some(match &leaf.test {
            Test::Never => "no index can answer its operator",
            Test::Regex { .. } | Test::Mod | Test::Type(_) if leaf.negated => {
                "no index can answer this negation"
            }
            _ if leaf.negated && holds(|it| it.as_array().is_some()) => {
                "no index can exclude an array"
            }
            _ if is_array && (leaf.in_expr || (leaf.negated && leaf.names_null())) => {
                "the field holds arrays, whose keys cannot answer this test"
            }
            _ if compares_text && !self.same_collation => "its collation is not the query's",
            Test::Regex { .. } if self.index.collation().is_some() => {
                "a collated index cannot match a pattern"
            }
            Test::In(_) if *kind == Kind::Hashed && leaf.negated => {
                "a hashed field serves only equality"
            }
            Test::Compare { .. } | Test::Regex { .. } | Test::Type(_) | Test::Mod
                if *kind == Kind::Hashed =>
            {
                "a hashed field serves only equality"
            }
            _ if is_wild
                && ((leaf.negated && !is_ne_null)
                    || holds(|it| {
                        it.as_document().is_some_and(|it| !it.is_empty()) || it.as_array().is_some()
                    })) =>
            {
                "a wildcard index holds only single values, and cannot serve a negation"
            }
            _ if (is_wild || self.index.options.sparse)
                && (leaf.matches_missing() || leaf.in_expr || (leaf.negated && !is_ne_null)) =>
            {
                "it is sparse, and the test may match a document that lacks the field"
            }
            _ => return None,
        })
    }

    /// Whether the keys decide the test with no look at the document.
    fn settles(&self, at: usize, leaf: &Leaf) -> bool {
        let is_array = self.array_of(&leaf.path).is_some();
        let decides = match &leaf.test {
            Test::Exists => {
                !leaf.negated
                    && (self.wild.is_some()
                        || (self.index.options.sparse && self.index.fields.len() == 1))
            }
            _ if leaf.operands().iter().any(|it| it.as_array().is_some()) => false,
            _ if leaf.negated => !is_array,
            Test::Regex { anchored } => *anchored || !is_array,
            Test::Mod | Test::Type(_) => !is_array,
            _ => !leaf.names_null(),
        };
        decides
            && leaf.element.is_none()
            && !leaf.in_expr
            && self.index.fields[at].1 != Kind::Hashed
    }

    /// The scan for these conditions, if one of them can bound the first field.
    pub(super) fn access(&'a self, leaves: &[&'a Leaf<'a>]) -> Option<Access<'a>> {
        let mut access = Access { view: self, bounds: Vec::new(), settled: 0, is_bounded: false };
        let mut through_arrays: Vec<(&String, &Leaf)> = Vec::new();
        for at in 0..self.index.fields.len() {
            let (path, mut bounds) = (self.path(at), None::<Intervals>);
            let array = self.array_of(path);
            for leaf in
                leaves.iter().filter(|leaf| leaf.path == path && self.objection(at, leaf).is_none())
            {
                // Two tests on one array may be met by different elements, so only one can bound.
                let is_apart = |(other, first): &(&String, &Leaf)| {
                    array == Some(other)
                        && !first.element.zip(leaf.element).is_some_and(|(a, b)| std::ptr::eq(a, b))
                };
                if through_arrays.iter().any(is_apart) {
                    continue;
                }
                through_arrays.extend(array.map(|array| (array, *leaf)));
                bounds = Some(
                    bounds.map_or_else(|| leaf.bounds(), |it| it.intersection(&leaf.bounds())),
                );
                access.settled += usize::from(self.settles(at, leaf));
                let is_all_there = matches!(leaf.test, Test::Exists)
                    && (self.index.options.sparse || self.wild.is_some());
                access.is_bounded |=
                    at == 0 && (!leaf.is_open() || is_all_there || self.index.partial().is_some());
            }
            if at == 0 && bounds.is_none() {
                return None;
            }
            access.bounds.push(bounds);
        }
        Some(access)
    }

    /// The scan of every key, which the server makes only for a sort's sake.
    pub(super) fn whole(&'a self) -> Access<'a> {
        let is_bounded = self.index.partial().is_some();
        Access { view: self, bounds: vec![None; self.index.fields.len()], settled: 0, is_bounded }
    }
}

impl Access<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.bounds.iter().flatten().any(Intervals::is_empty)
    }

    fn points(&self, at: usize) -> Option<usize> {
        self.bounds[at].as_ref()?.point_count()
    }

    fn may_hold_text(&self, at: usize) -> bool {
        self.bounds[at].as_ref().is_none_or(Intervals::may_hold_text)
    }

    /// Whether the keys of field `at` compare as the query's sort compares its values.
    fn is_comparable(&self, at: usize) -> bool {
        let view = self.view;
        let array = view.array_of(view.path(at));
        let narrows_array =
            |other: usize| self.bounds[other].is_some() && view.array_of(view.path(other)) == array;
        let is_unordered = (!view.same_collation && self.may_hold_text(at))
            || (array.is_some() && (0..self.bounds.len()).any(narrows_array));
        !is_unordered
    }

    fn direction(&self, at: usize) -> Option<i32> {
        self.view.index.fields[at].1.direction().filter(|_| self.is_comparable(at))
    }

    fn follows<'s>(
        &self,
        mut fields: impl Iterator<Item = usize>,
        sort: impl Iterator<Item = &'s (String, i32)>,
    ) -> bool {
        let mut way = None;
        sort.into_iter().all(|(path, direction)| {
            let ours = fields
                .next()
                .filter(|at| self.view.path(*at) == path)
                .and_then(|at| self.direction(at));
            ours.is_some_and(|ours| *way.get_or_insert(ours * direction) == ours * direction)
        })
    }

    /// Whether one scan gives the order. A field with a single value can be skipped.
    pub(super) fn sorts(&self, sort: &Sort) -> bool {
        let all = 0..self.bounds.len();
        let is_fixed = |at: usize| self.points(at) == Some(1);
        let is_moot = |path: &str| {
            all.clone()
                .any(|at| self.view.path(at) == path && is_fixed(at) && self.is_comparable(at))
        };
        self.follows(
            all.clone().filter(|at| !is_fixed(*at)),
            sort.0.iter().filter(|(path, _)| !is_moot(path)),
        )
    }

    /// How many scans, one for each combination of the leading values, would give the order.
    pub(super) fn merged_scans(&self, sort: &Sort) -> Option<usize> {
        let counts = (0..self.bounds.len()).map_while(|at| self.points(at));
        let (fixed, scans) =
            counts.fold((0, 1usize), |(fixed, scans), it| (fixed + 1, scans.saturating_mul(it)));
        let has_array = sort.paths().any(|path| self.view.array_of(path).is_some());
        (fixed > 0 && !has_array && self.follows(fixed..self.bounds.len(), sort.0.iter()))
            .then_some(scans)
    }

    /// Whether the keys hold the value at `path`, as it is stored.
    pub(super) fn holds(&self, path: &str) -> bool {
        let view = self.view;
        (0..self.bounds.len()).any(|at| {
            view.path(at) == path
                && view.index.fields[at].1 != Kind::Hashed
                && view.array_of(path).is_none()
                && !(view.index.collation().is_some() && self.may_hold_text(at))
        })
    }
}
