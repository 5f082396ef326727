//! The options of a ranking, and its steps in order.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use bson::Document;

use super::{
    ShardKeyCandidate, ShardKeyRanking,
    balance::Balance,
    candidates::{sensible_keys, with_suffixes},
    commands::{commands, model_lines},
    hazards,
    joins::Joins,
    key,
    reason::reason,
    score::{Score, Scored},
    subject::Subject,
    traffic::{Trial, route_all},
    unknowns::unknowns,
};
use crate::{
    error::{Result, error},
    finding::counted,
    index::Index,
    job::{Job, Storage},
    stats::{Sample, Stats, analyze},
    target::{Namespace, Version},
    value,
    workload::{Shape, Workload},
};

const DEFAULT_SHARDS: u64 = 4;
/// With more, a sample has too few rows for each.
const MAX_SHARDS: u64 = 256;
const MAX_CANDIDATES: usize = 100;

/// The options of [`rank_shard_keys`].
///
/// ```
/// let ranking: keywise::RankShardKeys = keywise::rank_shard_keys(&keywise::Workload::new(), &"shop.orders".parse()?);
/// assert!(ranking.rank().is_err(), "the workload has no operation");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `rank`, or `on_server` to get something to run"]
pub struct RankShardKeys {
    workload: Workload,
    namespace: Namespace,
    shards: u64,
    candidates: Option<Vec<Document>>,
    stats: Option<Stats>,
    indexes: Option<Vec<Index>>,
    version: Option<Version>,
}

/// Ranks the keys that a collection could be sharded by, from its workload and its statistics.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// for customer in 0..20 {
///     let find = format!(r#"{{"find": "orders", "filter": {{"customer": {customer}}}}}"#);
///     workload.feed(format!("{{\"op\": \"query\", \"ns\": \"shop.orders\", \"command\": {find}}}\n").as_bytes())?;
/// }
/// workload.end_file()?;
/// let ranking = keywise::rank_shard_keys(&workload, &"shop.orders".parse()?).shards(3).rank()?;
/// assert!(ranking.candidates[0].key.contains_key("customer"));
/// assert_eq!(ranking.candidates[0].single_shard, 1.0);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn rank_shard_keys(workload: &Workload, namespace: &Namespace) -> RankShardKeys {
    RankShardKeys {
        workload: workload.with_data_keys_folded().into_owned(),
        namespace: namespace.clone(),
        shards: DEFAULT_SHARDS,
        candidates: None,
        stats: None,
        indexes: None,
        version: None,
    }
}

impl RankShardKeys {
    /// How many shards the cluster is to have, from 2 to 256. The default is 4.
    ///
    /// ```
    /// fn for_eight(keys: keywise::RankShardKeys) -> keywise::Result<keywise::ShardKeyRanking> {
    ///     keys.shards(8).rank()
    /// }
    /// ```
    pub fn shards(self, shards: u64) -> RankShardKeys {
        RankShardKeys { shards, ..self }
    }

    /// One more key to judge. Once there is one, keywise proposes none of its own.
    ///
    /// ```
    /// use keywise::{RankShardKeys, bson::doc};
    ///
    /// fn only_these(keys: RankShardKeys) -> RankShardKeys {
    ///     keys.candidate(doc! { "tenant": 1, "_id": 1 }).candidate(doc! { "_id": "hashed" })
    /// }
    /// ```
    pub fn candidate(mut self, key: Document) -> RankShardKeys {
        self.candidates.get_or_insert_default().push(key);
        self
    }

    /// Statistics that hold the collection. Without them, only the routing is judged.
    ///
    /// ```
    /// fn largest_shard(keys: keywise::RankShardKeys, saved: &str) -> keywise::Result<Option<f64>> {
    ///     let ranking = keys.stats(&keywise::Stats::from_json(saved)?).rank()?;
    ///     Ok(ranking.candidates[0].largest_shard)
    /// }
    /// ```
    pub fn stats(self, stats: &Stats) -> RankShardKeys {
        RankShardKeys { stats: Some(stats.clone()), ..self }
    }

    /// The collection's indexes, in place of those in the statistics.
    ///
    /// ```
    /// use keywise::{Index, RankShardKeys, bson::doc};
    ///
    /// fn with_unique_emails(keys: RankShardKeys) -> keywise::Result<RankShardKeys> {
    ///     Ok(keys.indexes(&[Index::try_from(doc! { "key": { "email": 1 }, "unique": true })?]))
    /// }
    /// ```
    pub fn indexes(self, indexes: &[Index]) -> RankShardKeys {
        RankShardKeys { indexes: Some(indexes.to_vec()), ..self }
    }

    /// The cluster's version. The default is that of the statistics or the server, or else 8.0.
    ///
    /// ```
    /// fn on_seven(keys: keywise::RankShardKeys) -> keywise::Result<keywise::ShardKeyRanking> {
    ///     keys.version("7.0".parse()?).rank()
    /// }
    /// ```
    pub fn version(self, version: Version) -> RankShardKeys {
        RankShardKeys { version: Some(version), ..self }
    }

    /// The ranking, with no server.
    ///
    /// It fails with [`Code::UnknownCollection`](crate::Code::UnknownCollection) if the workload or
    /// the statistics lack the collection, with [`Code::BadKey`](crate::Code::BadKey) for a candidate
    /// that no server takes, and with [`Code::UnfitCollection`](crate::Code::UnfitCollection) for a
    /// view or a time series.
    ///
    /// ```
    /// let keys = keywise::rank_shard_keys(&keywise::Workload::new(), &"shop.orders".parse()?);
    /// assert_eq!(keys.rank().unwrap_err().code(), keywise::Code::UnknownCollection);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn rank(&self) -> Result<ShardKeyRanking> {
        let named = self.checked()?;
        self.ranked(named, self.given_sample()?)
    }

    /// A job that takes the sample, the indexes and the current key from a server. It never writes.
    ///
    /// It fails as [`rank`](RankShardKeys::rank) does, and also for a capped collection.
    ///
    /// ```
    /// use keywise::{Job, Namespace, ShardKeyRanking, Workload};
    ///
    /// fn job(workload: &Workload, orders: &Namespace) -> Job<ShardKeyRanking> {
    ///     keywise::rank_shard_keys(workload, orders).shards(3).on_server()
    /// }
    /// ```
    pub fn on_server(self) -> Job<ShardKeyRanking> {
        Job::new(|conn| async move {
            let named = self.checked()?;
            let listed = conn.describe(&self.namespace).await?;
            let is_capped = listed.options.get("capped").is_some_and(value::truthy);
            if listed.storage.is_computed() || is_capped {
                return Err(self.unfit(if is_capped {
                    "capped"
                } else {
                    listed.storage.describe()
                }));
            }
            let Some(given) = self.given_sample()?.filter(|_| listed.storage != Storage::Missing)
            else {
                let stats = analyze(&self.namespace).gather(&conn).await?;
                return self.ranked(named, Some(stats.named(self.namespace.collection())?.clone()));
            };
            let hello = conn.hello().await?;
            let sample = Sample {
                indexes: conn.checked_indexes(&self.namespace).await?.indexes,
                shard_key: conn.sharding(&self.namespace, hello.topology).await?.key().cloned(),
                version: hello.version,
                ..Sample::clone(&given)
            };
            self.ranked(named, Some(sample.into()))
        })
    }

    fn unfit(&self, what: &str) -> crate::error::Error {
        error!(
            UnfitCollection,
            "`{}` is {what}, and keywise ranks the keys of plain collections", self.namespace
        )
    }

    fn given_sample(&self) -> Result<Option<Arc<Sample>>> {
        self.stats
            .as_ref()
            .map(|stats| stats.named(self.namespace.collection()).cloned())
            .transpose()
    }

    fn own_shapes(&self) -> Vec<&Shape> {
        let mut shapes = self.workload.by_namespace().remove(&self.namespace).unwrap_or_default();
        shapes.retain(|shape| !shape.example.is_joined);
        shapes
    }

    /// The keys that the user named, once all that needs no server is known to be sound.
    fn checked(&self) -> Result<Option<Vec<Index>>> {
        if !(2..=MAX_SHARDS).contains(&self.shards) {
            return Err(error!(
                BadArgument,
                "cannot rank keys for {}; ask for 2 to {MAX_SHARDS}",
                counted(self.shards, "shard")
            ));
        }
        let named = self.candidates.as_deref().map(named_keys).transpose()?;
        let (name, writes) = (self.namespace.to_string(), &self.workload.writes);
        if self.own_shapes().is_empty() && writes.get(&name).is_none_or(|own| own.inserts == 0) {
            let read = self.workload.shapes().iter().map(|shape| shape.namespace.to_string());
            let mut others: BTreeSet<String> = read.chain(writes.keys().cloned()).collect();
            others.remove(&name);
            let others = Vec::from_iter(others);
            return Err(error!(UnknownCollection, "the workload has no operation on `{name}`")
                .with_hint("a log holds only slow operations, unless `slowms` is lowered")
                .suggesting(&name, &others));
        }
        Ok(named)
    }

    fn subject(&self, sample: Option<Arc<Sample>>) -> Result<Subject<'_>> {
        let shapes = self.own_shapes();
        let is_series = shapes.iter().any(|shape| shape.time_series.is_some());
        if is_series || sample.as_ref().is_some_and(|sample| sample.is_computed()) {
            return Err(self.unfit("a view or a time series"));
        }
        let writes =
            self.workload.writes.get(&self.namespace.to_string()).cloned().unwrap_or_default();
        let mut array_paths = Vec::from_iter(writes.array_paths.iter().cloned());
        array_paths.extend(sample.iter().flat_map(|sample| sample.array_paths.clone()));
        Ok(Subject {
            namespace: &self.namespace,
            workload: &self.workload,
            shapes,
            writes,
            shards: self.shards as usize,
            version: self
                .version
                .or(sample.as_ref().map(|sample| sample.version))
                .unwrap_or_default(),
            indexes: self.indexes.clone().or(sample.as_ref().map(|sample| sample.indexes.clone())),
            current_key: sample.as_ref().and_then(|sample| sample.shard_key.clone()),
            array_paths,
            sample: sample.filter(|sample| !sample.rows.is_empty()),
        })
    }

    fn ranked(
        &self,
        named: Option<Vec<Index>>,
        sample: Option<Arc<Sample>>,
    ) -> Result<ShardKeyRanking> {
        let subject = self.subject(sample)?;
        let mut trials = trials(&subject, named);
        route_all(&subject, &mut trials);
        let joins = Joins::of(&subject);
        let mut ranked = trials
            .into_iter()
            .map(|trial| scored(trial, &subject, &joins))
            .collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| a.score.compare(&b.score));
        Ok(ShardKeyRanking {
            namespace: self.namespace.clone(),
            shards: self.shards,
            operations: subject.operations(),
            reason: reason(&ranked),
            candidates: ranked.into_iter().map(|scored| scored.candidate).collect(),
            findings: unknowns(&subject),
        })
    }
}

fn named_keys(patterns: &[Document]) -> Result<Vec<Index>> {
    if patterns.len() > MAX_CANDIDATES {
        return Err(error!(TooLarge, "cannot judge over {MAX_CANDIDATES} keys at once"));
    }
    let read = |pattern: &Document| {
        let key = Index::of_pattern(pattern.into())?;
        key::check(&key).map(|()| key)
    };
    patterns.iter().map(read).collect()
}

fn trials<'a>(subject: &Subject, named: Option<Vec<Index>>) -> Vec<Trial<'a>> {
    let (proposes, ages) = (named.is_none(), subject.ages());
    let mut keys = named.unwrap_or_else(|| sensible_keys(subject));
    keys.extend(subject.current_key.clone());
    let mut pending = VecDeque::from(keys);
    let mut trials: Vec<Trial> = Vec::new();
    while let Some(key) = pending.pop_front() {
        if trials.iter().any(|trial| trial.key.fields == key.fields) {
            continue;
        }
        let balance = subject
            .sample_for(&key)
            .map(|sample| Balance::of(&key, sample, ages.as_deref(), subject.shards));
        if proposes && let Some(balance) = &balance {
            pending.extend(with_suffixes(&key, balance, subject));
        }
        trials.push(Trial::new(key, balance, subject.shards));
    }
    trials
}

fn scored(trial: Trial, subject: &Subject, joins: &Joins) -> Result<Scored> {
    let findings = hazards::findings(&trial, subject, joins);
    let score = Score::of(&trial, &findings, subject, joins);
    let (key, balance, shares) = (&trial.key, trial.balance.as_ref(), trial.reaches.shares());
    let most_visits = trial.visits.iter().copied().fold(0.0, f64::max);
    let candidate = ShardKeyCandidate {
        key: key.key(),
        is_current: subject.is_sharded_by(key),
        single_shard: shares.one,
        multi_shard: shares.several,
        all_shards: shares.all,
        largest_shard: balance.map(|balance| balance.largest_shard),
        hottest_inserts: balance.and_then(Balance::hottest_inserts),
        busiest_shard: balance.map(|_| most_visits / trial.visits.iter().sum::<f64>()),
        distinct_values: balance.map(|balance| balance.distinct_values),
        most_common: balance.map(|balance| balance.most_common),
        unsplittable_values: balance.map(|balance| balance.unsplittable_values),
        is_monotonic: balance.and_then(|balance| Some(balance.trend.as_ref()?.is_monotonic)),
        commands: commands(key, balance, subject),
        model: model_lines(key, subject)?,
        shapes: trial.shapes,
        findings,
    };
    Ok(Scored { candidate, score })
}
