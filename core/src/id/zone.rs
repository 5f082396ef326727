//! Time zones as people write them, where a plus always means east of Greenwich.
//!
//! POSIX counts the other way: to it, `UTC+1` is an hour west. So an offset from UTC is read here,
//! and a POSIX rule that looks like an offset is refused.

use jiff::{
    fmt::temporal::DateTimeParser,
    tz::{Offset, TimeZone},
};

use crate::error::{Result, error};

const NAMES_OF_UTC: [&str; 2] = ["utc", "gmt"];

/// Reads an IANA name, an offset such as `+09:00` or `UTC+9`, or a POSIX rule with its dates.
pub(super) fn read(name: &str) -> Result<TimeZone> {
    if let Some(offset) = offset_from_utc(name) {
        return Ok(TimeZone::fixed(offset));
    }
    let zone = DateTimeParser::new().parse_time_zone(name).map_err(|_| {
        error!(BadTime, "unknown time zone {name:?}")
            .with_hint("give a name such as Europe/Berlin or UTC, or an offset such as +09:00")
    })?;
    if is_easily_misread(name, &zone) {
        return Err(error!(BadTime, "the time zone {name:?} could mean east or west of UTC")
            .with_hint("give a name such as Asia/Tokyo, or an offset such as UTC+9 for east"));
    }
    Ok(zone)
}

/// Whether this is a POSIX rule such as `JST-9` or `CET+1`. One with the dates on which its clocks
/// change, after a comma, can only be meant as POSIX means it. An offset of zero has no sign.
fn is_easily_misread(name: &str, zone: &TimeZone) -> bool {
    let is_posix = zone.iana_name().is_none() && !name.starts_with(['+', '-']);
    let is_utc = zone.to_offset(jiff::Timestamp::UNIX_EPOCH) == Offset::UTC;
    is_posix && !name.contains(',') && !is_utc
}

/// Splits an offset such as `UTC+1` off the end of a typed time.
pub(super) fn split_offset(text: &str) -> Option<(&str, Offset)> {
    let lower = text.to_ascii_lowercase();
    let start = NAMES_OF_UTC.iter().filter_map(|name| lower.rfind(name)).max()?;
    let (time, zone) = text.split_at(start);
    Some((time.trim_end(), offset_from_utc(zone)?))
}

/// Reads `UTC+1`, `GMT-0500` or `utc + 05:30`.
fn offset_from_utc(text: &str) -> Option<Offset> {
    let lower = text.trim().to_ascii_lowercase();
    let signed = NAMES_OF_UTC.iter().find_map(|name| lower.strip_prefix(name))?.trim_start();
    let seconds = match signed.strip_prefix('+') {
        Some(east) => seconds_in(east.trim_start())?,
        // Typeset text has a true minus sign.
        None => -seconds_in(signed.strip_prefix(['-', '−'])?.trim_start())?,
    };
    Offset::from_seconds(seconds).ok()
}

/// The seconds in `5`, `05`, `5:30` or `0530`.
fn seconds_in(clock: &str) -> Option<i32> {
    let (hours, minutes) = match clock.split_once(':') {
        Some(parts) => parts,
        None if clock.len() > 2 => clock.split_at_checked(clock.len() - 2)?,
        None => (clock, "00"),
    };
    let is_digits = hours.chars().chain(minutes.chars()).all(|c| c.is_ascii_digit());
    if !is_digits || hours.len() > 2 || minutes.len() != 2 {
        return None;
    }
    let (hours, minutes): (i32, i32) = (hours.parse().ok()?, minutes.parse().ok()?);
    (hours < 24 && minutes < 60).then_some((hours * 60 + minutes) * 60)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::Code;

    #[test]
    fn a_plus_is_east_except_in_an_iana_name() {
        let january: jiff::Timestamp = "2024-01-15T00:00:00Z".parse().unwrap();
        for (name, minutes_east) in [
            ("UTC+1", 60),
            ("GMT-5", -300),
            ("utc+05:30", 330),
            ("UTC+530", 330),
            ("GMT-0330", -210),
            ("UTC + 14", 840),
            ("UTC−3", -180),
            ("+09:00", 540),
            ("-03", -180),
            ("UTC", 0),
            ("UTC0", 0),
            ("GMT+0", 0),
            ("Etc/GMT+1", -60),
            ("EST5EDT", -300),
            ("Europe/Berlin", 60),
            ("CET-1CEST,M3.5.0,M10.5.0/3", 60),
        ] {
            let offset = read(name).unwrap().to_offset(january);
            assert_eq!(offset.seconds(), minutes_east * 60, "{name}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for name in [
            "JST-9",
            "CET+1",
            "EST5",
            "UTC1",
            "<+03>-3",
            "UTC+24",
            "UTC+1:60",
            "UTC+1:5",
            "UTC+5.5",
            "UTC++1",
            "UTC+",
            "UTC+é1",
            "UTC+1:00:00",
        ] {
            let error = read(name).unwrap_err();
            assert_eq!(error.code(), Code::BadTime, "{name}");
            assert!(error.hint().is_some(), "{name}");
        }
    }
}
