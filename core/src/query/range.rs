//! Ranges of the whole BSON order, as filters with tight index bounds.
//!
//! `$gt` and `$lt` match one type only, and never NaN, null or a missing field. A range that is
//! written with them alone loses every other row in it, so these filters name each type.
//! Arrays have no single place in the order and are left out; undefined goes with null.

use bson::{Bson, Document, doc};

use super::Logic;
use crate::value::{self, Class};

/// One end of a range.
#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    pub value: &'a Bson,
    pub inclusive: bool,
}

impl<'a> Bound<'a> {
    pub(crate) fn including(value: &'a Bson) -> Option<Bound<'a>> {
        Some(Bound { value, inclusive: true })
    }

    pub(crate) fn excluding(value: &'a Bson) -> Option<Bound<'a>> {
        Some(Bound { value, inclusive: false })
    }

    fn class(self) -> Class {
        match Class::of(self.value) {
            Class::Undefined => Class::Null,
            class => class,
        }
    }
}

/// `path` equals `value`, which stays a value even if it looks like an operator or a pattern.
pub(crate) fn equals(path: &str, value: &Bson) -> Document {
    let could_be_more = match value {
        Bson::Document(inner) => inner.keys().any(|name| name.starts_with('$')),
        other => matches!(other, Bson::RegularExpression(_)),
    };
    if could_be_more {
        doc! { path: { "$eq": value } }
    } else {
        doc! { path: value }
    }
}

/// Disjoint branches that together select the values of `path` from `lower` to `upper`.
pub(crate) fn range(path: &str, lower: Option<Bound>, upper: Option<Bound>) -> Vec<Document> {
    let mut branches = Vec::new();
    let mut whole_types = Vec::new();
    for (class, names) in Class::ALL {
        let is_outside = lower.is_some_and(|lower| class < lower.class())
            || upper.is_some_and(|upper| class > upper.class());
        if is_outside || matches!(class, Class::Array | Class::Undefined) {
            continue;
        }
        let lower = lower.filter(|lower| lower.class() == class);
        let upper = upper.filter(|upper| upper.class() == class);
        let has_one_value = matches!(class, Class::MinKey | Class::Null | Class::MaxKey);
        let excludes = |end: Option<Bound>| end.is_some_and(|bound| !bound.inclusive);
        if has_one_value && (excludes(lower) || excludes(upper)) {
            continue;
        }
        match class {
            Class::Null => {
                branches.push(doc! { path: null });
                whole_types.push("undefined");
            }
            _ if has_one_value || (lower.is_none() && upper.is_none()) => whole_types.extend(names),
            Class::Number => branches.extend(numbers(path, lower, upper)),
            Class::Regex => branches.push(regexes(path, lower, upper)),
            _ => branches.push(doc! { path: comparisons(lower, upper) }),
        }
    }
    if !whole_types.is_empty() {
        branches.push(doc! { path: { "$type": whole_types } });
    }
    branches
}

fn comparisons(lower: Option<Bound>, upper: Option<Bound>) -> Document {
    let mut tests = Document::new();
    if let Some(lower) = lower {
        tests.insert(if lower.inclusive { "$gte" } else { "$gt" }, lower.value);
    }
    if let Some(upper) = upper {
        tests.insert(if upper.inclusive { "$lte" } else { "$lt" }, upper.value);
    }
    tests
}

/// NaN sorts below every other number, but no comparison with another number matches it.
fn numbers(path: &str, lower: Option<Bound>, upper: Option<Bound>) -> Vec<Document> {
    let is_nan = |bound: Bound| value::is_nan(bound.value);
    let mut branches = Vec::new();
    if !upper.is_some_and(is_nan) {
        let least = Bson::Double(f64::NEG_INFINITY);
        let lower = if lower.is_some_and(is_nan) { Bound::including(&least) } else { lower };
        branches.push(doc! { path: comparisons(lower, upper) });
    }
    let starts_by_nan = lower.is_none_or(|lower| is_nan(lower) && lower.inclusive);
    let reaches_nan = upper.is_none_or(|upper| !is_nan(upper) || upper.inclusive);
    if starts_by_nan && reaches_nan {
        branches.push(doc! { path: f64::NAN });
    }
    branches
}

/// The query operators refuse a regex as their operand, so this compares in an `$expr`.
fn regexes(path: &str, lower: Option<Bound>, upper: Option<Bound>) -> Document {
    let test = |(operator, value): (String, Bson)| {
        doc! { operator: [format!("${path}"), { "$literal": value }] }
    };
    let tests: Vec<Document> = comparisons(lower, upper).into_iter().map(test).collect();
    doc! { path: { "$type": "regex" }, "$expr": { Logic::And.name(): tests } }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        query::matches,
        syntax::{parse, print_document},
    };

    /// Values in the server's order, each above the one before.
    const ASCENDING: &str =
        "[MinKey, null, NaN, -Infinity, 1, 2.5, '', BSONSymbol('a'), 'b', {}, { x: 1 },
        BinData(0, 'AA=='), ObjectId('000000000000000000000001'), false, true, new Date(0),
        Timestamp(1, 1), Code('f'), MaxKey]";

    #[test]
    fn each_value_between_the_bounds_is_in_exactly_one_branch() {
        let values = parse(ASCENDING).unwrap().as_array().unwrap().clone();
        let mut bounds = vec![None];
        bounds.extend(
            values.iter().flat_map(|value| [Bound::including(value), Bound::excluding(value)]),
        );
        let precedes =
            |a, b, or_equals| value::compare(a, b).is_lt() || (or_equals && value::equal(a, b));
        for lower in &bounds {
            for upper in &bounds {
                let branches = range("a", *lower, *upper);
                for value in &values {
                    let is_inside = lower
                        .is_none_or(|lower| precedes(lower.value, value, lower.inclusive))
                        && upper.is_none_or(|upper| precedes(value, upper.value, upper.inclusive));
                    let row = doc! { "a": value };
                    let holders =
                        branches.iter().filter(|branch| matches(branch, &row, false).unwrap());
                    assert_eq!(holders.count(), usize::from(is_inside), "{row} in {branches:?}");
                }
            }
        }
    }

    fn shown(lower: Option<Bound>, upper: Option<Bound>) -> Vec<String> {
        range("a", lower, upper).iter().map(print_document).collect()
    }

    #[test]
    fn undefined_goes_with_null() {
        for value in [Bson::Null, Bson::Undefined] {
            let only = Bound::including(&value);
            assert_eq!(shown(only, only), ["{ a: null }", r#"{ a: { $type: ["undefined"] } }"#]);
        }
    }

    #[test]
    fn arrays_are_left_out() {
        let row = doc! { "a": [] };
        assert!(!range("a", None, None).iter().any(|branch| matches(branch, &row, false).unwrap()));
    }

    #[test]
    fn regexes_are_compared_in_an_expression() {
        let [a, b] = ["/a/", "/b/"].map(|text| parse(text).unwrap());
        let tests = r#"[{ $gte: ["$a", { $literal: /a/ }] }, { $lt: ["$a", { $literal: /b/ }] }]"#;
        let wanted = format!(r#"{{ a: {{ $type: "regex" }}, $expr: {{ $and: {tests} }} }}"#);
        assert_eq!(shown(Bound::including(&a), Bound::excluding(&b)), [wanted]);
    }

    #[test]
    fn a_value_never_becomes_an_operator_or_a_pattern() {
        let equal_to = |text| print_document(&equals("a", &parse(text).unwrap()));
        assert_eq!(equal_to("{ b: 1 }"), "{ a: { b: 1 } }");
        assert_eq!(equal_to("{ $gt: 1 }"), "{ a: { $eq: { $gt: 1 } } }");
        assert_eq!(equal_to("{ b: 1, $gt: 1 }"), "{ a: { $eq: { b: 1, $gt: 1 } } }");
        assert_eq!(equal_to("/x/"), "{ a: { $eq: /x/ } }");
    }
}
