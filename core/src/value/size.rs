//! Sizes as people type them.

use bson::Bson;

use super::FromValue;
use crate::error::{Error, Result, error};

const UNITS: [(&str, f64); 9] = [
    ("", 1.0),
    ("k", 1e3),
    ("m", 1e6),
    ("g", 1e9),
    ("t", 1e12),
    ("ki", (1u64 << 10) as f64),
    ("mi", (1u64 << 20) as f64),
    ("gi", (1u64 << 30) as f64),
    ("ti", (1u64 << 40) as f64),
];

/// A number of bytes, given as a number or as text such as `500MB` or `1.5 GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ByteSize(pub u64);

impl ByteSize {
    fn parse(text: &str) -> Option<ByteSize> {
        let text = text.trim().to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = unit.strip_suffix("bytes").or(unit.strip_suffix('b')).unwrap_or(unit);
        let (_, factor) = UNITS.iter().find(|(name, _)| *name == unit)?;
        let bytes = number.trim().replace('_', "").parse::<f64>().ok()? * factor;
        (0.0..u64::MAX as f64).contains(&bytes).then_some(ByteSize(bytes as u64))
    }
}

impl FromValue for ByteSize {
    fn from_value(value: Bson) -> Result<ByteSize> {
        match &value {
            Bson::String(text) => ByteSize::parse(text).ok_or_else(|| {
                error!(BadArgument, "cannot read {text:?} as a size")
                    .with_hint("write a number and a unit, with no comma: 500MB, 1.5GB or 2GiB")
            }),
            number if super::number(number).is_some() => u64::from_value(value).map(ByteSize),
            other => Err(Error::expected("a number of bytes, or a size such as \"500MB\"", other)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_read_with_or_without_its_unit() {
        for (text, bytes) in [
            ("500MB", 500_000_000),
            (" 1.5 gb", 1_500_000_000),
            ("2KiB", 2048),
            ("7", 7),
            ("3M", 3_000_000),
            ("9 bytes", 9),
        ] {
            assert_eq!(ByteSize::parse(text), Some(ByteSize(bytes)), "{text}");
        }
    }

    #[test]
    fn what_is_ambiguous_or_no_size_is_refused() {
        for text in ["", "MB", "-1MB", "1,5GB", "5 parsecs", "nan", "99999999999TB"] {
            assert_eq!(ByteSize::parse(text), None, "{text}");
        }
    }
}
