//! A leaf made ready to be tried on thousands of values.

use std::borrow::Cow;

use bson::{Bson, bson};

use super::{
    Leaf, Test,
    geo::{Area, Point},
    matcher::{is_comparable, value_meets},
    operator::Inequality,
};
use crate::value;

/// A leaf's test without its negation, on one value at a time.
pub(crate) struct Check {
    rule: Rule,
    compared_as: Form,
}

/// Turns an operand, or a stored value, into the form in which the two are compared.
pub(crate) type Form = fn(&Bson) -> Cow<'_, Bson>;

enum Rule {
    /// Sorted.
    OneOf(Vec<Bson>),
    Compare {
        above: bool,
        inclusive: bool,
        operand: Bson,
    },
    Patterns {
        patterns: Vec<regex_lite::Regex>,
        prefixes: Vec<String>,
        values: Vec<Bson>,
    },
    Operator(Bson),
    Area(Area),
    Always,
}

impl Check {
    /// `None` if only a server can try it. Operands are put in the form of the stored values, and
    /// then both are put in the form that `compared_as` gives.
    pub(crate) fn of(leaf: &Leaf, shortened: Form, compared_as: Form) -> Option<Check> {
        let prepared = |operand: &Bson| compared_as(&shortened(operand)).into_owned();
        let rule = match &leaf.test {
            Test::In(values) => {
                let mut values: Vec<Bson> = values.iter().map(prepared).collect();
                values.sort_by(value::compare);
                Rule::OneOf(values)
            }
            &Test::Compare { above, inclusive, operand } => {
                Rule::Compare { above, inclusive, operand: prepared(operand) }
            }
            Test::Regex { patterns, .. } => Rule::Patterns {
                patterns: patterns
                    .patterns()
                    .map(|pattern| pattern.compiled())
                    .collect::<Option<_>>()?,
                prefixes: patterns.patterns().map(|pattern| pattern.prefix()).collect(),
                values: patterns.plain_values().cloned().collect(),
            },
            Test::Exists => Rule::Always,
            Test::Type(types) => Rule::Operator(bson!({ "$type": *types })),
            Test::Mod(operand) => Rule::Operator(bson!({ "$mod": *operand })),
            Test::Never { operator: "$size", operand } => {
                Rule::Operator(bson!({ "$size": *operand }))
            }
            Test::Geo(geo) => Rule::Area(geo.area()?),
            Test::Never { .. } | Test::Text(_) => return None,
        };
        Some(Check { rule, compared_as })
    }

    pub(crate) fn accepts(&self, stored: &Bson) -> bool {
        match &self.rule {
            Rule::OneOf(values) => {
                let stored = (self.compared_as)(stored);
                values.binary_search_by(|listed| value::compare(listed, &stored)).is_ok()
            }
            Rule::Compare { above, inclusive, operand } => {
                let stored = (self.compared_as)(stored);
                let inequality = Inequality { above: *above, inclusive: *inclusive };
                is_comparable(&stored, operand)
                    && inequality.accepts(value::compare(&stored, operand))
            }
            Rule::Patterns { patterns, values, .. } => {
                let is_match = |text| patterns.iter().any(|pattern| pattern.is_match(text));
                stored.as_str().is_some_and(is_match) || is_among(values, stored)
            }
            Rule::Operator(condition) => value_meets(condition, stored).unwrap_or(false),
            Rule::Area(area) => Point::of(stored).is_some_and(|point| area.holds(point)),
            Rule::Always => true,
        }
    }

    /// For a pattern, whether a key starts as its matches must. `None` for any other test.
    pub(crate) fn has_prefix(&self, key: &Bson) -> Option<bool> {
        let Rule::Patterns { prefixes, values, .. } = &self.rule else { return None };
        let starts = |text: &str| prefixes.iter().any(|prefix| text.starts_with(prefix));
        Some(key.as_str().is_some_and(starts) || is_among(values, key))
    }
}

fn is_among(values: &[Bson], wanted: &Bson) -> bool {
    values.iter().any(|listed| value::equal(listed, wanted))
}
