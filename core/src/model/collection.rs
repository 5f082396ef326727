//! One collection of a model, and what follows from its keys.

use bson::Document;

use super::{Derived, PrimaryKey};
use crate::{
    error::Result,
    index::{Index, Kind},
    query::Sort,
    rewrite::TimeKey,
};

/// The declared keys of one collection.
#[derive(Clone, Debug)]
pub struct Collection {
    pub(crate) name: String,
    pub(crate) keys: Vec<Vec<String>>,
    pub(crate) declared: Vec<Index>,
    pub(crate) primary_key: Option<PrimaryKey>,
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
        let primary = self.primary_key.iter().flat_map(PrimaryKey::indexes);
        let keys = self.keys.iter().map(|key| self.index_of_key(key));
        let mut indexes: Vec<Index> =
            primary.chain(keys).chain(self.declared.iter().cloned()).collect();
        for Derived { field, .. } in &self.derived {
            if !indexes.iter().any(|index| index.paths().next() == Some(field)) {
                indexes.push(Index::on(vec![(field.clone(), Kind::Ascending)]));
            }
        }
        indexes.retain(|index| !index.is_id());
        indexes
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
        match self.primary_key.as_ref().is_none_or(|primary| primary.can_enforce(&index)) {
            true => index.with("unique", true),
            false => index,
        }
    }

    /// The shard key, if there is a primary key.
    pub fn shard_key(&self) -> Option<Document> {
        self.primary_key.as_ref().map(|primary| primary.shard_key().key())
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
