//! The four number types as one ordered line. Comparison is exact, as the server's is:
//! the double 0.1 is above the decimal 0.1, and the long 2^53 + 1 above the double 2^53.

use std::cmp::Ordering;

use bson::{Bson, Decimal128};

/// A number of any type as a double, rounded if need be.
pub(crate) fn number(value: &Bson) -> Option<f64> {
    match value {
        Bson::Int32(n) => Some(f64::from(*n)),
        Bson::Int64(n) => Some(*n as f64),
        Bson::Double(n) => Some(*n),
        Bson::Decimal128(n) => n.to_string().parse().ok(),
        _ => None,
    }
}

/// A whole number of any type.
pub(crate) fn integer(value: &Bson) -> Option<i64> {
    match value {
        Bson::Int64(n) => Some(*n),
        _ => number(value).filter(|n| n.fract() == 0.0 && n.abs() < TWO_TO_63).map(|n| n as i64),
    }
}

pub(crate) fn is_nan(value: &Bson) -> bool {
    number(value).is_some_and(f64::is_nan)
}

/// No double has more decimal places than this, so printing that many is exact.
const DOUBLE_PLACES: usize = 1074;
/// The first double above every `i64`.
const TWO_TO_63: f64 = 9_223_372_036_854_775_808.0;

/// NaN equals NaN and lies below every other number.
pub(super) fn compare(a: &Bson, b: &Bson) -> Ordering {
    let whole = |value: &Bson| value.as_i64().or(value.as_i32().map(i64::from));
    if let (Some(a), Some(b)) = (whole(a), whole(b)) {
        return a.cmp(&b);
    }
    let (x, y) = (number(a).unwrap_or(f64::NAN), number(b).unwrap_or(f64::NAN));
    let is_double = |value: &Bson| matches!(value, Bson::Double(_) | Bson::Int32(_));
    // Rounding to a double never reverses an order, so only a tie needs the digits.
    match x.partial_cmp(&y) {
        None => y.is_nan().cmp(&x.is_nan()),
        Some(Ordering::Equal) if !(is_double(a) && is_double(b)) => {
            Exact::of(a).compare(&Exact::of(b))
        }
        Some(order) => order,
    }
}

/// The integer that a hashed index stores a number as.
pub(super) fn hashed_integer(value: &Bson) -> i64 {
    match value {
        Bson::Int64(n) => *n,
        // The server lets this one double overflow, and its indexes depend on that.
        Bson::Double(n) if *n == TWO_TO_63 => i64::MIN,
        Bson::Decimal128(n) => match Finite::of(n) {
            Some(decimal) => decimal.round_half_even(),
            None => number(value).unwrap_or_default() as i64,
        },
        _ => number(value).unwrap_or_default() as i64,
    }
}

/// A finite decimal, which is `±coefficient × 10^exponent`.
struct Finite {
    negative: bool,
    coefficient: u128,
    exponent: i32,
}

impl Finite {
    /// Reads the binary integer encoding of IEEE 754. `None` for NaN and the infinities.
    fn of(decimal: &Decimal128) -> Option<Finite> {
        const COEFFICIENT_BITS: u32 = 113;
        const EXPONENT_MASK: u128 = 0x3fff;
        const EXPONENT_BIAS: i32 = 6176;
        const MAX_DIGITS: u32 = 34;
        let bits = u128::from_le_bytes(decimal.bytes());
        let after_sign = (bits >> 123) & 0b1111;
        if after_sign == 0b1111 {
            return None;
        }
        // The standard reads a coefficient that is too large as zero. One marked `11` always is.
        let coefficient = bits & ((1 << COEFFICIENT_BITS) - 1);
        let is_canonical = after_sign >> 2 != 0b11 && coefficient < 10u128.pow(MAX_DIGITS);
        Some(Finite {
            negative: bits >> 127 == 1,
            coefficient: if is_canonical { coefficient } else { 0 },
            exponent: ((bits >> COEFFICIENT_BITS) & EXPONENT_MASK) as i32 - EXPONENT_BIAS,
        })
    }

    /// The nearest `i64`, and of two as near the even one.
    fn round_half_even(self) -> i64 {
        let Finite { negative, coefficient, exponent } = self;
        let unit = 10u128.checked_pow(exponent.unsigned_abs()).unwrap_or(u128::MAX);
        let magnitude = if exponent < 0 {
            let (whole, rest) = (coefficient / unit, coefficient % unit);
            whole + u128::from(rest * 2 > unit || (rest * 2 == unit && whole % 2 == 1))
        } else {
            coefficient.saturating_mul(unit)
        };
        let magnitude = i128::try_from(magnitude).unwrap_or(i128::MAX);
        let signed = if negative { -magnitude } else { magnitude };
        signed.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

/// A number as `sign × 0.digits × 10^scale`, with no zero at either end of the digits.
struct Exact {
    sign: i8,
    scale: i32,
    digits: String,
}

impl Exact {
    fn of(value: &Bson) -> Exact {
        let rounded = number(value).unwrap_or_default();
        match value {
            Bson::Int64(n) => Exact::new(*n < 0, &n.unsigned_abs().to_string(), 0),
            Bson::Decimal128(n)
                if let Some(Finite { negative, coefficient, exponent }) = Finite::of(n) =>
            {
                Exact::new(negative, &coefficient.to_string(), exponent)
            }
            _ if rounded.is_infinite() => Exact::new(rounded < 0.0, "1", i32::MAX - 1),
            _ => {
                let digits = format!("{:.DOUBLE_PLACES$}", rounded.abs()).replace('.', "");
                Exact::new(rounded < 0.0, &digits, -(DOUBLE_PLACES as i32))
            }
        }
    }

    fn new(negative: bool, coefficient: &str, exponent: i32) -> Exact {
        let digits = coefficient.trim_start_matches('0');
        if digits.is_empty() {
            return Exact { sign: 0, scale: 0, digits: String::new() };
        }
        Exact {
            sign: if negative { -1 } else { 1 },
            scale: exponent + digits.len() as i32,
            digits: digits.trim_end_matches('0').to_owned(),
        }
    }

    fn compare(&self, other: &Exact) -> Ordering {
        let magnitude = (self.scale, &self.digits).cmp(&(other.scale, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { magnitude.reverse() } else { magnitude })
    }
}
