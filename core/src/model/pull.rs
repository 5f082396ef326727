//! Writes the model of a live database.

use super::{Draft, Model, collation::in_brief};
use crate::{
    error::Result,
    index::{Collation, Index},
    job::{Conn, Job, Sharding, Storage},
    target::Namespace,
};

/// Writes the model of a live database: each collection's indexes and shard key.
///
/// The job fails with [`Code::ServerRefused`](crate::Code::ServerRefused) if the server refuses a
/// read.
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let model = keywise::pull("shop").run(&client).await?;
/// println!("{}", model.to_toml());
/// # Ok(()) }
/// ```
pub fn pull(database: &str) -> Job<Model> {
    let database = database.to_owned();
    Job::new(|conn| async move {
        let topology = conn.hello().await?.topology;
        let mut drafts = Vec::new();
        let mut knows_shard_keys = true;
        for listed in conn.collections(&database).await? {
            if listed.storage == Storage::View {
                continue;
            }
            let namespace = Namespace::new(&database, &listed.name);
            let sharding = conn.sharding(&namespace, topology).await?;
            knows_shard_keys &= !matches!(sharding, Sharding::Unknown);
            drafts.push(Draft {
                name: listed.name,
                indexes: declared_indexes(&conn, &namespace).await?,
                shard_key: sharding.key().cloned(),
                ..Draft::default()
            });
        }
        let model = Model::of_drafts(drafts)?;
        if knows_shard_keys {
            return Ok(model);
        }
        let note = "# Shard keys are left out: this user may not read config.collections.";
        Model::parse(&format!("{note}\n{}", model.to_toml()))
    })
}

/// The indexes as a model states them. One that is being built is wanted too, so it is among them.
async fn declared_indexes(conn: &Conn, namespace: &Namespace) -> Result<Vec<Index>> {
    let list = conn.list_indexes(namespace).await?;
    let default = conn.default_collation(namespace, list.storage, &list.indexes).await?;
    let mut indexes = list.indexes;
    indexes.retain(|index| !index.is_id());
    for index in &mut indexes {
        if let Some(collation) = index.collation() {
            index.options.collation =
                Some(Collation::of(in_brief(conn, namespace, collation).await?));
        } else if default.is_some() {
            index.options.collation = Some(Collation::simple());
        }
    }
    Ok(indexes)
}
