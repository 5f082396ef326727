//! The layouts of ids that sort by their time.

use std::fmt;

use bson::{Binary, Bson, Uuid, oid::ObjectId, spec::BinarySubtype};

use crate::{
    error::{Result, error},
    value::Fields,
};

/// A kind of id, and the form in which it is stored.
///
/// ```
/// use keywise::{IdKind, bson::DateTime};
/// let id = keywise::min_id(DateTime::from_millis(1), IdKind::Ulid)?;
/// assert_eq!(id.as_str(), Some("00000000010000000000000000"));
/// # Ok::<(), keywise::Error>(())
/// ```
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
const ULID_DIGITS: u32 = 26;
/// The bits that follow the time in a UUIDv7 or a ULID.
const RANDOM_BITS: u32 = 80;
/// The bits that follow the time in an ObjectId that is padded to 128 bits.
const OBJECT_ID_TAIL_BITS: u32 = 96;
/// A UUID's version and variant, as version 7 has them.
const UUID7_MARKS: u128 = 0x7000_8000 << 48;
const UUID_MARKS_MASK: u128 = 0xf000_c000 << 48;

impl IdKind {
    pub(crate) const ALL: [IdKind; 5] =
        [IdKind::ObjectId, IdKind::Uuid7, IdKind::Uuid7Text, IdKind::Ulid, IdKind::UlidBinary];

    /// The kind that the other languages spell as `kind` and `form`.
    pub(crate) fn named(kind: Option<&str>, form: Option<&str>) -> Result<IdKind> {
        let kind = kind.unwrap_or("objectid");
        let of_kind = IdKind::ALL.into_iter().filter(|known| known.name() == kind);
        let forms: Vec<&str> = of_kind.clone().map(IdKind::form).collect();
        let Some(usual_form) = forms.first() else {
            return Err(error!(BadArgument, "unknown kind of id {kind:?}")
                .suggesting(kind, &["objectid", "uuid7", "ulid"]));
        };
        let form = form.unwrap_or(usual_form);
        of_kind.into_iter().find(|known| known.form() == form).ok_or_else(|| {
            error!(BadArgument, "a {kind} has no {form:?} form").suggesting(form, &forms)
        })
    }

    /// The kind that the fields `kind` and `form` name.
    pub(crate) fn from_fields(fields: &mut Fields) -> Result<IdKind> {
        let (kind, form) = (fields.optional::<String>("kind")?, fields.optional::<String>("form")?);
        IdKind::named(kind.as_deref(), form.as_deref())
    }

    /// Its `kind` and its `form`.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        (self.name(), self.form())
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            IdKind::ObjectId => "objectid",
            IdKind::Uuid7 | IdKind::Uuid7Text => "uuid7",
            IdKind::Ulid | IdKind::UlidBinary => "ulid",
        }
    }

    pub(crate) fn form(self) -> &'static str {
        match self {
            IdKind::ObjectId | IdKind::Uuid7 | IdKind::UlidBinary => "binary",
            IdKind::Uuid7Text | IdKind::Ulid => "text",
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
            IdKind::ObjectId => self.write((tick as u128) << OBJECT_ID_TAIL_BITS),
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
                Bson::String((0..ULID_DIGITS).rev().map(digit).collect())
            }
        }
    }

    /// The bits of an id in any spelling of this kind.
    pub(crate) fn bits(self, id: &Bson) -> Option<u128> {
        match self {
            IdKind::ObjectId => object_id_bits(id),
            IdKind::Uuid7 | IdKind::Uuid7Text => uuid7_bits(id),
            IdKind::Ulid | IdKind::UlidBinary => ulid_bits(id),
        }
    }

    /// The time in an id in any spelling of this kind, in milliseconds.
    pub(super) fn read_loosely(self, id: &Bson) -> Option<i64> {
        let shift = if self == IdKind::ObjectId { OBJECT_ID_TAIL_BITS } else { RANDOM_BITS };
        Some((self.bits(id)? >> shift) as i64 * self.tick_millis())
    }

    /// The time in an id that is stored in exactly this form, and so sorts among its kind.
    pub(crate) fn read(self, id: &Bson) -> Option<i64> {
        self.read_loosely(id).filter(|_| self.bits(id).is_some_and(|bits| self.write(bits) == *id))
    }
}

fn object_id_bits(id: &Bson) -> Option<u128> {
    let bytes = match id {
        Bson::ObjectId(id) => id.bytes(),
        Bson::String(text) => ObjectId::parse_str(text).ok()?.bytes(),
        _ => return None,
    };
    Some(u128::from_be_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))))
}

fn uuid7_bits(id: &Bson) -> Option<u128> {
    let uuid = match id {
        Bson::Binary(binary) => binary.to_uuid().ok()?,
        Bson::String(text) => Uuid::parse_str(text).ok()?,
        _ => return None,
    };
    let bits = u128::from_be_bytes(uuid.bytes());
    (bits & UUID_MARKS_MASK == UUID7_MARKS).then_some(bits)
}

fn ulid_bits(id: &Bson) -> Option<u128> {
    match id {
        Bson::Binary(Binary { subtype: BinarySubtype::Generic, bytes }) => {
            Some(u128::from_be_bytes(bytes.as_slice().try_into().ok()?))
        }
        Bson::String(text) if text.len() == ULID_DIGITS as usize => {
            text.chars().try_fold(0u128, |bits, digit| {
                let digit = CROCKFORD.find(digit.to_ascii_uppercase())?;
                Some(bits.checked_mul(32)? | digit as u128)
            })
        }
        _ => None,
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
