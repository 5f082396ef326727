//! What a shell's numbers, constants and constructors stand for.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use bson::{
    Binary,
    Bson::{self, String as Text},
    DateTime, JavaScriptCodeWithScope, Regex, Timestamp, Uuid, doc,
    oid::ObjectId,
    spec::BinarySubtype,
};
use jiff::{SignedDuration, Span, civil, fmt::temporal::Pieces, tz::Offset};

use super::print;
use crate::{
    error::{Result, error},
    value::integer,
};

pub(super) const CONSTRUCTORS: [&str; 26] = [
    "ObjectId",
    "ObjectID",
    "ISODate",
    "Date",
    "NumberLong",
    "Long",
    "NumberInt",
    "Int32",
    "Double",
    "NumberDecimal",
    "Decimal128",
    "UUID",
    "BinData",
    "HexData",
    "MD5",
    "Binary.createFromBase64",
    "Binary.createFromHexString",
    "Timestamp",
    "RegExp",
    "BSONRegExp",
    "BSONSymbol",
    "Code",
    "DBRef",
    "MinKey",
    "MaxKey",
    "Map",
];

/// A whole number is the narrowest integer that holds it, as in relaxed Extended JSON.
pub(super) fn number(numeral: &str) -> Result<Bson> {
    let whole = numeral.parse().map(Bson::Int32).or_else(|_| numeral.parse().map(Bson::Int64));
    whole
        .or_else(|_| numeral.parse().map(Bson::Double))
        .map_err(|_| error!(Syntax, "{numeral} is not a number"))
}

pub(super) fn regex(pattern: &str, flags: &str) -> Option<Bson> {
    let mut flags: Vec<char> = flags.chars().collect();
    flags.sort_unstable();
    let options = String::from_iter(flags).try_into().ok()?;
    Some(Regex { pattern: pattern.to_owned().try_into().ok()?, options }.into())
}

pub(super) fn regex_literal(pattern: &str, flags: &str) -> Result<Bson> {
    regex(pattern, flags)
        .filter(|_| flags.chars().all(|flag| "ilmsux".contains(flag)))
        .ok_or_else(|| error!(Syntax, "/{pattern}/{flags} is not a MongoDB regular expression"))
}

/// The value of `name`, or of `name(arguments)`.
pub(super) fn named(name: &str, arguments: Option<&[Bson]>) -> Result<Bson> {
    match (name, arguments) {
        ("true" | "True", None) => Ok(true.into()),
        ("false" | "False", None) => Ok(false.into()),
        ("null" | "None" | "nil", None) => Ok(Bson::Null),
        ("undefined", None) => Ok(Bson::Undefined),
        ("MinKey", None | Some([])) => Ok(Bson::MinKey),
        ("MaxKey", None | Some([])) => Ok(Bson::MaxKey),
        ("Object" | "Array", None) => Err(error!(Syntax, "the shell shortened this to [{name}]")
            .with_hint("print it whole with EJSON.stringify(value)")),
        (_, None) => {
            Err(error!(Syntax, "`{name}` is not a value").with_hint("put a string in quotes"))
        }
        ("ObjectId" | "ObjectID" | "ISODate" | "Date" | "UUID", Some([])) => {
            Err(error!(Syntax, "{name}() has a new value each time")
                .with_hint("write the value out"))
        }
        (_, Some(arguments)) if CONSTRUCTORS.contains(&name) => construct(name, arguments)
            .ok_or_else(|| {
                let arguments: Vec<String> = arguments.iter().map(print).collect();
                error!(Syntax, "{name}({}) is not a valid {name}", arguments.join(", "))
            }),
        _ => Err(error!(Syntax, "unknown constructor `{name}`").suggesting(name, &CONSTRUCTORS)),
    }
}

fn construct(name: &str, arguments: &[Bson]) -> Option<Bson> {
    match (name, arguments) {
        ("ObjectId" | "ObjectID", [Text(hex)]) => ObjectId::parse_str(hex).ok().map(Into::into),
        ("ISODate" | "Date", [Text(text)]) => iso_date(text).map(Into::into),
        ("ISODate" | "Date", [millis]) => Some(DateTime::from_millis(integer(millis)?).into()),
        ("Date", parts) => calendar_date(parts).map(Into::into),
        ("Timestamp", [time, increment]) => timestamp(time, increment),
        ("Timestamp", [Bson::Document(parts)]) => timestamp(parts.get("t")?, parts.get("i")?),
        ("RegExp" | "BSONRegExp", [Text(pattern)]) => regex(pattern, ""),
        ("RegExp" | "BSONRegExp", [Text(pattern), Text(flags)]) => regex(pattern, flags),
        ("BSONSymbol", [Text(text)]) => Some(Bson::Symbol(text.clone())),
        ("Code", [Text(code)]) => Some(Bson::JavaScriptCode(code.clone())),
        ("Code", [Text(code), Bson::Document(scope)]) => {
            Some(JavaScriptCodeWithScope { code: code.clone(), scope: scope.clone() }.into())
        }
        ("DBRef", [Text(collection), id]) => Some(doc! { "$ref": collection, "$id": id }.into()),
        ("DBRef", [Text(collection), id, Text(database)]) => {
            Some(doc! { "$ref": collection, "$id": id, "$db": database }.into())
        }
        ("Map", [Bson::Array(pairs)]) => {
            pairs.iter().map(map_entry).collect::<Option<_>>().map(Bson::Document)
        }
        _ => construct_number(name, arguments).or_else(|| construct_binary(name, arguments)),
    }
}

fn construct_number(name: &str, arguments: &[Bson]) -> Option<Bson> {
    let digits = |value: &Bson| value.as_str().map_or_else(|| print(value), str::to_owned);
    match (name, arguments) {
        ("NumberLong" | "Long", [n] | [n @ Text(_), Bson::Boolean(_)]) => whole(n).map(Bson::Int64),
        ("Long", [low, high] | [low, high, Bson::Boolean(_)]) => {
            Some(Bson::Int64(whole(high)? << 32 | (whole(low)? & 0xffff_ffff)))
        }
        ("NumberInt" | "Int32", [n]) => whole(n)?.try_into().ok().map(Bson::Int32),
        ("Double", [n]) => {
            crate::value::number(n).or_else(|| digits(n).parse().ok()).map(Bson::Double)
        }
        ("NumberDecimal" | "Decimal128", [n]) => digits(n).parse().ok().map(Bson::Decimal128),
        _ => None,
    }
}

fn construct_binary(name: &str, arguments: &[Bson]) -> Option<Bson> {
    let binary = |subtype: &Bson, bytes: Vec<u8>| {
        Some(Binary { subtype: u8::try_from(whole(subtype)?).ok()?.into(), bytes }.into())
    };
    match (name, arguments) {
        ("UUID", [Text(text)]) => Uuid::parse_str(text).ok().map(Into::into),
        ("BinData", [subtype, Text(data)]) | ("Binary.createFromBase64", [Text(data), subtype]) => {
            binary(subtype, BASE64.decode(data).ok()?)
        }
        ("HexData", [subtype, Text(data)])
        | ("Binary.createFromHexString", [Text(data), subtype]) => {
            binary(subtype, hex::decode(data).ok()?)
        }
        ("Binary.createFromBase64" | "Binary.createFromHexString", [data]) => {
            construct_binary(name, &[data.clone(), 0.into()])
        }
        ("MD5", [Text(data)]) => {
            Some(Binary { subtype: BinarySubtype::Md5, bytes: hex::decode(data).ok()? }.into())
        }
        _ => None,
    }
}

/// A whole number, which a constructor also takes as text.
fn whole(value: &Bson) -> Option<i64> {
    integer(value).or_else(|| value.as_str()?.parse().ok())
}

fn timestamp(time: &Bson, increment: &Bson) -> Option<Bson> {
    let unsigned = |value| u32::try_from(whole(value)?).ok();
    Some(Timestamp { time: unsigned(time)?, increment: unsigned(increment)? }.into())
}

fn map_entry(pair: &Bson) -> Option<(String, Bson)> {
    match pair.as_array()?.as_slice() {
        [Text(name), value] if !name.contains('\0') => Some((name.clone(), value.clone())),
        _ => None,
    }
}

/// An ISO 8601 date or time. Without an offset it is UTC, as `ISODate` has it.
pub(crate) fn iso_date(text: &str) -> Option<DateTime> {
    let pieces = Pieces::parse(text).ok()?;
    let clock = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(instant(clock, pieces.to_numeric_offset().unwrap_or(Offset::UTC)))
}

/// `new Date(year, month, …)`: months count from 0 and fields overflow, as in JavaScript.
/// A shell would read these in its own time zone; we have none, so they are UTC.
fn calendar_date(parts: &[Bson]) -> Option<DateTime> {
    let part = |at: usize, default: i64| parts.get(at).map_or(Some(default), integer);
    let year = part(0, 0)?;
    // JavaScript takes a year of two digits to be in the 1900s.
    let year = if (0..100).contains(&year) { year + 1900 } else { year };
    let mut clock = civil::DateTime::new(year.try_into().ok()?, 1, 1, 0, 0, 0, 0).ok()?;
    for span in [
        Span::new().try_months(part(1, 0)?),
        Span::new().try_days(part(2, 1)?.checked_sub(1)?),
        Span::new().try_hours(part(3, 0)?),
        Span::new().try_minutes(part(4, 0)?),
        Span::new().try_seconds(part(5, 0)?),
        Span::new().try_milliseconds(part(6, 0)?),
    ] {
        clock = clock.checked_add(span.ok()?).ok()?;
    }
    Some(instant(clock, Offset::UTC))
}

/// Counted on the calendar, because `jiff::Timestamp` stops short of the end of year 9999.
pub(super) fn instant(clock: civil::DateTime, offset: Offset) -> DateTime {
    let local = clock.duration_since(civil::date(1970, 1, 1).into());
    let since_epoch = local - SignedDuration::from_secs(offset.seconds().into());
    DateTime::from_millis(since_epoch.as_nanos().div_euclid(1_000_000) as i64)
}
