//! What a time field holds, and how far its dates lie from their ids' times.

use std::collections::BTreeMap;

/// Past this, a date is an exception however many share it. Time zones span 26 hours.
const WIDEST_SKEW: i64 = 26 * 3_600_000;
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

    /// The usual skew, behind and ahead, in whole seconds and at least one. On each side it is
    /// the cut that costs least, at `rate` documents a millisecond.
    pub(crate) fn usual_skew(&self, tick: i64, rate: f64) -> (i64, i64) {
        let side = |reach: fn(&Bin, i64) -> i64| {
            let cost = |cut: &i64| {
                let widening = (cut - ORDINARY_SKEW).max(0) as f64 * rate * COST_OF_WIDENING;
                widening + self.binned(|bin| reach(bin, tick) > *cut) as f64
            };
            let cuts = self.bins.values().map(|bin| reach(bin, tick)).chain([0]);
            let cut = cuts
                .filter(|cut| (0..=WIDEST_SKEW).contains(cut))
                .min_by(|a, b| cost(a).total_cmp(&cost(b)));
            (cut.unwrap_or(0).max(1) + 999) / 1000 * 1000
        };
        (
            side(|bin, _| bin.least.saturating_neg()),
            side(|bin, tick| bin.most.saturating_sub(tick - 1)),
        )
    }
}
