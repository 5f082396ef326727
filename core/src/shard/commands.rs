//! What to run, or to write in a model file, to shard by a key.

use bson::doc;

use super::{balance::Balance, subject::Subject};
use crate::{
    error::Result,
    index::{Collation, Index},
    model::{Draft, Model},
    syntax::{on_namespace, print_document},
};

/// Resharding cuts 90 chunks by default, from ten sampled values each, and fails if it finds too few.
const VALUES_FOR_DEFAULT_CHUNKS: u64 = 2000;

/// The commands for mongosh, in order. The key that the collection has needs none.
pub(super) fn commands(key: &Index, balance: Option<&Balance>, subject: &Subject) -> Vec<String> {
    if subject.is_sharded_by(key) {
        return Vec::new();
    }
    let current = subject.current_key.as_ref();
    let name = match current {
        None => "shardCollection",
        Some(current) if key.fields.starts_with(&current.fields) => "refineCollectionShardKey",
        Some(_) => "reshardCollection",
    };
    let mut shard = doc! { name: subject.namespace.to_string(), "key": key.key() };
    if name == "reshardCollection"
        && let Some(balance) = balance
        && balance.distinct_values < VALUES_FOR_DEFAULT_CHUNKS
    {
        // Chunks of equal size cannot be more than fit around the most common value.
        let chunks = (subject.shards as f64).min(0.5 / balance.most_common).max(1.0);
        shard.insert("numInitialChunks", chunks as i32);
    }
    let mut index = key.clone();
    // Chunks are in the order of bytes, and an index would inherit the collection's collation.
    if subject.has_default_collation() {
        index = index.with_collation(Collation::simple());
        if current.is_none() {
            shard.insert("collation", Collation::simple().into_document());
        }
    }
    let mut commands = Vec::new();
    if !subject.has_index_for(key) {
        let index = index.named_apart(subject.known_indexes().iter());
        commands.push(index.create_command_on(&on_namespace(subject.namespace)));
    }
    commands.push(format!("db.adminCommand({})", print_document(&shard)));
    commands
}

pub(super) fn model_lines(key: &Index, subject: &Subject) -> Result<String> {
    let name = subject.namespace.collection().to_owned();
    let model =
        Model::of_drafts(vec![Draft { name, shard_key: Some(key.clone()), ..Draft::default() }])?;
    Ok(model.to_toml().trim_start_matches("version = 1").trim().to_owned())
}
