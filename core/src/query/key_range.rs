//! Ranges of compound keys, as filters with tight index bounds.
//!
//! The keys from `(a, b)` to `(x, y)` fall into three groups: those that start with `a` and go on
//! from `b`, those whose first field lies strictly between, and those that start with `x` and go on
//! up to `y`. The first and the last are the same problem on one field fewer.

use bson::{Bson, Document, doc};

use super::{Bound, Sort, and, compare_collated, equals, range};

/// A field that is pinned to null gets a second branch for undefined, which doubles the branches
/// of the fields after it. So it gets one only when at most this many follow.
const MAX_FIELDS_AFTER_UNDEFINED: usize = 3;

/// One end of a range of compound keys, and whether the key itself is inside the range.
pub(crate) type KeyBound<'a> = Option<(&'a [Bson], bool)>;

/// Disjoint branches that select the keys from `start` to `end`, in the order of `key`.
///
/// Under a collation we cannot tell how two strings compare. With `collated`, the branches are
/// right whichever way they do, and the server drops those that turn out empty.
pub(crate) fn between(key: &Sort, start: KeyBound, end: KeyBound, collated: bool) -> Vec<Document> {
    let (start, holds_start) = start.unwrap_or_default();
    let (end, holds_end) = end.unwrap_or_default();
    Span { fields: &key.0, start, end, holds_start, holds_end, collated }.branches()
}

/// The keys between two ends. An empty `start` or `end` is an open end.
#[derive(Clone, Copy)]
struct Span<'a> {
    fields: &'a [(String, i32)],
    start: &'a [Bson],
    end: &'a [Bson],
    holds_start: bool,
    holds_end: bool,
    collated: bool,
}

impl Span<'_> {
    fn branches(self) -> Vec<Document> {
        let is_unbounded = self.start.is_empty() && self.end.is_empty();
        if is_unbounded || self.fields.is_empty() {
            return vec![Document::new()];
        }
        if self.is_last_field() {
            return self.inside();
        }
        if let (Some(from), Some(to)) = (self.start.first(), self.end.first()) {
            match compare_collated(from, to, self.collated) {
                Err(_) => return self.in_unknown_order(from, to),
                Ok(order) if order.is_eq() => return self.rest_under(self.pin(from)),
                Ok(order) if order.is_gt() == self.ascends() => return Vec::new(),
                Ok(_) => {}
            }
        }
        let mut branches = Vec::new();
        if let Some(from) = self.start.first() {
            branches.extend(self.open_ended().rest_under(self.pin(from)));
        }
        branches.extend(self.inside());
        if let Some(to) = self.end.first() {
            branches.extend(self.open_started().rest_under(self.pin(to)));
        }
        branches
    }

    /// The three groups, each guarded so that it is empty unless `from` comes before `to`, and a
    /// fourth for when the collation makes the two equal.
    fn in_unknown_order(self, from: &Bson, to: &Bson) -> Vec<Document> {
        let path = self.path();
        let (before, after) = if self.ascends() { ("$lt", "$gt") } else { ("$gt", "$lt") };
        [
            self.open_ended().rest_under(vec![doc! { path: { "$eq": from, before: to } }]),
            self.inside(),
            self.open_started().rest_under(vec![doc! { path: { "$eq": to, after: from } }]),
            self.rest_under(vec![doc! { path: { "$gte": from, "$lte": from, "$eq": to } }]),
        ]
        .concat()
    }

    /// The keys that their first field alone puts in the span.
    fn inside(self) -> Vec<Document> {
        let is_last = self.is_last_field();
        let first =
            self.start.first().map(|value| Bound { value, inclusive: self.holds_start && is_last });
        let last =
            self.end.first().map(|value| Bound { value, inclusive: self.holds_end && is_last });
        if self.ascends() {
            range(self.path(), first, last)
        } else {
            range(self.path(), last, first)
        }
    }

    /// The branches that hold the first field at one value.
    fn pin(self, value: &Bson) -> Vec<Document> {
        let fields_after = self.fields.len() - 1;
        if matches!(value, Bson::Null) && fields_after <= MAX_FIELDS_AFTER_UNDEFINED {
            range(self.path(), Bound::including(value), Bound::including(value))
        } else {
            vec![equals(self.path(), value)]
        }
    }

    /// The branches of the fields after the first, under each of `pins`.
    fn rest_under(self, pins: Vec<Document>) -> Vec<Document> {
        let rest = Span {
            fields: &self.fields[1..],
            start: self.start.get(1..).unwrap_or_default(),
            end: self.end.get(1..).unwrap_or_default(),
            ..self
        };
        let rest = rest.branches();
        let mut branches = Vec::new();
        for pin in &pins {
            branches.extend(rest.iter().map(|branch| and(pin.clone(), branch.clone())));
        }
        branches
    }

    fn open_started(self) -> Self {
        Span { start: &[], ..self }
    }

    fn open_ended(self) -> Self {
        Span { end: &[], ..self }
    }

    fn path(&self) -> &str {
        let (path, _) = &self.fields[0];
        path
    }

    fn ascends(self) -> bool {
        let (_, direction) = self.fields[0];
        direction > 0
    }

    fn is_last_field(self) -> bool {
        self.fields.len() == 1
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering;

    use super::*;
    use crate::{
        query::matches,
        syntax::{document, print_document},
        value,
    };

    fn sort(text: &str) -> Sort {
        Sort::try_from(document(text)).unwrap()
    }

    fn order(sort: &Sort, a: &[Bson], b: &[Bson]) -> Ordering {
        let mut orders = sort.0.iter().zip(a.iter().zip(b)).map(|((_, direction), (a, b))| {
            if *direction > 0 { value::compare(a, b) } else { value::compare(b, a) }
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Checks that each key is in one branch if it lies between the ends, and else in none.
    fn check(sort: &Sort, keys: &[[Bson; 2]], start: KeyBound, end: KeyBound, collated: bool) {
        let branches = between(sort, start, end, collated);
        let precedes =
            |a, b, or_equals| order(sort, a, b).is_lt() || (or_equals && order(sort, a, b).is_eq());
        for key in keys {
            let is_inside = start.is_none_or(|(start, holds)| precedes(start, key, holds))
                && end.is_none_or(|(end, holds)| precedes(key, end, holds));
            let row = doc! { "a": &key[0], "b": &key[1] };
            let holders = branches.iter().filter(|branch| matches(branch, &row, false).unwrap());
            assert_eq!(
                holders.count(),
                usize::from(is_inside),
                "{row} in {start:?}..{end:?} by {sort}"
            );
        }
    }

    #[test]
    fn each_key_between_the_ends_is_in_exactly_one_branch() {
        let firsts = [Bson::Null, 1.into(), "x".into(), "y".into()];
        let seconds = [Bson::Int32(1), 2.into(), "x".into()];
        let mut keys = Vec::new();
        for first in &firsts {
            keys.extend(seconds.iter().map(|second| [first.clone(), second.clone()]));
        }
        let mut ends: Vec<KeyBound> = vec![None];
        ends.extend(keys.iter().flat_map(|key| [Some((&key[..], true)), Some((&key[..], false))]));
        for sort in [sort("{ a: 1, b: -1 }"), sort("{ a: -1, b: 1 }")] {
            for start in &ends {
                for end in &ends {
                    check(&sort, &keys, *start, *end, false);
                    check(&sort, &keys, *start, *end, true);
                }
            }
        }
    }

    #[test]
    fn under_a_collation_two_strings_may_be_equal_or_in_either_order() {
        let (start, end) = (["b".into(), 1.into()], ["B".into(), 5.into()]);
        let branches =
            between(&sort("{ a: 1, b: 1 }"), Some((&start, true)), Some((&end, false)), true);
        let shown: Vec<String> = branches.iter().map(print_document).collect();
        for wanted in [
            r#"{ a: { $eq: "b", $lt: "B" }, b: { $gte: 1 } }"#,
            r#"{ a: { $gt: "b", $lt: "B" } }"#,
            r#"{ a: { $eq: "B", $gt: "b" }, b: { $lt: 5 } }"#,
            r#"{ a: { $gte: "b", $lte: "b", $eq: "B" }, b: { $gte: 1, $lt: 5 } }"#,
        ] {
            assert!(shown.iter().any(|branch| branch == wanted), "{wanted} in {shown:#?}");
        }
    }

    #[test]
    fn undefined_goes_with_a_pinned_null() {
        let start = [Bson::Null, 1.into(), 1.into(), 1.into()];
        let key = sort("{ a: 1, b: 1, c: 1, d: 1 }");
        let branches = between(&key, Some((&start, false)), None, false);
        let row = doc! { "a": Bson::Undefined, "b": 2 };
        assert!(branches.iter().any(|branch| matches(branch, &row, false).unwrap()));
    }

    #[test]
    fn a_long_key_of_nulls_gives_few_branches() {
        let key = Sort((0..12).map(|at| (format!("f{at}"), 1)).collect());
        let start = vec![Bson::Null; 12];
        assert!(between(&key, Some((&start, false)), None, false).len() < 50);
    }
}
