//! The plain reads that many jobs make.

use bson::{Bson, Document, doc};

use super::{
    Conn,
    conn::{refusal, unless},
};
use crate::{
    error::Result,
    index::Index,
    target::{Namespace, Topology},
    value::{self, count_at},
};

/// Documents, and the token that continues after them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// The documents.
    pub documents: Vec<Document>,
    /// Save it once the documents are dealt with, and pass it to go on from here.
    pub token: String,
}

/// The stages of a sorted and limited find. As a pipeline, its result may pass 16 MB.
pub(crate) fn first(filter: Document, sort: Document, limit: u64) -> Vec<Document> {
    let sort = (!sort.is_empty()).then(|| doc! { "$sort": sort });
    let limit = doc! { "$limit": limit.min(i64::MAX as u64 / 4) as i64 };
    [Some(doc! { "$match": filter }), sort, Some(limit)].into_iter().flatten().collect()
}

impl Conn {
    pub(crate) async fn read(
        &self,
        namespace: &Namespace,
        pipeline: Vec<Document>,
    ) -> Result<Vec<Document>> {
        self.aggregate(namespace, pipeline, Document::new()).await
    }

    /// The id that stands after `skip` others that match, in this direction.
    pub(crate) async fn nth_id(
        &self,
        namespace: &Namespace,
        filter: Document,
        direction: i32,
        skip: u64,
    ) -> Result<Option<Bson>> {
        let find = doc! {
            "find": namespace.collection(),
            "filter": filter,
            "sort": { "_id": direction },
            "projection": { "_id": 1 },
            "skip": skip as i64,
            "limit": 1,
        };
        let found = self.first_batch(namespace.database(), find).await?;
        Ok(found.documents.into_iter().next().and_then(|mut found| found.remove("_id")))
    }

    /// The number of documents, from the collection's metadata.
    pub(crate) async fn estimated_count(&self, namespace: &Namespace) -> Result<u64> {
        let reply =
            self.command(namespace.database(), doc! { "count": namespace.collection() }).await?;
        Ok(count_at(&reply, "n").unwrap_or(0))
    }

    /// Each shard's bytes by index name, or `None` if the user may not read them.
    pub(crate) async fn index_sizes(&self, namespace: &Namespace) -> Result<Option<IndexSizes>> {
        let pipeline = vec![
            doc! { "$collStats": { "storageStats": {} } },
            doc! { "$replaceWith": { "$ifNull": ["$storageStats.indexSizes", {}] } },
        ];
        let excuses =
            [refusal::UNAUTHORIZED, refusal::NAMESPACE_NOT_FOUND, refusal::NOT_SUPPORTED_ON_VIEW];
        Ok(unless(&excuses, self.read(namespace, pipeline).await)?.map(IndexSizes))
    }

    pub(crate) async fn sharding(
        &self,
        namespace: &Namespace,
        topology: Topology,
    ) -> Result<Sharding> {
        if topology != Topology::Sharded {
            return Ok(Sharding::None);
        }
        let buckets = format!("{}.system.buckets.{}", namespace.database(), namespace.collection());
        let find = doc! { "find": "collections", "filter": { "_id": { "$in": [namespace.to_string(), buckets] }, "dropped": { "$ne": true } } };
        let Some(found) = unless(&[refusal::UNAUTHORIZED], self.first_batch("config", find).await)?
        else {
            return Ok(Sharding::Unknown);
        };
        // An unsharded collection that was moved to another shard has an entry too.
        let is_split = |entry: &&Document| !entry.get("unsplittable").is_some_and(value::truthy);
        let Some(entry) = found.documents.first().filter(is_split) else {
            return Ok(Sharding::None);
        };
        // A time series is sharded by the fields of its buckets.
        let meta = value::at(entry, "timeseriesFields.metaField").and_then(Bson::as_str);
        let own = |path: &str| match (path.strip_prefix("control.min."), meta) {
            (Some(time), _) if entry.contains_key("timeseriesFields") => time.to_owned(),
            (_, Some(meta)) if value::within(path, "meta") => path.replacen("meta", meta, 1),
            _ => path.to_owned(),
        };
        let key = entry
            .get_document("key")
            .into_iter()
            .flatten()
            .map(|(path, kind)| (own(path), kind.clone()));
        Index::of_pattern(Bson::Document(key.collect())).map(Sharding::By)
    }
}

pub(crate) struct IndexSizes(Vec<Document>);

impl IndexSizes {
    pub(crate) fn of(&self, index: &Index) -> u64 {
        self.0.iter().filter_map(|shard| value::number(shard.get(index.name())?)).sum::<f64>()
            as u64
    }
}

/// Whether a collection is sharded.
pub(crate) enum Sharding {
    None,
    By(Index),
    /// The user may not read the cluster's configuration.
    Unknown,
}

impl Sharding {
    pub(crate) fn key(&self) -> Option<&Index> {
        match self {
            Sharding::By(key) => Some(key),
            _ => None,
        }
    }
}
