//! Filters and sorts: building them, taking them apart, and testing a document against them.

mod check;
mod clustered;
mod conjunction;
mod expression;
mod filter;
mod geo;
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
mod text;

pub(crate) use check::{Check, Form};
pub(crate) use clustered::for_clustered;
pub(crate) use conjunction::Conjunction;
pub(crate) use filter::{and, or, paths, pinned};
pub(crate) use geo::{Geo, Relation};
pub(crate) use intervals::{Edge, Intervals};
pub(crate) use key_range::{KeyBound, between};
pub(crate) use leaf::{Leaf, TEXT, Test};
pub(crate) use matcher::{compare_collated, matches, reach_in};
pub(crate) use operator::{Logic, clauses, list, operators};
pub(crate) use pattern::{Patterns, is_anchored};
pub(crate) use range::{Bound, equals, range};
pub(crate) use redact::redacted;
pub use sort::Sort;
pub(crate) use text::Search;
