//! An id's time as the server can compute it.
//!
//! These expressions go into validators. MongoDB 8.3.7 crashes on the first write to a collection
//! whose validator has a `$convert`, `$toLong` or `$toDate`, so they convert only where they must.

use bson::{Bson, DateTime, Document, bson, doc};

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
        let is = |name: &str| doc! { "$eq": [{ "$type": "$_id" }, name] };
        let text = bson!({ "$cond": [is("string"), "$_id", ""] });
        let binary = |subtype: i32, format: &str| {
            let ends = [0, u128::MAX].map(|bits| self.write(bits));
            let fits =
                doc! { "$and": [{ "$gte": ["$_id", &ends[0]] }, { "$lte": ["$_id", &ends[1]] }] };
            let to = doc! { "type": "string", "subtype": subtype };
            bson!({ "$cond": [fits, { "$toLower": { "$convert": { "input": "$_id", "to": to, "format": format } } }, ""] })
        };
        let uuid_digits = (0..13).filter(|at| *at != 8);
        match self {
            // The server reads the seconds as signed, which is wrong from 2038.
            IdKind::ObjectId => {
                let made =
                    doc! { "$dateAdd": { "startDate": "$_id", "unit": "second", "amount": 0 } };
                let signed = doc! { "$subtract": [made, DateTime::from_millis(0)] };
                let span = 1000i64 << 32;
                doc! { "$cond": [is("objectId"), { "$mod": [{ "$add": [signed, span] }, span] }, null] }
            }
            IdKind::Uuid7 => number(binary(4, "uuid"), UUID7, HEX, uuid_digits),
            IdKind::Uuid7Text => number(text, UUID7, HEX, uuid_digits),
            IdKind::Ulid => {
                number(text, &format!(r"^[0-7][{CROCKFORD}]{{25}}\z"), CROCKFORD, 0..10)
            }
            IdKind::UlidBinary => number(binary(0, "hex"), r"^[0-9a-f]{32}\z", HEX, 0..12),
        }
    }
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
