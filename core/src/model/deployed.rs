//! A collection as a server has it, and the indexes that its model calls for there.

use bson::Document;

use super::{Collection, PrimaryKey};
use crate::{
    index::{Collation, Index, Kind},
    value,
};

/// A collection as a server has it.
#[derive(Default)]
pub(crate) struct Deployed {
    pub indexes: Vec<Index>,
    /// The options that it was created with.
    pub options: Document,
    pub shard_key: Option<Index>,
    /// The paths at which an index that starts with the model's shard key holds arrays.
    pub array_paths: Vec<String>,
    /// Whether it is on a cluster, and known not to be sharded yet.
    pub can_shard: bool,
}

impl Deployed {
    pub(crate) fn collation(&self) -> Option<&Document> {
        self.options.get_document("collation").ok()
    }

    /// Whether the server makes this index by itself.
    pub(crate) fn is_automatic(&self, index: &Index) -> bool {
        let series = self.options.get_document("timeseries").ok();
        let fields = ["metaField", "timeField"]
            .map(|name| series.and_then(|series| series.get_str(name).ok()));
        index.is_id() || (index.has_default_name() && index.paths().map(Some).eq(fields))
    }
}

impl Collection {
    /// The model's indexes, each with the collation that it would have on this collection.
    pub(crate) fn indexes_on(&self, deployed: &Deployed) -> Vec<Index> {
        let is_sharded = deployed.can_shard || deployed.shard_key.is_some();
        let shard_key = self.sharded_by.as_ref().filter(|_| is_sharded);
        let mut indexes = self.indexes();
        // A multikey index cannot hold a shard key up.
        let is_multikey = |index: &Index| {
            index.paths().any(|path| value::within_any(path, &deployed.array_paths))
        };
        if let Some(key) = shard_key.filter(|key| !key.is_id() && !is_multikey(key))
            && !indexes.iter().any(|index| index.supports(key) && !is_multikey(index))
        {
            indexes.push(key.clone());
        }
        let Some(default) = deployed.collation() else { return indexes };
        for index in indexes.iter_mut().filter(|index| index.options.collation.is_none()) {
            index.options.collation = Some(if self.must_be_simple(index, shard_key) {
                Collation::simple()
            } else {
                Collation::of(default.clone())
            });
        }
        indexes
    }

    /// Text and `2d` indexes take no collation, nor do those that a shard key rests on.
    fn must_be_simple(&self, index: &Index, shard_key: Option<&Index>) -> bool {
        let of_primary_key = self.primary_key.as_ref().map(PrimaryKey::indexes).unwrap_or_default();
        let holds_key_up = |key| {
            index.supports(key) || of_primary_key.iter().any(|primary| primary.is_same(index))
        };
        index.is_text()
            || index.count_of(&Kind::Other("2d".into())) > 0
            || shard_key.is_some_and(holds_key_up)
    }
}
