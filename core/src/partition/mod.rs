//! Parts of a collection for workers: every document is in exactly one.
//!
//! A part's filter is right on its own. The hint, `min` and `max` beside it only make it fast.

mod batches;
mod count;
mod cuts;
mod cutter;
mod fit;
mod hashed;
mod md5;
mod narrow;
mod next;
mod part;
mod plan_file;
mod position;
mod ranged;
pub(crate) mod report;
mod saved;
#[cfg(feature = "wire")]
mod scoped;
mod split;
#[cfg(feature = "wire")]
pub(crate) mod wire;

use crate::error::{Result, error};

pub use self::md5::{md5_bucket, md5_int32};
pub(crate) use batches::Reader;
pub(crate) use count::count_hash_parts;
pub(crate) use fit::Fitted;
pub(crate) use hashed::HashSpan;
pub use hashed::{HashParts, hash_parts, part_of};
pub use next::NextBatch;
pub use part::Part;
pub(crate) use part::Span;
pub(crate) use position::Position;
pub use ranged::time_parts;
pub(crate) use ranged::{RangeSpan, key_position};
pub use split::{Parts, Split, split, split_by_size};

/// The most parts that one call plans.
pub(crate) const MAX_PARTS: u64 = 100_000;

/// Refuses a count that is zero or too large to plan.
pub(crate) fn check_count(count: i128, most: u64) -> Result<u64> {
    match u64::try_from(count) {
        Ok(count) if (1..=most).contains(&count) => Ok(count),
        _ => {
            let limit = if count < 1 { "at least 1".into() } else { format!("at most {most}") };
            Err(error!(BadPartCount, "cannot split into {count} parts")
                .with_hint(format!("ask for {limit}")))
        }
    }
}
