//! What is known of the collections apart from their queries: their indexes, and what a server
//! says of their data.

use std::collections::{BTreeMap, HashMap};

use bson::{Bson, DateTime, Document};

use crate::{
    error::{Error, Result, error},
    index::Index,
    model::Model,
    query, syntax,
    target::Namespace,
    value::{self, FromValue},
};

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
    pub(crate) fn share_equal(&self, paths: &[&str]) -> Option<f64> {
        let (size, count) = (self.sample.len() as f64, self.count? as f64);
        if size < 2.0 || paths.iter().any(|path| value::within_any(path, &self.array_paths)) {
            return None;
        }
        let mut groups: HashMap<Vec<i64>, f64> = HashMap::new();
        let digest = |it: &Bson| {
            value::number(it).map_or_else(|| value::hash_key(it), |it| it.to_bits() as i64)
        };
        for document in &self.sample {
            *groups
                .entry(paths.iter().map(|it| value::at(document, it).map_or(0, digest)).collect())
                .or_default() += 1.0;
        }
        // Unless the sample is everything, allow for one more pair than it happened to hold.
        let pairs = groups.values().map(|it| it * (it - 1.0)).sum::<f64>()
            + if size < count { 2.0 } else { 0.0 };
        Some((1.0 + (count - 1.0) * pairs / (size * (size - 1.0))) / count.max(1.0))
    }

    /// The share of documents that pass a filter, and never quite none: a sample can miss them.
    pub(crate) fn share_passing(&self, filter: &Document) -> Option<f64> {
        let passing = self
            .sample
            .iter()
            .map(|it| query::matches(filter, it, false).ok().map(u32::from))
            .sum::<Option<u32>>()?;
        (!self.sample.is_empty()).then(|| f64::from(passing).max(0.5) / self.sample.len() as f64)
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
    /// By `db.coll`, by a bare collection name, or under `""` for a list that names none.
    pub(crate) facts: BTreeMap<String, Facts>,
    /// The server's clock.
    pub(crate) now: Option<DateTime>,
    pub(crate) left_out: Vec<&'static str>,
}

impl Catalog {
    /// Sets the indexes of `db.coll`, or of the collections of that bare name in any database.
    pub fn insert(&mut self, collection: &str, indexes: Vec<Index>) {
        self.facts.insert(collection.to_owned(), Facts::of(indexes));
    }

    /// Adds the indexes and shard keys that a model calls for.
    pub fn add_model(&mut self, model: &Model) {
        for it in model.collections() {
            self.facts.insert(
                it.name.clone(),
                Facts { shard_key: it.sharded_by.clone(), ..Facts::of(it.indexes()) },
            );
        }
    }

    /// Reads the output of `getIndexes()`, a mongodump metadata file, or a document of such lists
    /// by collection. `collection` names the collection where the text does not.
    pub fn read(&mut self, collection: Option<&str>, text: &str) -> Result<()> {
        let prompted = text
            .lines()
            .find_map(|line| line.split_once(".getIndexes(")?.0.split_once("db.").map(|it| it.1));
        let prompted = prompted
            .map(|it| it.trim_start_matches("getCollection(").trim_matches(['"', '\'', ')']));
        let mut values = syntax::parse_all(&syntax::without_prompts(text))?;
        if values.is_empty() {
            return Err(error!(Syntax, "expected a list of indexes, but the text is empty"));
        }
        self.add_value(
            collection.or(prompted),
            if values.len() == 1 { values.remove(0) } else { values.into() },
        )
    }

    pub(crate) fn add_value(&mut self, collection: Option<&str>, value: Bson) -> Result<()> {
        match value {
            Bson::Array(specs) => {
                let own = specs
                    .iter()
                    .find_map(|it| it.as_document()?.get_str("ns").ok())
                    .map(str::to_owned);
                self.insert(
                    collection.or(own.as_deref()).unwrap_or_default(),
                    Vec::from_value(specs.into())?,
                );
            }
            Bson::Document(mut metadata) if is_metadata(&metadata) => {
                let indexes = metadata.remove("indexes").unwrap_or_default();
                self.add_value(collection.or(metadata.get_str("collectionName").ok()), indexes)?;
            }
            Bson::Document(spec) if spec.get_document("key").is_ok() => {
                self.add_value(collection, vec![spec].into())?
            }
            Bson::Document(named)
                if named
                    .values()
                    .any(|it| it.as_document().is_some_and(|it| it.contains_key("key"))) =>
            {
                self.insert(collection.unwrap_or_default(), Index::list(named.into())?);
            }
            Bson::Document(lists) => {
                lists.into_iter().try_for_each(|(name, list)| {
                    Index::list(list).map(|it| self.insert(&name, it))
                })?;
            }
            other => return Err(Error::expected("a list of indexes", &other)),
        }
        Ok(())
    }

    /// What is known of each of these collections, and of any other that is named in full.
    pub(crate) fn resolve(&self, queried: &[&Namespace]) -> Result<BTreeMap<Namespace, Facts>> {
        let unnamed = self.facts.get("");
        if unnamed.is_some() && queried.len() > 1 {
            return Err(error!(
                BadArgument,
                "a list of indexes does not say which of {} collections it is for",
                queried.len()
            )
            .with_hint(format!("name it, as in {}=FILE or {{\"{0}\": indexes}}", queried[0])));
        }
        let is_bare = |name: &str| queried.iter().any(|it| it.collection() == name);
        let named = self
            .facts
            .iter()
            .filter(|(name, _)| !is_bare(name))
            .filter_map(|(name, it)| Some((name.parse().ok()?, it.clone())));
        let mut all: BTreeMap<Namespace, Facts> = named.collect();
        for namespace in queried {
            let facts = self.facts.get(namespace.collection()).or(unnamed);
            all.entry((*namespace).clone()).or_insert_with(|| facts.cloned().unwrap_or_default());
        }
        Ok(all)
    }
}

fn is_metadata(document: &Document) -> bool {
    let fields = ["indexes", "options", "uuid", "collectionName", "type"];
    document.get_array("indexes").is_ok()
        && document
            .iter()
            .all(|(name, it)| fields.contains(&name.as_str()) || it.as_array().is_none())
}
