//! Sets of values, as disjoint stretches of the BSON order.

use std::cmp::Ordering;

use bson::Bson;

use crate::value::{self, Class};

/// A place between values.
#[derive(Clone, Copy)]
enum Cut<'a> {
    Start(Class),
    Below(&'a Bson),
    Above(&'a Bson),
    End(Class),
}

impl Cut<'_> {
    fn class(self) -> Class {
        match self {
            Cut::Start(class) | Cut::End(class) => class,
            Cut::Below(value) | Cut::Above(value) => Class::of(value),
        }
    }

    fn cmp(self, other: Cut) -> Ordering {
        let rank = |cut| match cut {
            Cut::Start(_) => 0,
            Cut::Below(_) => 1,
            Cut::Above(_) => 2,
            Cut::End(_) => 3,
        };
        let by_value = match (self, other) {
            (Cut::Below(a) | Cut::Above(a), Cut::Below(b) | Cut::Above(b)) => value::compare(a, b),
            _ => self.class().cmp(&other.class()),
        };
        by_value.then(rank(self).cmp(&rank(other)))
    }
}

const FIRST: Cut = Cut::Start(Class::MinKey);
const LAST: Cut = Cut::End(Class::MaxKey);

/// Sorted, disjoint and non-empty intervals.
#[derive(Clone)]
pub(crate) struct Intervals<'a>(Vec<(Cut<'a>, Cut<'a>)>);

impl<'a> Intervals<'a> {
    pub(crate) fn all() -> Intervals<'a> {
        Intervals(vec![(FIRST, LAST)])
    }

    pub(crate) fn class(class: Class) -> Intervals<'a> {
        Intervals(vec![(Cut::Start(class), Cut::End(class))])
    }

    pub(crate) fn points(values: impl IntoIterator<Item = &'a Bson>) -> Intervals<'a> {
        let mut points: Vec<_> =
            values.into_iter().map(|it| (Cut::Below(it), Cut::Above(it))).collect();
        points.sort_by(|a, b| a.0.cmp(b.0));
        points.dedup_by(|a, b| a.0.cmp(b.0).is_eq());
        Intervals(points)
    }

    /// What `$gt`, `$gte`, `$lt` or `$lte` matches: values of the operand's own type.
    pub(crate) fn compared(above: bool, inclusive: bool, operand: &'a Bson) -> Intervals<'a> {
        let (start, end) = match Class::of(operand) {
            Class::MinKey | Class::MaxKey => (FIRST, LAST),
            Class::Null => return Intervals::points(inclusive.then_some(operand)),
            class => (Cut::Start(class), Cut::End(class)),
        };
        let cut = if above == inclusive { Cut::Below(operand) } else { Cut::Above(operand) };
        Intervals(vec![if above { (cut, end) } else { (start, cut) }])
    }

    pub(crate) fn complement(&self) -> Intervals<'a> {
        let starts = [FIRST].into_iter().chain(self.0.iter().map(|it| it.1));
        let ends = self.0.iter().map(|it| it.0).chain([LAST]);
        Intervals(starts.zip(ends).filter(|(start, end)| start.cmp(*end).is_lt()).collect())
    }

    pub(crate) fn intersection(&self, other: &Intervals<'a>) -> Intervals<'a> {
        let (mut a, mut b, mut both) = (&self.0[..], &other.0[..], Vec::new());
        while let (Some(ours), Some(theirs)) = (a.first(), b.first()) {
            let start = if ours.0.cmp(theirs.0).is_gt() { ours.0 } else { theirs.0 };
            let (end, spent) =
                if ours.1.cmp(theirs.1).is_lt() { (ours.1, &mut a) } else { (theirs.1, &mut b) };
            both.extend(start.cmp(end).is_lt().then_some((start, end)));
            *spent = &spent[1..];
        }
        Intervals(both)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_within(&self, other: &Intervals<'a>) -> bool {
        self.intersection(&other.complement()).is_empty()
    }

    /// How many single values there are, if there is nothing else.
    pub(crate) fn point_count(&self) -> Option<usize> {
        let is_point =
            |it: &(Cut, Cut)| matches!(it, (Cut::Below(a), Cut::Above(b)) if value::equal(a, b));
        self.0.iter().all(is_point).then_some(self.0.len())
    }

    /// Whether a value in it could hold a string, and so depend on a collation.
    pub(crate) fn may_hold_text(&self) -> bool {
        self.0
            .iter()
            .any(|(start, end)| start.class() <= Class::Array && end.class() >= Class::String)
    }
}
