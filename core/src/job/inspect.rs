//! What a server and one of its collections are.

use std::fmt;

use super::Job;
use crate::{
    index::Index,
    report,
    target::{Namespace, Topology},
};

/// A server's version and topology, and one collection's indexes.
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let orders = keywise::inspect(&"shop.orders".parse()?).run(&client).await?;
/// println!("MongoDB {} is building {} indexes", orders.version, orders.building.len());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// The server's full version, such as `8.0.23`.
    pub version: String,
    /// How the deployment is put together.
    pub topology: Topology,
    /// The collection's built indexes. A view or a missing collection has none.
    pub indexes: Vec<Index>,
    /// The indexes that are still being built.
    pub building: Vec<Index>,
}

/// Reads a collection's indexes and the server's version and topology.
///
/// The job fails with [`Code::ServerRefused`](crate::Code::ServerRefused) if the user may not list
/// the indexes.
///
/// ```
/// let mut job = keywise::inspect(&"shop.orders".parse()?);
/// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn inspect(namespace: &Namespace) -> Job<Inspection> {
    let namespace = namespace.clone();
    Job::new(|conn| async move {
        let hello = conn.hello().await?;
        let all = conn.checked_indexes(&namespace).await?.indexes;
        let (building, indexes) = all.into_iter().partition(|index| index.is_building);
        let version = conn.full_version(&namespace).await?;
        let version = version.unwrap_or_else(|| hello.version.to_string());
        Ok(Inspection { version, topology: hello.topology, indexes, building })
    })
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = format!("MongoDB {}, {}", self.version, self.topology.as_str());
        let building: Vec<_> = self.building.iter().map(super::still_building).collect();
        let indexes = crate::index::table(&self.indexes);
        f.write_str(&report::sections([server, indexes, report::findings(&building)]))
    }
}
