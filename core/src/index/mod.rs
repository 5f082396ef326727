//! Index specifications, in one form whether a user wrote them or a server echoed them.

mod collation;
mod kind;
mod limits;
mod list;
mod options;
mod prompted;
mod read;
mod redundant;
mod report;
mod same;
mod spec;

pub(crate) use collation::{Collation, same_collation};
pub(crate) use kind::Kind;
pub(crate) use list::{CollectionIndexes, Listing};
pub(crate) use options::Options;
pub use redundant::redundant;
pub(crate) use redundant::{Needs, redundant_among};
pub(crate) use report::table;
pub(crate) use same::projected;
pub use spec::Index;
