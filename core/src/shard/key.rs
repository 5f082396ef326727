//! A shard key: which patterns the server takes, and where a document falls under one.

use std::cmp::Ordering;

use bson::{Bson, Document};

use crate::{
    error::{Result, error},
    index::{Index, Kind},
    syntax::print_document,
    value,
};

/// One value for each field of a key, with a hashed field as its hash.
pub(super) type Place = Vec<Bson>;

/// Fails if `shardCollection` would refuse the pattern, whatever the collection holds.
pub(super) fn check(key: &Index) -> Result<()> {
    let refused = |why: String| Err(error!(BadKey, "{} is no shard key: {why}", shown(key)));
    if key.fields.len() > Index::MAX_FIELDS {
        return refused(format!("it has over {} fields", Index::MAX_FIELDS));
    }
    for (position, (path, kind)) in key.fields.iter().enumerate() {
        value::check_path(path)?;
        if !matches!(kind, Kind::Ascending | Kind::Hashed) {
            return refused(format!("`{path}` must be 1 or \"hashed\""));
        }
        if key.paths().take(position).any(|earlier| earlier == path) {
            return refused(format!("it names `{path}` twice"));
        }
    }
    if key.count_of(&Kind::Hashed) > 1 {
        return refused("only one of its fields can be hashed".into());
    }
    Ok(())
}

pub(super) fn shown(key: &Index) -> String {
    print_document(&key.key())
}

pub(super) fn starts_hashed(key: &Index) -> bool {
    key.fields.first().is_some_and(|(_, kind)| *kind == Kind::Hashed)
}

/// A missing field counts as null. So does an array, which is reported apart.
pub(super) fn place_of(key: &Index, document: &Document) -> Place {
    let value_of = |(path, kind): &(String, Kind)| {
        let found = value::key_at(document, path).unwrap_or(Bson::Null);
        if *kind == Kind::Hashed { value::hash_key(&found).into() } else { found }
    };
    key.fields.iter().map(value_of).collect()
}

pub(super) fn compare(a: &[Bson], b: &[Bson]) -> Ordering {
    let mut by_field = a.iter().zip(b).map(|(a, b)| value::compare(a, b));
    by_field.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
