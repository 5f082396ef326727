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
pub(crate) struct Members {
    sets: BTreeMap<String, Set>,
    is_cluster: bool,
}

struct Set {
    members: Vec<Member>,
    /// Whether its configuration was read, which alone lists the hidden members.
    is_whole: bool,
}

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
    /// Whether some replica set may have hidden members that are not counted.
    pub may_miss_hidden: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Count {
    pub uses: u64,
    /// The start of the shortest period that any member has counted for.
    pub since: DateTime,
}

/// One server's rows of `$indexStats`. There is at least one.
#[derive(Clone)]
struct Answer(Vec<Document>);

/// What reads through the caller's own client have brought, by shard and by server.
#[derive(Default)]
struct Relayed(BTreeMap<String, BTreeMap<String, Answer>>);

impl Conn {
    pub(crate) async fn members(&self, topology: Topology) -> Result<Members> {
        let mut members =
            Members { sets: BTreeMap::new(), is_cluster: topology == Topology::Sharded };
        match topology {
            Topology::ReplicaSet => {
                let hello = self.command("admin", doc! { "hello": 1 }).await?;
                let name = hello.get_str("setName").unwrap_or_default();
                let listed = ["hosts", "passives", "me"]
                    .into_iter()
                    .flat_map(|field| texts(hello.get(field)));
                members.sets.insert(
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
                    members.sets.insert(shard.get_str("_id").unwrap_or_default().to_owned(), found);
                }
            }
            Topology::Standalone => {}
        }
        Ok(members)
    }

    /// Only a set's configuration lists its hidden members, and `insider` may be able to read it.
    async fn members_of(&self, set: &str, listed: BTreeSet<String>, insider: Option<&Conn>) -> Set {
        let mut members = Vec::new();
        for address in listed {
            members.push(Member { is_direct: self.reaches(&address, set).await, address });
        }
        let direct = members
            .iter()
            .find(|member| member.is_direct)
            .map(|member| self.on_member(&member.address));
        let Some(conn) = insider.cloned().or(direct) else {
            return Set { members, is_whole: false };
        };
        let config =
            conn.command("admin", doc! { "replSetGetConfig": 1 }).await.unwrap_or_default();
        for entry in documents_at(&config, "config.members") {
            let address = entry.get_str("host").unwrap_or_default().to_owned();
            let is_arbiter = entry.get("arbiterOnly").is_some_and(value::truthy);
            if !is_arbiter && !members.iter().any(|member| member.address == address) {
                members.push(Member { is_direct: self.reaches(&address, set).await, address });
            }
        }
        Set { members, is_whole: config.contains_key("config") }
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
        let mut relayed = Relayed::default();
        relayed.add(self.for_metadata().index_stats(namespace).await?, members.is_cluster);
        let (mut uses, mut answers) = (IndexUses::default(), Vec::new());
        for shard in Vec::from_iter(relayed.0.keys().cloned()) {
            let Some(set) = members.sets.get(&shard) else {
                if members.is_cluster {
                    uses.unreached.push(format!("the other members of {shard}"));
                }
                answers.extend(relayed.others(&shard, &[]));
                continue;
            };
            let (direct, mut silent) = self.ask_directly(namespace, &set.members).await;
            for attempt in 0..=TRIES_PER_MEMBER * silent.len() {
                if relayed.others(&shard, &direct).len() >= silent.len() {
                    break;
                }
                let conn = if attempt == 0 {
                    self.for_metadata().on_primary()
                } else {
                    self.on_a_secondary()
                };
                relayed
                    .add(conn.index_stats(namespace).await.unwrap_or_default(), members.is_cluster);
            }
            let others = relayed.others(&shard, &direct);
            if others.len() < silent.len() {
                silent.retain(|member| {
                    !others.iter().any(|other| is_same_server(other.server(), member, &set.members))
                });
                uses.unreached.extend(silent.into_iter().map(|member| member.address.clone()));
            }
            uses.may_miss_hidden |= !set.is_whole;
            answers.extend(direct.into_iter().chain(others));
        }
        Ok(IndexUses { counts: counts(&answers), servers: answers.len(), ..uses })
    }

    /// The answers, and the members that gave none. Two servers may give themselves one name, so
    /// these are never told apart by it.
    async fn ask_directly<'m>(
        &self,
        namespace: &Namespace,
        members: &'m [Member],
    ) -> (Vec<Answer>, Vec<&'m Member>) {
        let (mut answers, mut silent) = (Vec::new(), Vec::new());
        for member in members {
            let rows = if member.is_direct {
                self.on_member(&member.address).index_stats(namespace).await.unwrap_or_default()
            } else {
                Vec::new()
            };
            if rows.is_empty() { silent.push(member) } else { answers.push(Answer(rows)) }
        }
        (answers, silent)
    }

    async fn index_stats(&self, namespace: &Namespace) -> Result<Vec<Document>> {
        self.read(namespace, vec![doc! { "$indexStats": {} }]).await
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

impl Answer {
    /// The name that the server gives itself.
    fn server(&self) -> &str {
        self.0[0].get_str("host").unwrap_or_default()
    }
}

impl Relayed {
    /// Outside a cluster, the one shard has no name.
    fn add(&mut self, rows: Vec<Document>, is_cluster: bool) {
        let mut by_server: BTreeMap<[String; 2], Vec<Document>> = BTreeMap::new();
        for row in rows {
            let server = ["shard", "host"].map(|name| row.get_str(name).unwrap_or_default().into());
            by_server.entry(server).or_default().push(row);
        }
        for ([shard, server], rows) in by_server {
            let shard = if is_cluster { shard } else { String::new() };
            self.0.entry(shard).or_default().insert(server, Answer(rows));
        }
    }

    /// The answers of one shard's servers, but for those that were asked directly.
    fn others(&self, shard: &str, direct: &[Answer]) -> Vec<Answer> {
        let is_other = |answer: &&Answer| direct.iter().all(|own| own.server() != answer.server());
        self.0.get(shard).into_iter().flat_map(BTreeMap::values).filter(is_other).cloned().collect()
    }
}

fn counts(answers: &[Answer]) -> BTreeMap<String, Count> {
    let mut by_index: BTreeMap<&str, Vec<Count>> = BTreeMap::new();
    for row in answers.iter().flat_map(|answer| &answer.0) {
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
    let on_all = by_index.into_iter().filter(|(_, counts)| counts.len() == answers.len());
    on_all
        .filter_map(|(name, counts)| Some((name.to_owned(), counts.into_iter().reduce(sum)?)))
        .collect()
}
