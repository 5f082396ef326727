//! Times and durations as people type them. A time that could mean two instants is refused.

use std::time::Duration;

use bson::{Bson, DateTime};
use jiff::{
    Span, SpanRelativeTo, Timestamp, civil,
    fmt::temporal::{DateTimeParser, Pieces},
    tz::TimeZone,
};

use crate::{
    error::{Error, Result, error},
    syntax,
    value::{self, FromValue},
};

/// Which way a time moves to reach a whole millisecond.
#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    Down,
    Up,
}

/// What a typed time is read against.
pub(crate) struct When {
    zone: Option<TimeZone>,
    now: Option<DateTime>,
}

impl When {
    /// `zone` is an IANA name such as `Europe/Berlin`, or an offset such as `+09:00`.
    pub(crate) fn new(zone: Option<&str>, now: Option<DateTime>) -> Result<When> {
        let zone = zone.map(|name| {
            DateTimeParser::new().parse_time_zone(name).map_err(|_| {
                error!(BadTime, "unknown time zone {name:?}").with_hint(
                    "give a name such as Europe/Berlin or UTC, or an offset such as +09:00",
                )
            })
        });
        Ok(When { zone: zone.transpose()?, now })
    }

    /// The instant that a date or a piece of text stands for.
    pub(crate) fn read(&self, when: &Bson, rounding: Rounding) -> Result<DateTime> {
        let text = match when {
            Bson::DateTime(date) => return Ok(*date),
            Bson::String(text) => text.trim(),
            other => return Err(Error::expected("a date, or text such as 2024-03-10", other)),
        };
        if let Ok(Bson::DateTime(date)) = syntax::parse(text) {
            return Ok(date);
        }
        let nanos = match text.to_lowercase().as_str() {
            "now" => self.now()?.as_nanosecond(),
            "today" => self.day(0)?,
            "yesterday" => self.day(-1)?,
            "tomorrow" => self.day(1)?,
            relative if let Some(span) = relative.strip_suffix(" ago") => {
                self.now()?.as_nanosecond() - parse_duration(span)?.as_nanos() as i128
            }
            _ => self.written(text)?,
        };
        let slack = if matches!(rounding, Rounding::Up) { 999_999 } else { 0 };
        let millis = (nanos + slack).div_euclid(1_000_000);
        Ok(DateTime::from_millis(millis.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }

    /// An instant on the zone's wall clock, when a zone was named.
    pub(crate) fn local(&self, date: DateTime) -> Option<String> {
        let instant = Timestamp::from_millisecond(date.timestamp_millis()).ok()?;
        Some(instant.display_with_offset(self.zone.as_ref()?.to_offset(instant)).to_string())
    }

    fn now(&self) -> Result<Timestamp> {
        self.now
            .and_then(|now| Timestamp::from_millisecond(now.timestamp_millis()).ok())
            .ok_or_else(|| error!(BadTime, "a relative time needs the current time"))
    }

    fn day(&self, from_today: i64) -> Result<i128> {
        let today = self.zone.as_ref().unwrap_or(&TimeZone::UTC).to_datetime(self.now()?).date();
        Ok(self.start_of(today.saturating_add(Span::new().days(from_today))))
    }

    /// A day with no time of day is a UTC day unless a zone was named.
    fn start_of(&self, day: civil::Date) -> i128 {
        let start = self.zone.clone().and_then(|zone| day.to_zoned(zone).ok());
        start.map_or_else(|| utc_nanos(day.into()), |start| start.timestamp().as_nanosecond())
    }

    fn written(&self, text: &str) -> Result<i128> {
        let compact = text.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
        let pieces = Pieces::parse(&compact).map_err(|_| {
            error!(BadTime, "cannot read {text:?} as a time").with_hint(
                "write it year first, as 2024-03-10 or 2024-03-10T09:00+09:00, \
                 or as yesterday or \"2h ago\"",
            )
        })?;
        let Some(time) = pieces.time() else { return Ok(self.start_of(pieces.date())) };
        let clock = pieces.date().to_datetime(time);
        let named = pieces.to_time_zone().map_err(|cause| error!(BadTime, "{cause}"))?;
        let offset = match (pieces.to_numeric_offset(), named.as_ref().or(self.zone.as_ref())) {
            (Some(offset), _) => offset,
            (None, Some(zone)) => match zone.to_ambiguous_timestamp(clock).offset() {
                jiff::tz::AmbiguousOffset::Unambiguous { offset } => offset,
                _ => {
                    return Err(error!(
                        BadTime,
                        "{text} is skipped or repeated when the clocks change"
                    )
                    .with_hint("write it with its offset"));
                }
            },
            (None, None) => {
                return Err(error!(NaiveTime, "{text} has no time zone")
                    .with_hint("add Z or an offset, or say what it means with tz"));
            }
        };
        Ok(utc_nanos(clock) - i128::from(offset.seconds()) * 1_000_000_000)
    }
}

fn utc_nanos(clock: civil::DateTime) -> i128 {
    clock.duration_since(civil::date(1970, 1, 1).into()).as_nanos()
}

/// Reads `5s`, `1h 30m` or `7 days`. A day is 24 hours.
pub(crate) fn parse_duration(text: &str) -> Result<Duration> {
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
    duration.as_nanos().div_ceil(1_000_000).min(1 << 52) as i64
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
