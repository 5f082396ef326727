//! One index. Reading a specification strips what a server adds and what means nothing, so that
//! two spellings of the same index look alike.

use bson::{Bson, Document, doc};

use super::{Collation, Options};
use crate::{
    error::{Error, Result, error},
    query::Sort,
    syntax::{on_collection, print, print_document},
    value::{self, FromValue},
};

/// How an index stores one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Ascending,
    Descending,
    Hashed,
    Text,
    /// `2dsphere`, `2d` and the like.
    Other(String),
}

impl Kind {
    pub(crate) fn ordered(direction: i32) -> Kind {
        if direction < 0 { Kind::Descending } else { Kind::Ascending }
    }

    /// 1 or -1, for a field that is stored in the order of its values.
    pub(crate) fn direction(&self) -> Option<i32> {
        match self {
            Kind::Ascending => Some(1),
            Kind::Descending => Some(-1),
            _ => None,
        }
    }

    fn as_str(&self) -> &str {
        match self {
            Kind::Ascending => "1",
            Kind::Descending => "-1",
            Kind::Hashed => "hashed",
            Kind::Text => "text",
            Kind::Other(name) => name,
        }
    }

    pub(crate) fn to_bson(&self) -> Bson {
        self.direction().map_or_else(|| self.as_str().into(), Bson::Int32)
    }

    /// Old servers took `0`, `true` and `""` as ascending, and their dumps still hold them.
    fn read(path: &str, value: &Bson) -> Result<Kind> {
        match (value.as_str(), value::number(value)) {
            (Some("hashed"), _) => Ok(Kind::Hashed),
            (Some("text"), _) => Ok(Kind::Text),
            (
                Some(
                    name @ ("2dsphere" | "2d" | "geoHaystack" | "2dsphere_bucket" | "columnstore"),
                ),
                _,
            ) => Ok(Kind::Other(name.to_owned())),
            (_, Some(direction)) if direction < 0.0 => Ok(Kind::Descending),
            (None | Some(""), _) if value.as_document().is_none() => Ok(Kind::Ascending),
            _ => Err(error!(BadKey, "`{path}` cannot be indexed as {}", print(value)).suggesting(
                value.as_str().unwrap_or_default(),
                &["1", "-1", "hashed", "text", "2dsphere", "2d"],
            )),
        }
    }
}

/// An index, as `createIndexes` takes it and `listIndexes` gives it.
///
/// ```
/// use keywise::{Index, bson::doc};
/// let index = Index::try_from(doc! { "key": { "status": 1, "age": -1.0 } })?;
/// assert_eq!(index.name(), "status_1_age_-1");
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
        Index::on(
            sort.0
                .iter()
                .map(|(path, direction)| (path.clone(), Kind::ordered(*direction)))
                .collect(),
        )
    }

    /// An index on a key pattern, given as a document or as pairs.
    pub(crate) fn of_pattern(pattern: Bson) -> Result<Index> {
        let field =
            |(path, value): (String, Bson)| Kind::read(&path, &value).map(|kind| (path, kind));
        let fields = Sort::pairs(pattern)?.into_iter().map(field).collect::<Result<Vec<_>>>()?;
        if fields.is_empty() {
            return Err(error!(BadKey, "an index needs at least one field"));
        }
        Ok(Index::on(fields))
    }

    /// Several indexes: a list, the text of one, mongodump's metadata, or specifications by name.
    pub(crate) fn list(value: Bson) -> Result<Vec<Index>> {
        let named = |(name, spec): (String, Bson)| Ok(Index { name, ..Index::from_value(spec)? });
        match value {
            Bson::String(text) => match <[Bson; 1]>::try_from(crate::syntax::parse_all(
                &crate::syntax::without_prompts(&text),
            )?) {
                Ok([Bson::String(_)]) => {
                    Err(error!(BadArgument, "expected a list of indexes, found a string"))
                }
                Ok([one]) => Index::list(one),
                Err(several) => Index::list(several.into()),
            },
            Bson::Document(mut metadata) if metadata.get_array("indexes").is_ok() => {
                Index::list(metadata.remove("indexes").unwrap_or_default())
            }
            Bson::Document(specs)
                if !specs.contains_key("key")
                    && specs.values().all(|it| it.as_document().is_some()) =>
            {
                specs.into_iter().map(named).collect()
            }
            one @ Bson::Document(_) => Ok(vec![Index::from_value(one)?]),
            list => Vec::from_value(list),
        }
    }

    pub(crate) fn with_collation(mut self, collation: Collation) -> Index {
        self.options.collation = Some(collation);
        self
    }

    pub(crate) fn unique(mut self) -> Index {
        self.options.unique = true;
        self
    }

    /// The index's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key pattern.
    pub fn key(&self) -> Document {
        self.fields.iter().map(|(path, kind)| (path.clone(), kind.to_bson())).collect()
    }

    /// The specification to send in `createIndexes`.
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
        // mongosh's `createIndex` takes no Map, and an object would reorder this key.
        if !crate::syntax::fits_an_object(&self.key()) {
            let (on, spec) = (on_collection(collection), print_document(&self.to_document()));
            return format!("{on}.runCommand(\"createIndexes\", {{ indexes: [{spec}] }})");
        }
        let mut options = self.options.to_document();
        if !self.has_default_name() {
            options.insert("name", &self.name);
        }
        let options = if options.is_empty() {
            String::new()
        } else {
            format!(", {}", print_document(&options))
        };
        format!(
            "{}.createIndex({}{options})",
            on_collection(collection),
            print_document(&self.key())
        )
    }

    /// A server lists text fields as `_fts, _ftsx` and names them only in `weights`.
    fn restore_text_fields(&mut self) {
        let Some(at) = self.fields.iter().position(|(_, kind)| *kind == Kind::Text) else { return };
        let mut weights = self.options.text.weights.take().unwrap_or_default();
        let listed =
            self.fields.iter().filter(|(path, kind)| *kind == Kind::Text && path != "_fts");
        let mut paths: Vec<String> =
            listed.map(|(path, _)| path).chain(weights.keys()).cloned().collect();
        paths.sort();
        paths.dedup();
        self.fields.retain(|(path, _)| path != "_fts" && path != "_ftsx");
        let unlisted =
            paths.iter().filter(|path| !self.fields.contains(&((*path).clone(), Kind::Text)));
        let unlisted: Vec<_> = unlisted.map(|path| (path.clone(), Kind::Text)).collect();
        let at = at.min(self.fields.len());
        self.fields.splice(at..at, unlisted);
        weights = paths
            .into_iter()
            .filter_map(|path| {
                Some((
                    path.clone(),
                    weights.get(path).filter(|it| value::integer(it) != Some(1))?.clone(),
                ))
            })
            .collect();
        self.options.unknown.remove("weights");
        let text = &mut self.options.text;
        text.weights = (!weights.is_empty()).then_some(weights);
        text.default_language.take_if(|language| language == "english");
        text.language_override.take_if(|path| path == "language");
    }

    fn of_specification(mut spec: Document) -> Result<Index> {
        let mut index = Index::of_pattern(spec.remove("key").unwrap_or_default())?;
        if let Some(name) = spec.remove("name") {
            index.name = String::from_value(name)?;
        }
        *index.options = Options::read(spec);
        index.restore_text_fields();
        Ok(index)
    }

    /// A specification under `spec`, beside what the server says of its build. `listIndexes` adds
    /// `buildUUID` or `indexBuildInfo` to an unfinished index, and `$indexStats` adds `building`.
    fn of_wrapped(mut row: Document) -> Result<Index> {
        let is_building = row.contains_key("buildUUID")
            || row.contains_key("indexBuildInfo")
            || row.get("building").is_some_and(value::truthy);
        let spec = Document::from_value(row.remove("spec").unwrap_or_default())?;
        Ok(Index { is_building, ..Index::of_specification(spec)? })
    }
}

/// Whether this is a specification, and not a key pattern with a field called `key`.
fn is_specification(document: &Document) -> bool {
    matches!(document.get("key"), Some(Bson::Document(_) | Bson::Array(_)))
}

fn wraps_specification(document: &Document) -> bool {
    document.get_document("spec").is_ok_and(is_specification)
}

/// A specification with a `key`, a server's row that holds one, or a bare key pattern.
impl FromValue for Index {
    fn from_value(value: Bson) -> Result<Index> {
        match value {
            Bson::Document(row) if wraps_specification(&row) => Index::of_wrapped(row),
            Bson::Document(spec) if is_specification(&spec) => Index::of_specification(spec),
            pattern => Index::of_pattern(pattern),
        }
    }
}

impl TryFrom<Document> for Index {
    type Error = Error;

    fn try_from(spec: Document) -> Result<Index> {
        value::check_depth(&spec)?;
        Index::from_value(spec.into())
    }
}
