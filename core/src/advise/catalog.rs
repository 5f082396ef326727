//! What is known of the collections apart from their queries: their indexes, and what a server
//! says of their data.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bson::{Bson, DateTime, Document};

use crate::{
    error::{Result, error},
    finding::{Finding, finding},
    index::{CollectionIndexes, Index, Listing},
    model::Model,
    query,
    target::Namespace,
    value,
    workload::Workload,
};

/// The name under which a list is kept that does not say what collection it is for.
const UNNAMED: &str = "";
/// A sample may just have missed two equal documents, which make two ordered pairs.
const UNSEEN_PAIRS: f64 = 2.0;
/// When no sampled document passes a filter, the truth lies between none of them and one.
const LEAST_PASSING: f64 = 0.5;

/// One collection.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub indexes: Vec<Index>,
    /// Whether `indexes` is the whole list, and not just those that a log happened to name.
    pub is_complete: bool,
    pub shard_key: Option<Index>,
    pub array_paths: Vec<String>,
    pub count: Option<u64>,
    pub sample: Vec<Document>,
    pub sizes: HashMap<String, u64>,
    /// The indexes that no query has used, each with the time since which that was counted.
    pub unused: Vec<(String, DateTime)>,
    /// The names of the indexes that may be unfinished, and so must replace no other.
    pub unsure: Vec<String>,
    pub is_view: bool,
}

impl Facts {
    pub(crate) fn of(indexes: Vec<Index>) -> Facts {
        Facts { indexes, is_complete: true, ..Facts::default() }
    }

    /// The share of documents that have the same values at these paths as a typical one.
    ///
    /// A document matches itself, and each other one as often as two of the sample match.
    pub(crate) fn share_equal(&self, paths: &[&str]) -> Option<f64> {
        let count = self.count? as f64;
        let holds_arrays = paths.iter().any(|path| value::within_any(path, &self.array_paths));
        if self.sample.len() < 2 || holds_arrays {
            return None;
        }
        let sampled = self.sample.len() as f64;
        let unseen_pairs = if sampled < count { UNSEEN_PAIRS } else { 0.0 };
        let equal_pairs = self.equal_pairs(paths) + unseen_pairs;
        let equal_others = (count - 1.0) * equal_pairs / (sampled * (sampled - 1.0));
        Some((1.0 + equal_others) / count.max(1.0))
    }

    /// The ordered pairs of sampled documents that have the same values at these paths.
    fn equal_pairs(&self, paths: &[&str]) -> f64 {
        // The server's hash cuts a number to an integer, which would make 0.1 equal 0.2.
        let digest = |value: &Bson| match value::number(value) {
            Some(number) => number.to_bits() as i64,
            None => value::hash_key(value),
        };
        let mut group_sizes: HashMap<Vec<i64>, f64> = HashMap::new();
        for document in &self.sample {
            let key = paths.iter().map(|path| value::at(document, path).map_or(0, digest));
            *group_sizes.entry(key.collect()).or_default() += 1.0;
        }
        group_sizes.values().map(|size| size * (size - 1.0)).sum()
    }

    /// The share of documents that pass a filter, and never quite none: a sample can miss them.
    pub(crate) fn share_passing(&self, filter: &Document) -> Option<f64> {
        if self.sample.is_empty() {
            return None;
        }
        let mut passing = 0;
        for document in &self.sample {
            passing += u32::from(query::matches(filter, document, false).ok()?);
        }
        Some(f64::from(passing).max(LEAST_PASSING) / self.sample.len() as f64)
    }

    /// The collection's default collation.
    pub(crate) fn collation(&self) -> Option<&Document> {
        Index::default_collation(&self.indexes)
    }
}

/// The existing indexes of some collections.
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
        Ok(all)
    }
}
