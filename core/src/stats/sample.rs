//! One collection's sample.

use std::borrow::Cow;

use bson::{Bson, Document};

use crate::{index::Index, target::Version, value};

#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub collection: String,
    /// How many documents the collection held.
    pub count: u64,
    /// Random documents, each once and with its values [`shortened`].
    pub rows: Vec<Document>,
    /// The paths that hold an array in some row, or at which an index has met one.
    pub array_paths: Vec<String>,
    /// The collection's indexes, with the unfinished ones marked.
    pub indexes: Vec<Index>,
    /// The version of the server that it came from.
    pub version: Version,
    /// The only paths that the rows hold, if the others were left out.
    pub kept_paths: Option<Vec<String>>,
}

impl Sample {
    /// Whether the rows still hold what the collection does at `path`.
    pub(crate) fn knows(&self, path: &str) -> bool {
        self.kept_paths.as_ref().is_none_or(|kept| value::within_any(path, kept))
    }
}

/// A value as a sample stores it. A query's operands are cut the same way, so they still match.
pub(crate) fn shortened(value: &Bson) -> Cow<'_, Bson> {
    Cow::Borrowed(value)
}
