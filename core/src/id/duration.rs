//! Lengths of time as people type and read them.

use std::time::Duration;

use bson::Bson;
use jiff::{Span, SpanRelativeTo};

use crate::{
    error::{Error, Result, error},
    value::{self, FromValue},
};

/// Longer than the 2^48 ms that any id spans, and far too short to overflow a sum of times.
const MAX_MILLIS: u128 = 1 << 52;

/// Reads `5s`, `1h 30m` or `7 days`. A day is 24 hours.
pub(super) fn parse_duration(text: &str) -> Result<Duration> {
    let span = text.trim().parse::<Span>().ok();
    span.and_then(|span| {
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    })
    .ok_or_else(|| {
        error!(BadTime, "cannot read {text:?} as a length of time")
            .with_hint("write a positive number with a unit up to weeks: 500ms, 5s, 24h, 7d")
    })
}

/// A duration in whole milliseconds, rounded up, and small enough to add to any id's time.
pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_nanos().div_ceil(1_000_000).min(MAX_MILLIS) as i64
}

/// Milliseconds as text that [`parse_duration`] reads: `2s`, `1h 30m`.
pub(crate) fn describe_duration(millis: i64) -> String {
    let mut rest = millis.unsigned_abs();
    let mut parts = Vec::new();
    for (unit, size) in [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)]
    {
        if rest >= size {
            parts.push(format!("{}{unit}", rest / size));
        }
        rest %= size;
    }
    let sign = if millis < 0 { "-" } else { "" };
    if parts.is_empty() { "0s".into() } else { format!("{sign}{}", parts.join(" ")) }
}

/// A duration is text, or `{ms: n}`. A bare number would leave its unit to guesswork.
impl FromValue for Duration {
    fn from_value(value: Bson) -> Result<Duration> {
        match &value {
            Bson::String(text) => parse_duration(text),
            Bson::Document(length) if let Some(ms) = length.get("ms").and_then(value::number) => {
                Duration::try_from_secs_f64(ms / 1000.0)
                    .map(|_| Duration::from_millis(ms.ceil() as u64))
                    .map_err(|_| error!(BadTime, "{ms} ms is not a positive length of time"))
            }
            other => Err(Error::expected("a length of time such as \"5s\"", other)),
        }
    }
}
