//! How far a scan must go to find its first matches.
//!
//! Matches are seldom spread evenly. The open orders are the newest ones, so a scan from the oldest
//! meets none for a long time, and one from the newest meets them at once.

/// The gaps between this many matches tell their pace to within about a quarter.
const ENOUGH_MATCHES: usize = 16;
/// By chance, a gap is this many times the usual one in under 1% of scans.
const UNLIKELY_GAP: f64 = 5.0;
/// The first matches must be this many times denser or sparser than all, to be believed.
const CLEAR_DIFFERENCE: f64 = 1.6;

/// A row's place in a scan's order. A scan meets the least first, and no two are equal.
pub(super) type Place = u128;

/// Where the sampled matches stand among the sampled rows that a scan reads.
#[derive(Default)]
pub(super) struct Pace {
    rows: Vec<Place>,
    /// In order.
    matches: Vec<Place>,
}

impl Pace {
    pub(super) fn of(rows: Vec<Place>, mut matches: Vec<Place>) -> Pace {
        matches.sort_unstable();
        Pace { rows, matches }
    }

    /// How many rows come before a match.
    fn position(&self, nth_match: usize) -> f64 {
        self.rows.iter().filter(|place| **place < self.matches[nth_match]).count() as f64
    }

    /// The share of the scan that holds this share of its matches.
    pub(super) fn share_read(&self, share_needed: f64) -> f64 {
        let (matches, rows) = (self.matches.len(), self.rows.len() as f64);
        if matches < 3 || share_needed >= 1.0 {
            return share_needed.min(1.0);
        }
        let needed = share_needed * matches as f64;
        let counted = (needed.ceil() as usize).max(ENOUGH_MATCHES).min(matches);
        let (first, last) = (self.position(0), self.position(counted - 1));
        let gap = (last - first) / (counted - 1) as f64;
        if first > UNLIKELY_GAP * gap {
            return ((first - gap / 2.0 + needed * gap) / rows).min(1.0);
        }
        let early_gap = (last + 1.0) / counted as f64;
        let overall_gap = rows / matches as f64;
        let ratio = early_gap / overall_gap;
        // Fewer matches need a greater difference, as chance moves their pace more.
        let threshold = CLEAR_DIFFERENCE.powf((ENOUGH_MATCHES as f64 / counted as f64).sqrt());
        let is_clear = ratio > threshold || ratio < 1.0 / threshold;
        (share_needed * if is_clear { ratio } else { 1.0 }).min(1.0)
    }

    /// The same, when the sample is the whole collection and `needed` matches are wanted.
    pub(super) fn exact_share_read(&self, needed: f64) -> f64 {
        let last = (needed.ceil() as usize).saturating_sub(1);
        if last >= self.matches.len() {
            return 1.0;
        }
        (self.position(last) + 1.0) / self.rows.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share_read(matches: impl Iterator<Item = Place>) -> f64 {
        Pace::of((0..1000).collect(), matches.collect()).share_read(0.01)
    }

    #[test]
    fn even_matches_take_their_own_share_of_the_scan() {
        assert_eq!(share_read((5..1000).step_by(10)), 0.01);
    }

    #[test]
    fn matches_at_the_start_come_at_once() {
        assert!((share_read(0..100) - 0.001).abs() < 1e-9);
    }

    #[test]
    fn matches_at_the_end_come_after_all_the_rest() {
        assert!((share_read(900..1000) - 0.9).abs() < 0.001);
    }
}
