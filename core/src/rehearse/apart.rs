//! Makes sure that the scratch server is not the source, under whatever name. It only reads.

use bson::{Bson, Document, doc};

use super::stage::of_scratch;
use crate::{
    error::{Result, error},
    job::{Conn, Find, optional},
    target::Namespace,
    value,
};

/// What a server is, whatever address it was reached by.
struct Identity {
    hello: Document,
    /// The id of the sharded cluster that it is a part of. `Err` if it may be, and does not say.
    cluster: std::result::Result<Option<Bson>, ()>,
}

impl Identity {
    async fn of(conn: &Conn) -> Result<Identity> {
        let hello = conn.command("admin", doc! { "hello": 1 }).await?;
        let is_router = hello.get_str("msg").ok() == Some("isdbgrid");
        let (namespace, filter) = if is_router || hello.contains_key("configsvr") {
            (Namespace::new("config", "version"), doc! {})
        } else if hello.contains_key("setName") {
            (Namespace::new("admin", "system.version"), doc! { "_id": "shardIdentity" })
        } else {
            return Ok(Identity { hello, cluster: Ok(None) });
        };
        let cluster =
            match optional(conn.for_metadata().find_one(&namespace, Find::one(filter)).await)? {
                Some(Some(row)) => Ok(row.decode()?.remove("clusterId")),
                Some(None) => Ok(None),
                None => Err(()),
            };
        Ok(Identity { hello, cluster })
    }

    fn is_router(&self) -> bool {
        self.hello.get_str("msg").ok() == Some("isdbgrid")
    }

    fn members(&self) -> impl Iterator<Item = &Bson> {
        ["hosts", "passives", "me"]
            .into_iter()
            .filter_map(|list| self.hello.get(list))
            .flat_map(value::one_or_many)
    }

    /// In what way both are one, if they are.
    fn kinship(&self, other: &Identity) -> Option<&'static str> {
        let is_same = |path| {
            value::at(&self.hello, path)
                .is_some_and(|ours| Some(ours) == value::at(&other.hello, path))
        };
        if is_same("topologyVersion.processId") {
            return Some("is the source itself");
        }
        if is_same("setName")
            && self.members().any(|ours| other.members().any(|theirs| ours == theirs))
        {
            return Some("is a member of the source's replica set");
        }
        match (&self.cluster, &other.cluster) {
            (Ok(Some(ours)), Ok(Some(theirs))) if ours == theirs => {
                Some("is a part of the source's cluster")
            }
            _ => None,
        }
    }

    /// Whether one is a mongos, and a login keeps it open whether the other is of its cluster.
    fn may_share_a_cluster(&self, other: &Identity) -> bool {
        let is_open = self.cluster.is_err() || other.cluster.is_err();
        is_open
            && self.cluster != Ok(None)
            && other.cluster != Ok(None)
            && (self.is_router() || other.is_router())
    }
}

pub(super) async fn check_apart(source: &Conn, scratch: &Conn) -> Result<()> {
    let (ours, theirs) =
        (Identity::of(source).await?, Identity::of(scratch).await.map_err(of_scratch)?);
    let reason = match ours.kinship(&theirs) {
        Some(kinship) => kinship,
        None if ours.may_share_a_cluster(&theirs) => {
            "may be a part of the source's cluster, as this login may not read which cluster each is in"
        }
        None => return Ok(()),
    };
    Err(error!(ScratchIsSource, "the scratch server {reason}")
        .with_hint("give a server that production does not use, such as a standalone mongod"))
}
