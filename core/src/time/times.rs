//! The dates that a filter allows in one field.

use bson::{Bson, Document};

use crate::{error::Result, query};

/// The first and the last millisecond.
type Span = (i64, i64);

/// A filter with all but its tests of the field against dates taken as true.
pub(super) enum Times {
    Between(i64, i64),
    All(Vec<Times>),
    Any(Vec<Times>),
}

const ANYTHING: Times = Times::All(Vec::new());

impl Times {
    pub(super) fn of(filter: &Document, field: &str) -> Result<Times> {
        let of_clauses = |name, operand| -> Result<Vec<Times>> {
            query::clauses(name, operand)?.into_iter().map(|it| Times::of(it, field)).collect()
        };
        let conjunct = |(name, operand): (&'_ String, &'_ Bson)| -> Result<Times> {
            Ok(match (name.as_str(), query::operators(operand)) {
                (name, Some(tests)) if name == field => Times::All(
                    tests.iter().map(|(operator, it)| Times::test(operator, it)).collect(),
                ),
                (name, None) if name == field => Times::test("$eq", operand),
                _ => ANYTHING,
            })
        };
        let conjuncts = filter.iter().map(|(name, operand)| match name.as_str() {
            "$and" => of_clauses(name, operand).map(Times::All),
            "$or" => of_clauses(name, operand).map(Times::Any),
            _ => conjunct((name, operand)),
        });
        conjuncts.collect::<Result<_>>().map(Times::All)
    }

    fn test(operator: &str, operand: &Bson) -> Times {
        match (operator, operand.as_datetime().map(|date| date.timestamp_millis()), operand) {
            ("$eq", Some(at), _) => Times::Between(at, at),
            ("$gt", Some(at), _) => Times::Between(at.saturating_add(1), i64::MAX),
            ("$gte", Some(at), _) => Times::Between(at, i64::MAX),
            ("$lt", Some(at), _) => Times::Between(i64::MIN, at.saturating_sub(1)),
            ("$lte", Some(at), _) => Times::Between(i64::MIN, at),
            ("$in", _, Bson::Array(values)) => {
                Times::Any(values.iter().map(|value| Times::test("$eq", value)).collect())
            }
            _ => ANYTHING,
        }
    }

    /// The dates that a single value may have, or `None` if it need not be a date at all.
    pub(super) fn spans(&self) -> Option<Vec<Span>> {
        match self {
            Times::Between(first, last) => Some(vec![(*first, *last)]),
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
            Times::Between(first, last) => *first <= latest && earliest <= *last,
            Times::All(all) => all.iter().all(|times| times.allows(earliest, latest)),
            Times::Any(any) => any.iter().any(|times| times.allows(earliest, latest)),
        }
    }
}

/// The spans in order, with those that touch made one.
pub(super) fn united(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable();
    join(spans, 1)
}

/// Closes the narrowest gaps until at most `most` spans remain.
pub(super) fn at_most(most: usize, spans: Vec<Span>) -> Vec<Span> {
    let mut gaps: Vec<i64> = spans.windows(2).map(|pair| pair[1].0 - pair[0].1).collect();
    gaps.sort_unstable_by(|a, b| b.cmp(a));
    join(spans, gaps.get(most - 1).copied().unwrap_or(0))
}

fn join(mut spans: Vec<Span>, gap: i64) -> Vec<Span> {
    spans.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(gap);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    spans
}

fn common(mut a: &[Span], mut b: &[Span]) -> Vec<Span> {
    let mut both = Vec::new();
    while let (Some(x), Some(y)) = (a.first(), b.first()) {
        both.extend(Some((x.0.max(y.0), x.1.min(y.1))).filter(|(first, last)| first <= last));
        if x.1 < y.1 { a = &a[1..] } else { b = &b[1..] }
    }
    both
}
