//! Filters rewritten to use a key that the collection already has, with the same rows.

mod key;
pub(crate) mod time;

pub(crate) use key::{KeyTree, required};
pub use time::TimeKey;
