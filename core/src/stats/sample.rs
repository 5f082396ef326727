//! One collection's sample.

use bson::Document;
use serde::{Deserialize, Serialize};

use crate::{index::Index, target::Version, value};

#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub collection: String,
    /// How many documents the collection held.
    pub count: u64,
    /// Random documents, each once and with its values [`shortened`](super::shortened). They stand
    /// in the order of their `_id`, so the first few are no random sample of the rest.
    pub rows: Vec<Document>,
    /// The paths that hold an array in some row, or at which an index has met one.
    pub array_paths: Vec<String>,
    /// The collection's indexes, with the unfinished ones marked.
    pub indexes: Vec<Index>,
    /// The version of the server that it came from.
    pub version: Version,
    /// The only paths that the rows hold, if the others were left out.
    pub kept_paths: Option<Vec<String>>,
    /// The mean size of the sampled documents as they are stored, before anything was cut.
    pub mean_document_bytes: u64,
    /// Each way in which it falls short of what was asked for.
    pub shortfalls: Vec<Shortfall>,
    /// For each row, how many of the others are stored before it. That is the order of the inserts.
    pub stored_order: Option<Vec<usize>>,
    pub shard_key: Option<Index>,
}

/// Why a sample is not the random one of the size that was asked for. Saved files hold these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shortfall {
    /// The documents are so large that the bytes allowed ran out.
    Bytes,
    /// The server kept drawing documents that the sample already had.
    Repeats,
    /// It is of the first rows of a view or a time series, and `count` counts only those.
    FirstRows,
}

impl Sample {
    /// Whether it is of a view or a time series, which alone have rows and no index on `_id`.
    pub(crate) fn is_computed(&self) -> bool {
        !self.rows.is_empty() && !self.indexes.iter().any(Index::is_id)
    }

    /// Whether the rows still hold what the collection does at `path`.
    pub(crate) fn knows(&self, path: &str) -> bool {
        self.kept_paths.as_ref().is_none_or(|kept| value::within_any(path, kept))
    }
}
