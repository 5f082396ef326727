//! Parts as ranges of the server's own hash, read through a hashed index.

use bson::{Bson, Document, doc};

use super::{MAX_PARTS, Part, Span, check_count};
use crate::{
    error::{Result, error},
    index::{Index, Kind},
    query,
    syntax::print_document,
    value::{self, hash_key},
};

/// Which of `count` hash parts holds a key. This mapping never changes.
///
/// Fails with [`Code::BadPartCount`](crate::Code::BadPartCount) when `count` is 0.
///
/// ```
/// assert_eq!(keywise::part_of(&1.into(), 10)?, 8);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn part_of(value: &Bson, count: u64) -> Result<u64> {
    let count = check_count(count.into(), u64::MAX)?;
    let position = hash_key(value).wrapping_sub(i64::MIN) as u64;
    Ok(((u128::from(position) * u128::from(count)) >> 64) as u64)
}

/// The least hash in part `number` of `count`.
fn first_hash(number: u64, count: u64) -> i64 {
    let position = (u128::from(number) << 64).div_ceil(count.into());
    (position as i64).wrapping_add(i64::MIN)
}

/// Plans `count` parts by the hash of `key`. It needs no server.
///
/// ```
/// let parts = keywise::hash_parts("id", 10).plan()?;
/// let document = keywise::bson::doc! { "id": "idr_12345" };
/// assert!(parts[keywise::part_of(&"idr_12345".into(), 10)? as usize].contains(&document)?);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn hash_parts(key: &str, count: u64) -> HashParts {
    HashParts { key: key.to_owned(), count, filter: Document::new(), index: None }
}

/// The options of [`hash_parts`].
///
/// ```
/// let options: keywise::HashParts = keywise::hash_parts("customer", 4);
/// assert_eq!(options.plan()?.len(), 4);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct HashParts {
    key: String,
    count: u64,
    filter: Document,
    index: Option<Index>,
}

impl HashParts {
    /// Only the documents that match.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let parts = keywise::hash_parts("customer", 1).filter(doc! { "status": "open" }).plan()?;
    /// assert!(!parts[0].contains(&doc! { "customer": 7, "status": "paid" })?);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn filter(self, filter: Document) -> HashParts {
        HashParts { filter, ..self }
    }

    /// Reads through a compound index, whose fields before the key the filter fixes.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let index = Index::try_from(doc! { "key": { "shop": 1, "customer": "hashed" } })?;
    /// let options = keywise::hash_parts("customer", 4).index(index);
    /// assert!(options.clone().plan().is_err(), "nothing fixes `shop`");
    /// assert!(options.filter(doc! { "shop": "north" }).plan().is_ok());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn index(self, index: Index) -> HashParts {
        HashParts { index: Some(index), ..self }
    }

    /// The parts, in order.
    ///
    /// Fails with [`Code::BadPartCount`](crate::Code::BadPartCount) unless the count is from 1 to
    /// 100,000, and with [`Code::BadKey`](crate::Code::BadKey) if the key is no path or the index
    /// cannot serve it.
    ///
    /// ```
    /// let refusal = keywise::hash_parts("customer", 0).plan().unwrap_err();
    /// assert_eq!(refusal.code(), keywise::Code::BadPartCount);
    /// ```
    pub fn plan(self) -> Result<Vec<Part>> {
        let count = check_count(self.count.into(), MAX_PARTS)?;
        let part = |number: u64| {
            let end = (number + 1 < count).then(|| first_hash(number + 1, count));
            let span = HashSpan { key: self.key.clone(), start: first_hash(number, count), end };
            let index = self.index.clone().unwrap_or_else(|| span.plain_index());
            Part::new(Span::Hash(span), self.filter.clone(), index)
        };
        (0..count).map(part).collect()
    }
}

/// The hashes of `key` from `start` up to, but not at, `end`.
#[derive(Clone, Debug)]
pub(crate) struct HashSpan {
    pub key: String,
    pub start: i64,
    pub end: Option<i64>,
}

impl HashSpan {
    pub(crate) fn plain_index(&self) -> Index {
        Index::on(vec![(self.key.clone(), Kind::Hashed)])
    }

    pub(crate) fn filter(&self) -> Document {
        let hash = doc! { "$toHashedIndexKey": format!("${}", self.key) };
        let mut tests = vec![doc! { "$gte": [&hash, self.start] }];
        tests.extend(self.end.map(|end| doc! { "$lt": [&hash, end] }));
        doc! { "$expr": { "$and": tests } }
    }

    pub(crate) fn hash_of(&self, document: &Document) -> Result<i64> {
        Ok(match value::at(document, &self.key) {
            Some(undefined @ Bson::Undefined) => hash_key(undefined),
            _ => hash_key(&value::key_at(document, &self.key)?),
        })
    }

    pub(super) fn contains(&self, document: &Document) -> Result<bool> {
        let hash = self.hash_of(document)?;
        Ok(self.start <= hash && self.end.is_none_or(|end| hash < end))
    }

    /// How many fields stand before the hashed key in `index`, if `filter` fixes them all.
    pub(crate) fn position_in(&self, index: &Index, filter: &Document) -> Result<usize> {
        let pattern = print_document(&index.key());
        let at =
            index.fields.iter().position(|(path, kind)| *path == self.key && *kind == Kind::Hashed);
        let at =
            at.ok_or_else(|| error!(BadKey, "the index {pattern} does not hash `{}`", self.key))?;
        match index.paths().take(at).find(|path| query::pinned(filter, path).is_none()) {
            Some(path) => {
                Err(error!(BadKey, "the index {pattern} has `{path}` before the hashed key")
                    .with_hint(format!("give `{path}` one value in `where`")))
            }
            None => Ok(at),
        }
    }
}
