//! Finds the index that a part is read through, and says how to build it when there is none.

use bson::Document;

use super::{Conn, Job};
use crate::{
    Index, Namespace, Part,
    error::{Error, Result, error},
    partition::Span,
    query, value,
};

impl Part {
    /// [`Part::find_options`], fitted to the indexes that the collection really has.
    ///
    /// Fails with [`Code::MissingIndex`](crate::Code::MissingIndex), giving the command that
    /// creates the index, if none holds every document's hash.
    pub fn checked_find_options(&self, namespace: &Namespace) -> Job<Document> {
        let (part, namespace) = (self.clone(), namespace.clone());
        Job::new(|conn| async move { Ok(conn.fitted(&namespace, part).await?.hinted_options()) })
    }

    /// The options with the index named, because several may share a key pattern.
    pub(super) fn hinted_options(&self) -> Document {
        let mut options = self.find_options();
        if options.contains_key("hint") {
            options.insert("hint", self.index.name());
        }
        options
    }
}

impl Conn {
    /// The part with the best index on the server in place of the one that it was planned for.
    pub(super) async fn fitted(&self, namespace: &Namespace, mut part: Part) -> Result<Part> {
        let indexes = self.indexes(namespace).await?;
        let Some(id_index) = indexes.iter().find(|index| index.is_id()) else { return Ok(part) };
        let collated = id_index.collation().is_some();
        let Span::Hash(hashes) = &part.span;
        // A collated index hashes collation keys, and a sparse or partial one omits documents.
        let prefix = |index: &Index| {
            let length = hashes.position_in(index, &part.condition).ok()?;
            let mut fixed =
                index.paths().take(length).filter_map(|path| query::pinned(&part.condition, path));
            let is_exact = !(collated && fixed.any(value::holds_text));
            (index.is_whole() && index.collation().is_none() && is_exact).then_some(length)
        };
        let best = indexes
            .iter()
            .filter_map(|index| Some((prefix(index)?, index)))
            .max_by_key(|(length, _)| *length);
        match best {
            Some((_, index)) => part.index = index.clone(),
            None if collated => {
                let wanted =
                    hashes.plain_index().with("collation", bson::doc! { "locale": "simple" });
                return Err(missing_index(namespace, wanted, &indexes));
            }
            None => return Err(missing_index(namespace, part.index, &indexes)),
        }
        Ok(part)
    }
}

pub(super) fn missing_index(namespace: &Namespace, mut wanted: Index, existing: &[Index]) -> Error {
    let key = crate::syntax::print_document(&wanted.key());
    let unfit = existing.iter().find(|index| index.fields.starts_with(&wanted.fields));
    let error = match unfit {
        None => error!(MissingIndex, "{namespace} has no index on {key}"),
        Some(index) => error!(
            MissingIndex,
            "{namespace} has no index on {key} that will do: {} is sparse, partial, hidden or differently collated",
            index.name()
        ),
    };
    if existing.iter().any(|index| index.name == wanted.name) {
        wanted.name += "_whole";
    }
    error.with_hint(format!("create it with {}", wanted.create_command(namespace.collection())))
}
