//! Times as people type them. A time that could mean two instants is refused.

use bson::{Bson, DateTime};
use jiff::{
    Span, Timestamp, civil,
    fmt::temporal::Pieces,
    tz::{AmbiguousOffset, Offset, TimeZone},
};

use super::{duration::parse_duration, zone};
use crate::{
    error::{Error, Result, error},
    syntax,
};

const NANOS_IN_MILLI: i128 = 1_000_000;
const NANOS_IN_SECOND: i128 = 1_000_000_000;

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
    /// `zone` is an IANA name such as `Europe/Berlin`, or an offset such as `+09:00` or `UTC+9`.
    pub(crate) fn new(zone: Option<&str>, now: Option<DateTime>) -> Result<When> {
        Ok(When { zone: zone.map(zone::read).transpose()?, now })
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
        let nanos = match zone::split_offset(text) {
            Some((time, offset)) => self.nanos_at_offset(time, offset)?,
            None => self.nanos(text)?,
        };
        let slack = match rounding {
            Rounding::Down => 0,
            Rounding::Up => NANOS_IN_MILLI - 1,
        };
        let millis = (nanos + slack).div_euclid(NANOS_IN_MILLI);
        Ok(DateTime::from_millis(millis.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }

    /// The start of a range, if one was given. A range is rounded outward.
    pub(crate) fn start(&self, given: Option<Bson>) -> Result<Option<DateTime>> {
        given.map(|when| self.read(&when, Rounding::Down)).transpose()
    }

    pub(crate) fn end(&self, given: Option<Bson>) -> Result<Option<DateTime>> {
        given.map(|when| self.read(&when, Rounding::Up)).transpose()
    }

    /// An instant on the zone's wall clock, when a zone was named.
    pub(crate) fn local(&self, date: DateTime) -> Option<String> {
        let instant = Timestamp::from_millisecond(date.timestamp_millis()).ok()?;
        Some(instant.display_with_offset(self.zone.as_ref()?.to_offset(instant)).to_string())
    }

    /// The nanoseconds from 1970 to a time.
    fn nanos(&self, text: &str) -> Result<i128> {
        match text.to_lowercase().as_str() {
            "now" => Ok(self.now()?.as_nanosecond()),
            "today" => self.day(0),
            "yesterday" => self.day(-1),
            "tomorrow" => self.day(1),
            relative if let Some(span) = relative.strip_suffix(" ago") => {
                Ok(self.now()?.as_nanosecond() - parse_duration(span)?.as_nanos() as i128)
            }
            _ => self.written(text),
        }
    }

    /// Reads a time that had an offset such as `UTC+1` after it, which overrides the zone.
    fn nanos_at_offset(&self, time: &str, offset: Offset) -> Result<i128> {
        let states_zone =
            |pieces: Pieces| pieces.offset().is_some() || pieces.time_zone_annotation().is_some();
        if Pieces::parse(&compact(time)).is_ok_and(states_zone) {
            return Err(error!(BadTime, "{time} has a time zone, and another follows it")
                .with_hint("remove one of them"));
        }
        When { zone: Some(TimeZone::fixed(offset)), now: self.now }.nanos(time)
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
        let compact = compact(text);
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
            (None, Some(zone)) => only_offset(zone, clock).ok_or_else(|| {
                error!(BadTime, "{text} is skipped or repeated when the clocks change")
                    .with_hint("write it with its offset")
            })?,
            (None, None) => {
                return Err(error!(NaiveTime, "{text} has no time zone")
                    .with_hint("add Z or an offset, or say what it means with tz"));
            }
        };
        Ok(utc_nanos(clock) - i128::from(offset.seconds()) * NANOS_IN_SECOND)
    }
}

/// A time without the space that people put before its offset.
fn compact(text: &str) -> String {
    text.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-")
}

/// The zone's offset when its clocks show this time, if they show it exactly once.
fn only_offset(zone: &TimeZone, clock: civil::DateTime) -> Option<Offset> {
    match zone.to_ambiguous_timestamp(clock).offset() {
        AmbiguousOffset::Unambiguous { offset } => Some(offset),
        _ => None,
    }
}

fn utc_nanos(clock: civil::DateTime) -> i128 {
    clock.duration_since(civil::date(1970, 1, 1).into()).as_nanos()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::Code;

    fn read(text: &str) -> Result<String> {
        let now = syntax::iso_date("2024-03-10T23:30:00Z");
        let date = When::new(Some("Asia/Tokyo"), now)?.read(&text.into(), Rounding::Down)?;
        Ok(syntax::iso(date).unwrap())
    }

    #[test]
    fn an_offset_after_a_time_overrides_the_zone() {
        for (text, wanted) in [
            ("2024-03-10 09:00", "2024-03-10T00:00:00Z"),
            ("2024-03-10 09:00 UTC", "2024-03-10T09:00:00Z"),
            ("2024-03-10 09:00 UTC+1", "2024-03-10T08:00:00Z"),
            ("2024-03-10T09:00GMT-5", "2024-03-10T14:00:00Z"),
            ("2024-03-10 09:00:00 utc +05:30", "2024-03-10T03:30:00Z"),
            ("2024-03-10 UTC+1", "2024-03-09T23:00:00Z"),
            ("today UTC+1", "2024-03-10T23:00:00Z"),
            ("2024-03-10T09:00[Etc/GMT+1]", "2024-03-10T10:00:00Z"),
        ] {
            assert_eq!(read(text).unwrap(), wanted, "{text}");
        }
    }

    #[test]
    fn two_zones_or_a_doubtful_one_are_refused() {
        for text in [
            "2024-03-10T09:00Z UTC+1",
            "2024-03-10 09:00 +02:00 UTC+1",
            "2024-03-10 09:00 CET+1",
            "2024-03-10 09:00 Etc/GMT+1",
            "2024-03-10T09:00[UTC+1]",
            "UTC+1",
        ] {
            assert_eq!(read(text).unwrap_err().code(), Code::BadTime, "{text}");
        }
    }
}
