//! A sort as a list of pairs, because its order is its meaning.

use bson::{Bson, Document};

use crate::{
    error::{Error, Result, error},
    syntax::print,
    value::{self, FromValue},
};

/// Field paths, each ascending or descending.
///
/// ```
/// use keywise::{Sort, bson::doc};
/// let sort = Sort::ascending("last")?.then_descending("age")?;
/// assert_eq!(sort, Sort::try_from(doc! { "last": 1, "age": -1 })?);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sort(pub(crate) Vec<(String, i32)>);

const MAX_FIELDS: usize = 32;

impl Sort {
    /// Sorts by one field, ascending. Fails with [`Code::BadKey`](crate::Code::BadKey).
    pub fn ascending(path: &str) -> Result<Sort> {
        Sort::default().then(path, 1)
    }

    /// Sorts by one field, descending.
    pub fn descending(path: &str) -> Result<Sort> {
        Sort::default().then(path, -1)
    }

    /// Breaks ties by another field, ascending.
    pub fn then_ascending(self, path: &str) -> Result<Sort> {
        self.then(path, 1)
    }

    /// Breaks ties by another field, descending.
    pub fn then_descending(self, path: &str) -> Result<Sort> {
        self.then(path, -1)
    }

    /// The sort as the server takes it.
    pub fn to_document(&self) -> Document {
        self.0.iter().map(|(path, direction)| (path.clone(), Bson::Int32(*direction))).collect()
    }

    pub(crate) fn then(mut self, path: &str, direction: i32) -> Result<Sort> {
        value::check_path(path)?;
        if self.has(path) {
            return Err(error!(BadKey, "`{path}` appears twice"));
        }
        if self.0.len() == MAX_FIELDS {
            return Err(error!(BadKey, "the server sorts by at most {MAX_FIELDS} fields"));
        }
        self.0.push((path.to_owned(), direction));
        Ok(self)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| path.as_str())
    }

    pub(crate) fn reversed(&self) -> Sort {
        Sort(self.0.iter().map(|(path, direction)| (path.clone(), -direction)).collect())
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.paths().any(|known| known == path)
    }

    /// The projection of these fields alone, which an index on them covers.
    pub(crate) fn projection(&self) -> Document {
        let is_inside = |path: &&str| self.paths().any(|it| value::below(path, it).is_some());
        let mut projection: Document = self
            .paths()
            .filter(|path| !is_inside(path))
            .map(|path| (path.to_owned(), 1.into()))
            .collect();
        if !self.paths().any(|path| value::within(path, "_id")) {
            projection.insert("_id", 0);
        }
        projection
    }

    /// The document's place in this order.
    pub(crate) fn key_of(&self, document: &Document) -> Result<Vec<Bson>> {
        self.paths().map(|path| value::key_at(document, path)).collect()
    }

    /// The pairs in a document, a list of pairs, or names where `-age` descends.
    pub(crate) fn pairs(value: Bson) -> Result<Vec<(String, Bson)>> {
        let pair = |item: Bson| match &item {
            Bson::String(name) => Ok(match name.strip_prefix('-') {
                Some(path) => (path.to_owned(), Bson::Int32(-1)),
                None => (name.clone(), Bson::Int32(1)),
            }),
            Bson::Array(pair) if let [Bson::String(path), direction] = pair.as_slice() => {
                Ok((path.clone(), direction.clone()))
            }
            other => {
                Err(error!(BadKey, "{} is not a field or a (field, direction) pair", print(other)))
            }
        };
        match value {
            Bson::Document(document) => Ok(document.into_iter().collect()),
            Bson::Array(items) => items.into_iter().map(pair).collect(),
            one => Ok(vec![pair(one)?]),
        }
    }
}

impl FromValue for Sort {
    fn from_value(value: Bson) -> Result<Sort> {
        Sort::of_pairs(Sort::pairs(value)?)
    }
}

impl Sort {
    pub(crate) fn of_pairs(pairs: Vec<(String, Bson)>) -> Result<Sort> {
        pairs.into_iter().try_fold(Sort::default(), |sort, (path, direction)| {
            match (value::integer(&direction), direction.as_str()) {
                (Some(1), _) | (_, Some("asc" | "ascending")) => sort.then(&path, 1),
                (Some(-1), _) | (_, Some("desc" | "descending")) => sort.then(&path, -1),
                _ => Err(error!(BadKey, "the direction of `{path}` is {}", print(&direction))
                    .with_hint("use 1 or -1")),
            }
        })
    }
}

impl TryFrom<Document> for Sort {
    type Error = Error;

    fn try_from(document: Document) -> Result<Sort> {
        Sort::from_value(document.into())
    }
}
