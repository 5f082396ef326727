//! What a server says of itself.

use bson::{Bson, Document, doc};

use super::{Conn, optional};
use crate::{
    error::Result,
    target::{Namespace, Topology, Version},
    value::{self, count_at},
};

/// The wire version of each release that began a major version, newest first. Every release
/// after it adds one.
const WIRE_VERSIONS: [(u64, u32); 5] = [(29, 9), (25, 8), (21, 7), (17, 6), (13, 5)];

pub(crate) struct Hello {
    pub topology: Topology,
    pub version: Version,
    /// The server's clock, in milliseconds.
    pub now: Option<i64>,
    /// What a member of a replica set has applied.
    pub last_write: Option<LastWrite>,
    pub is_writable: bool,
    /// Whether a write could be taken now, here or by the member's primary.
    pub knows_primary: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct LastWrite {
    /// When the primary made it, in milliseconds.
    pub at: i64,
    /// The number of the election that this primary won.
    pub term: i64,
}

impl Hello {
    fn of(reply: &Document) -> Hello {
        let millis = |path| Some(value::at(reply, path)?.as_datetime()?.timestamp_millis());
        let term = value::at(reply, "lastWrite.opTime.t").and_then(value::integer);
        let last_write = millis("lastWrite.lastWriteDate").zip(term);
        let is_writable = reply.get("isWritablePrimary").is_some_and(value::truthy);
        Hello {
            topology: match (reply.get_str("msg"), reply.contains_key("setName")) {
                (Ok("isdbgrid"), _) => Topology::Sharded,
                (_, true) => Topology::ReplicaSet,
                (_, false) => Topology::Standalone,
            },
            version: version_of(count_at(reply, "maxWireVersion").unwrap_or(0)),
            now: millis("localTime"),
            last_write: last_write.map(|(at, term)| LastWrite { at, term }),
            is_writable,
            knows_primary: is_writable || reply.contains_key("primary"),
        }
    }
}

/// `buildInfo` would name the release, but the strict Stable API refuses it.
fn version_of(wire: u64) -> Version {
    match WIRE_VERSIONS.iter().find(|(first, _)| wire >= *first) {
        Some((first, major)) => Version(*major, (wire - first) as u32),
        None => Version(4, 4),
    }
}

impl Conn {
    pub(crate) async fn hello(&self) -> Result<Hello> {
        Ok(Hello::of(&self.command("admin", doc! { "hello": 1 }).await?))
    }

    /// The version with its patch level, such as `8.0.23`, if the server will tell it.
    pub(super) async fn full_version(&self, namespace: &Namespace) -> Result<Option<String>> {
        let text_at = |reply: &Document, path| {
            value::at(reply, path).and_then(Bson::as_str).map(str::to_owned)
        };
        if let Some(build) = optional(self.command("admin", doc! { "buildInfo": 1 }).await)? {
            return Ok(text_at(&build, "version"));
        }
        let explain = optional(self.explain(namespace, Document::new()).await)?;
        Ok(explain.and_then(|explain| text_at(&explain, "serverInfo.version")))
    }

    /// The plans for a `find` with these fields. The query does not run, and counts as no use of
    /// an index.
    pub(crate) async fn explain(
        &self,
        namespace: &Namespace,
        fields: Document,
    ) -> Result<Document> {
        let mut find = doc! { "find": namespace.collection() };
        find.extend(fields);
        let explain = doc! { "explain": find, "verbosity": "queryPlanner" };
        self.command(namespace.database(), explain).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wire_versions_name_their_releases() {
        let releases = [17, 21, 25, 28].map(version_of);
        assert_eq!(releases, [Version(6, 0), Version(7, 0), Version(8, 0), Version(8, 3)]);
    }
}
