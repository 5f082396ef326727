//! Proves a change of indexes on a copy of the data, before it is made in production.
//!
//! The source is only read. Every write goes to databases that the rehearsal itself creates on a
//! scratch server, and the log's writes are only explained there, so none of them changes anything.

mod act;
mod apart;
mod build;
mod cached;
mod change;
mod copy;
mod explained;
mod html;
mod portion;
mod rehearsal;
mod replay;
mod report;
mod script;
mod stage;
mod tally;
mod unproved;
#[cfg(feature = "wire")]
pub(crate) mod wire;
mod work;

pub use rehearsal::{
    BuiltIndex, CopiedCollection, DroppedIndex, Rehearsal, RehearsedShape, UnusedIndex,
};
pub use stage::clean_up_rehearsal;
pub use work::{Rehearse, rehearse};
