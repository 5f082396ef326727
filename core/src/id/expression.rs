//! An id's time as the server can compute it.
//!
//! These expressions go into validators. MongoDB 8.3.7 crashes on the first write to a collection
//! whose validator has a `$convert`, `$toLong` or `$toDate`, so they convert only where they must.

use bson::{Bson, DateTime, Document, bson, doc, spec::BinarySubtype};

use super::{IdKind, kind::CROCKFORD};
use crate::target::Version;

const HEX: &str = "0123456789abcdef";
pub(super) const UUID7: &str =
    r"^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}\z";

impl IdKind {
    /// Whether a validator on this server can hold [`IdKind::time_expression`]. A binary id needs
    /// a `$convert` that came with 8.0.
    pub(crate) fn is_enforceable_on(self, version: Version) -> bool {
        !self.needs_convert() || version == Version(8, 0)
    }

    pub(crate) fn needs_convert(self) -> bool {
        matches!(self, IdKind::Uuid7 | IdKind::UlidBinary)
    }

    /// The expression for the milliseconds in `_id`, or null if it is not of this kind.
    pub(crate) fn time_expression(self) -> Document {
        let text = bson!({ "$cond": [id_has_type("string"), "$_id", ""] });
        // The time is the first 48 bits: 12 hex digits, with a hyphen after 8 in a UUID, or 10 of a ULID.
        let uuid_digits = (0..8).chain(9..13);
        match self {
            IdKind::ObjectId => object_id_millis(),
            IdKind::Uuid7 => {
                number(self.binary_as_text(BinarySubtype::Uuid, "uuid"), UUID7, HEX, uuid_digits)
            }
            IdKind::Uuid7Text => number(text, UUID7, HEX, uuid_digits),
            IdKind::Ulid => {
                number(text, &format!(r"^[0-7][{CROCKFORD}]{{25}}\z"), CROCKFORD, 0..10)
            }
            IdKind::UlidBinary => number(
                self.binary_as_text(BinarySubtype::Generic, "hex"),
                r"^[0-9a-f]{32}\z",
                HEX,
                0..12,
            ),
        }
    }

    /// `_id` as lower-case text if it is a binary of this kind's length and subtype, or else `""`.
    fn binary_as_text(self, subtype: BinarySubtype, format: &str) -> Bson {
        let fits = doc! { "$and": [{ "$gte": ["$_id", self.write(0)] }, { "$lte": ["$_id", self.greatest()] }] };
        let to = doc! { "type": "string", "subtype": i32::from(u8::from(subtype)) };
        let text = doc! { "$convert": { "input": "$_id", "to": to, "format": format } };
        bson!({ "$cond": [fits, { "$toLower": text }, ""] })
    }
}

fn id_has_type(name: &str) -> Document {
    doc! { "$eq": [{ "$type": "$_id" }, name] }
}

/// The server reads an ObjectId's seconds as signed, which is wrong from 2038, so this wraps them.
fn object_id_millis() -> Document {
    const SPAN_MILLIS: i64 = 1000 << 32;
    let made = doc! { "$dateAdd": { "startDate": "$_id", "unit": "second", "amount": 0 } };
    let signed = doc! { "$subtract": [made, DateTime::from_millis(0)] };
    let unsigned = doc! { "$mod": [{ "$add": [signed, SPAN_MILLIS] }, SPAN_MILLIS] };
    doc! { "$cond": [id_has_type("objectId"), unsigned, null] }
}

/// The number that the digits at `places` spell, if the text fits the pattern.
fn number(
    text: Bson,
    pattern: &str,
    alphabet: &str,
    places: impl Iterator<Item = i32>,
) -> Document {
    let digit = doc! { "$indexOfBytes": [alphabet, { "$substrBytes": ["$$text", "$$this", 1] }] };
    let number = doc! { "$reduce": {
        "input": places.collect::<Bson>(),
        "initialValue": 0i64,
        "in": { "$add": [{ "$multiply": ["$$value", alphabet.len() as i32] }, digit] },
    } };
    let fits = doc! { "$regexMatch": { "input": "$$text", "regex": pattern } };
    doc! { "$let": { "vars": { "text": text }, "in": { "$cond": [fits, number, null] } } }
}
