//! Buckets that Postgres can compute too.

use md5::{Digest, Md5};

use super::check_count;
use crate::error::Result;

/// Postgres's `('x' || substr(md5(text), 1, 8))::bit(32)::int`, which is signed.
///
/// ```
/// assert_eq!(keywise::md5_int32("a"), 0x0cc175b9);
/// ```
pub fn md5_int32(text: &str) -> i32 {
    let digest = Md5::digest(text);
    i32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])
}

/// [`md5_int32`] modulo `count`, from 0 to `count - 1`. SQL's `%` would keep the sign.
///
/// Fails with [`Code::BadPartCount`](crate::Code::BadPartCount) if `count` is 0, or too large for
/// Postgres's `int`.
///
/// ```
/// assert_eq!(keywise::md5_bucket("a", 10)?, 0x0cc175b9 % 10);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn md5_bucket(text: &str, count: u64) -> Result<u64> {
    let count = check_count(count.into(), i32::MAX as u64)?;
    Ok(md5_int32(text).rem_euclid(count as i32) as u64)
}
