//! Index specifications, in one form whether a user wrote them or a server echoed them.

mod spec;

pub use spec::Index;
pub(crate) use spec::Kind;
