//! Ranks the keys that a collection could be sharded by, with no cluster.
//!
//! For each key, a sample of the data is cut into chunks and dealt to the shards as evenly as its
//! values allow. The log's real operations are then routed over those chunks as a mongos would.

mod balance;
mod bounds;
mod candidates;
mod commands;
mod hazards;
mod joins;
mod key;
mod layout;
mod rank;
mod ranking;
mod reason;
mod report;
mod route;
mod scatter;
mod score;
mod subject;
mod traffic;
mod unknowns;
#[cfg(feature = "wire")]
pub(crate) mod wire;
mod writes;

pub use rank::{RankShardKeys, rank_shard_keys};
pub use ranking::{RoutedShape, ShardKeyCandidate, ShardKeyRanking};
pub(crate) use scatter::{checked_key, reaches_every_shard};
