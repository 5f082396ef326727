//! A primary key: the index that holds it, and the part of it that shards the collection.

use bson::Bson;

use super::{key::KeyTree, read::Paths};
use crate::{
    error::{Result, error},
    index::{Index, Kind},
    value::{self, Fields, FromValue},
};

#[derive(Clone, Debug)]
pub(crate) struct PrimaryKey {
    pub tree: KeyTree,
    /// The paths that the index holds.
    pub components: Vec<String>,
    /// The leading components, which are the shard key.
    pub partition: Vec<String>,
    pub hashed: bool,
    pub unique: bool,
}

impl PrimaryKey {
    pub(crate) fn shard_key(&self) -> Index {
        index_on(&self.partition, if self.hashed { Kind::Hashed } else { Kind::Ascending })
    }

    /// A hashed index cannot be unique, so a unique hashed key has a ranged index too.
    pub(crate) fn indexes(&self) -> Vec<Index> {
        let mut indexes = Vec::new();
        if self.hashed {
            indexes.push(index_on(&self.components, Kind::Hashed));
        }
        let ranged = index_on(&self.components, Kind::Ascending);
        if self.unique {
            indexes.push(ranged.unique());
        } else if !self.hashed {
            indexes.push(ranged);
        }
        indexes
    }

    /// Whether hashing has cost the key its uniqueness. `_id` has a unique index of its own.
    pub(super) fn allows_duplicates(&self) -> bool {
        self.hashed && !self.unique && self.components != ["_id"]
    }

    /// Whether to shard with `unique: true`. Under a partial partition that flag would make the
    /// partition itself unique, and refuse the second Smith.
    pub(super) fn shards_unique(&self) -> bool {
        self.unique && !self.hashed && self.partition == self.components
    }
}

/// The server allows one hashed field in a key, so all but the first are ascending.
fn index_on(paths: &[String], first: Kind) -> Index {
    let kinds = std::iter::once(first).chain(std::iter::repeat(Kind::Ascending));
    Index::on(paths.iter().cloned().zip(kinds).collect())
}

impl FromValue for PrimaryKey {
    fn from_value(value: Bson) -> Result<PrimaryKey> {
        let mut fields = Fields::new(value, &["path", "fields", "partition", "hashed", "unique"])?;
        let path: Option<String> = fields.optional("path")?;
        if let Some(path) = &path {
            value::check_path(path).map_err(|error| error.within("path"))?;
        }
        let (path, leaves) = match (path, fields.optional::<Paths>("fields")?) {
            (path, Some(Paths(leaves))) => (path.unwrap_or_default(), leaves),
            (Some(path), None) => (String::new(), vec![path]),
            (None, None) => return Err(error!(MissingField, "a primary key needs `fields`")),
        };
        let cut = match fields.optional::<Paths>("partition")? {
            Some(Paths(partition)) => {
                leaves_in(&partition, &leaves).map_err(|error| error.within("partition"))?
            }
            None => leaves.len(),
        };
        let tree = KeyTree::new(&path, &leaves, cut).map_err(|error| error.within("fields"))?;
        let hashed = fields.or_default("hashed")?;
        Ok(PrimaryKey {
            components: tree.components(leaves.len()),
            partition: tree.components(cut),
            tree,
            hashed,
            unique: fields.optional("unique")?.unwrap_or(!hashed),
        })
    }
}

/// How many leaves a partition covers. It may name a subdocument in place of all its leaves.
fn leaves_in(partition: &[String], leaves: &[String]) -> Result<usize> {
    let mut covered = 0;
    for path in partition {
        let is_under = |leaf: &&String| value::within(leaf, path);
        let next_leaves = leaves[covered..].iter().take_while(is_under).count();
        if next_leaves > 0 {
            covered += next_leaves;
        } else if leaves.iter().any(|leaf| value::within(leaf, path)) {
            let (partition, leaves) = (partition.join(", "), leaves.join(", "));
            return Err(error!(
                PartitionNotPrefix,
                "the partition ({partition}) is not a prefix of the key ({leaves})"
            )
            .with_hint("a shard key must be the start of its index, so reorder one of them"));
        } else {
            return Err(error!(
                PartitionNotPrefix,
                "the partition names `{path}`, which is not a field of the key"
            )
            .suggesting(path, leaves));
        }
    }
    Ok(covered)
}
