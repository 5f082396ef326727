//! A sort as a list of pairs, because its order is its meaning.

use std::fmt;

use bson::{Bson, Document};

use crate::{
    error::{Error, Result, error},
    syntax::{print, print_document},
    value::{self, FromValue},
};

/// Field paths, each ascending or descending.
///
/// Building one fails with [`Code::BadKey`](crate::Code::BadKey) if a path is not valid or appears
/// twice, if a direction is not 1 or -1, or past 32 fields.
///
/// ```
/// use keywise::{Sort, bson::doc};
/// let sort = Sort::ascending("last")?.then_descending("age")?;
/// assert_eq!(sort, Sort::try_from(doc! { "last": 1, "age": -1 })?);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sort(pub(crate) Vec<(String, i32)>);

/// The most fields that the server sorts by.
const MAX_FIELDS: usize = 32;

impl Sort {
    /// Sorts by one field, ascending.
    ///
    /// Fails with [`Code::BadKey`](crate::Code::BadKey) if the path is not valid.
    ///
    /// ```
    /// assert_eq!(keywise::Sort::ascending("age")?.to_string(), "{ age: 1 }");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn ascending(path: &str) -> Result<Sort> {
        Sort::default().then(path, 1)
    }

    /// Sorts by one field, descending.
    ///
    /// Fails with [`Code::BadKey`](crate::Code::BadKey) if the path is not valid.
    ///
    /// ```
    /// assert_eq!(keywise::Sort::descending("age")?.to_string(), "{ age: -1 }");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn descending(path: &str) -> Result<Sort> {
        Sort::default().then(path, -1)
    }

    /// Breaks ties by another field, ascending.
    ///
    /// Fails with [`Code::BadKey`](crate::Code::BadKey) if the path is not valid, is already in
    /// the sort, or would be its 33rd.
    ///
    /// ```
    /// let sort = keywise::Sort::descending("age")?.then_ascending("name")?;
    /// assert_eq!(sort.to_string(), "{ age: -1, name: 1 }");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn then_ascending(self, path: &str) -> Result<Sort> {
        self.then(path, 1)
    }

    /// Breaks ties by another field, descending.
    ///
    /// Fails with [`Code::BadKey`](crate::Code::BadKey) if the path is not valid, is already in
    /// the sort, or would be its 33rd.
    ///
    /// ```
    /// let sort = keywise::Sort::ascending("name")?.then_descending("age")?;
    /// assert_eq!(sort.to_string(), "{ name: 1, age: -1 }");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn then_descending(self, path: &str) -> Result<Sort> {
        self.then(path, -1)
    }

    /// The sort as the server takes it.
    ///
    /// ```
    /// use keywise::{Sort, bson::doc};
    /// assert_eq!(Sort::descending("age")?.to_document(), doc! { "age": -1 });
    /// # Ok::<(), keywise::Error>(())
    /// ```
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
        let is_inside =
            |path: &&str| self.paths().any(|parent| value::below(path, parent).is_some());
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

    pub(crate) fn of_pairs(pairs: Vec<(String, Bson)>) -> Result<Sort> {
        let mut sort = Sort::default();
        for (path, given) in pairs {
            let direction = match (value::integer(&given), given.as_str()) {
                (Some(1), _) | (_, Some("asc" | "ascending")) => 1,
                (Some(-1), _) | (_, Some("desc" | "descending")) => -1,
                _ => {
                    return Err(error!(BadKey, "the direction of `{path}` is {}", print(&given))
                        .with_hint("use 1 or -1"));
                }
            };
            sort = sort.then(&path, direction)?;
        }
        Ok(sort)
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

/// Reads `{ "last": 1, "age": -1 }`. See [`Sort`] for an example and the failures.
impl TryFrom<Document> for Sort {
    type Error = Error;

    fn try_from(document: Document) -> Result<Sort> {
        Sort::from_value(document.into())
    }
}

/// The sort as a shell takes it.
impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&print_document(&self.to_document()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse;

    fn read(text: &str) -> Result<Sort> {
        Sort::from_value(parse(text).unwrap())
    }

    #[test]
    fn each_spelling_gives_the_same_sort() {
        for text in ["{ a: 1.0, b: -1 }", "['a', '-b']", "[['a', 'asc'], ['b', 'descending']]"] {
            assert_eq!(read(text).unwrap().to_string(), "{ a: 1, b: -1 }", "{text}");
        }
        assert_eq!(read("['a', '-b']").unwrap().reversed().to_string(), "{ a: -1, b: 1 }");
    }

    #[test]
    fn what_the_server_would_refuse_is_refused() {
        for text in ["{ a: 2 }", "['a', '-a']", "'a..b'", "'$a'", "[5]"] {
            assert!(read(text).is_err(), "{text}");
        }
        let of_length = |count| Sort::from_value((0..count).map(|at| format!("f{at}")).collect());
        assert!(of_length(32).is_ok() && of_length(33).is_err());
    }

    #[test]
    fn the_projection_has_no_colliding_paths_and_no_needless_id() {
        let projection = |text| print_document(&read(text).unwrap().projection());
        assert_eq!(projection("['a.b', 'a']"), "{ a: 1, _id: 0 }");
        assert_eq!(projection("['_id.x']"), r#"{ "_id.x": 1 }"#);
    }
}
