//! One collection of a model, and what follows from its keys.

use bson::{Bson, Document, doc};

use super::{Derived, PrimaryKey, key::required};
use crate::{
    error::Result,
    index::{Index, Kind},
    query::{self, Sort},
    time::TimeKey,
    value,
};

/// The declared keys of one collection.
///
/// ```
/// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
/// let users = model.collection("users")?;
/// assert!(users.to_string().starts_with("users\n  identified by  _id"));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Collection {
    pub(crate) name: String,
    pub(crate) keys: Vec<Vec<String>>,
    pub(crate) declared: Vec<Index>,
    pub(crate) primary_key: Option<PrimaryKey>,
    /// The primary key's partition, or a shard key that is declared by itself.
    pub(crate) sharded_by: Option<Index>,
    pub(crate) derived: Vec<Derived>,
    pub(crate) time: Option<TimeKey>,
}

impl Collection {
    /// The collection's name.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
    /// assert_eq!(model.collections()[0].name(), "users");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every index that the model calls for, apart from the one on `_id`.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
    /// let users = model.collection("users")?;
    /// assert_eq!(users.indexes()[0].to_string(), "email_1 on { email: 1 } with { unique: true }");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn indexes(&self) -> Vec<Index> {
        let mut indexes: Vec<Index> = Vec::new();
        for index in self.stated().filter(|index| !index.is_id()) {
            match indexes.iter_mut().find(|known| known.is_same(&index)) {
                Some(known) if known.has_default_name() => known.name = index.name,
                Some(_) => {}
                None if index.has_default_name() => indexes.push(index.named_apart(indexes.iter())),
                None => indexes.push(index),
            }
        }
        if let Some(key) = &self.sharded_by {
            add_unless_supported(&mut indexes, key.clone());
        }
        for derived in &self.derived {
            add_unless_supported(&mut indexes, ascending(std::slice::from_ref(&derived.field)));
        }
        indexes
    }

    /// The indexes as the file states them, repeats and all.
    pub(super) fn stated(&self) -> impl Iterator<Item = Index> {
        let primary = self.primary_key.as_ref().map(PrimaryKey::indexes).unwrap_or_default();
        let keys = self.keys.iter().map(|key| self.index_of_key(key));
        primary.into_iter().chain(keys).chain(self.declared.iter().cloned())
    }

    /// The filter that an update or delete of this document should use.
    ///
    /// It holds the primary key's parts, or else `_id` and any shard key, so it uses the index
    /// and reaches one shard.
    ///
    /// Fails with [`Code::BadKeyValue`](crate::Code::BadKeyValue) if part of the key is missing.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let model = keywise::Model::parse(r#"
    ///     version = 1
    ///     [collections.people]
    ///     primary_key = { path = "name", fields = ["last", "first"], partition = ["last"] }
    /// "#)?;
    /// let people = model.collection("people")?;
    /// let ken = doc! { "name": { "last": "Ito", "first": "Ken" }, "age": 7 };
    /// let filter = people.key_filter(&ken)?;
    /// assert_eq!(filter, doc! { "name.last": "Ito", "name.first": "Ken" });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn key_filter(&self, document: &Document) -> Result<Document> {
        value::check_depth(document)?;
        if let Some(primary) = &self.primary_key {
            return primary.tree.filter_for(document);
        }
        let mut filter = Document::new();
        for path in self.key_roots() {
            filter.extend(query::equals(path, &required(document, path)?));
        }
        Ok(filter)
    }

    /// The filter and the update that set this document's fields, or insert it.
    ///
    /// From a filter alone the server builds a subdocument key in no fixed order, so the update
    /// states the key whole.
    ///
    /// Fails as [`Collection::stamp`] and [`Collection::key_filter`] do.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
    /// let users = model.collection("users")?;
    /// let (filter, update) = users.upsert(&doc! { "_id": 1, "email": "a@b" })?;
    /// assert_eq!(filter, doc! { "_id": 1 });
    /// assert_eq!(update, doc! { "$setOnInsert": { "_id": 1 }, "$set": { "email": "a@b" } });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn upsert(&self, document: &Document) -> Result<(Document, Document)> {
        let mut rest = self.stamp(document)?;
        let filter = self.key_filter(&rest)?;
        let roots = self.key_roots();
        let mut on_insert = Document::new();
        for path in roots.iter().copied().chain(["_id"]) {
            if let Some(part) = value::remove_at(&mut rest, path) {
                on_insert.insert(path, part);
            }
        }
        let mut update = doc! { "$setOnInsert": on_insert };
        let set = beside(rest, "", &roots);
        if !set.is_empty() {
            update.insert("$set", set);
        }
        Ok((filter, update))
    }

    /// The outermost fields that identify a document and find its shard.
    pub(crate) fn key_roots(&self) -> Vec<&str> {
        if let Some(primary) = &self.primary_key {
            return primary.tree.roots();
        }
        let mut roots = vec!["_id"];
        if let Some(key) = &self.sharded_by {
            roots.extend(key.paths().filter(|path| !value::within(path, "_id")));
        }
        roots
    }

    /// The document with its derived fields set, and its key's fields in the declared order.
    ///
    /// Fails with [`Code::BadKeyValue`](crate::Code::BadKeyValue) on a value that does not fit.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let model = keywise::Model::parse(r#"
    ///     version = 1
    ///     collections.users.derived = [{ field = "email_lower", lower = "email" }]
    /// "#)?;
    /// let stamped = model.collection("users")?.stamp(&doc! { "email": "A@B" })?;
    /// assert_eq!(stamped, doc! { "email": "A@B", "email_lower": "a@b" });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn stamp(&self, document: &Document) -> Result<Document> {
        let mut stamped = self.with_derived(document)?;
        if let Some(primary) = &self.primary_key {
            primary.tree.put_in_order(&mut stamped)?;
        }
        Ok(stamped)
    }

    pub(crate) fn with_derived(&self, document: &Document) -> Result<Document> {
        value::check_depth(document)?;
        let mut stamped = document.clone();
        for derived in &self.derived {
            derived.stamp(&mut stamped)?;
        }
        Ok(stamped)
    }

    /// A key is unique wherever a sharded server could enforce that.
    pub(crate) fn index_of_key(&self, key: &[String]) -> Index {
        let index = ascending(key);
        let shard_key = self.sharded_by.as_ref();
        let is_enforceable =
            shard_key.is_none_or(|shard_key| index.is_enforceable_under(shard_key));
        if is_enforceable { index.unique() } else { index }
    }

    /// The shard key, if the model has one.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nshard_key = ['org']")?;
    /// assert_eq!(model.collection("users")?.shard_key(), Some(keywise::bson::doc! { "org": 1 }));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn shard_key(&self) -> Option<Document> {
        self.sharded_by.as_ref().map(Index::key)
    }

    /// The paths that identify a document: the primary key's parts, or else `_id`.
    ///
    /// ```
    /// let model = keywise::Model::parse(r#"
    ///     version = 1
    ///     [collections.people]
    ///     primary_key = { path = "name", fields = ["last", "first"], partition = ["last"] }
    /// "#)?;
    /// let people = model.collection("people")?;
    /// assert_eq!(people.components(), ["name.last", "name.first"]);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn components(&self) -> Vec<String> {
        match &self.primary_key {
            Some(primary) => primary.components.clone(),
            None => vec!["_id".into()],
        }
    }

    /// The declared time key.
    ///
    /// ```
    /// let text = "version = 1\ncollections.logs.time = { field = 'at', skew = '5s' }";
    /// let model = keywise::Model::parse(text)?;
    /// assert_eq!(model.collection("logs")?.time().map(|key| key.field()), Some("at"));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn time(&self) -> Option<&TimeKey> {
        self.time.as_ref()
    }

    /// The filter, with its tests on the primary key and the time key restated to use an index.
    ///
    /// The rows are the same if every stored key has the declared fields in the declared order.
    /// Fails with [`Code::BadKeyValue`](crate::Code::BadKeyValue) if a key value in the filter
    /// lacks a field or has an unknown one.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let model = keywise::Model::parse(r#"
    ///     version = 1
    ///     [collections.people]
    ///     primary_key = { path = "name", fields = ["last", "first"], partition = ["last"] }
    /// "#)?;
    /// let people = model.collection("people")?;
    /// let filter = people.rewrite(&doc! { "name": { "last": "Ito", "first": "Ken" } })?;
    /// assert_eq!(filter, doc! { "name.last": "Ito", "name.first": "Ken" });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn rewrite(&self, filter: &Document) -> Result<Document> {
        let filter = match &self.primary_key {
            Some(primary) => primary.tree.rewrite(filter)?,
            None => filter.clone(),
        };
        match &self.time {
            Some(time) => time.rewrite(&filter),
            None => Ok(filter),
        }
    }

    /// The sort, with the primary key expanded into its parts.
    ///
    /// Fails with [`Code::BadKey`](crate::Code::BadKey) if that makes more than 32 fields.
    ///
    /// ```
    /// let model = keywise::Model::parse(r#"
    ///     version = 1
    ///     [collections.people]
    ///     primary_key = { path = "name", fields = ["last", "first"], partition = ["last"] }
    /// "#)?;
    /// let people = model.collection("people")?;
    /// let sort = people.rewrite_sort(&keywise::Sort::descending("name")?)?;
    /// assert_eq!(sort.to_document(), keywise::bson::doc! { "name.last": -1, "name.first": -1 });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn rewrite_sort(&self, sort: &Sort) -> Result<Sort> {
        match &self.primary_key {
            Some(primary) => primary.tree.rewrite_sort(sort),
            None => Ok(sort.clone()),
        }
    }
}

fn ascending(paths: &[String]) -> Index {
    Index::on(paths.iter().map(|path| (path.clone(), Kind::Ascending)).collect())
}

fn add_unless_supported(indexes: &mut Vec<Index>, needed: Index) {
    if !needed.is_id() && !indexes.iter().any(|index| index.supports(&needed)) {
        indexes.push(needed.named_apart(indexes.iter()));
    }
}

/// The fields as paths for `$set`, opened up wherever setting one whole would replace the key.
fn beside(fields: Document, prefix: &str, roots: &[&str]) -> Document {
    let mut paths = Document::new();
    for (name, field) in fields {
        let path = format!("{prefix}{name}");
        let holds_key = roots.iter().any(|root| value::within(root, &path));
        match field {
            Bson::Document(inner) if holds_key => {
                paths.extend(beside(inner, &format!("{path}."), roots));
            }
            whole => _ = paths.insert(path, whole),
        }
    }
    paths
}
