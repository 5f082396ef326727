//! What to run, or to write in a model file, to shard by a key.

use bson::doc;

use super::subject::Subject;
use crate::{
    error::Result,
    index::{Collation, Index},
    model::{Draft, Model},
    syntax::{on_namespace, print_document},
};

/// The commands for mongosh, in order. The key that the collection has needs none.
pub(super) fn commands(key: &Index, subject: &Subject) -> Vec<String> {
    let current = subject.current_key.as_ref();
    if current.is_some_and(|current| current.fields == key.fields) {
        return Vec::new();
    }
    let name = match current {
        None => "shardCollection",
        Some(current) if key.fields.starts_with(&current.fields) => "refineCollectionShardKey",
        Some(_) => "reshardCollection",
    };
    let mut shard = doc! { name: subject.namespace.to_string(), "key": key.key() };
    let mut index = key.clone();
    // Chunks are in the order of bytes, and an index would inherit the collection's collation.
    if subject.has_default_collation() {
        index = index.with_collation(Collation::simple());
        if current.is_none() {
            shard.insert("collation", Collation::simple().into_document());
        }
    }
    let existing = subject.known_indexes();
    let mut commands = Vec::new();
    if !existing.iter().any(|index| index.supports(key)) {
        let index = index.named_apart(existing.iter());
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
