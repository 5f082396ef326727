//! What a server and a collection are: the facts that other jobs start from.

use bson::{DateTime, Document, doc};

use super::{
    Conn, Job,
    conn::{refusal, unless},
};
use crate::{
    error::Result,
    index::Index,
    target::{Namespace, Topology, Version},
    value::FromValue,
};

/// A server's version and topology, and one collection's indexes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// The server's full version, such as `8.0.23`.
    pub version: String,
    /// How the deployment is put together.
    pub topology: Topology,
    /// The collection's indexes. A view or a missing collection has none.
    pub indexes: Vec<Index>,
}

/// Reads a collection's indexes and the server's version and topology.
pub fn inspect(namespace: &Namespace) -> Job<Inspection> {
    let namespace = namespace.clone();
    Job::new(|conn| async move {
        Ok(Inspection {
            version: conn.full_version().await?,
            topology: conn.hello().await?.topology,
            indexes: conn.indexes(&namespace).await?,
        })
    })
}

pub(crate) struct Hello {
    pub topology: Topology,
    /// The server's clock.
    pub now: Option<DateTime>,
}

impl Conn {
    pub(crate) async fn hello(&self) -> Result<Hello> {
        let hello = self.command("admin", doc! { "hello": 1 }).await?;
        let topology = match (hello.get_str("msg"), hello.contains_key("setName")) {
            (Ok("isdbgrid"), _) => Topology::Sharded,
            (_, true) => Topology::ReplicaSet,
            (_, false) => Topology::Standalone,
        };
        Ok(Hello { topology, now: hello.get_datetime("localTime").ok().copied() })
    }

    async fn full_version(&self) -> Result<String> {
        let build = self.command("admin", doc! { "buildInfo": 1 }).await?;
        Ok(build.get_str("version").unwrap_or_default().to_owned())
    }

    pub(crate) async fn version(&self) -> Result<Version> {
        self.full_version().await?.parse()
    }

    pub(crate) async fn indexes(&self, namespace: &Namespace) -> Result<Vec<Index>> {
        let listed =
            self.list(namespace.database(), doc! { "listIndexes": namespace.collection() }).await;
        let specs =
            unless(&[refusal::NAMESPACE_NOT_FOUND, refusal::NOT_SUPPORTED_ON_VIEW], listed)?;
        specs.into_iter().flatten().map(|spec| Index::from_value(spec.into())).collect()
    }

    /// The names of a database's own collections, each with whether it is a view.
    pub(crate) async fn catalogue(&self, database: &str) -> Result<Vec<(String, bool)>> {
        let listed = self.list(database, doc! { "listCollections": 1, "nameOnly": true }).await?;
        let entry = |it: &Document| {
            Some((it.get_str("name").ok()?.to_owned(), it.get_str("type").ok() == Some("view")))
        };
        let mut entries: Vec<(String, bool)> = listed.iter().filter_map(entry).collect();
        entries.retain(|(name, _)| !name.starts_with("system.") && !name.starts_with("enxcol_."));
        entries.sort();
        Ok(entries)
    }

    /// The options that a collection was created with, or `None` if it does not exist.
    pub(crate) async fn options(&self, namespace: &Namespace) -> Result<Option<Document>> {
        let command = doc! { "listCollections": 1, "filter": { "name": namespace.collection() } };
        let listed = self.list(namespace.database(), command).await?;
        Ok(listed.first().map(|entry| entry.get_document("options").cloned().unwrap_or_default()))
    }
}
