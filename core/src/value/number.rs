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
        Bson::Decimal128(n) => match parts(n) {
            Some((negative, coefficient, exponent)) => {
                round_half_even(negative, coefficient, exponent)
            }
            None => number(value).unwrap_or_default() as i64,
        },
        _ => number(value).unwrap_or_default() as i64,
    }
}

fn round_half_even(negative: bool, coefficient: u128, exponent: i32) -> i64 {
    let magnitude = match (10u128.checked_pow(exponent.unsigned_abs()), exponent < 0) {
        (None, true) => 0,
        (Some(unit), true) => {
            let (whole, rest) = (coefficient / unit, coefficient % unit);
            whole + u128::from(rest * 2 > unit || (rest * 2 == unit && whole % 2 == 1))
        }
        (unit, false) => coefficient.saturating_mul(unit.unwrap_or(u128::MAX)),
    };
    let magnitude = magnitude.min(1 << 64) as i128;
    let signed = if negative { -magnitude } else { magnitude };
    signed.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// The sign, coefficient and exponent of a finite decimal (IEEE 754 binary integer encoding).
fn parts(decimal: &Decimal128) -> Option<(bool, u128, i32)> {
    let bits = u128::from_le_bytes(decimal.bytes());
    let coefficient = bits & ((1 << 113) - 1);
    let is_canonical = (bits >> 125) & 0b11 != 0b11 && coefficient < 10u128.pow(34);
    let exponent = ((bits >> 113) & 0x3fff) as i32 - 6176;
    let is_finite = (bits >> 123) & 0b1111 != 0b1111;
    is_finite.then_some((bits >> 127 == 1, if is_canonical { coefficient } else { 0 }, exponent))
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
            Bson::Decimal128(n) if let Some((negative, coefficient, exponent)) = parts(n) => {
                Exact::new(negative, &coefficient.to_string(), exponent)
            }
            _ if rounded.is_infinite() => Exact::new(rounded < 0.0, "1", i32::MAX - 1),
            // No double has more than 1,074 decimal places.
            _ => Exact::new(
                rounded < 0.0,
                &format!("{:.1074}", rounded.abs()).replace('.', ""),
                -1074,
            ),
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
