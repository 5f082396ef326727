//! The layouts of ids that sort by their time.

use std::fmt;

use bson::{Binary, Bson, Uuid, oid::ObjectId, spec::BinarySubtype};

use crate::{
    error::{Result, error},
    value::Fields,
};

/// A kind of id, and the form in which it is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IdKind {
    /// An ObjectId: 32 bits of seconds first.
    #[default]
    ObjectId,
    /// A version 7 UUID as binary subtype 4: 48 bits of milliseconds first.
    Uuid7,
    /// A version 7 UUID as lower-case text with hyphens.
    Uuid7Text,
    /// A ULID as upper-case text: 48 bits of milliseconds first.
    Ulid,
    /// A ULID as 16 bytes of binary subtype 0.
    UlidBinary,
}

pub(super) const CROCKFORD: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const RANDOM_BITS: u32 = 80;
const UUID7_MARKS: u128 = 0x7000_8000 << 48;
const UUID_MARKS_MASK: u128 = 0xf000_c000 << 48;

impl IdKind {
    pub(crate) const ALL: [IdKind; 5] =
        [IdKind::ObjectId, IdKind::Uuid7, IdKind::Uuid7Text, IdKind::Ulid, IdKind::UlidBinary];

    /// The kind that the other languages spell as `kind` and `form`.
    pub(crate) fn named(kind: Option<&str>, form: Option<&str>) -> Result<IdKind> {
        let kind = kind.unwrap_or("objectid");
        let of_kind = || IdKind::ALL.into_iter().filter(|known| known.names().0 == kind);
        if of_kind().next().is_none() {
            return Err(error!(BadArgument, "unknown kind of id {kind:?}")
                .suggesting(kind, &["objectid", "uuid7", "ulid"]));
        }
        of_kind().find(|known| form.is_none_or(|form| known.names().1 == form)).ok_or_else(|| {
            let (form, forms) = (form.unwrap_or_default(), of_kind().map(|known| known.names().1));
            error!(BadArgument, "a {kind} has no {form:?} form")
                .suggesting(form, &Vec::from_iter(forms))
        })
    }

    /// The kind that the fields `kind` and `form` name.
    pub(crate) fn from_fields(fields: &mut Fields) -> Result<IdKind> {
        let (kind, form) = (fields.optional::<String>("kind")?, fields.optional::<String>("form")?);
        IdKind::named(kind.as_deref(), form.as_deref())
    }

    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            IdKind::ObjectId => ("objectid", "binary"),
            IdKind::Uuid7 => ("uuid7", "binary"),
            IdKind::Uuid7Text => ("uuid7", "text"),
            IdKind::Ulid => ("ulid", "text"),
            IdKind::UlidBinary => ("ulid", "binary"),
        }
    }

    /// The step in which this kind counts time.
    pub(crate) fn tick_millis(self) -> i64 {
        if self == IdKind::ObjectId { 1000 } else { 1 }
    }

    pub(crate) fn tick(self, millis: i64) -> i64 {
        millis.div_euclid(self.tick_millis())
    }

    pub(crate) fn last_tick(self) -> i64 {
        if self == IdKind::ObjectId { u32::MAX.into() } else { (1 << 48) - 1 }
    }

    /// The least valid id of a tick.
    pub(crate) fn least(self, tick: i64) -> Bson {
        match self {
            IdKind::ObjectId => self.write((tick as u128) << 96),
            IdKind::Uuid7 | IdKind::Uuid7Text => {
                self.write((tick as u128) << RANDOM_BITS | UUID7_MARKS)
            }
            IdKind::Ulid | IdKind::UlidBinary => self.write((tick as u128) << RANDOM_BITS),
        }
    }

    /// The least id at or after the start of the tick that holds a time, which may be any time.
    pub(crate) fn least_at(self, millis: i64) -> Bson {
        self.least(self.tick(millis).clamp(0, self.last_tick()))
    }

    pub(crate) fn greatest(self) -> Bson {
        self.write(u128::MAX)
    }

    /// The id with these bits. An ObjectId takes the upper 96.
    pub(crate) fn write(self, bits: u128) -> Bson {
        let bytes = bits.to_be_bytes();
        match self {
            IdKind::ObjectId => ObjectId::from_bytes(std::array::from_fn(|at| bytes[at])).into(),
            IdKind::Uuid7 => Uuid::from_bytes(bytes).into(),
            IdKind::Uuid7Text => Uuid::from_bytes(bytes).to_string().into(),
            IdKind::UlidBinary => {
                Binary { subtype: BinarySubtype::Generic, bytes: bytes.into() }.into()
            }
            IdKind::Ulid => {
                let digit =
                    |at: u32| CROCKFORD.as_bytes()[(bits >> (5 * at)) as usize % 32] as char;
                Bson::String((0..26).rev().map(digit).collect())
            }
        }
    }

    /// The bits of an id in any spelling of this kind.
    pub(crate) fn bits(self, id: &Bson) -> Option<u128> {
        let of_object_id = |id: ObjectId| {
            u128::from_be_bytes(std::array::from_fn(|at| id.bytes().get(at).copied().unwrap_or(0)))
        };
        let bits = match (self.names().0, id) {
            ("objectid", Bson::ObjectId(id)) => of_object_id(*id),
            ("objectid", Bson::String(text)) => of_object_id(ObjectId::parse_str(text).ok()?),
            ("uuid7", Bson::Binary(binary)) => u128::from_be_bytes(binary.to_uuid().ok()?.bytes()),
            ("uuid7", Bson::String(text)) => {
                u128::from_be_bytes(Uuid::parse_str(text).ok()?.bytes())
            }
            ("ulid", Bson::Binary(Binary { subtype: BinarySubtype::Generic, bytes })) => {
                u128::from_be_bytes(bytes.as_slice().try_into().ok()?)
            }
            ("ulid", Bson::String(text)) if text.len() == 26 => {
                text.chars().try_fold(0u128, |bits, c| {
                    Some(bits.checked_mul(32)? | CROCKFORD.find(c.to_ascii_uppercase())? as u128)
                })?
            }
            _ => return None,
        };
        (self.names().0 != "uuid7" || bits & UUID_MARKS_MASK == UUID7_MARKS).then_some(bits)
    }

    /// The time in an id in any spelling of this kind, in milliseconds.
    pub(super) fn read_loosely(self, id: &Bson) -> Option<i64> {
        let shift = if self == IdKind::ObjectId { 96 } else { RANDOM_BITS };
        Some((self.bits(id)? >> shift) as i64 * self.tick_millis())
    }

    /// The time in an id that is stored in exactly this form, and so sorts among its kind.
    pub(crate) fn read(self, id: &Bson) -> Option<i64> {
        self.read_loosely(id).filter(|_| self.bits(id).is_some_and(|bits| self.write(bits) == *id))
    }
}

impl fmt::Display for IdKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            IdKind::ObjectId => "ObjectId",
            IdKind::Uuid7 => "UUIDv7",
            IdKind::Uuid7Text => "text UUIDv7",
            IdKind::Ulid => "ULID",
            IdKind::UlidBinary => "binary ULID",
        })
    }
}
