//! A collection's indexes, and which of them are built.
//!
//! `listIndexes` shows an unfinished index just as it shows a built one, and through mongos it
//! shows one shard's. The storage statistics tell them apart on every shard. Where those are
//! withheld, so does `explain`, which refuses a hint to an index that it cannot use.

use bson::{Document, doc};

use super::{Conn, Storage, optional, refusal, unless};
use crate::{
    error::Result,
    finding::{Finding, finding},
    index::Index,
    target::Namespace,
    value::{self, FromValue, count_at},
};

#[derive(Clone)]
pub(crate) struct IndexList {
    pub indexes: Vec<Index>,
    pub storage: Storage,
}

/// An [`IndexList`] in which each unfinished index is marked.
pub(crate) struct CheckedIndexes {
    pub indexes: Vec<Index>,
    pub storage: Storage,
    /// The names of those that may or may not be built: no hint reaches a hidden index, nor a
    /// sparse or text one under the strict Stable API.
    pub unsure: Vec<String>,
    /// `None` if the statistics are withheld.
    pub sizes: Option<IndexSizes>,
}

/// What `explain` says of a hint.
pub(crate) enum Probe {
    /// The server never forgets a path at which the index has met an array.
    Usable { array_paths: Vec<String> },
    /// It is unfinished, hidden or missing, on this member or on some shard.
    Unusable,
    /// `explain` is withheld, or has no plan for this kind of index.
    Unknown,
}

/// The part of each shard's storage statistics that is about indexes.
pub(crate) struct IndexSizes(Vec<Document>);

impl IndexSizes {
    pub(crate) fn of(&self, index: &Index) -> u64 {
        let on_shard = |shard: &Document| {
            value::number(shard.get_document("indexSizes").ok()?.get(index.name())?)
        };
        self.0.iter().filter_map(on_shard).sum::<f64>() as u64
    }

    /// Whether some shard is building the index, or holds documents and lacks it.
    fn is_unfinished(&self, index: &Index) -> bool {
        self.0.iter().any(|shard| {
            let builds = shard.get_array("indexBuilds").map_or(&[][..], Vec::as_slice);
            let is_building = builds.iter().any(|name| name.as_str() == Some(index.name()));
            let sizes = shard.get_document("indexSizes");
            let lacks_it = sizes.is_ok_and(|sizes| !sizes.contains_key(index.name()));
            is_building || (lacks_it && count_at(shard, "count").is_some_and(|count| count > 0))
        })
    }
}

pub(crate) fn still_building(index: &Index) -> Finding {
    let name = index.name();
    finding!(Info, IndexBuilding, "{name} is not built yet, so no query can use it").on_index(name)
}

impl Conn {
    /// The indexes as they are listed, with the unfinished ones unmarked among them.
    pub(crate) async fn list_indexes(&self, namespace: &Namespace) -> Result<IndexList> {
        let command = doc! { "listIndexes": namespace.collection() };
        let without_indexes = |storage| Ok(IndexList { indexes: Vec::new(), storage });
        let specs = match self.list(namespace.database(), command).await {
            Ok(specs) => specs,
            Err(error) => match error.server_code() {
                Some(refusal::NAMESPACE_NOT_FOUND) => return without_indexes(Storage::Missing),
                Some(refusal::NOT_SUPPORTED_ON_VIEW) => return without_indexes(Storage::View),
                _ => return Err(error),
            },
        };
        let indexes = specs.into_iter().map(|spec| Index::from_value(spec.into()));
        let indexes = indexes.collect::<Result<Vec<Index>>>()?;
        let has_id_index = indexes.iter().any(Index::is_id);
        let storage = if has_id_index { Storage::Collection } else { Storage::TimeSeries };
        Ok(IndexList { indexes, storage })
    }

    pub(crate) async fn checked_indexes(&self, namespace: &Namespace) -> Result<CheckedIndexes> {
        let IndexList { mut indexes, storage } = self.list_indexes(namespace).await?;
        let mut unsure = Vec::new();
        let sizes = match storage {
            Storage::View | Storage::Missing => Some(IndexSizes(Vec::new())),
            Storage::Collection | Storage::TimeSeries => self.index_sizes(namespace).await?,
        };
        for index in indexes.iter_mut().filter(|index| !index.is_id()) {
            if let Some(sizes) = &sizes {
                index.is_building = sizes.is_unfinished(index);
                continue;
            }
            let may_shun_hints = index.options.hidden || index.options.sparse || index.is_text();
            match self.probe(namespace, index).await? {
                Probe::Usable { .. } => {}
                Probe::Unusable if !may_shun_hints => index.is_building = true,
                Probe::Unusable | Probe::Unknown => unsure.push(index.name.clone()),
            }
        }
        Ok(CheckedIndexes { indexes, storage, unsure, sizes })
    }

    async fn index_sizes(&self, namespace: &Namespace) -> Result<Option<IndexSizes>> {
        let pipeline = vec![
            doc! { "$collStats": { "storageStats": {} } },
            doc! { "$replaceWith": "$storageStats" },
            doc! { "$project": { "count": 1, "indexSizes": 1, "indexBuilds": 1 } },
        ];
        let statistics = optional(self.for_metadata().read(namespace, pipeline).await);
        let excuses = [refusal::NAMESPACE_NOT_FOUND, refusal::NOT_SUPPORTED_ON_VIEW];
        Ok(unless(&excuses, statistics)?.flatten().map(IndexSizes))
    }

    pub(crate) async fn probe(&self, namespace: &Namespace, index: &Index) -> Result<Probe> {
        match self.explain(namespace, doc! { "hint": index.name() }).await {
            Ok(explain) => Ok(Probe::Usable { array_paths: array_paths(&explain) }),
            Err(error) if refusal::is_bad_hint(&error) => Ok(Probe::Unusable),
            Err(error) if refusal::is_lasting(&error) => Ok(Probe::Unknown),
            Err(error) => Err(error),
        }
    }

    /// Whether this client may bound a scan of the index with `min` and `max`, which the strict
    /// Stable API does not offer. MongoDB 8.3 lets an `explain` of them pass, and a real query would
    /// count as a read, so this tries another command from outside that API.
    pub(crate) async fn takes_bounds(&self) -> Result<bool> {
        match self.command("admin", doc! { "buildInfo": 1 }).await {
            Ok(_) => Ok(true),
            Err(error) if refusal::is_lasting(&error) => {
                Ok(error.server_code() != Some(refusal::NOT_IN_STABLE_API))
            }
            Err(error) => Err(error),
        }
    }

    /// The default collation, or `None` for the simple one.
    pub(crate) async fn default_collation(
        &self,
        namespace: &Namespace,
        storage: Storage,
        indexes: &[Index],
    ) -> Result<Option<Document>> {
        if !storage.is_computed() {
            return Ok(Index::default_collation(indexes).cloned());
        }
        Ok(self.describe(namespace).await?.options.get_document("collation").ok().cloned())
    }
}

/// The `multiKeyPaths` of every scan in an explain, however its stages and shards nest.
fn array_paths(explain: &Document) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, field) in explain {
        if name == "multiKeyPaths" {
            let lists = field.as_document().into_iter().flat_map(Document::values);
            let listed = lists.filter_map(bson::Bson::as_array).flatten();
            paths.extend(listed.filter_map(bson::Bson::as_str).map(str::to_owned));
        } else if let Some(inner) = field.as_document() {
            paths.extend(array_paths(inner));
        } else if let Some(items) = field.as_array() {
            paths.extend(items.iter().filter_map(bson::Bson::as_document).flat_map(array_paths));
        }
    }
    paths
}
