//! One part: its filter, the index bounds that make it fast, and its saved form.

use bson::{Bson, Document, doc};

use super::HashSpan;
use crate::{
    error::Result,
    index::{Index, Kind},
    query, syntax,
    value::{self, Fields},
};

/// What decides whether a key is in a part.
#[derive(Clone, Debug)]
pub(crate) enum Span {
    Hash(HashSpan),
}

/// One worker's share of a collection.
#[derive(Clone, Debug)]
pub struct Part {
    pub(crate) span: Span,
    /// The user's `where`.
    pub(crate) condition: Document,
    pub(crate) index: Index,
    /// Whether the collection has a default collation, which the filter runs under.
    pub(crate) collated: bool,
}

const FORMAT: &str = "keywise.part";

impl Part {
    pub(crate) fn new(
        span: Span,
        condition: Document,
        index: Index,
        collated: bool,
    ) -> Result<Part> {
        value::check_depth(&condition)?;
        match &span {
            Span::Hash(hashes) => {
                value::check_path(&hashes.key)?;
                hashes.position_in(&index, &condition)?;
            }
        }
        Ok(Part { span, condition, index, collated })
    }

    /// The filter that selects exactly this part, in any command.
    pub fn filter(&self) -> Document {
        let span = match &self.span {
            Span::Hash(hashes) => hashes.filter(),
        };
        query::and(self.condition.clone(), span)
    }

    /// The options that make a `find` with [`Part::filter`] read only this part of the index.
    pub fn find_options(&self) -> Document {
        match &self.span {
            Span::Hash(hashes) => {
                let end = hashes.end.map_or(Bson::MaxKey, Bson::Int64);
                let mut options = doc! { "hint": self.index.key(), "min": self.index_key(&[hashes.start.into()]) };
                if hashes.end.is_some() || self.index.paths().next() != Some(&hashes.key) {
                    options.insert("max", self.index_key(&[end]));
                }
                options
            }
        }
    }

    /// The first entry of the index that has these values for the part's key.
    pub(crate) fn index_key(&self, key: &[Bson]) -> Document {
        let first_path = match &self.span {
            Span::Hash(hashes) => hashes.key.as_str(),
        };
        let before = self.index.paths().take_while(|path| *path != first_path);
        let fixed = before.filter_map(|path| query::pinned(&self.condition, path));
        let mut values = fixed.chain(key).cloned();
        let entry = self.index.fields.iter().map(|(path, kind)| {
            let first = if *kind == Kind::Descending { Bson::MaxKey } else { Bson::MinKey };
            (path.clone(), values.next().unwrap_or(first))
        });
        entry.collect()
    }

    /// Whether the server would find `document` in this part.
    ///
    /// Fails with [`Code::ArrayKey`](crate::Code::ArrayKey) if its key is an array, and with
    /// [`Code::NeedsServer`](crate::Code::NeedsServer) if the answer depends on a collation or
    /// on an operator such as `$expr`.
    pub fn contains(&self, document: &Document) -> Result<bool> {
        value::check_depth(document)?;
        let in_span = match &self.span {
            Span::Hash(hashes) => hashes.contains(document)?,
        };
        Ok(in_span && query::matches(&self.condition, document, self.collated)?)
    }

    /// The part as JSON, for a queue or a file. Every later release opens it.
    pub fn to_json(&self) -> String {
        let mut saved = doc! { "format": FORMAT, "version": 1 };
        match &self.span {
            Span::Hash(hashes) => saved.insert(
                "hash",
                doc! { "key": &hashes.key, "start": hashes.start, "end": hashes.end },
            ),
        };
        saved.extend(
            doc! { "where": &self.condition, "index": self.index.key(), "collated": self.collated },
        );
        syntax::to_json(&saved.into()).to_string()
    }

    /// Opens what [`Part::to_json`] wrote, or fails with [`Code::BadFormat`](crate::Code::BadFormat).
    pub fn from_json(text: &str) -> Result<Part> {
        syntax::open_saved(text, FORMAT, &["hash", "where", "index", "collated"], |mut saved| {
            let mut hash = Fields::new(saved.required::<Bson>("hash")?, &["key", "start", "end"])?;
            let span = Span::Hash(HashSpan {
                key: hash.required("key")?,
                start: hash.required("start")?,
                end: hash.optional("end")?,
            });
            let index = Index::of_pattern(saved.required("index")?)?;
            Part::new(span, saved.required("where")?, index, saved.required("collated")?)
        })
    }
}
