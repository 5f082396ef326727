//! One part: its filter, the index bounds that make it fast, and its saved form.

use bson::{Bson, Document, doc};

use super::{HashSpan, RangeSpan, key_position};
use crate::{
    error::{Result, error},
    index::{Index, Kind},
    query::{self, KeyBound},
    syntax,
    value::{self, Fields},
};

/// What decides whether a key is in a part.
#[derive(Clone, Debug)]
pub(crate) enum Span {
    Hash(HashSpan),
    Range(RangeSpan),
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
            Span::Range(RangeSpan { key, start, end }) => {
                let ends_fit = start.iter().chain(end).all(|end| end.len() == key.0.len());
                if !ends_fit || key_position(key, &index, &condition).is_none() {
                    return Err(error!(BadKey, "the range does not fit its key and its index"));
                }
            }
        }
        Ok(Part { span, condition, index, collated })
    }

    /// The filter that selects exactly this part, in any command.
    pub fn filter(&self) -> Document {
        match &self.span {
            Span::Hash(hashes) => query::and(self.condition.clone(), hashes.filter()),
            Span::Range(range) => {
                let (start, end) = (range.start.as_deref(), range.end.as_deref());
                self.filter_between(
                    range,
                    start.map(|key| (key, true)),
                    end.map(|key| (key, false)),
                )
            }
        }
    }

    /// The `where`, within a range of keys. The fields that lead the index go into each branch,
    /// or the server might settle for a scan that they alone bound.
    pub(crate) fn filter_between(
        &self,
        range: &RangeSpan,
        start: KeyBound,
        end: KeyBound,
    ) -> Document {
        let is_leading = |(name, _): &(String, Bson)| self.leading_paths().any(|path| path == name);
        let (leading, rest): (Document, Document) =
            self.condition.clone().into_iter().partition(is_leading);
        let branches = query::between(&range.key, start, end, self.collated);
        query::and(
            rest,
            query::or(branches.into_iter().map(|it| query::and(leading.clone(), it)).collect()),
        )
    }

    /// The options that make a `find` with [`Part::filter`] read only this part of the index.
    pub fn find_options(&self) -> Document {
        let mut options = doc! { "hint": self.index.key() };
        if let Span::Hash(hashes) = &self.span {
            options.insert("min", self.index_key(&[hashes.start.into()]));
            if hashes.end.is_some() || self.leading_paths().next().is_some() {
                options
                    .insert("max", self.index_key(&[hashes.end.map_or(Bson::MaxKey, Bson::Int64)]));
            }
        }
        options
    }

    /// The fields of the index that stand before the key, and that the `where` fixes.
    pub(crate) fn leading_paths(&self) -> impl Iterator<Item = &str> {
        let first = match &self.span {
            Span::Hash(hashes) => Some(hashes.key.as_str()),
            Span::Range(range) => range.key.paths().next(),
        };
        self.index.paths().take_while(move |path| Some(*path) != first)
    }

    /// The first entry of the index that has these values for the part's key.
    pub(crate) fn index_key(&self, key: &[Bson]) -> Document {
        let fixed = self.leading_paths().filter_map(|path| query::pinned(&self.condition, path));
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
            Span::Range(range) => range.contains(document, self.collated)?,
        };
        Ok(in_span && query::matches(&self.condition, document, self.collated)?)
    }

    /// What decides which documents are in the part.
    pub(crate) fn identity(&self) -> Document {
        let (name, span) = match &self.span {
            Span::Hash(it) => ("hash", doc! { "key": &it.key, "start": it.start, "end": it.end }),
            Span::Range(it) => {
                ("range", doc! { "key": it.key.to_document(), "start": &it.start, "end": &it.end })
            }
        };
        doc! { name: span, "where": &self.condition }
    }

    /// The part as JSON, for a queue or a file. Every later release opens it.
    pub fn to_json(&self) -> String {
        let mut saved = doc! { "format": FORMAT, "version": 1 };
        saved.extend(self.identity());
        saved.extend(doc! { "index": self.index.key(), "collated": self.collated });
        syntax::to_json(&saved.into()).to_string()
    }

    /// Opens what [`Part::to_json`] wrote, or fails with [`Code::BadFormat`](crate::Code::BadFormat).
    pub fn from_json(text: &str) -> Result<Part> {
        let known = ["hash", "range", "where", "index", "collated"];
        syntax::open_saved(text, FORMAT, &known, |mut saved| {
            let ends = |span: Bson| Fields::new(span, &["key", "start", "end"]);
            let span = match saved.optional("hash")?.map(ends).transpose()? {
                Some(mut it) => Span::Hash(HashSpan {
                    key: it.required("key")?,
                    start: it.required("start")?,
                    end: it.optional("end")?,
                }),
                None => {
                    let mut it = ends(saved.required("range")?)?;
                    Span::Range(RangeSpan {
                        key: it.required("key")?,
                        start: it.optional("start")?,
                        end: it.optional("end")?,
                    })
                }
            };
            let index = Index::of_pattern(saved.required("index")?)?;
            Part::new(span, saved.required("where")?, index, saved.required("collated")?)
        })
    }
}
