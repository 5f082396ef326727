//! Index specifications, in one form whether a user wrote them or a server echoed them.

mod limits;
mod redundant;
mod same;
mod spec;

pub use redundant::redundant;
pub(crate) use redundant::{Needs, redundant_among};
pub(crate) use same::{projected, same_collation};
pub use spec::Index;
pub(crate) use spec::Kind;
