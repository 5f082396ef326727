//! Filters and sorts: building them, taking them apart, and testing a document against them.

mod clustered;
mod conjunction;
mod expression;
mod filter;
mod intervals;
mod key_range;
mod leaf;
mod matcher;
mod operator;
mod pattern;
mod range;
mod read;
mod redact;
mod sort;

pub(crate) use clustered::for_clustered;
pub(crate) use conjunction::Conjunction;
pub(crate) use filter::{and, or, paths, pinned};
pub(crate) use intervals::Intervals;
pub(crate) use key_range::{KeyBound, between};
pub(crate) use leaf::{Leaf, Test};
pub(crate) use matcher::{compare_collated, matches};
pub(crate) use operator::{Logic, clauses, list, operators};
pub(crate) use pattern::is_anchored;
pub(crate) use range::{Bound, equals, range};
pub(crate) use redact::redacted;
pub use sort::Sort;
