//! An index as it stands to one query: which tests its fields can serve, and why not the others.

use bson::Bson;

use super::rules::Rules;
use crate::{
    index::{Index, Kind, projected},
    query::{Conjunction, Leaf, TEXT, Test},
    value,
};

pub(super) struct View<'a> {
    pub index: &'a Index,
    /// The path that stands in the place of `$**`.
    pub wild: Option<&'a str>,
    pub partial: Option<Conjunction<'a>>,
    pub same_collation: bool,
    pub array_paths: &'a [String],
    pub rules: Rules,
}

impl<'a> View<'a> {
    pub(super) fn field_count(&self) -> usize {
        self.index.fields.len()
    }

    pub(super) fn kind(&self, at: usize) -> &'a Kind {
        &self.index.fields[at].1
    }

    /// The path that the leaves for field `at` have.
    pub(super) fn path(&self, at: usize) -> &'a str {
        match &self.index.fields[at] {
            (_, Kind::Text) => TEXT,
            (path, _) => self.wild.filter(|_| path.ends_with("$**")).unwrap_or(path),
        }
    }

    /// Whether it has keys only for the documents that hold its fields.
    pub(super) fn is_sparse(&self) -> bool {
        self.index.options.sparse || self.index.is_wildcard()
    }

    /// Whether it is a text or a geo index.
    pub(super) fn is_special(&self) -> bool {
        !self.index.is_plain() && !self.index.is_wildcard()
    }

    /// Whether it holds every document that the conditions could match.
    pub(super) fn holds_all_of(&self, filter: &Conjunction, outer: &[&Leaf]) -> bool {
        self.partial
            .as_ref()
            .is_none_or(|partial| filter.implies(outer, partial, self.same_collation))
    }

    /// Whether the test is the partial filter's own, and so holds for every key.
    pub(super) fn guarantees(&self, leaf: &Leaf) -> bool {
        let mut own = self.partial.iter().flat_map(|partial| &partial.leaves);
        own.any(|given| given.path == leaf.path && given.is_like(leaf))
    }

    pub(super) fn serves(&self, leaf: &Leaf) -> bool {
        (0..self.field_count())
            .any(|at| self.path(at) == leaf.path && self.objection(at, leaf).is_none())
    }

    /// The outermost array on the way to `path`.
    pub(super) fn array_of(&self, path: &str) -> Option<&'a String> {
        let on_the_way = self.array_paths.iter().filter(|array| value::within(path, array));
        on_the_way.min_by_key(|array| array.len())
    }

    /// Why field `at` cannot serve a test on its path.
    pub(super) fn objection(&self, at: usize, leaf: &Leaf) -> Option<&'static str> {
        match (self.kind(at), &leaf.test) {
            (Kind::Text, Test::Text(_)) => return None,
            (Kind::Other(kind), Test::Geo(geo)) if geo.suits(kind) => return None,
            (Kind::Other(_), Test::Geo(_)) => {
                return Some("it is the wrong kind of geo index for this shape");
            }
            (Kind::Text | Kind::Other(_), _) => return Some("it serves only text or geo queries"),
            (_, Test::Geo(_)) => return Some("it is not a geo index"),
            _ => {}
        }
        self.objection_to_operator(leaf)
            .or_else(|| self.objection_by_collation(leaf))
            .or_else(|| self.objection_by_kind(at, leaf))
    }

    fn objection_to_operator(&self, leaf: &Leaf) -> Option<&'static str> {
        let is_array = self.array_of(&leaf.path).is_some();
        let excludes_null = leaf.negated && leaf.names_null();
        let is_excused = leaf.element.is_some() && self.rules.excludes_null_elements;
        match &leaf.test {
            Test::Never { .. } => Some("no index can answer its operator"),
            Test::Regex { .. } | Test::Mod(_) | Test::Type(_) if leaf.negated => {
                Some("no index can answer this negation")
            }
            _ if leaf.is_expr_list && !self.rules.indexes_expr_lists => {
                Some("no index can answer an $in inside $expr before MongoDB 8.3")
            }
            _ if leaf.negated && names(leaf, |operand| operand.as_array().is_some()) => {
                Some("no index can exclude an array")
            }
            _ if is_array && (leaf.in_expr || (excludes_null && !is_excused)) => {
                Some("the field holds arrays, whose keys cannot answer this test")
            }
            _ => None,
        }
    }

    fn objection_by_collation(&self, leaf: &Leaf) -> Option<&'static str> {
        let may_be_text = |operand: &Bson| {
            matches!(operand, Bson::String(_) | Bson::Document(_) | Bson::Array(_))
        };
        if names(leaf, may_be_text) && !self.same_collation {
            return Some("its collation is not the query's");
        }
        let is_pattern = matches!(leaf.test, Test::Regex { .. });
        (is_pattern && self.index.collation().is_some() && !self.rules.collated_serves_patterns)
            .then_some("a collated index cannot match a pattern")
    }

    fn objection_by_kind(&self, at: usize, leaf: &Leaf) -> Option<&'static str> {
        let is_list = matches!(leaf.test, Test::In(_));
        let is_equality = matches!(leaf.test, Test::Exists) || (is_list && !leaf.negated);
        if *self.kind(at) == Kind::Hashed && !is_equality {
            return Some("a hashed field serves only equality");
        }
        let is_wild = self.index.fields[at].0.ends_with("$**");
        let excludes_a_value = leaf.negated && !(is_list && leaf.operands() == [Bson::Null]);
        let is_composite = |operand: &Bson| {
            operand.as_array().is_some()
                || operand.as_document().is_some_and(|inner| !inner.is_empty())
        };
        if is_wild && (excludes_a_value || names(leaf, is_composite)) {
            return Some("a wildcard index holds only single values, and cannot serve a negation");
        }
        let is_overlooked =
            self.rules.sparse_serves_null_ranges && matches!(leaf.test, Test::Compare { .. });
        let may_match_missing =
            (leaf.matches_missing() && !is_overlooked) || leaf.in_expr || excludes_a_value;
        ((is_wild || self.index.options.sparse) && may_match_missing)
            .then_some("it is sparse, and the test may match a document that lacks the field")
    }

    /// Whether the keys of field `at` decide the test with no look at the document. A key cannot
    /// tell null from missing, which matters only if the field is `wanted`.
    pub(super) fn settles(&self, at: usize, leaf: &Leaf, wanted: bool) -> bool {
        let is_array = self.array_of(&leaf.path).is_some();
        let is_collated = self.index.collation().is_some();
        let decides = match &leaf.test {
            Test::Text(_) | Test::Geo(_) => false,
            Test::Exists => {
                let has_only_present =
                    self.wild.is_some() || (self.is_sparse() && self.field_count() == 1);
                !leaf.negated && has_only_present
            }
            _ if names(leaf, |operand| operand.as_array().is_some()) => false,
            _ if leaf.negated => !is_array,
            Test::Regex { anchored, .. } => !is_collated && (*anchored || !is_array),
            Test::Mod(_) | Test::Type(_) => !is_array,
            _ => !leaf.names_null() || (!wanted && !is_array),
        };
        decides && leaf.element.is_none() && !leaf.in_expr && *self.kind(at) != Kind::Hashed
    }
}

fn names(leaf: &Leaf, is_wanted: impl Fn(&Bson) -> bool) -> bool {
    leaf.operands().iter().any(is_wanted)
}

/// Whether a wildcard index has keys for `path`.
pub(super) fn wildcard_holds(index: &Index, path: &str) -> bool {
    let root = index.paths().find_map(|path| path.strip_suffix("$**")).unwrap_or_default();
    let root = root.trim_end_matches('.');
    if !root.is_empty() {
        return value::within(path, root);
    }
    let projection = index.options.wildcard_projection.as_ref();
    let stated = projection.map(|projection| projected(projection, "")).unwrap_or_default();
    if let Some((_, is_in)) = stated.iter().find(|(name, _)| value::within(path, name)) {
        return *is_in;
    }
    let includes = stated.iter().any(|(name, is_in)| *is_in && name != "_id")
        || stated == [("_id".into(), true)];
    !includes && !value::within(path, "_id") && path != TEXT
}
