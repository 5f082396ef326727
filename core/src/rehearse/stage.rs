//! The databases that a rehearsal creates on the scratch server, and their removal.
//!
//! Each has a name of its own, and a marker that names the connection which is using it. A database
//! is only ever dropped if it has both. After a kill that connection is gone, and so the next
//! rehearsal can tell what was abandoned from what another is still working in.

use bson::{Bson, DateTime, Document, doc};

use crate::{
    error::{Error, Result, error},
    job::{Conn, Find, Job, optional},
    target::Namespace,
    value::{self, documents_at},
};

const PREFIX: &str = "keywise_rehearsal_";
const MARKER: &str = "keywise_rehearsal";
/// Where connections cannot be listed, a marker that is this old is taken to be abandoned.
const ABANDONED_MILLIS: i64 = 86_400_000;

pub(super) struct Stage {
    pub conn: Conn,
    /// How the names of its databases start. It is the job's checkpoint.
    stem: String,
    /// The source's databases, in the order of the numbers that end those names.
    sources: Vec<String>,
}

const UNAUTHORIZED: i32 = 13;

/// Refuses a collection whose copy would be mixed up with the rehearsal's own collections.
pub(super) fn check_name(namespace: &Namespace) -> Result<()> {
    if !namespace.collection().starts_with(MARKER) {
        return Ok(());
    }
    Err(error!(
        BadArgument,
        "cannot copy `{namespace}`, as names that start with `{MARKER}` are a rehearsal's own"
    )
    .with_hint("leave its queries out of the workload"))
}

/// Says which of the two servers an error is from.
pub(super) fn of_scratch(error: Error) -> Error {
    let code = error.code();
    let error = error.recoded(code, "on the scratch server");
    if error.server_code() != Some(UNAUTHORIZED) {
        return error;
    }
    error.with_hint("log in there with the roles readWriteAnyDatabase and dbAdminAnyDatabase")
}

/// Who a server is, whom it is talking to, and when.
async fn signature(conn: &Conn) -> Result<Document> {
    let hello = conn.command("admin", doc! { "hello": 1 }).await?;
    let field = |path| value::at(&hello, path).cloned().unwrap_or(Bson::Null);
    Ok(
        doc! { "process": field("topologyVersion.processId"), "connection": field("connectionId"), "at": field("localTime") },
    )
}

fn millis_of(signature: &Document) -> i64 {
    signature.get_datetime("at").map_or(0, |at: &DateTime| at.timestamp_millis())
}

impl Stage {
    /// Nothing is created until [`Stage::mark`].
    pub(super) async fn new(conn: Conn, sources: Vec<String>) -> Result<Stage> {
        let signature = signature(&conn).await?;
        let connection = value::count_at(&signature, "connection").unwrap_or(0);
        let stem = format!("{PREFIX}{:x}_{connection}_", millis_of(&signature));
        conn.reach_checkpoint(stem.clone());
        Ok(Stage { conn, stem, sources })
    }

    pub(super) fn database_for(&self, source: &str) -> String {
        let number =
            self.sources.iter().position(|known| known == source).unwrap_or(self.sources.len());
        format!("{}{number}", self.stem)
    }

    pub(super) fn copy_of(&self, source: &Namespace) -> Namespace {
        Namespace::new(self.database_for(source.database()), source.collection())
    }

    /// Creates the databases, or renews their markers, as a pool may have replaced the connection.
    pub(super) async fn mark(&self) -> Result<()> {
        let marker = signature(&self.conn).await?;
        for source in &self.sources {
            let statement =
                doc! { "q": { "_id": MARKER }, "u": { "$set": &marker }, "upsert": true };
            self.conn
                .write(
                    &self.database_for(source),
                    doc! { "update": MARKER, "updates": [statement] },
                )
                .await
                .map_err(of_scratch)?;
        }
        Ok(())
    }

    /// The scratch server's clock.
    pub(super) async fn now_millis(&self) -> Result<i64> {
        Ok(millis_of(&signature(&self.conn).await?))
    }

    pub(super) async fn remove(&self) -> Result<()> {
        remove(&self.conn, &self.stem).await
    }

    /// Drops what earlier rehearsals have abandoned, and says how many databases that was.
    pub(super) async fn remove_abandoned(&self) -> Result<u64> {
        let (now, mut removed) = (signature(&self.conn).await?, 0);
        for (database, marker) in marked(&self.conn, PREFIX).await? {
            if self.is_abandoned(&marker, &now).await? {
                self.conn.write(&database, doc! { "dropDatabase": 1 }).await?;
                removed += 1;
            }
        }
        Ok(removed)
    }

    async fn is_abandoned(&self, marker: &Document, now: &Document) -> Result<bool> {
        let is_old = millis_of(now) - millis_of(marker) > ABANDONED_MILLIS;
        let topology = self.conn.hello().await?.topology;
        if marker.get("process") != now.get("process") {
            // Another mongos of the same cluster may be carrying it.
            return Ok(topology != crate::target::Topology::Sharded || is_old);
        }
        let operations =
            doc! { "$currentOp": { "allUsers": true, "idleConnections": true, "localOps": true } };
        let pipeline = vec![
            operations,
            doc! { "$match": { "connectionId": marker.get("connection") } },
            doc! { "$count": "open" },
        ];
        let listed = self.conn.rows_of_database("admin", pipeline).await;
        Ok(is_old || optional(listed)?.is_some_and(|open| open.is_empty()))
    }
}

/// The databases whose names start with `stem` and that hold a marker, each with it.
async fn marked(conn: &Conn, stem: &str) -> Result<Vec<(String, Document)>> {
    let listing = doc! { "listDatabases": 1, "nameOnly": true, "authorizedDatabases": true };
    let listed = conn.command("admin", listing).await?;
    let names: Vec<&str> =
        documents_at(&listed, "databases").filter_map(|entry| entry.get_str("name").ok()).collect();
    let mut found = Vec::new();
    for name in names.into_iter().filter(|name| name.starts_with(stem)) {
        let marker =
            conn.find_one(&Namespace::new(name, MARKER), Find::one(doc! { "_id": MARKER })).await?;
        if let Some(marker) = marker {
            found.push((name.to_owned(), marker.decode()?));
        }
    }
    Ok(found)
}

async fn remove(conn: &Conn, stem: &str) -> Result<()> {
    for (database, _) in marked(conn, stem).await? {
        conn.write(&database, doc! { "dropDatabase": 1 }).await?;
    }
    Ok(())
}

/// Removes what a rehearsal that was cut off has left on its scratch server. Run it on that server.
///
/// `checkpoint` is the [`Job::checkpoint`] of the rehearsal. One that ends, even with an error,
/// cleans up by itself. The job fails with [`Code::BadToken`](crate::Code::BadToken) for other text.
///
/// ```
/// assert!(keywise::clean_up_rehearsal("shop").step(None).is_err());
/// ```
pub fn clean_up_rehearsal(checkpoint: &str) -> Job<()> {
    let stem = checkpoint.to_owned();
    Job::new(|conn| async move {
        if !stem.starts_with(PREFIX) || !stem.ends_with('_') || stem == PREFIX {
            return Err(error!(BadToken, "this is not the checkpoint of a rehearsal"));
        }
        remove(&conn.on_primary(), &stem).await
    })
}
