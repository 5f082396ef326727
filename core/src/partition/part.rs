//! One part: its filter, and the index bounds that make it fast.

use bson::{Bson, Document};

use super::{HashSpan, RangeSpan, key_position};
use crate::{
    error::{Result, error},
    id,
    index::{Index, Kind},
    job::Find,
    query::{self, KeyBound, Sort},
    syntax, value,
};

/// What decides whether a key is in a part.
#[derive(Clone, Debug)]
pub(crate) enum Span {
    Hash(HashSpan),
    Range(RangeSpan),
}

/// What a part knows of its collection. One that was planned with no server knows nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Source {
    /// Whether it has a default collation, which the filter runs under.
    pub collated: bool,
    pub clustered: bool,
    /// Whether it is a view or a time series, where a hint could lose rows.
    pub computed: bool,
}

/// One worker's share of a collection. It prints as its index and its two ends.
///
/// ```
/// let part = keywise::hash_parts("customer", 2).plan()?.remove(1);
/// assert_eq!(part.to_string(), r#"{ customer: "hashed" } from 0 to end"#);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Part {
    pub(crate) span: Span,
    /// The user's `where`.
    pub(crate) condition: Document,
    pub(crate) index: Index,
    pub(crate) source: Source,
    /// Whether another index serves the `where`, so that the server is to choose between the two.
    pub(crate) is_unhinted: bool,
}

impl Part {
    pub(crate) fn new(span: Span, condition: Document, index: Index) -> Result<Part> {
        value::check_depth(&condition)?;
        match &span {
            Span::Hash(hashes) => {
                value::check_path(&hashes.key)?;
                hashes.position_in(&index, &condition)?;
            }
            Span::Range(RangeSpan { key, start, end, .. }) => {
                let ends_fit = start.iter().chain(end).all(|end| end.len() == key.0.len());
                if !ends_fit || key_position(key, &index, &condition).is_none() {
                    return Err(error!(BadKey, "the range does not fit its key and its index"));
                }
            }
        }
        Ok(Part { span, condition, index, source: Source::default(), is_unhinted: false })
    }

    /// The filter that selects exactly this part, in any command.
    ///
    /// ```
    /// let part = keywise::hash_parts("customer", 4).plan()?.remove(1);
    /// let stage = keywise::bson::doc! { "$match": part.filter() };
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn filter(&self) -> Document {
        match &self.span {
            Span::Hash(hashes) => query::and(self.condition.clone(), hashes.filter()),
            Span::Range(range) => self.filter_between(range, None, None),
        }
    }

    /// The fields that decide which part a document is in.
    pub(super) fn key(&self) -> Sort {
        match &self.span {
            Span::Range(range) => range.key.clone(),
            Span::Hash(hashes) => Sort(vec![(hashes.key.clone(), 1)]),
        }
    }

    /// The `where`, within a stretch of this part's range. An absent bound is the part's own.
    ///
    /// The fields that lead the index go into each branch, or the server might settle for a scan
    /// that they alone bound.
    pub(super) fn filter_between(
        &self,
        range: &RangeSpan,
        start: KeyBound,
        end: KeyBound,
    ) -> Document {
        let is_leading = |(name, _): &(String, Bson)| self.leading_paths().any(|path| path == name);
        let (leading, mut rest): (Document, Document) =
            self.condition.clone().into_iter().partition(is_leading);
        let own_start = range.start.as_deref().map(|key| (key, true));
        let own_end = range.end.as_deref().map(|key| (key, false));
        let (start, end) = match range.text_ids() {
            Some([first, last]) => {
                rest = query::and(rest, query::or(id::between_by_bytes(first, last)));
                (start, end)
            }
            None => (start.or(own_start), end.or(own_end)),
        };
        let mut branches = query::between(&range.key, start, end, self.source.collated);
        if let Some(own) = take_ranges_of_key(&mut rest, &range.key, branches.len()) {
            let within = |own: &Document| {
                Vec::from_iter(branches.iter().map(|ours| query::and(own.clone(), ours.clone())))
            };
            branches = own.iter().flat_map(within).collect();
        }
        let with_leading = |branch| query::and(leading.clone(), branch);
        query::and(rest, self.any_of(branches.into_iter().map(with_leading).collect()))
    }

    pub(super) fn any_of(&self, branches: Vec<Document>) -> Document {
        let needs_care = self.source.clustered && branches.len() > 1;
        query::or(if needs_care { query::for_clustered(branches) } else { branches })
    }

    /// The options that make a `find` with [`Part::filter`] read only this part of the index.
    ///
    /// ```
    /// let part = keywise::hash_parts("customer", 4).plan()?.remove(1);
    /// assert!(part.find_options().keys().eq(["hint", "min", "max"]));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn find_options(&self) -> Document {
        self.through(self.index.key().into()).index_options()
    }

    /// [`Part::find_options`] for JavaScript, whose drivers copy a hint into an object. There are
    /// none if that would reorder the hint's fields.
    pub(crate) fn shell_find_options(&self) -> Document {
        if syntax::fits_an_object(&self.index.key()) {
            self.find_options()
        } else {
            Document::new()
        }
    }

    /// A find with no filter yet, that reads this part's stretch of the hinted index.
    pub(super) fn through(&self, hint: Bson) -> Find {
        if self.source.computed || self.is_unhinted {
            return Find::default();
        }
        let mut find = Find { hint: Some(hint), ..Find::default() };
        if let Span::Hash(hashes) = &self.span {
            find.min = Some(self.index_key(&[hashes.start.into()]));
            if hashes.end.is_some() || self.leading_paths().next().is_some() {
                find.max = Some(self.index_key(&[hashes.end.map_or(Bson::MaxKey, Bson::Int64)]));
            }
        }
        find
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
    ///
    /// ```
    /// let order = keywise::bson::doc! { "customer": 7 };
    /// let parts = keywise::hash_parts("customer", 2).plan()?;
    /// assert_ne!(parts[0].contains(&order)?, parts[1].contains(&order)?);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn contains(&self, document: &Document) -> Result<bool> {
        value::check_depth(document)?;
        let in_span = match &self.span {
            Span::Hash(hashes) => hashes.contains(document)?,
            Span::Range(range) => range.contains(document, self.source.collated)?,
        };
        Ok(in_span && query::matches(&self.condition, document, self.source.collated)?)
    }
}

/// Takes from a filter an `$or` whose branches all bound the key, as a rewritten time window's do.
///
/// Beside a part's own range the server would scan all of that, gaps included. So the range goes
/// into each branch, unless that makes more than the server merges in order.
fn take_ranges_of_key(
    filter: &mut Document,
    key: &Sort,
    own_branches: usize,
) -> Option<Vec<Document>> {
    const MAX_BRANCHES: usize = 200;
    let first = key.paths().next()?;
    let branches: Vec<Document> = value::documents_at(filter, "$or").cloned().collect();
    let listed = filter.get_array("$or").ok()?.len();
    let bounds_key = |branch: &Document| query::paths(branch).contains(&first);
    let fits = listed > 0 && listed == branches.len() && listed * own_branches <= MAX_BRANCHES;
    if !fits || !branches.iter().all(bounds_key) {
        return None;
    }
    filter.remove("$or");
    Some(branches)
}
