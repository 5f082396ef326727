//! One collection of a model, and what follows from its keys.

use bson::{Bson, Document, doc};

use super::{Derived, PrimaryKey};
use crate::{
    error::Result,
    index::{Index, Kind},
    model::key::required,
    query::{self, Sort},
    time::TimeKey,
    value,
};

/// The declared keys of one collection.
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
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every index that the model calls for, apart from the one on `_id`.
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
        let derived =
            self.derived.iter().map(|it| Index::on(vec![(it.field.clone(), Kind::Ascending)]));
        for needed in self.sharded_by.iter().cloned().chain(derived) {
            if !needed.is_id() && !indexes.iter().any(|index| index.supports(&needed)) {
                indexes.push(needed.named_apart(indexes.iter()));
            }
        }
        indexes
    }

    /// The indexes as the file states them, repeats and all.
    pub(super) fn stated(&self) -> impl Iterator<Item = Index> {
        let primary = self.primary_key.iter().flat_map(PrimaryKey::indexes);
        let keys = self.keys.iter().map(|key| self.index_of_key(key));
        primary.chain(keys).chain(self.declared.iter().cloned())
    }

    /// The filter that an update or delete of this document should use: its primary key's parts,
    /// or else its `_id` and any shard key. It uses the index, and reaches one shard.
    ///
    /// Fails with [`Code::BadKeyValue`](crate::Code::BadKeyValue) if part of the key is missing.
    pub fn key_filter(&self, document: &Document) -> Result<Document> {
        value::check_depth(document)?;
        if let Some(primary) = &self.primary_key {
            return primary.tree.filter_for(document);
        }
        let equality = |path| Ok(query::equals(path, &required(document, path)?));
        let equalities = self.key_roots().into_iter().map(equality).collect::<Result<Vec<_>>>()?;
        Ok(equalities.into_iter().flatten().collect())
    }

    /// The filter and the update that set this document's fields, or insert it.
    ///
    /// From a filter alone the server builds a subdocument key in no fixed order, so the update
    /// states the key whole.
    pub fn upsert(&self, document: &Document) -> Result<(Document, Document)> {
        let mut rest = self.stamp(document)?;
        let (filter, roots) = (self.key_filter(&rest)?, self.key_roots());
        let taken = |path: &str| Some((path.to_owned(), value::remove_at(&mut rest, path)?));
        let on_insert: Document = roots.iter().copied().chain(["_id"]).filter_map(taken).collect();
        let mut update = doc! { "$setOnInsert": on_insert };
        let set = beside(rest, "", &roots);
        update.extend((!set.is_empty()).then(|| ("$set".to_owned(), set.into())));
        Ok((filter, update))
    }

    pub(crate) fn key_roots(&self) -> Vec<&str> {
        let routing =
            self.sharded_by.iter().flat_map(Index::paths).filter(|it| !value::within(it, "_id"));
        self.primary_key
            .as_ref()
            .map_or_else(|| ["_id"].into_iter().chain(routing).collect(), |it| it.tree.roots())
    }

    /// The document as it should be written: with its derived fields set, and its key's fields
    /// in the declared order.
    ///
    /// Fails with [`Code::BadKeyValue`](crate::Code::BadKeyValue) on a value that does not fit.
    pub fn stamp(&self, document: &Document) -> Result<Document> {
        let mut stamped = self.with_derived(document)?;
        if let Some(primary) = &self.primary_key {
            primary.tree.put_in_order(&mut stamped)?;
        }
        Ok(stamped)
    }

    pub(crate) fn with_derived(&self, document: &Document) -> Result<Document> {
        crate::value::check_depth(document)?;
        let mut stamped = document.clone();
        self.derived.iter().try_for_each(|derived| derived.stamp(&mut stamped))?;
        Ok(stamped)
    }

    /// A key is unique wherever a sharded server could enforce that.
    pub(crate) fn index_of_key(&self, key: &[String]) -> Index {
        let index = Index::on(key.iter().map(|path| (path.clone(), Kind::Ascending)).collect());
        match self.sharded_by.as_ref().is_none_or(|key| index.is_enforceable_under(key)) {
            true => index.unique(),
            false => index,
        }
    }

    /// The shard key, if the model has one.
    pub fn shard_key(&self) -> Option<Document> {
        self.sharded_by.as_ref().map(Index::key)
    }

    /// The paths that identify a document: the primary key's parts, or else `_id`.
    pub fn components(&self) -> Vec<String> {
        self.primary_key
            .as_ref()
            .map_or_else(|| vec!["_id".into()], |primary| primary.components.clone())
    }

    /// The declared time key.
    pub fn time(&self) -> Option<&TimeKey> {
        self.time.as_ref()
    }

    /// The filter, with its tests on the primary key and the time key restated to use an index.
    ///
    /// The rows are the same if every stored key has the declared fields in the declared order.
    /// Fails with [`Code::BadKeyValue`](crate::Code::BadKeyValue) if a key value in the filter
    /// lacks a field or has an unknown one.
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
    pub fn rewrite_sort(&self, sort: &Sort) -> Result<Sort> {
        self.primary_key
            .as_ref()
            .map_or_else(|| Ok(sort.clone()), |primary| primary.tree.rewrite_sort(sort))
    }
}

/// The fields as paths for `$set`, opened up wherever setting one whole would replace the key.
fn beside(fields: Document, prefix: &str, roots: &[&str]) -> Document {
    let paths = |(name, value): (String, Bson)| {
        let path = format!("{prefix}{name}");
        match value {
            Bson::Document(inner) if roots.iter().any(|root| value::within(root, &path)) => {
                beside(inner, &format!("{path}."), roots)
            }
            value => doc! { path: value },
        }
    };
    fields.into_iter().flat_map(paths).collect()
}
