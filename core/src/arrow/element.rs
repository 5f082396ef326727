//! Walks BSON bytes without reading their values.
//!
//! The `bson` crate's iterator checks every name and string for UTF-8 and stops at the first that
//! fails. A server can hold such text, and it has to reach `_overflow`.

use crate::error::{Error, Result, error};

pub(super) const DOUBLE: u8 = 0x01;
pub(super) const STRING: u8 = 0x02;
pub(super) const DOCUMENT: u8 = 0x03;
pub(super) const ARRAY: u8 = 0x04;
pub(super) const BINARY: u8 = 0x05;
const UNDEFINED: u8 = 0x06;
pub(super) const OBJECT_ID: u8 = 0x07;
pub(super) const BOOLEAN: u8 = 0x08;
pub(super) const DATE: u8 = 0x09;
pub(super) const NULL: u8 = 0x0A;
const REGEX: u8 = 0x0B;
const DB_POINTER: u8 = 0x0C;
const CODE: u8 = 0x0D;
const SYMBOL: u8 = 0x0E;
pub(super) const CODE_WITH_SCOPE: u8 = 0x0F;
pub(super) const INT32: u8 = 0x10;
const TIMESTAMP: u8 = 0x11;
pub(super) const INT64: u8 = 0x12;
pub(super) const DECIMAL: u8 = 0x13;
const MAX_KEY: u8 = 0x7F;
const MIN_KEY: u8 = 0xFF;

pub(super) const GENERIC_BINARY: u8 = 0;
const UUID_BINARY: u8 = 4;

/// One value, as its BSON type and its bytes.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub kind: u8,
    pub bytes: &'a [u8],
}

/// A finite decimal, which is `coefficient` times ten to the `exponent`.
pub(super) struct Decimal {
    pub coefficient: i128,
    pub exponent: i32,
    pub is_negative_zero: bool,
}

impl<'a> Value<'a> {
    fn fixed<const N: usize>(self) -> [u8; N] {
        self.bytes.first_chunk().copied().unwrap_or([0; N])
    }

    pub(super) fn int32(self) -> i32 {
        i32::from_le_bytes(self.fixed())
    }

    pub(super) fn int64(self) -> i64 {
        i64::from_le_bytes(self.fixed())
    }

    pub(super) fn double(self) -> f64 {
        f64::from_le_bytes(self.fixed())
    }

    pub(super) fn integer(self) -> Option<i64> {
        match self.kind {
            INT32 => Some(self.int32().into()),
            INT64 => Some(self.int64()),
            _ => None,
        }
    }

    /// The bytes of a string, if they are UTF-8.
    pub(super) fn text(self) -> Option<&'a [u8]> {
        if self.kind != STRING {
            return None;
        }
        let text = self.bytes.get(4..)?.strip_suffix(&[0])?;
        (text.is_ascii() || str::from_utf8(text).is_ok()).then_some(text)
    }

    pub(super) fn binary(self, subtype: u8) -> Option<&'a [u8]> {
        let (found, data) = self.bytes.get(4..)?.split_first()?;
        (self.kind == BINARY && *found == subtype).then_some(data)
    }

    pub(super) fn uuid(self) -> Option<&'a [u8]> {
        self.binary(UUID_BINARY).filter(|data| data.len() == 16)
    }

    /// `None` for NaN, an infinity, or bits that are not in IEEE 754's canonical form.
    pub(super) fn decimal(self) -> Option<Decimal> {
        const COEFFICIENT_BITS: u32 = 113;
        const EXPONENT_BIAS: i32 = 6176;
        let bits = u128::from_le_bytes(self.fixed());
        let size = (bits & ((1 << COEFFICIENT_BITS) - 1)) as i128;
        let is_special = (bits >> 125) & 0b11 == 0b11;
        if self.kind != DECIMAL || is_special || size >= 10_i128.pow(34) {
            return None;
        }
        let is_negative = bits >> 127 == 1;
        Some(Decimal {
            coefficient: if is_negative { -size } else { size },
            exponent: ((bits >> COEFFICIENT_BITS) & 0x3FFF) as i32 - EXPONENT_BIAS,
            is_negative_zero: is_negative && size == 0,
        })
    }

    /// The fields of a document, or the items of an array.
    pub(super) fn elements(self) -> Result<Elements<'a>> {
        let inner = self.bytes.get(4..).and_then(|inner| inner.strip_suffix(&[0]));
        inner.map(Elements).ok_or_else(damaged)
    }
}

pub(super) struct Element<'a> {
    pub name: &'a [u8],
    pub value: Value<'a>,
}

pub(super) struct Elements<'a>(&'a [u8]);

impl<'a> Elements<'a> {
    #[inline]
    pub(super) fn read(&mut self) -> Result<Option<Element<'a>>> {
        let Some((&kind, rest)) = self.0.split_first() else { return Ok(None) };
        let name_length = until_zero(rest).ok_or_else(damaged)?;
        let (name, rest) = (&rest[..name_length], &rest[name_length + 1..]);
        let split = size_of_value(kind, rest).and_then(|size| rest.split_at_checked(size));
        let (bytes, rest) = split.ok_or_else(damaged)?;
        self.0 = rest;
        Ok(Some(Element { name, value: Value { kind, bytes } }))
    }
}

/// Takes the first of the documents that stand one after another in `bytes`.
pub(super) fn take_document<'a>(bytes: &mut &'a [u8]) -> Result<Value<'a>> {
    let split = declared_length(bytes).and_then(|length| bytes.split_at_checked(length));
    let (document, rest) = split.ok_or_else(damaged)?;
    *bytes = rest;
    Ok(Value { kind: DOCUMENT, bytes: document })
}

/// Names are short, so a plain loop beats a vector search.
#[inline]
fn until_zero(bytes: &[u8]) -> Option<usize> {
    bytes.iter().position(|byte| *byte == 0)
}

#[inline]
fn declared_length(bytes: &[u8]) -> Option<usize> {
    usize::try_from(i32::from_le_bytes(*bytes.first_chunk()?)).ok()
}

#[inline]
fn size_of_value(kind: u8, bytes: &[u8]) -> Option<usize> {
    Some(match kind {
        NULL | UNDEFINED | MIN_KEY | MAX_KEY => 0,
        BOOLEAN => 1,
        INT32 => 4,
        DOUBLE | DATE | INT64 | TIMESTAMP => 8,
        OBJECT_ID => 12,
        DECIMAL => 16,
        DOCUMENT | ARRAY | CODE_WITH_SCOPE => declared_length(bytes)?,
        STRING | CODE | SYMBOL => 4 + declared_length(bytes)?,
        BINARY => 5 + declared_length(bytes)?,
        DB_POINTER => 16 + declared_length(bytes)?,
        REGEX => {
            let pattern = until_zero(bytes)? + 1;
            pattern + until_zero(&bytes[pattern..])? + 1
        }
        _ => return None,
    })
}

#[cold]
fn damaged() -> Error {
    error!(BadArgument, "the bytes are not whole BSON documents, one after another")
}
