//! A workload and its indexes in, and the changes that save most out.
//!
//! Each shape gets an `account`, which asks the planner what its real runs would read under any set
//! of indexes. A `ledger` sums a collection's accounts with the `upkeep` of its indexes. The `search`
//! starts from each shape's own `seeds`, and makes `edits` for as long as the sum falls.

mod account;
mod advice;
mod advisor;
mod arrays;
mod budget;
mod calibrate;
mod case;
mod catalog;
mod demand;
mod design;
mod drops;
mod edits;
mod estimate;
mod facts;
mod html;
mod improve;
mod into_model;
mod join;
#[cfg(test)]
mod laws;
mod ledger;
mod notes;
mod order;
mod outcome;
mod pool;
mod proposal;
mod report;
mod search;
mod seeds;
mod series;
pub(crate) mod shell;
mod survey;
mod terms;
mod time_index;
mod trial;
mod typical;
mod unserved;
mod upkeep;
#[cfg(feature = "wire")]
pub(crate) mod wire;

pub use advice::{Advice, CreateIndex, DropIndex};
pub use advisor::{Advisor, advise};
use budget::Budget;
pub use catalog::Catalog;
pub(crate) use estimate::{Estimate, estimate};
use facts::Facts;
pub use proposal::Proposal;
