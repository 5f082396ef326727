//! What a time field holds, and how far its dates lie from their ids' times.

use std::collections::BTreeMap;

/// Past this, a date is an exception however many share it. Time zones span 26 hours.
pub(super) const WIDEST_SKEW: i64 = 26 * 3_600_000;
/// Clocks differ by this much in the ordinary way, so it never makes an exception.
const ORDINARY_SKEW: i64 = 5000;
/// A wider skew slows every query, and an exception only those that reach it.
const COST_OF_WIDENING: f64 = 10.0;

/// `count` documents whose date, less the offset, is `least` to `most` milliseconds past their id.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bin {
    pub count: u64,
    pub least: i64,
    pub most: i64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub missing: u64,
    pub texts: u64,
    pub others: u64,
    pub arrays: u64,
    /// Dates whose id is of another kind.
    pub strays: u64,
    /// By powers of two of whole seconds, on each side of zero.
    pub bins: BTreeMap<i32, Bin>,
}

/// How far the usual dates lie from their ids, in milliseconds.
#[derive(Debug, PartialEq)]
pub(super) struct Skew {
    pub behind: i64,
    pub ahead: i64,
}

impl Tally {
    pub(crate) fn add_bin(&mut self, bin: Bin) {
        let size = 64 - (bin.least.unsigned_abs() / 1000).leading_zeros() as i32;
        let place = if bin.least < 0 { -size - 1 } else { size };
        let known = self.bins.entry(place).or_insert(Bin { count: 0, ..bin });
        *known = Bin {
            count: known.count.saturating_add(bin.count),
            least: known.least.min(bin.least),
            most: known.most.max(bin.most),
        };
    }

    /// Counts documents by the field's `$type`, when there is no distance to measure.
    pub(crate) fn add_type(&mut self, name: &str, count: u64) {
        let counter = match name {
            "missing" | "null" | "undefined" => &mut self.missing,
            "string" => &mut self.texts,
            "array" => &mut self.arrays,
            "date" => &mut self.strays,
            _ => &mut self.others,
        };
        *counter = counter.saturating_add(count);
    }

    /// The counts that [`Tally::add_type`] takes.
    pub(crate) fn types(&self) -> [(&'static str, u64); 5] {
        let Tally { missing, texts, others, arrays, strays, .. } = *self;
        [
            ("missing", missing),
            ("string", texts),
            ("other", others),
            ("array", arrays),
            ("date", strays),
        ]
    }

    pub(crate) fn add(&mut self, other: &Tally) {
        other.types().into_iter().for_each(|(name, count)| self.add_type(name, count));
        other.bins.values().for_each(|bin| self.add_bin(*bin));
    }

    fn binned(&self, counts: impl Fn(&Bin) -> bool) -> u64 {
        self.bins
            .values()
            .filter(|bin| counts(bin))
            .fold(0, |sum, bin| sum.saturating_add(bin.count))
    }

    /// The documents that a comparison with a date could match.
    pub(crate) fn dated(&self) -> u64 {
        self.binned(|_| true).saturating_add(self.arrays).saturating_add(self.strays)
    }

    pub(crate) fn documents(&self) -> u64 {
        self.types()
            .iter()
            .fold(self.binned(|_| true), |sum, (_, count)| sum.saturating_add(*count))
    }

    /// At most this many dated documents lie outside a band.
    pub(crate) fn outside(&self, least: i64, most: i64) -> u64 {
        self.dated() - self.binned(|bin| least <= bin.least && bin.most <= most)
    }

    /// The usual skew, for ids that count time in `tick` and come at `rate` a millisecond.
    pub(super) fn usual_skew(&self, tick: i64, rate: f64) -> Skew {
        Skew {
            behind: self.cheapest_cut(rate, |bin| bin.least.saturating_neg()),
            ahead: self.cheapest_cut(rate, |bin| bin.most.saturating_sub(tick - 1)),
        }
    }

    /// The skew on one side that costs queries least, in whole seconds and at least one. A bin is
    /// within it if its `reach` is, and is otherwise made of exceptions.
    fn cheapest_cut(&self, rate: f64, reach: impl Fn(&Bin) -> i64) -> i64 {
        let cost = |cut: &i64| {
            let widening = (cut - ORDINARY_SKEW).max(0) as f64 * rate * COST_OF_WIDENING;
            widening + self.binned(|bin| reach(bin) > *cut) as f64
        };
        let cuts = self.bins.values().map(&reach).chain([0]);
        let allowed = cuts.filter(|cut| (0..=WIDEST_SKEW).contains(cut));
        let cheapest = allowed.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(0);
        (cheapest.max(1) + 999) / 1000 * 1000
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `count` dates at each distance.
    fn tally(distances: &[(i64, u64)]) -> Tally {
        let mut tally = Tally::default();
        for &(distance, count) in distances {
            tally.add_bin(Bin { count, least: distance, most: distance });
        }
        tally
    }

    #[test]
    fn ordinary_skew_is_never_an_exception() {
        let skew = tally(&[(0, 1_000_000), (-4200, 1), (2500, 1)]).usual_skew(1000, 1000.0);
        assert_eq!(skew, Skew { behind: 5000, ahead: 2000 });
    }

    #[test]
    fn a_wide_skew_is_taken_only_where_it_is_cheaper_than_its_exceptions() {
        let late = tally(&[(0, 10_000), (-65_000, 500)]);
        // Widening by a minute costs 600,000 times the rate.
        assert_eq!(late.usual_skew(1000, 0.0008).behind, 65_000);
        assert_eq!(late.usual_skew(1000, 0.0009).behind, 1000);
    }

    #[test]
    fn a_date_beyond_every_time_zone_stays_an_exception() {
        assert_eq!(tally(&[(WIDEST_SKEW + 1, 1000)]).usual_skew(1, 0.0).ahead, 1000);
    }

    #[test]
    fn a_bin_that_straddles_the_band_counts_as_outside() {
        let mut tally = tally(&[(0, 10), (2100, 3), (3900, 4)]);
        tally.add_type("array", 2);
        tally.add_type("string", 50);
        assert_eq!((tally.outside(0, 3899), tally.outside(0, 3900)), (9, 2));
        assert_eq!((tally.dated(), tally.documents()), (19, 69));
    }
}
