//! A database's collections: their names, options and shard keys.

use bson::{Bson, Document, doc};

use super::{Conn, Find, Row, optional};
use crate::{
    error::{Result, error},
    index::Index,
    target::{Namespace, Topology},
    value,
};

/// What stands behind a collection's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Collection,
    View,
    TimeSeries,
    Missing,
}

impl Storage {
    /// Whether the server computes the rows. They can then lack `_id` or repeat it, and a hint
    /// names an index of something else.
    pub(crate) fn is_computed(self) -> bool {
        matches!(self, Storage::View | Storage::TimeSeries)
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Storage::Collection => "a collection",
            Storage::View => "a view",
            Storage::TimeSeries => "a time series",
            Storage::Missing => "missing",
        }
    }
}

/// One entry of `listCollections`.
pub(crate) struct Listed {
    pub name: String,
    pub storage: Storage,
    /// The options that it was created with. A list of names leaves them out.
    pub options: Document,
}

impl Listed {
    fn of(entry: &Document) -> Listed {
        Listed {
            name: entry.get_str("name").unwrap_or_default().to_owned(),
            storage: match entry.get_str("type") {
                Ok("view") => Storage::View,
                Ok("timeseries") => Storage::TimeSeries,
                _ => Storage::Collection,
            },
            options: entry.get_document("options").cloned().unwrap_or_default(),
        }
    }

    fn is_internal(&self) -> bool {
        self.name.starts_with("system.") || self.name.starts_with("enxcol_.")
    }
}

/// Whether a collection is sharded.
pub(crate) enum Sharding {
    None,
    By(Index),
    /// The cluster's configuration is withheld from this client.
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

impl Conn {
    /// Runs `listIndexes` or `listCollections`, whose whole answer we need.
    pub(super) async fn list(
        &self,
        database: &str,
        mut command: Document,
    ) -> Result<Vec<Document>> {
        command.insert("cursor", doc! { "batchSize": i32::MAX });
        let found = self.for_metadata().cursor(database, command).await?;
        if found.cut_short {
            return Err(error!(
                TooLarge,
                "the catalogue of `{database}` does not fit in one reply"
            ));
        }
        Row::decode_all(&found.rows)
    }

    /// A database's own collections, by name and without their options.
    pub(crate) async fn collections(&self, database: &str) -> Result<Vec<Listed>> {
        let entries = self.list(database, doc! { "listCollections": 1, "nameOnly": true }).await?;
        let mut collections: Vec<Listed> = entries.iter().map(Listed::of).collect();
        collections.retain(|collection| !collection.is_internal());
        collections.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(collections)
    }

    pub(crate) async fn describe(&self, namespace: &Namespace) -> Result<Listed> {
        let name = namespace.collection();
        let command = doc! { "listCollections": 1, "filter": { "name": name } };
        Ok(match self.list(namespace.database(), command).await?.first() {
            Some(entry) => Listed::of(entry),
            None => Listed { name: name.into(), storage: Storage::Missing, options: doc! {} },
        })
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
        let names = [namespace.to_string(), buckets];
        let find = Find::one(doc! { "_id": { "$in": &names[..] }, "dropped": { "$ne": true } });
        let config = Namespace::new("config", "collections");
        let entry = match optional(self.for_metadata().find_one(&config, find).await)? {
            None => return Ok(Sharding::Unknown),
            Some(None) => return Ok(Sharding::None),
            Some(Some(row)) => row.decode()?,
        };
        // An unsharded collection that was moved to another shard has an entry too.
        if entry.get("unsplittable").is_some_and(value::truthy) {
            return Ok(Sharding::None);
        }
        Index::of_pattern(shard_key(&entry).into()).map(Sharding::By)
    }
}

/// A time series is sharded by the fields of its buckets, which are given their own names back.
fn shard_key(entry: &Document) -> Document {
    let meta = value::at(entry, "timeseriesFields.metaField").and_then(Bson::as_str);
    let own_name = |path: &str| match (path.strip_prefix("control.min."), meta) {
        (Some(time), _) if entry.contains_key("timeseriesFields") => time.to_owned(),
        (_, Some(meta)) if value::within(path, "meta") => path.replacen("meta", meta, 1),
        _ => path.to_owned(),
    };
    let key = entry.get_document("key").cloned().unwrap_or_default();
    key.into_iter().map(|(path, kind)| (own_name(&path), kind)).collect()
}
