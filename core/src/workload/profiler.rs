//! Reads a database's profiler into a workload.

use bson::doc;

use super::Workload;
use crate::{
    error::{Error, Result},
    job::{Conn, Job, Row, refusal},
    target::Namespace,
};

/// The most entries that are read, the latest first. By default a profiler holds far fewer.
const MAX_PROFILED: u64 = 200_000;

impl Workload {
    /// Adds what a database's profiler has recorded. The `read` role is not enough for that.
    pub fn read_profiler(mut self, database: &str) -> Job<Workload> {
        let profile = Namespace::new(database, "system.profile");
        Job::new(|conn| async move {
            for entry in entries(&conn.for_metadata(), &profile).await.map_err(with_role)? {
                // An entry that cannot be decoded is counted as unreadable, as an empty one is.
                self.add_document(entry.decode().unwrap_or_default())?;
            }
            self.settle();
            Ok(self)
        })
    }
}

async fn entries(conn: &Conn, profile: &Namespace) -> Result<Vec<Row>> {
    let older = conn.estimated_count(profile).await?.saturating_sub(MAX_PROFILED);
    let bulky = ["execStats", "locks", "command.documents", "command.lsid"];
    conn.rows(profile, vec![doc! { "$skip": older as i64 }, doc! { "$unset": &bulky[..] }]).await
}

fn with_role(error: Error) -> Error {
    if error.server_code() != Some(refusal::UNAUTHORIZED) {
        return error;
    }
    error.with_hint(
        "reading the profiler needs the dbAdmin role on this database, or clusterMonitor",
    )
}
