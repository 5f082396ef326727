//! One test on one path, and the values that an index scan must read for it.

use std::borrow::Cow;

use bson::{Bson, Document};

use super::{Geo, Intervals, Patterns, Relation, operator::Inequality};
use crate::value::{self, Class};

/// What is asked of the value at one path.
#[derive(Clone)]
pub(crate) enum Test<'a> {
    /// Equality with any of these.
    In(Cow<'a, [Bson]>),
    Compare {
        above: bool,
        inclusive: bool,
        operand: &'a Bson,
    },
    /// `anchored` says that a literal prefix bounds it.
    Regex {
        anchored: bool,
        patterns: Patterns<'a>,
    },
    Exists,
    Type(&'a Bson),
    Mod(&'a Bson),
    /// An operator that no index can answer.
    Never {
        operator: &'a str,
        operand: &'a Bson,
    },
    /// A `$text`, whose leaf has the path [`TEXT`].
    Text(&'a Bson),
    Geo(Geo<'a>),
}

/// The operator of a text search, which also stands for the fields of the text index.
pub(crate) const TEXT: &str = "$text";

impl<'a> Test<'a> {
    pub(super) fn equal_to(value: &'a Bson) -> Test<'a> {
        Test::In(std::slice::from_ref(value).into())
    }

    /// What a bare value asks for: a match if it is a pattern, and else equality.
    pub(super) fn like(value: &'a Bson) -> Test<'a> {
        match value {
            Bson::RegularExpression(_) => {
                Test::matching(Patterns::listed(std::slice::from_ref(value)))
            }
            _ => Test::equal_to(value),
        }
    }

    pub(super) fn matching(patterns: Patterns<'a>) -> Test<'a> {
        Test::Regex { anchored: patterns.are_anchored(), patterns }
    }

    pub(super) fn compare(inequality: Inequality, operand: &'a Bson) -> Test<'a> {
        Test::Compare { above: inequality.above, inclusive: inequality.inclusive, operand }
    }
}

/// A test, and the path that it applies to.
#[derive(Clone)]
pub(crate) struct Leaf<'a> {
    pub path: Cow<'a, str>,
    pub test: Test<'a>,
    pub negated: bool,
    /// The `$elemMatch` that holds it. Leaves of the same one test the same element.
    pub element: Option<&'a Document>,
    /// How many bytes of `path` name the array of the outermost `$elemMatch` around it.
    pub array_bytes: Option<usize>,
    /// Whether it comes from an `$expr`, which compares across types.
    pub in_expr: bool,
    /// Whether it is an `$in` inside an `$expr`, which only the latest servers can index.
    pub is_expr_list: bool,
}

impl<'a> Leaf<'a> {
    /// The values that it is compared with.
    pub(crate) fn operands(&self) -> &[Bson] {
        match &self.test {
            Test::In(values) => values,
            Test::Compare { operand, .. } => std::slice::from_ref(operand),
            _ => &[],
        }
    }

    pub(crate) fn names_null(&self) -> bool {
        self.operands().iter().any(|value| matches!(value, Bson::Null))
    }

    /// Whether a document that lacks the field passes.
    pub(crate) fn matches_missing(&self) -> bool {
        let plain = match self.test {
            Test::In(_) | Test::Compare { inclusive: true, .. } => self.names_null(),
            _ => false,
        };
        plain != self.negated && self.element.is_none()
    }

    /// Whether an index scan for it would have to read every key of its kind.
    pub(crate) fn is_open(&self) -> bool {
        !self.negated
            && matches!(
                self.test,
                Test::Exists | Test::Regex { anchored: false, .. } | Test::Mod(_)
            )
    }

    /// The values that an index scan reads for it, which may be more than pass.
    pub(crate) fn bounds(&self) -> Intervals<'_> {
        let plain = match &self.test {
            Test::Exists if self.negated => return Intervals::points([&Bson::Null]),
            Test::In(values) => Intervals::points(values.iter()),
            Test::Compare { above, inclusive, operand } => {
                Intervals::compared(*above, *inclusive, operand)
            }
            Test::Regex { .. } => Intervals::class(Class::String),
            Test::Mod(_) => Intervals::class(Class::Number),
            Test::Type(name)
                if !self.negated
                    && let Some(class) = class_named(name) =>
            {
                Intervals::class(class)
            }
            _ => return Intervals::all(),
        };
        if self.negated { plain.complement() } else { plain }
    }

    /// The keys under which an index holds the arrays that it is compared with: an array's first
    /// element, or `undefined` for an empty one.
    pub(crate) fn keys_of_arrays(&self) -> impl Iterator<Item = &Bson> {
        let operands = if self.is_equality() { self.operands() } else { &[] };
        operands
            .iter()
            .filter_map(Bson::as_array)
            .map(|items| items.first().unwrap_or(&Bson::Undefined))
    }

    /// Its [`bounds`](Self::bounds), with those keys.
    pub(crate) fn key_bounds(&self) -> Intervals<'_> {
        if self.keys_of_arrays().next().is_none() {
            return self.bounds();
        }
        Intervals::points(self.operands().iter().chain(self.keys_of_arrays()))
    }

    /// Whether only a text or geo index can answer it.
    pub(crate) fn is_special(&self) -> bool {
        matches!(self.test, Test::Text(_) | Test::Geo(_))
    }

    /// Whether the query fails unless a text or geo index answers it.
    pub(crate) fn needs_its_index(&self) -> bool {
        matches!(self.test, Test::Text(_) | Test::Geo(Geo { relation: Relation::Near, .. }))
    }

    pub(crate) fn is_like(&self, other: &Leaf) -> bool {
        self.implies(other, true) && other.implies(self, true)
    }

    /// Whether its opposite is a leaf too.
    pub(super) fn can_be_negated(&self) -> bool {
        self.element.is_none() && !self.in_expr && !self.is_special()
    }

    /// Whether it asks for one of some values, outside an `$expr`.
    pub(crate) fn is_equality(&self) -> bool {
        matches!(self.test, Test::In(_)) && !self.negated && !self.in_expr
    }

    /// Whether the server can see that `self` implies `other`, as it must to use a partial index.
    pub(super) fn implies(&self, other: &Leaf, same_collation: bool) -> bool {
        // The server does not look into an `$elemMatch`. It sees only that the array must exist.
        let seen_path = self.array_bytes.and_then(|end| self.path.get(..end)).unwrap_or(&self.path);
        if matches!(other.test, Test::Exists) && seen_path == other.path {
            return self.implies_presence();
        }
        let is_plain = !self.negated && !self.in_expr && self.element.is_none();
        if self.path != other.path || !is_plain || other.negated {
            return false;
        }
        match (&self.test, &other.test) {
            (Test::Type(ours), Test::Type(theirs)) => value::equal(ours, theirs),
            // Of a longer list, the server recognises one value or the very same list.
            (Test::In(ours), Test::In(_))
                if ours.len() > 1 && !other.bounds().is_within(&self.bounds()) =>
            {
                false
            }
            (Test::In(_) | Test::Compare { .. }, Test::In(_) | Test::Compare { .. }) => {
                (same_collation || !self.operands().iter().any(value::holds_text))
                    && self.bounds().is_within(&other.bounds())
            }
            _ => false,
        }
    }

    /// Whether the server can see that only documents with the field pass.
    pub(crate) fn implies_presence(&self) -> bool {
        if self.negated {
            return matches!(self.test, Test::In(_)) && self.names_null();
        }
        !self.in_expr && (self.element.is_some() || !self.names_null())
    }
}

/// The class of the type that `$type` knows by this name.
fn class_named(name: &Bson) -> Option<Class> {
    match name.as_str()? {
        "int" | "long" | "double" | "decimal" => Some(Class::Number),
        name => Class::ALL.iter().find(|(_, names)| names.contains(&name)).map(|(class, _)| *class),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        query::Conjunction,
        syntax::{document, parse},
    };

    fn ask<T>(condition: &str, question: impl Fn(&Leaf) -> T) -> T {
        let filter = document(&format!("{{ a: {condition} }}"));
        question(&Conjunction::of(&filter).unwrap().leaves[0])
    }

    #[test]
    fn a_missing_field_passes_as_null_would() {
        for condition in
            ["null", "{ $in: [1, null] }", "{ $gte: null }", "{ $ne: 1 }", "{ $exists: false }"]
        {
            assert!(ask(condition, |leaf| leaf.matches_missing()), "{condition}");
        }
        for condition in [
            "1",
            "{ $gt: null }",
            "{ $ne: null }",
            "{ $exists: true }",
            "{ $elemMatch: { $eq: null } }",
        ] {
            assert!(!ask(condition, |leaf| leaf.matches_missing()), "{condition}");
        }
    }

    #[test]
    fn an_open_test_reads_every_key_of_its_kind() {
        for condition in ["{ $exists: true }", "/x/", "{ $mod: [2, 0] }"] {
            assert!(ask(condition, |leaf| leaf.is_open()), "{condition}");
        }
        for condition in ["{ $exists: false }", "/^x/", "{ $gt: 1 }"] {
            assert!(!ask(condition, |leaf| leaf.is_open()), "{condition}");
        }
    }

    #[test]
    fn bounds_hold_the_values_that_a_scan_reads() {
        let probes = ["null", "1", "2", "'x'", "true"];
        for (condition, wanted) in [
            ("1", "1"),
            ("{ $ne: 1 }", "null 2 'x' true"),
            ("{ $gt: 1 }", "2"),
            ("{ $not: { $gt: 1 } }", "null 1 'x' true"),
            ("{ $exists: false }", "null"),
            ("{ $exists: true }", "null 1 2 'x' true"),
            ("/x/", "'x'"),
            ("{ $mod: [2, 0] }", "1 2"),
            ("{ $type: 'long' }", "1 2"),
            ("{ $type: 'bool' }", "true"),
            ("{ $not: { $type: 'long' } }", "null 1 2 'x' true"),
        ] {
            let is_read = |probe: &&str| {
                let value = parse(probe).unwrap();
                ask(condition, |leaf| Intervals::points([&value]).is_within(&leaf.bounds()))
            };
            let read: Vec<&str> = probes.into_iter().filter(is_read).collect();
            assert_eq!(read.join(" "), wanted, "{condition}");
        }
    }

    #[test]
    fn leaves_are_alike_only_if_each_implies_the_other() {
        let are_alike = |a, b| ask(a, |a| ask(b, |b| a.is_like(b)));
        assert!(are_alike("1", "{ $in: [1.0] }"));
        assert!(!are_alike("1", "{ $gte: 1 }"));
        assert!(!are_alike("{ $gte: 1 }", "1"));
    }
}
