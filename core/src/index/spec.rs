//! One index: its fields, its options, and what it can be used for.

use std::fmt;

use bson::{Bson, Document, doc};

use super::{Collation, Kind, Options};
use crate::{
    query::Sort,
    syntax::{on_collection, print_document},
};

/// An index, as `createIndexes` takes it and `listIndexes` gives it.
///
/// Build one with `try_from`, from a specification or a bare key pattern. That fails with
/// [`Code::BadKey`](crate::Code::BadKey) if the pattern is empty or names an unknown kind of index,
/// with [`Code::BadArgument`](crate::Code::BadArgument) if the name is no string, and with
/// [`Code::TooDeep`](crate::Code::TooDeep) past 256 levels of nesting.
///
/// ```
/// use keywise::{Index, bson::doc};
/// let index = Index::try_from(doc! { "key": { "status": 1, "age": -1.0 } })?;
/// assert_eq!(index.to_string(), "status_1_age_-1 on { status: 1, age: -1 }");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Index {
    pub(crate) name: String,
    pub(crate) fields: Vec<(String, Kind)>,
    pub(crate) options: Box<Options>,
    /// Whether the server is still building it. No query can use it until that ends.
    pub(crate) is_building: bool,
}

impl Index {
    /// An index with no options and the name that a driver would give it.
    pub(crate) fn on(fields: Vec<(String, Kind)>) -> Index {
        let parts = fields.iter().flat_map(|(path, kind)| [path.as_str(), kind.as_str()]);
        let name = parts.collect::<Vec<_>>().join("_");
        Index {
            name: if name == "_id_1" { "_id_".into() } else { name },
            fields,
            options: Box::default(),
            is_building: false,
        }
    }

    /// The index that every collection has.
    pub(crate) fn id() -> Index {
        Index::on(vec![("_id".into(), Kind::Ascending)])
    }

    /// A collection's default collation, which its index on `_id` has.
    pub(crate) fn default_collation(indexes: &[Index]) -> Option<&Document> {
        indexes.iter().find(|index| index.is_id()).and_then(Index::collation)
    }

    pub(crate) fn of_sort(sort: &Sort) -> Index {
        let fields =
            sort.0.iter().map(|(path, direction)| (path.clone(), Kind::ordered(*direction)));
        Index::on(fields.collect())
    }

    pub(crate) fn with_collation(mut self, collation: Collation) -> Index {
        self.options.collation = Some(collation);
        self
    }

    pub(crate) fn unique(mut self) -> Index {
        self.options.unique = true;
        self
    }

    /// The index's name: the one it was given, or else the one that a driver would give it.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// assert_eq!(Index::try_from(doc! { "age": -1 })?.name(), "age_-1");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key pattern.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let index = Index::try_from(doc! { "key": { "email": 1 }, "unique": true })?;
    /// assert_eq!(index.key(), doc! { "email": 1 });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn key(&self) -> Document {
        self.fields.iter().map(|(path, kind)| (path.clone(), kind.to_bson())).collect()
    }

    /// The specification to send in `createIndexes`.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let listed = Index::try_from(doc! { "v": 2, "key": { "a": 1 }, "unique": true })?;
    /// assert_eq!(listed.to_document(), doc! { "key": { "a": 1 }, "name": "a_1", "unique": true });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_document(&self) -> Document {
        let mut spec = doc! { "key": self.key(), "name": &self.name };
        spec.extend(self.options.to_document());
        spec
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(path, _)| path.as_str())
    }

    pub(crate) fn is_id(&self) -> bool {
        matches!(self.fields.as_slice(), [(path, Kind::Ascending)] if path == "_id")
    }

    pub(crate) fn partial(&self) -> Option<&Document> {
        self.options.partial.as_ref()
    }

    /// The collation, unless it is the simple one.
    pub(crate) fn collation(&self) -> Option<&Document> {
        let stated = self.options.collation.as_ref()?;
        (!stated.is_simple()).then(|| stated.as_document())
    }

    pub(crate) fn ttl(&self) -> Option<&Bson> {
        self.options.ttl.as_ref()
    }

    pub(crate) fn count_of(&self, wanted: &Kind) -> usize {
        self.fields.iter().filter(|(_, kind)| kind == wanted).count()
    }

    pub(crate) fn is_compound(&self) -> bool {
        self.fields.len() > 1
    }

    pub(crate) fn is_hashed(&self) -> bool {
        self.count_of(&Kind::Hashed) > 0
    }

    pub(crate) fn is_text(&self) -> bool {
        self.count_of(&Kind::Text) > 0
    }

    pub(crate) fn is_wildcard(&self) -> bool {
        !self.is_text() && self.paths().any(|path| path.ends_with("$**"))
    }

    /// Whether it holds each field's own value or hash, unlike a text, geo or wildcard index.
    pub(crate) fn is_plain(&self) -> bool {
        let is_special = |(_, kind): &(_, Kind)| matches!(kind, Kind::Text | Kind::Other(_));
        !self.is_wildcard() && !self.fields.iter().any(is_special)
    }

    pub(crate) fn has_default_name(&self) -> bool {
        self.name == Index::on(self.fields.clone()).name
    }

    /// The same index under the first of `name`, `name_2`, … that none of `others` has.
    pub(crate) fn named_apart<'a>(
        mut self,
        others: impl Iterator<Item = &'a Index> + Clone,
    ) -> Index {
        let (stem, mut copy) = (self.name.clone(), 1);
        while others.clone().any(|other| other.name == self.name) {
            copy += 1;
            self.name = format!("{stem}_{copy}");
        }
        self
    }

    /// Whether the server can use it to hold a collection sharded by `key`.
    pub(crate) fn supports(&self, key: &Index) -> bool {
        self.fields.starts_with(&key.fields)
            && self.is_plain()
            && self.is_whole()
            && self.collation().is_none()
    }

    /// Whether a cluster sharded by `key` could keep it unique. Only the names are compared.
    pub(crate) fn is_enforceable_under(&self, key: &Index) -> bool {
        self.is_id() || self.paths().take(key.fields.len()).eq(key.paths())
    }

    /// Whether the server's planner sees it.
    pub(crate) fn is_usable(&self) -> bool {
        !self.options.hidden && !self.is_building
    }

    /// Whether every document is in the index and a hint may name it.
    pub(crate) fn is_whole(&self) -> bool {
        self.is_usable() && !self.options.sparse && self.partial().is_none()
    }

    /// The shell command that creates it.
    pub(crate) fn create_command(&self, collection: &str) -> String {
        self.create_command_on(&on_collection(collection))
    }

    /// The same, where `on` is the shell's expression for the collection.
    pub(crate) fn create_command_on(&self, on: &str) -> String {
        // mongosh's `createIndex` takes no Map, and an object would reorder this key.
        if !crate::syntax::fits_an_object(&self.key()) {
            let spec = print_document(&self.to_document());
            return format!("{on}.runCommand(\"createIndexes\", {{ indexes: [{spec}] }})");
        }
        let mut options = self.options.to_document();
        if !self.has_default_name() {
            options.insert("name", &self.name);
        }
        let mut arguments = vec![print_document(&self.key())];
        if !options.is_empty() {
            arguments.push(print_document(&options));
        }
        format!("{on}.createIndex({})", arguments.join(", "))
    }
}

/// Its name, its key pattern and any options, on one line.
impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.name, print_document(&self.key()))?;
        if !self.options.is_empty() {
            write!(f, " with {}", print_document(&self.options.to_document()))?;
        }
        Ok(())
    }
}
