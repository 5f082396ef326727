//! When reads count as wasted. A predicted plan and a plan that ran are held to the same line.

use crate::finding::{Finding, Severity, finding, thousands};

/// Fewer reads than this cost less than the round trip does.
pub(super) const NOTICEABLE: u64 = 100;
/// From this many, a smaller share of waste is worth an index.
const COSTLY: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Waste {
    Little,
    Some,
    Much,
}

impl Waste {
    /// For a step that takes in `examined` rows and keeps `kept`.
    pub(crate) fn of(examined: u64, kept: u64) -> Waste {
        let exceeds = |times: u64| examined > kept.saturating_mul(times);
        if (examined >= NOTICEABLE && exceeds(10)) || (examined >= COSTLY && exceeds(3)) {
            Waste::Much
        } else if examined.saturating_sub(kept) >= NOTICEABLE && exceeds(2) {
            Waste::Some
        } else {
            Waste::Little
        }
    }

    pub(super) fn severity(self) -> Severity {
        if self == Waste::Much { Severity::Warning } else { Severity::Info }
    }
}

/// Whether a skip throws away much more than the query then returns.
pub(super) fn skips_much(skipped: u64, returned: Option<u64>) -> bool {
    match returned {
        Some(returned) => Waste::of(skipped.saturating_add(returned), returned) == Waste::Much,
        None => skipped >= COSTLY,
    }
}

pub(super) fn deep_skip(skipped: u64) -> Finding {
    finding!(Warning, DeepSkip, "the query reads {} rows only to skip them", thousands(skipped))
        .with_hint(
            "use `page`, which starts from the last row's key and costs the same at any depth",
        )
}
