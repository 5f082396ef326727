//! The columns that hold single values, and the rule of what fits each.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Decimal128Array, FixedSizeBinaryArray,
    Float64Array, Int32Array, Int64Array, LargeBinaryArray, LargeStringArray, StringArray,
    make_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};

use super::{
    MAX_PRECISION, STORED_AS,
    element::{BOOLEAN, DATE, DOUBLE, Decimal, GENERIC_BINARY, INT32, INT64, OBJECT_ID, Value},
};
use crate::error::{Result, error};

const OBJECT_ID_BYTES: usize = 12;

/// How a column took a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// The column says all there is to say.
    Exact,
    /// The column has the same number, but would be read back as another type or scale.
    Equal,
    /// The column took nothing.
    Unfit,
}

/// Values of varying length, end to end.
#[derive(Default)]
pub(super) struct Runs {
    pub bytes: Vec<u8>,
    lengths: Vec<usize>,
    taken: usize,
}

impl Runs {
    /// Makes one value of the bytes that were added since the last.
    pub(super) fn end(&mut self) {
        self.lengths.push(self.bytes.len() - self.taken);
        self.taken = self.bytes.len();
    }

    fn push(&mut self, bytes: Option<&[u8]>) -> Fit {
        let Some(bytes) = bytes else { return Fit::Unfit };
        self.bytes.extend_from_slice(bytes);
        self.end();
        Fit::Exact
    }

    /// The decoder ends a batch long before its offsets could overflow.
    pub(super) fn finish(
        self,
        kind: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef, ArrowError> {
        let Runs { bytes, lengths, .. } = self;
        let bytes = arrow_buffer::Buffer::from_vec(bytes);
        Ok(match kind {
            DataType::Utf8 => {
                Arc::new(StringArray::try_new(OffsetBuffer::from_lengths(lengths), bytes, nulls)?)
            }
            DataType::LargeUtf8 => {
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(LargeStringArray::try_new(offsets, bytes, nulls)?)
            }
            DataType::Binary => {
                Arc::new(BinaryArray::try_new(OffsetBuffer::from_lengths(lengths), bytes, nulls)?)
            }
            _ => {
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(LargeBinaryArray::try_new(offsets, bytes, nulls)?)
            }
        })
    }
}

pub(super) enum Scalars {
    Boolean(Vec<bool>),
    Int32(Vec<i32>),
    /// Stands for an int32 where that is wide enough, as drivers write integers.
    Integer(Vec<i64>),
    Long(Vec<i64>),
    Double(Vec<f64>),
    /// Stands for an int32 where it equals one, as JavaScript writes numbers.
    Number(Vec<f64>),
    Decimal {
        values: Vec<i128>,
        bound: u128,
        scale: i32,
    },
    Date(Vec<i64>, TimeUnit),
    Text(Runs),
    HexId(Runs),
    Uuid(Runs),
    Binary(Runs),
    RawId(Vec<u8>),
}

impl Scalars {
    pub(super) fn new(field: &Field) -> Result<Scalars> {
        use DataType as T;
        let stored_as = field.metadata().get(STORED_AS).map(String::as_str);
        Ok(match (field.data_type(), stored_as) {
            (T::Boolean, None) => Scalars::Boolean(Vec::new()),
            (T::Int32, None) => Scalars::Int32(Vec::new()),
            (T::Int64, None) => Scalars::Integer(Vec::new()),
            (T::Int64, Some("long")) => Scalars::Long(Vec::new()),
            (T::Float64, None) => Scalars::Double(Vec::new()),
            (T::Float64, Some("number")) => Scalars::Number(Vec::new()),
            (&T::Decimal128(precision @ 1..=MAX_PRECISION, scale), None)
                if i16::from(scale) <= i16::from(precision) =>
            {
                let bound = 10_u128.pow(precision.into());
                Scalars::Decimal { values: Vec::new(), bound, scale: scale.into() }
            }
            (T::Timestamp(unit, _), None) => Scalars::Date(Vec::new(), *unit),
            (T::Utf8 | T::LargeUtf8, None) => Scalars::Text(Runs::default()),
            (T::Utf8 | T::LargeUtf8, Some("objectId")) => Scalars::HexId(Runs::default()),
            (T::Utf8 | T::LargeUtf8, Some("uuid")) => Scalars::Uuid(Runs::default()),
            (T::Binary | T::LargeBinary, None) => Scalars::Binary(Runs::default()),
            (T::FixedSizeBinary(12), None | Some("objectId")) => Scalars::RawId(Vec::new()),
            (kind, None) => return Err(unsupported(field.name(), kind)),
            (kind, Some(stored_as)) => {
                let name = field.name();
                return Err(error!(BadArgument, "`{name}` is {kind}, and cannot be {stored_as:?}")
                    .with_hint(
                        "`keywise.bson` is objectId or uuid on a string, long on an int64, or \
                         number on a float64",
                    ));
            }
        })
    }

    #[inline]
    pub(super) fn push(&mut self, value: Value) -> Fit {
        match (self, value.kind) {
            (Scalars::Boolean(values), BOOLEAN) => taken(values, value.bytes != [0], true),
            (Scalars::Int32(values), INT32) => taken(values, value.int32(), true),
            (Scalars::Int32(values), INT64) => match i32::try_from(value.int64()) {
                Ok(number) => taken(values, number, false),
                Err(_) => Fit::Unfit,
            },
            (Scalars::Integer(values), INT32) => taken(values, value.int32().into(), true),
            (Scalars::Integer(values), INT64) => {
                taken(values, value.int64(), i32::try_from(value.int64()).is_err())
            }
            (Scalars::Long(values), INT32) => taken(values, value.int32().into(), false),
            (Scalars::Long(values), INT64) => taken(values, value.int64(), true),
            (Scalars::Double(values), DOUBLE) => taken(values, value.double(), true),
            (Scalars::Double(values), INT32) => taken(values, value.int32().into(), false),
            (Scalars::Number(values), DOUBLE) => {
                taken(values, value.double(), !equals_an_int32(value.double()))
            }
            (Scalars::Number(values), INT32) => taken(values, value.int32().into(), true),
            (Scalars::Double(values) | Scalars::Number(values), INT64)
                if fits_a_double(value.int64()) =>
            {
                taken(values, value.int64() as f64, false)
            }
            (Scalars::Decimal { values, bound, scale }, _) => {
                push_decimal(values, value, *bound, *scale)
            }
            (Scalars::Date(values, unit), DATE) => match in_unit(value.int64(), *unit) {
                Some(time) => taken(values, time, true),
                None => Fit::Unfit,
            },
            (Scalars::Text(runs), _) => runs.push(value.text()),
            (Scalars::HexId(runs), OBJECT_ID) => {
                push_hex(value.bytes, &mut runs.bytes);
                runs.end();
                Fit::Exact
            }
            (Scalars::Uuid(runs), _) => push_uuid(runs, value),
            (Scalars::Binary(runs), _) => runs.push(value.binary(GENERIC_BINARY)),
            (Scalars::RawId(bytes), OBJECT_ID) => {
                bytes.extend_from_slice(value.bytes);
                Fit::Exact
            }
            _ => Fit::Unfit,
        }
    }

    /// Fills the place of a null.
    pub(super) fn skip(&mut self) {
        match self {
            Scalars::Boolean(values) => values.push(false),
            Scalars::Int32(values) => values.push(0),
            Scalars::Integer(values) | Scalars::Long(values) | Scalars::Date(values, _) => {
                values.push(0);
            }
            Scalars::Double(values) | Scalars::Number(values) => values.push(0.0),
            Scalars::Decimal { values, .. } => values.push(0),
            Scalars::Text(runs)
            | Scalars::HexId(runs)
            | Scalars::Uuid(runs)
            | Scalars::Binary(runs) => runs.end(),
            Scalars::RawId(bytes) => bytes.extend([0; OBJECT_ID_BYTES]),
        }
    }

    pub(super) fn finish(
        self,
        kind: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef, ArrowError> {
        Ok(match self {
            Scalars::Boolean(values) => Arc::new(BooleanArray::new(values.into(), nulls)),
            Scalars::Int32(values) => Arc::new(Int32Array::try_new(values.into(), nulls)?),
            Scalars::Integer(values) | Scalars::Long(values) | Scalars::Date(values, _) => {
                let numbers = Int64Array::try_new(values.into(), nulls)?.into_data();
                make_array(numbers.into_builder().data_type(kind.clone()).build()?)
            }
            Scalars::Double(values) | Scalars::Number(values) => {
                Arc::new(Float64Array::try_new(values.into(), nulls)?)
            }
            Scalars::Decimal { values, .. } => Arc::new(
                Decimal128Array::try_new(values.into(), nulls)?.with_data_type(kind.clone()),
            ),
            Scalars::Text(runs)
            | Scalars::HexId(runs)
            | Scalars::Uuid(runs)
            | Scalars::Binary(runs) => runs.finish(kind, nulls)?,
            Scalars::RawId(bytes) => {
                let bytes = arrow_buffer::Buffer::from_vec(bytes);
                Arc::new(FixedSizeBinaryArray::try_new(OBJECT_ID_BYTES as i32, bytes, nulls)?)
            }
        })
    }
}

pub(super) fn unsupported(name: &str, kind: impl std::fmt::Display) -> crate::error::Error {
    error!(BadArgument, "the column `{name}` is {kind}, which stands for no BSON type").with_hint(
        "use bool, int32, int64, float64, decimal128, timestamp, string, binary, a list or a struct",
    )
}

#[inline]
fn taken<T>(values: &mut Vec<T>, value: T, is_exact: bool) -> Fit {
    values.push(value);
    if is_exact { Fit::Exact } else { Fit::Equal }
}

/// By its bits, since no integer is -0.0.
pub(super) fn equals_an_int32(number: f64) -> bool {
    f64::from(number as i32).to_bits() == number.to_bits()
}

/// In 128 bits, since a cast back to 64 would saturate and make `i64::MAX` look exact.
pub(super) fn fits_a_double(number: i64) -> bool {
    number as f64 as i128 == i128::from(number)
}

fn in_unit(millis: i64, unit: TimeUnit) -> Option<i64> {
    match unit {
        TimeUnit::Second => (millis % 1000 == 0).then_some(millis / 1000),
        TimeUnit::Millisecond => Some(millis),
        TimeUnit::Microsecond => millis.checked_mul(1000),
        TimeUnit::Nanosecond => millis.checked_mul(1_000_000),
    }
}

fn push_decimal(values: &mut Vec<i128>, value: Value, bound: u128, scale: i32) -> Fit {
    let integer = value.integer();
    let whole = integer.map(|number| Decimal {
        coefficient: number.into(),
        exponent: 0,
        is_negative_zero: false,
    });
    let Some(decimal) = whole.or_else(|| value.decimal()) else { return Fit::Unfit };
    let shift = decimal.exponent + scale;
    match shifted(decimal.coefficient, shift) {
        Some(scaled) if scaled.unsigned_abs() < bound => {
            taken(values, scaled, integer.is_none() && shift == 0 && !decimal.is_negative_zero)
        }
        _ => Fit::Unfit,
    }
}

/// `coefficient` times ten to the `shift`, if that is a whole number of 128 bits.
fn shifted(coefficient: i128, shift: i32) -> Option<i128> {
    if coefficient == 0 || shift == 0 {
        return Some(coefficient);
    }
    let factor = 10_i128.checked_pow(shift.unsigned_abs())?;
    if shift > 0 {
        coefficient.checked_mul(factor)
    } else {
        (coefficient % factor == 0).then(|| coefficient / factor)
    }
}

fn push_hex(bytes: &[u8], text: &mut Vec<u8>) {
    let start = text.len();
    text.resize(start + 2 * bytes.len(), 0);
    // It fails only on a slice of the wrong length.
    let _ = hex::encode_to_slice(bytes, &mut text[start..]);
}

fn push_uuid(runs: &mut Runs, value: Value) -> Fit {
    let Some(uuid) = value.uuid() else { return Fit::Unfit };
    push_hex(&uuid[..4], &mut runs.bytes);
    for group in [4..6, 6..8, 8..10, 10..16] {
        runs.bytes.push(b'-');
        push_hex(&uuid[group], &mut runs.bytes);
    }
    runs.end();
    Fit::Exact
}
