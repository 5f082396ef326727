//! The uses of a collection's indexes, summed over every member of every shard.
//!
//! Each member counts only its own queries. It is first asked directly, which reaches a hidden one
//! too. Where a host or a login cannot do that, reads from secondaries are repeated in the hope that
//! the driver picks it. One that answers neither way is named.

use std::collections::{BTreeMap, BTreeSet};

use bson::{Bson, DateTime, Document, doc};

use super::{Conn, optional};
use crate::{
    error::Result,
    target::{Namespace, Topology},
    value::{self, count_at, documents_at},
};

/// The reads from secondaries that are tried for each member that has not answered. With two to
/// pick from, one is then missed about once in 4,000 times.
const TRIES_PER_MEMBER: usize = 12;

/// The members that hold data, by shard. A replica set is one shard with no name.
#[derive(Default)]
pub(crate) struct Members(BTreeMap<String, Vec<Member>>);

struct Member {
    address: String,
    /// Whether it answers when it is asked directly.
    is_direct: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct IndexUses {
    /// By the name of each index that every member that answered has.
    pub counts: BTreeMap<String, Count>,
    /// How many servers answered.
    pub servers: usize,
    /// The addresses of the members that did not.
    pub unreached: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Count {
    pub uses: u64,
    /// The start of the shortest period that any member has counted for.
    pub since: DateTime,
}

/// The rows of `$indexStats`, by the name that each server gives itself.
#[derive(Default)]
struct Answers(BTreeMap<String, Vec<Document>>);

impl Conn {
    pub(crate) async fn members(&self, topology: Topology) -> Result<Members> {
        let mut members = Members::default();
        match topology {
            Topology::ReplicaSet => {
                let hello = self.command("admin", doc! { "hello": 1 }).await?;
                let name = hello.get_str("setName").unwrap_or_default();
                let listed = ["hosts", "passives", "me"]
                    .into_iter()
                    .flat_map(|field| texts(hello.get(field)));
                members.0.insert(
                    String::new(),
                    self.members_of(name, listed.collect(), Some(self)).await,
                );
            }
            Topology::Sharded => {
                let shards = Namespace::new("config", "shards");
                for shard in optional(self.for_metadata().read(&shards, Vec::new()).await)?
                    .unwrap_or_default()
                {
                    // A shard's address is `set/host:port,host:port`.
                    let Some((name, hosts)) =
                        shard.get_str("host").unwrap_or_default().split_once('/')
                    else {
                        continue;
                    };
                    let found = self
                        .members_of(name, hosts.split(',').map(str::to_owned).collect(), None)
                        .await;
                    members.0.insert(shard.get_str("_id").unwrap_or_default().to_owned(), found);
                }
            }
            Topology::Standalone => {}
        }
        Ok(members)
    }

    /// Only a set's configuration lists its hidden members, and `insider` may be able to read it.
    async fn members_of(
        &self,
        set: &str,
        listed: BTreeSet<String>,
        insider: Option<&Conn>,
    ) -> Vec<Member> {
        let mut members = Vec::new();
        for address in listed {
            members.push(Member { is_direct: self.reaches(&address, set).await, address });
        }
        let direct = members
            .iter()
            .find(|member| member.is_direct)
            .map(|member| self.on_member(&member.address));
        let Some(conn) = insider.cloned().or(direct) else { return members };
        let config =
            conn.command("admin", doc! { "replSetGetConfig": 1 }).await.unwrap_or_default();
        for entry in documents_at(&config, "config.members") {
            let address = entry.get_str("host").unwrap_or_default().to_owned();
            let is_arbiter = entry.get("arbiterOnly").is_some_and(value::truthy);
            if !is_arbiter && !members.iter().any(|member| member.address == address) {
                members.push(Member { is_direct: self.reaches(&address, set).await, address });
            }
        }
        members
    }

    /// Behind a tunnel, the address of a member may well be another server's.
    async fn reaches(&self, address: &str, set: &str) -> bool {
        let hello =
            self.on_member(address).command("admin", doc! { "hello": 1 }).await.unwrap_or_default();
        hello.get_str("me").ok() == Some(address) && hello.get_str("setName").ok() == Some(set)
    }

    /// It fails if the caller's own server refuses `$indexStats`.
    pub(crate) async fn index_uses(
        &self,
        namespace: &Namespace,
        members: &Members,
    ) -> Result<IndexUses> {
        let ask = |conn: Conn| async move {
            conn.read(namespace, vec![doc! { "$indexStats": {} }]).await
        };
        let mut answers = Answers::default();
        answers.add(ask(self.for_metadata()).await?, None);
        let mut unreached = Vec::new();
        for (shard, members) in members
            .0
            .iter()
            .filter(|(shard, _)| answers.of_shard(shard).next().is_some())
            .collect::<Vec<_>>()
        {
            let mut silent: Vec<&Member> = Vec::new();
            for member in members {
                let rows = if member.is_direct {
                    ask(self.on_member(&member.address)).await.ok()
                } else {
                    None
                };
                match rows {
                    Some(rows) if !rows.is_empty() => answers.add(rows, Some(shard)),
                    _ => silent.push(member),
                }
            }
            for attempt in 0..=TRIES_PER_MEMBER * silent.len() {
                if answers.of_shard(shard).count() >= members.len() {
                    silent.clear();
                    break;
                }
                let conn = if attempt == 0 {
                    self.for_metadata().on_primary()
                } else {
                    self.on_a_secondary()
                };
                answers.add(ask(conn).await.unwrap_or_default(), None);
            }
            if answers.of_shard(shard).count() < members.len() {
                silent.retain(|member| {
                    !answers.of_shard(shard).any(|server| is_same_server(server, member, members))
                });
                unreached.extend(silent.into_iter().map(|member| member.address.clone()));
            }
        }
        Ok(IndexUses { counts: answers.counts(), servers: answers.0.len(), unreached })
    }
}

fn texts(listed: Option<&Bson>) -> Vec<String> {
    let items = listed.map(value::one_or_many).unwrap_or_default();
    items.iter().filter_map(Bson::as_str).map(str::to_owned).collect()
}

/// A server names itself by its machine, and its set may know it by another name. They agree if the
/// first label does, or if it alone has that port.
fn is_same_server(server: &str, member: &Member, all: &[Member]) -> bool {
    let port =
        |address: &str| address.rsplit_once(':').map_or("27017", |(_, port)| port).to_owned();
    let label = |address: &str| address.split(['.', ':']).next().unwrap_or_default().to_lowercase();
    let with_its_port = all.iter().filter(|other| port(&other.address) == port(server)).count();
    port(&member.address) == port(server)
        && (with_its_port == 1 || label(server) == label(&member.address))
}

impl Answers {
    /// A member that is asked directly may not say which `shard` it is of.
    fn add(&mut self, rows: Vec<Document>, shard: Option<&str>) {
        let mut by_server: BTreeMap<String, Vec<Document>> = BTreeMap::new();
        for mut row in rows {
            if let Some(shard) = shard {
                row.insert("shard", shard);
            }
            by_server
                .entry(row.get_str("host").unwrap_or_default().to_owned())
                .or_default()
                .push(row);
        }
        self.0.extend(by_server);
    }

    /// The servers of one shard that have answered.
    fn of_shard(&self, shard: &str) -> impl Iterator<Item = &str> {
        let is_of_it = move |rows: &[Document]| {
            shard.is_empty() || rows[0].get_str("shard").ok() == Some(shard)
        };
        self.0.iter().filter(move |(_, rows)| is_of_it(rows)).map(|(server, _)| server.as_str())
    }

    fn counts(&self) -> BTreeMap<String, Count> {
        let mut by_index: BTreeMap<&str, Vec<Count>> = BTreeMap::new();
        for row in self.0.values().flatten() {
            let since = value::at(row, "accesses.since").and_then(Bson::as_datetime);
            if let (Ok(name), Some(uses), Some(since)) =
                (row.get_str("name"), count_at(row, "accesses.ops"), since)
            {
                by_index.entry(name).or_default().push(Count { uses, since: *since });
            }
        }
        let sum = |a: Count, b: Count| Count {
            uses: a.uses.saturating_add(b.uses),
            since: a.since.max(b.since),
        };
        let on_all = by_index.into_iter().filter(|(_, counts)| counts.len() == self.0.len());
        on_all
            .filter_map(|(name, counts)| Some((name.to_owned(), counts.into_iter().reduce(sum)?)))
            .collect()
    }
}
