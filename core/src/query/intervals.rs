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

/// One end of an interval, with no regard to whether the interval holds it.
#[derive(Clone, Copy)]
pub(crate) struct Edge<'a>(Cut<'a>);

impl Edge<'_> {
    pub(crate) fn compare(self, other: &Bson) -> Ordering {
        match self.0 {
            Cut::Below(own) | Cut::Above(own) => value::compare(own, other),
            Cut::Start(Class::MinKey) if *other == Bson::MinKey => Ordering::Equal,
            cut => cut.cmp(Cut::Below(other)),
        }
    }
}

const FIRST: Cut = Cut::Start(Class::MinKey);
const LAST: Cut = Cut::End(Class::MaxKey);

/// The values between two cuts.
#[derive(Clone, Copy)]
struct Interval<'a> {
    start: Cut<'a>,
    end: Cut<'a>,
}

impl Interval<'_> {
    fn is_empty(self) -> bool {
        self.start.cmp(self.end).is_ge()
    }

    fn is_point(&self) -> bool {
        matches!((self.start, self.end), (Cut::Below(a), Cut::Above(b)) if value::equal(a, b))
    }
}

/// Sorted, disjoint and non-empty intervals.
#[derive(Clone)]
pub(crate) struct Intervals<'a>(Vec<Interval<'a>>);

impl<'a> Intervals<'a> {
    fn between(start: Cut<'a>, end: Cut<'a>) -> Intervals<'a> {
        Intervals(vec![Interval { start, end }])
    }

    pub(crate) fn all() -> Intervals<'a> {
        Intervals::between(FIRST, LAST)
    }

    pub(crate) fn class(class: Class) -> Intervals<'a> {
        Intervals::between(Cut::Start(class), Cut::End(class))
    }

    pub(crate) fn points(values: impl IntoIterator<Item = &'a Bson>) -> Intervals<'a> {
        let point = |value| Interval { start: Cut::Below(value), end: Cut::Above(value) };
        let mut points: Vec<Interval> = values.into_iter().map(point).collect();
        points.sort_by(|a, b| a.start.cmp(b.start));
        points.dedup_by(|a, b| a.start.cmp(b.start).is_eq());
        Intervals(points)
    }

    /// What `$gt`, `$gte`, `$lt` or `$lte` matches: values of the operand's own type.
    pub(crate) fn compared(above: bool, inclusive: bool, operand: &'a Bson) -> Intervals<'a> {
        let (start, end) = match Class::of(operand) {
            Class::MinKey | Class::MaxKey => (FIRST, LAST),
            Class::Null if inclusive => return Intervals::points([operand]),
            Class::Null => return Intervals(Vec::new()),
            class => (Cut::Start(class), Cut::End(class)),
        };
        match (above, inclusive) {
            (true, true) => Intervals::between(Cut::Below(operand), end),
            (true, false) => Intervals::between(Cut::Above(operand), end),
            (false, true) => Intervals::between(start, Cut::Above(operand)),
            (false, false) => Intervals::between(start, Cut::Below(operand)),
        }
    }

    /// What such a comparison matches in an `$expr`, where it goes on into the other types.
    pub(crate) fn beyond(above: bool, inclusive: bool, operand: &'a Bson) -> Intervals<'a> {
        let cut = if above == inclusive { Cut::Below(operand) } else { Cut::Above(operand) };
        if above { Intervals::between(cut, LAST) } else { Intervals::between(FIRST, cut) }
    }

    /// The gaps before, between and after the intervals.
    pub(crate) fn complement(&self) -> Intervals<'a> {
        let starts = [FIRST].into_iter().chain(self.0.iter().map(|interval| interval.end));
        let ends = self.0.iter().map(|interval| interval.start).chain([LAST]);
        let gaps = starts.zip(ends).map(|(start, end)| Interval { start, end });
        Intervals(gaps.filter(|gap| !gap.is_empty()).collect())
    }

    /// Walks both lists together. Of the two intervals at the front, the one that ends first can
    /// meet nothing further in the other list, so it is dropped.
    pub(crate) fn intersection(&self, other: &Intervals<'a>) -> Intervals<'a> {
        let (mut ours, mut theirs) = (&self.0[..], &other.0[..]);
        let mut both = Vec::new();
        while let ([a, after_a @ ..], [b, after_b @ ..]) = (ours, theirs) {
            let start = if a.start.cmp(b.start).is_gt() { a.start } else { b.start };
            let end = if a.end.cmp(b.end).is_lt() {
                ours = after_a;
                a.end
            } else {
                theirs = after_b;
                b.end
            };
            let overlap = Interval { start, end };
            if !overlap.is_empty() {
                both.push(overlap);
            }
        }
        Intervals(both)
    }

    /// What all the sets have in common. Joining them in halves keeps thousands of `$ne` from
    /// taking quadratic time.
    pub(crate) fn common(sets: &[Intervals<'a>]) -> Intervals<'a> {
        match sets {
            [] => Intervals::all(),
            [only] => only.clone(),
            _ => {
                let (first, second) = sets.split_at(sets.len() / 2);
                Intervals::common(first).intersection(&Intervals::common(second))
            }
        }
    }

    /// What any of the sets holds.
    pub(crate) fn any_of(sets: impl Iterator<Item = Intervals<'a>>) -> Intervals<'a> {
        Intervals::common(&Vec::from_iter(sets.map(|set| set.complement()))).complement()
    }

    /// The two ends of each interval, in order.
    pub(crate) fn edges(&self) -> Vec<[Edge<'a>; 2]> {
        self.0.iter().map(|interval| [Edge(interval.start), Edge(interval.end)]).collect()
    }

    /// Its values, if it holds only single ones.
    pub(crate) fn as_points(&self) -> Option<Vec<&'a Bson>> {
        let point = |interval: &Interval<'a>| match interval.start {
            Cut::Below(value) if interval.is_point() => Some(value),
            _ => None,
        };
        self.0.iter().map(point).collect()
    }

    pub(crate) fn contains(&self, value: &Bson) -> bool {
        let place = Cut::Above(value);
        let next = self.0.partition_point(|interval| interval.end.cmp(place).is_lt());
        self.0.get(next).is_some_and(|interval| interval.start.cmp(place).is_lt())
    }

    /// The two values that it lies between, if it is one stretch with both its ends.
    pub(crate) fn ends(&self) -> Option<(&'a Bson, &'a Bson)> {
        match self.0[..] {
            [
                Interval {
                    start: Cut::Below(low) | Cut::Above(low),
                    end: Cut::Below(high) | Cut::Above(high),
                },
            ] => Some((low, high)),
            _ => None,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_within(&self, other: &Intervals<'a>) -> bool {
        self.intersection(&other.complement()).is_empty()
    }

    /// How many single values there are, if there is nothing else.
    pub(crate) fn point_count(&self) -> Option<usize> {
        self.0.iter().all(Interval::is_point).then_some(self.0.len())
    }

    /// Whether a value in it could hold a string, and so depend on a collation. Strings, objects
    /// and arrays can, and they are neighbours in the order.
    pub(crate) fn may_hold_text(&self) -> bool {
        self.0.iter().any(|interval| {
            interval.start.class() <= Class::Array && interval.end.class() >= Class::String
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse;

    const ONE: &Bson = &Bson::Int32(1);
    const TWO: &Bson = &Bson::Int32(2);
    const THREE: &Bson = &Bson::Int32(3);

    /// Which of some values of several types lie in the intervals.
    fn members(intervals: &Intervals) -> String {
        let is_member = |text: &&str| {
            let value = parse(text).unwrap();
            !Intervals::points([&value]).intersection(intervals).is_empty()
        };
        let probes = ["MinKey", "null", "1", "2", "3", "'a'", "MaxKey"];
        probes.into_iter().filter(is_member).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_comparison_stays_within_its_type() {
        assert_eq!(members(&Intervals::compared(true, false, TWO)), "3");
        assert_eq!(members(&Intervals::compared(true, true, TWO)), "2 3");
        assert_eq!(members(&Intervals::compared(false, false, TWO)), "1");
        assert_eq!(members(&Intervals::compared(false, true, TWO)), "1 2");
    }

    #[test]
    fn the_ends_of_the_order_compare_with_every_type_and_null_with_none() {
        assert_eq!(
            members(&Intervals::compared(true, false, &Bson::MinKey)),
            "null 1 2 3 'a' MaxKey"
        );
        assert_eq!(
            members(&Intervals::compared(false, false, &Bson::MaxKey)),
            "MinKey null 1 2 3 'a'"
        );
        assert_eq!(Intervals::compared(true, true, &Bson::Null).point_count(), Some(1));
        assert!(Intervals::compared(true, false, &Bson::Null).is_empty());
    }

    #[test]
    fn the_complement_holds_all_the_rest() {
        assert_eq!(
            members(&Intervals::points([THREE, ONE]).complement()),
            "MinKey null 2 'a' MaxKey"
        );
        assert_eq!(
            members(&Intervals::class(Class::Number).complement()),
            "MinKey null 'a' MaxKey"
        );
        assert!(Intervals::all().complement().is_empty());
    }

    #[test]
    fn an_intersection_holds_what_both_do() {
        let not_two = Intervals::points([TWO]).complement();
        let numbers = Intervals::class(Class::Number);
        assert_eq!(members(&not_two.intersection(&numbers)), "1 3");
        assert_eq!(members(&numbers.intersection(&not_two)), "1 3");
        let from_two = Intervals::compared(true, true, TWO);
        assert_eq!(
            from_two.intersection(&Intervals::compared(false, true, TWO)).point_count(),
            Some(1)
        );
        assert!(from_two.intersection(&Intervals::compared(false, false, TWO)).is_empty());
    }

    #[test]
    fn within_goes_one_way() {
        let (above, from) =
            (Intervals::compared(true, false, ONE), Intervals::compared(true, true, ONE));
        assert!(above.is_within(&from) && from.is_within(&from));
        assert!(!from.is_within(&above));
    }

    #[test]
    fn equal_points_count_once_and_a_range_is_no_point() {
        assert_eq!(Intervals::points([TWO, ONE, &Bson::Double(2.0)]).point_count(), Some(2));
        let range = Intervals::compared(true, true, ONE)
            .intersection(&Intervals::compared(false, true, TWO));
        assert_eq!(range.point_count(), None);
    }

    #[test]
    fn only_strings_objects_and_arrays_may_hold_text() {
        for (class, _) in Class::ALL {
            let wanted = matches!(class, Class::String | Class::Object | Class::Array);
            assert_eq!(Intervals::class(class).may_hold_text(), wanted, "{class:?}");
        }
        assert!(Intervals::all().may_hold_text());
    }
}
