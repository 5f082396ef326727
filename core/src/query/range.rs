//! Ranges of the whole BSON order, as filters with tight index bounds.
//!
//! `$gt` and `$lt` match one type only, and never NaN, null or a missing field. A range that is
//! written with them alone loses every other row in it, so these filters name each type.
//! Arrays have no single place in the order and are left out; undefined goes with null.

use bson::{Bson, Document, doc};

use super::{Sort, and, compare_collated};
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
    let (mut branches, mut whole_types) = (Vec::new(), Vec::new());
    for (class, names) in Class::ALL {
        let is_outside = lower.is_some_and(|lower| class < lower.class())
            || upper.is_some_and(|upper| class > upper.class());
        if is_outside || matches!(class, Class::Array | Class::Undefined) {
            continue;
        }
        let lower = lower.filter(|lower| lower.class() == class);
        let upper = upper.filter(|upper| upper.class() == class);
        let has_one_value = matches!(class, Class::MinKey | Class::Null | Class::MaxKey);
        match class {
            _ if has_one_value && lower.iter().chain(&upper).any(|bound| !bound.inclusive) => {}
            Class::Null => {
                branches.push(doc! { path: null });
                whole_types.push("undefined");
            }
            _ if has_one_value || (lower.is_none() && upper.is_none()) => whole_types.extend(names),
            Class::Number => branches.extend(numbers(path, lower, upper)),
            // The query operators refuse a regex as their operand.
            Class::Regex => {
                let tests = comparisons(lower, upper).into_iter().map(|(operator, value)| {
                    doc! { operator: [format!("${path}"), { "$literal": value }] }
                });
                let tests: Vec<Document> = tests.collect();
                branches.push(doc! { path: { "$type": "regex" }, "$expr": { "$and": tests } });
            }
            _ => branches.push(doc! { path: comparisons(lower, upper) }),
        }
    }
    if !whole_types.is_empty() {
        branches.push(doc! { path: { "$type": whole_types } });
    }
    branches
}

fn comparisons(lower: Option<Bound>, upper: Option<Bound>) -> Document {
    let lower = lower.map(|bound| (if bound.inclusive { "$gte" } else { "$gt" }, bound.value));
    let upper = upper.map(|bound| (if bound.inclusive { "$lte" } else { "$lt" }, bound.value));
    lower
        .into_iter()
        .chain(upper)
        .map(|(operator, value)| (operator.into(), value.clone()))
        .collect()
}

/// NaN sorts below every other number, but no comparison with another number matches it.
fn numbers(path: &str, lower: Option<Bound>, upper: Option<Bound>) -> Vec<Document> {
    let is_nan = |bound: Bound| value::is_nan(bound.value);
    let holds_nan = lower.is_none_or(|lower| is_nan(lower) && lower.inclusive)
        && upper.is_none_or(|upper| !is_nan(upper) || upper.inclusive);
    let least = Bson::Double(f64::NEG_INFINITY);
    let lower = if lower.is_some_and(is_nan) { Bound::including(&least) } else { lower };
    let others = (!upper.is_some_and(is_nan)).then(|| doc! { path: comparisons(lower, upper) });
    others.into_iter().chain(holds_nan.then(|| doc! { path: f64::NAN })).collect()
}

/// One end of a range of compound keys, and whether the key itself is inside the range.
pub(crate) type KeyBound<'a> = Option<(&'a [Bson], bool)>;

/// Disjoint branches that select the keys from `start` to `end`, in the order of `key`.
///
/// Under a collation we cannot tell how two strings compare. With `collated`, the branches are
/// right whichever way they do, and the server drops those that turn out empty.
pub(crate) fn between(key: &Sort, start: KeyBound, end: KeyBound, collated: bool) -> Vec<Document> {
    let ((start, holds_start), (end, holds_end)) =
        (start.unwrap_or_default(), end.unwrap_or_default());
    Span { holds_start, holds_end, collated }.branches(&key.0, start, end)
}

struct Span {
    holds_start: bool,
    holds_end: bool,
    collated: bool,
}

impl Span {
    /// An empty `start` or `end` is an open end.
    fn branches(&self, key: &[(String, i32)], start: &[Bson], end: &[Bson]) -> Vec<Document> {
        let (from, to) = (start.first(), end.first());
        let Some(((path, direction), deeper)) = key.split_first().filter(|_| from.or(to).is_some())
        else {
            return vec![Document::new()];
        };
        let ascends = *direction > 0;
        let first =
            from.map(|value| Bound { value, inclusive: self.holds_start && deeper.is_empty() });
        let last = to.map(|value| Bound { value, inclusive: self.holds_end && deeper.is_empty() });
        let inside = if ascends { range(path, first, last) } else { range(path, last, first) };
        if deeper.is_empty() {
            return inside;
        }
        let under = |pins: Vec<Document>, start: &[Bson], end: &[Bson]| -> Vec<Document> {
            let (start, end) =
                (start.get(1..).unwrap_or_default(), end.get(1..).unwrap_or_default());
            let rest = self.branches(deeper, start, end);
            pins.iter()
                .flat_map(|pin| rest.iter().map(|rest| and(pin.clone(), rest.clone())))
                .collect()
        };
        let pin = |value: Option<&Bson>| match value {
            None => Vec::new(),
            // Undefined gets a branch beside null only near the end, to keep the growth linear.
            Some(null @ Bson::Null) if deeper.len() <= 3 => {
                range(path, Bound::including(null), Bound::including(null))
            }
            Some(value) => vec![equals(path, value)],
        };
        match from.zip(to) {
            Some((a, b)) if value::equal(a, b) => under(pin(from), start, end),
            Some((a, b)) if compare_collated(a, b, self.collated).is_err() => {
                let (before, after) = if ascends { ("$lt", "$gt") } else { ("$gt", "$lt") };
                [
                    under(vec![doc! { path: { "$eq": a, before: b } }], start, &[]),
                    inside,
                    under(vec![doc! { path: { "$eq": b, after: a } }], &[], end),
                    under(vec![doc! { path: { "$gte": a, "$lte": a, "$eq": b } }], start, end),
                ]
                .concat()
            }
            Some((a, b)) if value::compare(a, b).is_gt() == ascends => Vec::new(),
            _ => [under(pin(from), start, &[]), inside, under(pin(to), &[], end)].concat(),
        }
    }
}
