//! What is known of the collections apart from their queries: their indexes, and what a server
//! says of their data.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use bson::{Bson, DateTime};

use super::Facts;
use crate::{
    error::{Result, error},
    finding::{Finding, finding},
    index::{CollectionIndexes, Index, Listing},
    model::Model,
    stats::{Sample, Stats},
    target::Namespace,
    workload::Workload,
};

/// The name under which a list is kept that does not say what collection it is for.
const UNNAMED: &str = "";

/// The existing indexes of some collections, and statistics of their data.
///
/// ```
/// let mut catalog = keywise::Catalog::default();
/// catalog.read(Some("shop.orders"), "[ { v: 2, key: { status: 1 }, name: 'status_1' } ]")?;
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// By `db.coll`, by a bare collection name, or under [`UNNAMED`] for a list that names none.
    pub(crate) facts: BTreeMap<String, Facts>,
    /// The server's clock.
    pub(crate) now: Option<DateTime>,
    pub(crate) left_out: Vec<&'static str>,
    /// The names that are known to have no database, though they may hold a dot.
    pub(crate) bare_names: BTreeSet<String>,
    /// The names that came with the lists themselves, as a prompt's does.
    pub(crate) stated_names: BTreeSet<String>,
    pub(crate) stats: Vec<Stats>,
}

impl Catalog {
    /// Sets the indexes of `db.coll`, or of the collections of that bare name in any database.
    ///
    /// ```
    /// use keywise::{Catalog, Index, bson::doc};
    /// let mut catalog = Catalog::default();
    /// catalog.insert("shop.orders", vec![Index::try_from(doc! { "status": 1 })?]);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn insert(&mut self, collection: &str, indexes: Vec<Index>) {
        self.facts.insert(collection.to_owned(), Facts::of(indexes));
    }

    /// Adds the indexes and shard keys that a model calls for.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
    /// let mut catalog = keywise::Catalog::default();
    /// catalog.add_model(&model);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn add_model(&mut self, model: &Model) {
        for collection in model.collections() {
            let shard_key = collection.sharded_by.clone();
            let facts = Facts { shard_key, ..Facts::of(collection.indexes()) };
            self.facts.insert(collection.name.clone(), facts);
            self.bare_names.insert(collection.name.clone());
        }
    }

    /// Adds samples of the data, which turn guesses into estimates. A collection for which no
    /// indexes are given is taken to have those that it had when it was sampled.
    ///
    /// Statistics of another database, such as a copy, are used if the workload reads only one.
    ///
    /// ```
    /// # let saved = r#"{"format": "keywise.stats", "version": 1, "database": "shop", "collections": [
    /// #     {"name": "orders", "count": 900, "server_version": "8.0", "rows": [{"_id": 1}]}]}"#;
    /// let mut catalog = keywise::Catalog::default();
    /// catalog.add_stats(&keywise::Stats::from_json(saved)?);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn add_stats(&mut self, stats: &Stats) {
        self.stats.push(stats.clone());
    }

    /// Adds the indexes that some text lists.
    ///
    /// The text is the output of `getIndexes()`, a mongodump metadata file, indexes by name as
    /// drivers give them, or a document of such lists by collection. `collection` names the
    /// collection of a single list.
    ///
    /// Fails with [`Code::Syntax`](crate::Code::Syntax) if the text is empty or cannot be parsed,
    /// with [`Code::BadArgument`](crate::Code::BadArgument) if it holds no list, and with
    /// [`Code::BadKey`](crate::Code::BadKey) if a key pattern is not valid.
    ///
    /// ```
    /// let mut catalog = keywise::Catalog::default();
    /// catalog.read(None, "{ 'shop.orders': [{ a: 1 }, { a: 1, b: 1 }] }")?;
    /// let advice = keywise::advise(&keywise::Workload::new(), &catalog)?;
    /// assert_eq!(advice.drop[0].name, "a_1");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn read(&mut self, collection: Option<&str>, text: &str) -> Result<()> {
        self.add_listing(collection, Listing::read_text(text)?);
        Ok(())
    }

    /// Like [`Catalog::read`], for a value in any of the forms that [`Listing`] reads.
    pub(crate) fn add_value(&mut self, collection: Option<&str>, value: Bson) -> Result<()> {
        self.add_listing(collection, Listing::read(value)?);
        Ok(())
    }

    fn add_listing(&mut self, given_name: Option<&str>, listing: Listing) {
        match listing {
            Listing::One { collection: Some(collection), is_bare, indexes }
                if given_name.is_none() =>
            {
                self.add_stated(CollectionIndexes { collection, is_bare, indexes })
            }
            Listing::One { indexes, .. } => self.insert(given_name.unwrap_or(UNNAMED), indexes),
            Listing::ByCollection(lists) => {
                lists.into_iter().for_each(|list| self.add_stated(list))
            }
        }
    }

    fn add_stated(&mut self, list: CollectionIndexes) {
        self.insert(&list.collection, list.indexes);
        if list.is_bare {
            self.bare_names.insert(list.collection.clone());
        }
        self.stated_names.insert(list.collection);
    }

    /// A warning for the lists whose collections have no query, as happens when a name is wrong.
    pub(crate) fn unmatched(&self, workload: &Workload) -> Option<Finding> {
        let namespaces = workload.shapes().iter().map(|shape| &shape.namespace);
        let queried: BTreeSet<String> = namespaces
            .flat_map(|namespace| [namespace.to_string(), namespace.collection().to_owned()])
            .collect();
        let unmatched: Vec<&str> =
            self.stated_names.difference(&queried).map(String::as_str).collect();
        if unmatched.is_empty() || queried.is_empty() || workload.is_narrowed() {
            return None;
        }
        let names = unmatched.join(", ");
        let finding = finding!(
            Warning,
            UnknownCollection,
            "indexes are listed for {names}, but no query here reads that"
        );
        Some(finding.with_hint("check the names of the database and the collection"))
    }

    /// A warning if statistics were given that are of no collection in the workload.
    pub(crate) fn unmatched_stats(&self, workload: &Workload) -> Option<Finding> {
        let queried = Vec::from_iter(workload.by_namespace().into_keys());
        let is_used = |stats: &&Stats| {
            queried.iter().any(|namespace| sample_in(stats, namespace, &queried).is_some())
        };
        let unused =
            self.stats.iter().find(|stats| !is_used(stats)).filter(|_| !queried.is_empty())?;
        let finding = finding!(
            Warning,
            UnknownCollection,
            "the statistics of `{}` are of no collection that a query here reads",
            unused.database()
        );
        Some(finding.with_hint("check the names of the database and the collection"))
    }

    /// What is known of each of these collections, and of any other that is named in full.
    pub(crate) fn resolve(&self, queried: &[&Namespace]) -> Result<BTreeMap<Namespace, Facts>> {
        let unnamed = self.facts.get(UNNAMED);
        if unnamed.is_some() && queried.len() > 1 {
            return Err(error!(
                BadArgument,
                "a list of indexes does not say which of {} collections it is for",
                queried.len()
            )
            .with_hint(format!("name it, as in {}=FILE or {{\"{0}\": indexes}}", queried[0])));
        }
        let mut all = BTreeMap::new();
        for (name, facts) in &self.facts {
            // A bare name may hold a dot, and so look like a full one.
            let is_bare = self.bare_names.contains(name)
                || queried.iter().any(|namespace| namespace.collection() == name);
            if !is_bare && let Ok(namespace) = name.parse::<Namespace>() {
                all.insert(namespace, facts.clone());
            }
        }
        for namespace in queried {
            let facts = self.facts.get(namespace.collection()).or(unnamed);
            all.entry((*namespace).clone()).or_insert_with(|| facts.cloned().unwrap_or_default());
        }
        for (namespace, facts) in &mut all {
            let is_own = |stats: &&Stats| stats.database() == namespace.database();
            let mut own_first = self.stats.iter().filter(is_own).chain(&self.stats);
            if let Some(sample) = own_first.find_map(|stats| sample_in(stats, namespace, queried)) {
                facts.add_sample(sample);
            }
        }
        Ok(all)
    }
}

fn sample_in(stats: &Stats, namespace: &Namespace, queried: &[&Namespace]) -> Option<Arc<Sample>> {
    let is_only_database = queried.iter().all(|other| other.database() == namespace.database());
    let is_for_it = stats.database() == namespace.database() || is_only_database;
    stats.named(namespace.collection()).ok().filter(|_| is_for_it).cloned()
}
