//! Reads one index. This strips what a server adds and what means nothing, so that two spellings
//! of the same index look alike.

use bson::{Bson, Document};

use super::{Index, Kind, Options};
use crate::{
    error::{Error, Result, error},
    query::Sort,
    value::{self, FromValue},
};

/// The two fields that stand for all the text fields in a key pattern that a server lists.
const TEXT_PLACEHOLDERS: [&str; 2] = ["_fts", "_ftsx"];

impl Index {
    /// An index on a key pattern, given as a document or as pairs.
    pub(crate) fn of_pattern(pattern: Bson) -> Result<Index> {
        let mut fields = Vec::new();
        for (path, kind) in Sort::pairs(pattern)? {
            let kind = Kind::read(&path, &kind)?;
            fields.push((path, kind));
        }
        if fields.is_empty() {
            return Err(error!(BadKey, "an index needs at least one field"));
        }
        Ok(Index::on(fields))
    }

    fn of_specification(mut spec: Document) -> Result<Index> {
        let mut index = Index::of_pattern(spec.remove("key").unwrap_or_default())?;
        if let Some(name) = spec.remove("name") {
            index.name = String::from_value(name)?;
        }
        *index.options = Options::read(spec);
        if index.is_text() {
            index.restore_text_fields();
            index.drop_text_defaults();
        }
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

    /// Puts the text fields where a server lists placeholders. It names them only in `weights`.
    /// A list without `weights` does not say which they are, and then the placeholders stay.
    fn restore_text_fields(&mut self) {
        let Some(weights) = &self.options.text.weights else { return };
        if weights.is_empty() {
            return;
        }
        let first_text = self.fields.iter().position(|(_, kind)| *kind == Kind::Text);
        self.fields.retain(|(path, _)| !TEXT_PLACEHOLDERS.contains(&path.as_str()));
        let weighted = weights.keys().map(|path| (path.clone(), Kind::Text));
        let mut unlisted: Vec<_> = weighted.filter(|field| !self.fields.contains(field)).collect();
        unlisted.sort_by(|(a, _), (b, _)| a.cmp(b));
        let at = first_text.unwrap_or_default().min(self.fields.len());
        self.fields.splice(at..at, unlisted);
    }

    /// A server lists every option of a text index, and a person only those that differ.
    fn drop_text_defaults(&mut self) {
        self.options.unknown.remove("weights");
        let text = &mut self.options.text;
        let mut weights = Vec::from_iter(text.weights.take().unwrap_or_default());
        weights.retain(|(_, weight)| value::integer(weight) != Some(1));
        weights.sort_by(|(a, _), (b, _)| a.cmp(b));
        text.weights = (!weights.is_empty()).then(|| weights.into_iter().collect());
        text.default_language.take_if(|language| language == "english");
        text.language_override.take_if(|path| path == "language");
    }
}

/// Whether this is a specification, and not a key pattern with a field called `key`.
pub(super) fn is_specification(document: &Document) -> bool {
    matches!(document.get("key"), Some(Bson::Document(_) | Bson::Array(_)))
}

/// Whether this is a server's row with a specification under `spec`.
pub(super) fn wraps_specification(document: &Document) -> bool {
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

/// Reads a specification or a key pattern. See [`Index`] for an example and the failures.
impl TryFrom<Document> for Index {
    type Error = Error;

    fn try_from(spec: Document) -> Result<Index> {
        value::check_depth(&spec)?;
        Index::from_value(spec.into())
    }
}

#[cfg(test)]
mod tests {
    use crate::{index::Index, syntax::document};

    fn read(text: &str) -> Index {
        Index::try_from(document(text)).unwrap()
    }

    #[test]
    fn options_keep_their_order_and_lose_what_means_nothing() {
        let index = read(
            "{ v: 2, key: { a: 1 }, expireAfterSeconds: 60.5, novel: 1, sparse: false, unique: 1,
               background: true, collation: { locale: 'de', version: '57.1' } }",
        );
        let options =
            r#"{ expireAfterSeconds: 60, novel: 1, unique: true, collation: { locale: "de" } }"#;
        assert_eq!(index.to_string(), format!("a_1 on {{ a: 1 }} with {options}"));
    }

    #[test]
    fn text_fields_come_from_the_weights() {
        let index = read(
            "{ key: { a: 1, _fts: 'text', _ftsx: 1, z: 1 }, name: 'x', weights: { c: 5, b: 1 },
               default_language: 'english', language_override: 'language' }",
        );
        let wanted = r#"x on { a: 1, b: "text", c: "text", z: 1 } with { weights: { c: 5 } }"#;
        assert_eq!(index.to_string(), wanted);
    }

    #[test]
    fn a_text_index_without_weights_is_still_a_text_index() {
        assert!(read("{ key: { _fts: 'text', _ftsx: 1 } }").is_text());
        assert!(read("{ key: { a: 1, _fts: 'text', _ftsx: 1 }, weights: {} }").is_text());
    }
}
