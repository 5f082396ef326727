//! A primary key: the index that holds it, and the part of it that shards the collection.

use bson::Bson;

use super::read::Paths;
use crate::{
    error::{Result, error},
    index::{Index, Kind},
    model::key::KeyTree,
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
    /// The server allows one hashed field in a key, so only the first is hashed.
    fn index_on(&self, paths: &[String], hashed: bool) -> Index {
        let kind = |at: usize| if hashed && at == 0 { Kind::Hashed } else { Kind::Ascending };
        Index::on(paths.iter().enumerate().map(|(at, path)| (path.clone(), kind(at))).collect())
    }

    pub(crate) fn shard_key(&self) -> Index {
        self.index_on(&self.partition, self.hashed)
    }

    /// A hashed index cannot be unique, so a unique hashed key has a ranged index too.
    pub(crate) fn indexes(&self) -> Vec<Index> {
        let ranged = self.index_on(&self.components, false);
        let hashed = self.hashed.then(|| self.index_on(&self.components, true));
        let ranged = match self.unique {
            true => Some(ranged.unique()),
            false => (!self.hashed).then_some(ranged),
        };
        hashed.into_iter().chain(ranged).collect()
    }

    /// Whether to shard with `unique: true`. Under a partial partition that flag would make the
    /// partition itself unique, and refuse the second Smith.
    pub(super) fn shards_unique(&self) -> bool {
        self.unique && !self.hashed && self.partition == self.components
    }
}

impl FromValue for PrimaryKey {
    fn from_value(value: Bson) -> Result<PrimaryKey> {
        let mut fields = Fields::new(value, &["path", "fields", "partition", "hashed", "unique"])?;
        let path: Option<String> = fields.optional("path")?;
        if let Some(path) = &path {
            value::check_path(path).map_err(|error| error.within("path"))?;
        }
        let (path, leaves) = match (path, fields.optional::<Paths>("fields")?) {
            (path, Some(leaves)) => (path.unwrap_or_default(), leaves.0),
            (Some(path), None) => (String::new(), vec![path]),
            (None, None) => return Err(error!(MissingField, "a primary key needs `fields`")),
        };
        let cut = match fields.optional::<Paths>("partition")? {
            Some(partition) => {
                leaves_in(&partition.0, &leaves).map_err(|error| error.within("partition"))?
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
    partition.iter().try_fold(0, |covered, path| {
        match leaves[covered..].iter().take_while(|leaf| value::within(leaf, path)).count() {
            0 if leaves.iter().any(|leaf| value::within(leaf, path)) => {
                let (partition, leaves) = (partition.join(", "), leaves.join(", "));
                Err(error!(
                    PartitionNotPrefix,
                    "the partition ({partition}) is not a prefix of the key ({leaves})"
                )
                .with_hint("a shard key must be the start of its index, so reorder one of them"))
            }
            0 => Err(error!(
                PartitionNotPrefix,
                "the partition names `{path}`, which is not a field of the key"
            )
            .suggesting(path, leaves)),
            more => Ok(covered + more),
        }
    })
}
