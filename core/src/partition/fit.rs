//! Finds the index that a part is read through, and says how to build it when there is none.

use bson::{Document, doc};

use crate::{
    error::{Error, Result, error},
    index::{Collation, Index},
    job::{Conn, Job},
    partition::{Part, Span, key_position},
    query,
    target::Namespace,
    value,
};

impl Part {
    /// [`Part::find_options`], fitted to the indexes that the collection really has.
    ///
    /// Fails with [`Code::MissingIndex`](crate::Code::MissingIndex), giving the command that
    /// creates the index, if none holds every document's key.
    pub fn checked_find_options(&self, namespace: &Namespace) -> Job<Document> {
        let (part, namespace) = (self.clone(), namespace.clone());
        Job::new(|conn| async move {
            let indexes = conn.indexes(&namespace).await?;
            Ok(part.fitted(&namespace, &indexes)?.hinted_options())
        })
    }

    /// The options with the index named, because several may share a key pattern.
    pub(crate) fn hinted_options(&self) -> Document {
        let mut options = self.find_options();
        options.insert("hint", self.index.name());
        options
    }

    /// The part with the best of these indexes in place of the one that it was planned for.
    pub(crate) fn fitted(mut self, namespace: &Namespace, indexes: &[Index]) -> Result<Part> {
        let Some(id_index) = indexes.iter().find(|index| index.is_id()) else { return Ok(self) };
        let collation = id_index.collation();
        let leading = |index: &Index| match &self.span {
            // A collated index hashes collation keys, which are not the hashes of the values.
            Span::Hash(hashes) => {
                let length = hashes.position_in(index, &self.condition).ok()?;
                let mut fixed = index
                    .paths()
                    .take(length)
                    .filter_map(|path| query::pinned(&self.condition, path));
                let is_exact = !(collation.is_some() && fixed.any(value::holds_text));
                (index.collation().is_none() && is_exact).then_some(length)
            }
            Span::Range(range) => key_position(&range.key, index, &self.condition)
                .filter(|_| index.collation() == collation),
        };
        // A hint to a sparse or partial index would omit documents without a word.
        let usable = indexes.iter().filter(|index| index.is_whole());
        let rank = |index: &Index| {
            let breaks_ties = index.paths().any(|path| path == "_id");
            Some((
                leading(index)?,
                breaks_ties,
                index.fields == self.index.fields,
                usize::MAX - index.fields.len(),
            ))
        };
        match (
            usable.filter(|index| rank(index).is_some()).max_by_key(|index| rank(index)),
            &self.span,
        ) {
            (Some(index), _) => self.index = index.clone(),
            (None, Span::Hash(hashes)) if collation.is_some() => {
                let wanted = hashes.plain_index().with_collation(Collation::simple());
                return Err(missing_index(namespace, wanted, indexes));
            }
            (None, _) => return Err(missing_index(namespace, self.index, indexes)),
        }
        self.collated = collation.is_some();
        Ok(self)
    }
}

impl Conn {
    /// The paths at which an index has met arrays. The server never forgets one.
    pub(crate) async fn array_paths(
        &self,
        namespace: &Namespace,
        index: &Index,
    ) -> Result<Vec<String>> {
        let find = doc! { "find": namespace.collection(), "hint": index.name() };
        let explain = self
            .command(namespace.database(), doc! { "explain": find, "verbosity": "queryPlanner" })
            .await?;
        let explain = crate::plan::read_explain(&explain)?;
        Ok(explain.tree.all().iter().flat_map(|stage| stage.array_paths.clone()).collect())
    }
}

fn missing_index(namespace: &Namespace, mut wanted: Index, existing: &[Index]) -> Error {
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
    if let Some(hidden) = unfit.filter(|index| index.options.hidden) {
        let (on, name) = (
            crate::syntax::on_collection(namespace.collection()),
            crate::syntax::print(&hidden.name().into()),
        );
        return error.with_hint(format!("show it again with {on}.unhideIndex({name})"));
    }
    if existing.iter().any(|index| index.name == wanted.name) {
        wanted.name += "_whole";
    }
    error.with_hint(format!("create it with {}", wanted.create_command(namespace.collection())))
}
