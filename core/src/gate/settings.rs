//! What a gate is told, beside the queries.

use std::{collections::BTreeMap, sync::Arc};

use bson::Document;

use super::Baseline;
use crate::{
    advise::Catalog,
    error::Result,
    index::Index,
    shard::checked_key,
    stats::{Sample, Stats},
    target::{Namespace, Version},
};

/// Judges whether an index would serve each query of a test run.
///
/// ```
/// let mut log = keywise::TestLog::new();
/// log.feed(br#"{"op": "query", "ns": "test.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
/// log.end_file()?;
/// let checked = keywise::Gate::new().check(&log)?;
/// assert_eq!(checked.unserved[0].shape, "find { to: ? }");
/// assert_eq!(checked.unserved[0].indexes[0].name(), "to_1");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Gate {
    pub(super) baseline: Baseline,
    pub(super) catalog: Catalog,
    stats: Vec<Stats>,
    shard_keys: BTreeMap<String, Index>,
    pub(super) version: Option<Version>,
}

impl Gate {
    /// A gate that accepts no unindexed query, and takes the indexes from the log.
    ///
    /// ```
    /// let gate = keywise::Gate::new();
    /// assert!(gate.check(&keywise::TestLog::new()).is_err(), "the log holds no query");
    /// ```
    pub fn new() -> Gate {
        Gate::default()
    }

    /// Accepts the shapes in a baseline.
    ///
    /// ```
    /// let gate = keywise::Gate::new().baseline(keywise::Baseline::parse("version = 1")?);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn baseline(self, baseline: Baseline) -> Gate {
        Gate { baseline, ..self }
    }

    /// The indexes and shard keys of the collections in `catalog`, in place of those in the log.
    ///
    /// ```
    /// let mut catalog = keywise::Catalog::default();
    /// catalog.add_model(&keywise::Model::parse("version = 1\ncollections.users.keys = ['email']")?);
    /// let gate = keywise::Gate::new().indexes(catalog);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn indexes(self, catalog: Catalog) -> Gate {
        Gate { catalog, ..self }
    }

    /// Judges the collections in production's statistics by what a query would read there.
    ///
    /// ```
    /// fn priced(stats: &keywise::Stats) -> keywise::Gate {
    ///     keywise::Gate::new().stats(stats)
    /// }
    /// ```
    pub fn stats(mut self, stats: &Stats) -> Gate {
        self.stats.push(stats.clone());
        self
    }

    /// Also fails the queries that a collection, if it were sharded so, would send to every shard.
    ///
    /// Fails with [`Code::BadKey`](crate::Code::BadKey) if no server takes the key.
    ///
    /// ```
    /// let gate = keywise::Gate::new().shard_key("orders", keywise::bson::doc! { "customer": "hashed" })?;
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn shard_key(mut self, collection: &str, key: Document) -> Result<Gate> {
        self.shard_keys.insert(collection.to_owned(), checked_key(&key)?);
        Ok(self)
    }

    /// The version of production's server. The default is that of the statistics, or else 8.0.
    ///
    /// ```
    /// let gate = keywise::Gate::new().version(keywise::Version(7, 0));
    /// ```
    pub fn version(self, version: Version) -> Gate {
        Gate { version: Some(version), ..self }
    }

    /// Tests have databases of their own, so only the collection's name counts.
    pub(super) fn sample_of(&self, namespace: &Namespace) -> Option<&Arc<Sample>> {
        let mut samples =
            self.stats.iter().filter_map(|stats| stats.named(namespace.collection()).ok());
        samples.find(|sample| !sample.rows.is_empty() && !sample.is_computed())
    }

    pub(super) fn shard_key_of(&self, namespace: &Namespace) -> Option<&Index> {
        let named = self.shard_keys.get(&namespace.to_string());
        named.or(self.shard_keys.get(namespace.collection()))
    }

    /// The names that were given a shard key.
    pub(super) fn sharded_names(&self) -> impl Iterator<Item = &str> {
        self.shard_keys.keys().map(String::as_str)
    }
}
