//! Filters rewritten to use a key that the collection already has, with the same rows.

mod key;

pub(crate) use key::KeyTree;
