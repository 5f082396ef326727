//! What a ranking of shard keys found.

use bson::Document;

use crate::{finding::Finding, target::Namespace};

/// The keys that a collection could be sharded by, the best first. It displays as a report, and
/// holds no value from a query or a document.
///
/// ```
/// fn best(ranking: &keywise::ShardKeyRanking) -> &keywise::bson::Document {
///     &ranking.candidates[0].key
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShardKeyRanking {
    /// The collection.
    pub namespace: Namespace,
    /// The number of shards that the figures are for.
    pub shards: u64,
    /// The workload's reads and writes of the collection. An insert command counts once.
    pub operations: u64,
    /// There is at least one.
    pub candidates: Vec<ShardKeyCandidate>,
    /// Why the first beats the second, in a sentence.
    pub reason: String,
    /// What could not be judged, and what the input lacks.
    pub findings: Vec<Finding>,
}

/// One key. Its figures are shares from 0 to 1, and those that need statistics are `None` without.
///
/// ```
/// fn is_usable(candidate: &keywise::ShardKeyCandidate) -> bool {
///     candidate.findings.iter().all(|finding| finding.severity != keywise::Severity::Error)
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShardKeyCandidate {
    /// The pattern, as `shardCollection` takes it.
    pub key: Document,
    /// Whether the collection is sharded by it now.
    pub is_current: bool,
    /// The operations that go to one shard.
    pub single_shard: f64,
    /// Those that go to several, but not to all.
    pub multi_shard: f64,
    /// Those that go to every shard that holds a part of the collection.
    pub all_shards: f64,
    /// The documents on the largest shard, after the best possible balancing.
    pub largest_shard: Option<f64>,
    /// The new documents that go to one shard.
    pub hottest_inserts: Option<f64>,
    /// The busiest shard's share of the work. An operation is one piece on each shard that it reaches.
    pub busiest_shard: Option<f64>,
    /// An estimate of how many values the key has.
    pub distinct_values: Option<u64>,
    /// The documents that hold its most common value.
    pub most_common: Option<f64>,
    /// How many values outgrow a chunk, or a shard's even share of the data.
    pub unsplittable_values: Option<u64>,
    /// Whether it grows or shrinks with the order of the inserts, by `analyzeShardKey`'s measure.
    pub is_monotonic: Option<bool>,
    /// Where each shape goes, the most frequent first.
    pub shapes: Vec<RoutedShape>,
    /// The mongosh commands that build its index and shard by it.
    pub commands: Vec<String>,
    /// The lines that say so in a model file.
    pub model: String,
    /// What would break, or spread badly. The most severe is first.
    pub findings: Vec<Finding>,
}

/// Where the runs of one shape go under one key, as shares from 0 to 1.
///
/// ```
/// fn is_targeted(shape: &keywise::RoutedShape) -> bool {
///     shape.single_shard == 1.0
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RoutedShape {
    /// The operation, the filter with `?` for its values, and the sort.
    pub shape: String,
    /// How often it ran.
    pub runs: u64,
    /// To one shard.
    pub single_shard: f64,
    /// To several, but not to all.
    pub multi_shard: f64,
    /// To all.
    pub all_shards: f64,
}
