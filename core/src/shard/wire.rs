//! Rankings of shard keys, for Python and JavaScript.

use bson::{Bson, Document};

use super::{RankShardKeys, RoutedShape, ShardKeyCandidate, ShardKeyRanking};
use crate::{
    code::Code,
    error::{Error, Result, error},
    index::Index,
    job::Job,
    operation::{FindingReply, findings, operations, reply, request},
    query::Sort,
    syntax,
    target::{Namespace, Version},
    workload::wire::Shared,
};

operations! {
    "shard.rank" => rank,
    "shard.rank_on_server" => rank_on_server,
}

request! {
    struct RankKeys {
        namespace: Namespace,
        shards: Option<u64>,
        /// Each a key pattern, as data or as text.
        candidates: Option<Vec<Bson>>,
        indexes: Option<Bson>,
        version: Option<Version>,
    }
}

fn options(shared: &Shared, request: RankKeys) -> Result<RankShardKeys> {
    let mut ranking = super::rank_shard_keys(&shared.lock().workload, &request.namespace);
    if request.candidates.as_ref().is_some_and(Vec::is_empty) {
        return Err(error!(
            BadArgument,
            "the list of candidates is empty; name one, or leave it out"
        ));
    }
    for candidate in request.candidates.unwrap_or_default() {
        ranking = ranking.candidate(pattern(candidate)?);
    }
    if let Some(shards) = request.shards {
        ranking = ranking.shards(shards);
    }
    if let Some(indexes) = request.indexes {
        ranking = ranking.indexes(&Index::list(indexes)?);
    }
    if let Some(version) = request.version {
        ranking = ranking.version(version);
    }
    Ok(shared.stats.iter().fold(ranking, RankShardKeys::stats))
}

/// Text is a pattern in braces, or fields as a model file spells them: `tenant, _id:hashed`.
pub(crate) fn pattern(given: Bson) -> Result<Document> {
    let pairs = match given {
        Bson::String(text) if text.trim_start().starts_with(['{', '[']) => {
            let named =
                |error: Error| error.recoded(Code::Syntax, format_args!("the key {text:?}"));
            Sort::pairs(syntax::parse(&text).map_err(named)?)?
        }
        Bson::String(text) => text.split(',').map(field).collect::<Result<_>>()?,
        data => Sort::pairs(data)?,
    };
    if pairs.is_empty() {
        return Err(error!(BadKey, "a shard key needs at least one field"));
    }
    let mut key = Document::new();
    for (path, kind) in pairs {
        if key.insert(&path, kind).is_some() {
            return Err(error!(BadKey, "a shard key names `{path}` twice"));
        }
    }
    Ok(key)
}

fn field(text: &str) -> Result<(String, Bson)> {
    let (path, kind) = text.split_once(':').unwrap_or((text, "1"));
    let kind = match kind.trim() {
        "hashed" => "hashed".into(),
        other => syntax::parse(other).map_err(|_| {
            error!(
                BadKey,
                "in a shard key, `{}` must be 1 or \"hashed\", not `{other}`",
                path.trim()
            )
        })?,
    };
    Ok(match path.trim().strip_prefix('-') {
        Some(descending) => (descending.to_owned(), Bson::Int32(-1)),
        None => (path.trim().to_owned(), kind),
    })
}

fn rank(shared: &Shared, request: RankKeys) -> Result<ShardKeyRankingReply> {
    options(shared, request)?.rank().map(ranking)
}

fn rank_on_server(shared: &Shared, request: RankKeys) -> Result<Job<ShardKeyRankingReply>> {
    Ok(options(shared, request)?.on_server().replying(ranking))
}

reply! {
    /// Where the runs of one shape go under one key, as shares from 0 to 1.
    struct RoutedShapeReply {
        shape: String,
        runs: u64,
        single_shard: f64,
        multi_shard: f64,
        all_shards: f64,
    }
}

reply! {
    /// One key. Its figures are shares from 0 to 1, and those that need statistics are null without.
    struct ShardKeyCandidateReply {
        key: Document,
        is_current: bool,
        single_shard: f64,
        multi_shard: f64,
        all_shards: f64,
        largest_shard: Option<f64>,
        hottest_inserts: Option<f64>,
        busiest_shard: Option<f64>,
        distinct_values: Option<u64>,
        most_common: Option<f64>,
        unsplittable_values: Option<u64>,
        is_monotonic: Option<bool>,
        shapes: Vec<RoutedShapeReply>,
        commands: Vec<String>,
        model: String,
        findings: Vec<FindingReply>,
    }
}

reply! {
    /// The keys that a collection could be sharded by, the best first.
    struct ShardKeyRankingReply {
        namespace: String,
        shards: u64,
        operations: u64,
        candidates: Vec<ShardKeyCandidateReply>,
        reason: String,
        findings: Vec<FindingReply>,
        text: String,
    }
}

fn shape(routed: RoutedShape) -> RoutedShapeReply {
    let RoutedShape { shape, runs, single_shard, multi_shard, all_shards } = routed;
    RoutedShapeReply { shape, runs, single_shard, multi_shard, all_shards }
}

fn candidate(found: ShardKeyCandidate) -> ShardKeyCandidateReply {
    ShardKeyCandidateReply {
        key: found.key,
        is_current: found.is_current,
        single_shard: found.single_shard,
        multi_shard: found.multi_shard,
        all_shards: found.all_shards,
        largest_shard: found.largest_shard,
        hottest_inserts: found.hottest_inserts,
        busiest_shard: found.busiest_shard,
        distinct_values: found.distinct_values,
        most_common: found.most_common,
        unsplittable_values: found.unsplittable_values,
        is_monotonic: found.is_monotonic,
        shapes: found.shapes.into_iter().map(shape).collect(),
        commands: found.commands,
        model: found.model,
        findings: findings(found.findings),
    }
}

fn ranking(found: ShardKeyRanking) -> ShardKeyRankingReply {
    ShardKeyRankingReply {
        text: found.to_string(),
        namespace: found.namespace.to_string(),
        shards: found.shards,
        operations: found.operations,
        candidates: found.candidates.into_iter().map(candidate).collect(),
        reason: found.reason,
        findings: findings(found.findings),
    }
}
