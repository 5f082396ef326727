//! The dates that a filter allows in one field.

use bson::{Bson, Document};

use crate::{
    error::Result,
    query::{self, Logic},
};

/// The milliseconds or ticks from `first` to `last`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub first: i64,
    pub last: i64,
}

/// A filter with all but its tests of the field against dates taken as true.
pub(super) enum Times {
    Within(Span),
    All(Vec<Times>),
    Any(Vec<Times>),
}

const ANYTHING: Times = Times::All(Vec::new());

impl Times {
    pub(super) fn of(filter: &Document, field: &str) -> Result<Times> {
        let of_clauses = |name, operand| -> Result<Vec<Times>> {
            query::clauses(name, operand)?
                .into_iter()
                .map(|clause| Times::of(clause, field))
                .collect()
        };
        let mut all = Vec::new();
        for (name, operand) in filter {
            match Logic::named(name) {
                Some(Logic::And) => all.push(Times::All(of_clauses(name, operand)?)),
                Some(Logic::Or) => all.push(Times::Any(of_clauses(name, operand)?)),
                None if name == field => all.push(Times::condition(operand)),
                _ => {}
            }
        }
        Ok(Times::All(all))
    }

    fn condition(condition: &Bson) -> Times {
        let Some(tests) = query::operators(condition) else { return Times::test("$eq", condition) };
        Times::All(tests.iter().map(|(operator, operand)| Times::test(operator, operand)).collect())
    }

    fn test(operator: &str, operand: &Bson) -> Times {
        if let ("$in", Bson::Array(values)) = (operator, operand) {
            return Times::Any(values.iter().map(|value| Times::test("$eq", value)).collect());
        }
        let Some(date) = operand.as_datetime().map(|date| date.timestamp_millis()) else {
            return ANYTHING;
        };
        let within = |first, last| Times::Within(Span { first, last });
        match operator {
            "$eq" => within(date, date),
            "$gt" => within(date.saturating_add(1), i64::MAX),
            "$gte" => within(date, i64::MAX),
            "$lt" => within(i64::MIN, date.saturating_sub(1)),
            "$lte" => within(i64::MIN, date),
            _ => ANYTHING,
        }
    }

    /// The dates that a single value may have, or `None` if it need not be a date at all.
    pub(super) fn spans(&self) -> Option<Vec<Span>> {
        match self {
            Times::Within(span) => Some(vec![*span]),
            Times::All(all) => all.iter().filter_map(Times::spans).reduce(|a, b| common(&a, &b)),
            Times::Any(any) => {
                Some(united(any.iter().map(Times::spans).collect::<Option<Vec<_>>>()?.concat()))
            }
        }
    }

    /// Whether a document with dates from `earliest` to `latest` could match. In an array, each
    /// test may be met by another element.
    pub(super) fn allows(&self, earliest: i64, latest: i64) -> bool {
        match self {
            Times::Within(span) => span.first <= latest && earliest <= span.last,
            Times::All(all) => all.iter().all(|times| times.allows(earliest, latest)),
            Times::Any(any) => any.iter().any(|times| times.allows(earliest, latest)),
        }
    }
}

/// The spans in order, with those that touch made one.
pub(super) fn united(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable();
    joined_across(1, spans)
}

/// Closes the narrowest gaps until at most `most` spans remain.
pub(super) fn at_most(most: usize, spans: Vec<Span>) -> Vec<Span> {
    let mut gaps: Vec<i64> = spans.windows(2).map(|pair| pair[1].first - pair[0].last).collect();
    gaps.sort_unstable_by(|a, b| b.cmp(a));
    joined_across(gaps.get(most - 1).copied().unwrap_or(0), spans)
}

/// Sorted spans, with each that starts within `gap` of the last one's end added to that.
fn joined_across(gap: i64, spans: Vec<Span>) -> Vec<Span> {
    let mut joined: Vec<Span> = Vec::new();
    for span in spans {
        match joined.last_mut() {
            Some(kept) if span.first <= kept.last.saturating_add(gap) => {
                kept.last = kept.last.max(span.last);
            }
            _ => joined.push(span),
        }
    }
    joined
}

/// What two sorted lists share. The span that ends first can meet nothing later, so it goes.
fn common(mut ours: &[Span], mut theirs: &[Span]) -> Vec<Span> {
    let mut both = Vec::new();
    while let (Some(a), Some(b)) = (ours.first(), theirs.first()) {
        let overlap = Span { first: a.first.max(b.first), last: a.last.min(b.last) };
        if overlap.first <= overlap.last {
            both.push(overlap);
        }
        if a.last < b.last {
            ours = &ours[1..];
        } else {
            theirs = &theirs[1..];
        }
    }
    both
}

#[cfg(test)]
mod tests {
    use bson::doc;

    use super::*;
    use crate::time::date;

    fn spans(ends: &[[i64; 2]]) -> Vec<Span> {
        ends.iter().map(|[first, last]| Span { first: *first, last: *last }).collect()
    }

    fn allowed(filter: Document) -> Option<Vec<Span>> {
        Times::of(&filter, "at").unwrap().spans()
    }

    #[test]
    fn open_bounds_move_by_a_millisecond() {
        assert_eq!(
            allowed(doc! { "at": { "$gt": date(5), "$lt": date(9) } }),
            Some(spans(&[[6, 8]]))
        );
        assert_eq!(
            allowed(doc! { "at": { "$gte": date(5), "$lte": date(5) } }),
            Some(spans(&[[5, 5]]))
        );
        assert_eq!(allowed(doc! { "at": { "$gt": date(5), "$lt": date(6) } }), Some(vec![]));
    }

    #[test]
    fn one_branch_without_a_date_allows_any() {
        assert_eq!(allowed(doc! { "$or": [{ "at": date(1) }, { "n": 1 }] }), None);
        assert_eq!(allowed(doc! { "at": { "$in": [date(1), null] } }), None);
        assert_eq!(allowed(doc! { "$nor": [{ "at": date(1) }] }), None);
    }

    #[test]
    fn lists_meet_and_join() {
        let list = doc! { "$in": [date(9), date(1), date(2), date(4)], "$gte": date(2) };
        assert_eq!(allowed(doc! { "at": list }), Some(spans(&[[2, 2], [4, 4], [9, 9]])));
        assert_eq!(united(spans(&[[5, 9], [1, 4], [6, 7], [11, 12]])), spans(&[[1, 9], [11, 12]]));
    }

    #[test]
    fn the_widest_gaps_are_kept() {
        let many = spans(&[[0, 0], [3, 3], [20, 20], [25, 25], [90, 90]]);
        assert_eq!(at_most(3, many.clone()), spans(&[[0, 3], [20, 25], [90, 90]]));
        assert_eq!(at_most(5, many.clone()), many);
    }

    #[test]
    fn an_array_may_meet_each_bound_with_another_element() {
        let times = Times::of(&doc! { "at": { "$gt": date(8), "$lt": date(2) } }, "at").unwrap();
        assert!(times.allows(1, 9) && !times.allows(2, 9) && !times.allows(1, 8));
    }
}
