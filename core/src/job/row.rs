//! A stored document, as the server's own bytes.
//!
//! A job decodes only the fields that it decides by. The rest reach the caller untouched, so the
//! driver decodes them with the collection's own options, whatever they hold.

use bson::{Bson, Document, RawBsonRef, RawDocument, RawDocumentBuf, Utf8Lossy};

use crate::{
    error::{Error, Result, error},
    query::Sort,
    value,
};

/// A document starts with its length.
const LENGTH_BYTES: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct Row(RawDocumentBuf);

impl From<&RawDocument> for Row {
    fn from(raw: &RawDocument) -> Row {
        Row(raw.to_owned())
    }
}

impl Row {
    pub(crate) fn encode(document: &Document) -> Result<Row> {
        value::check_depth(document)?;
        RawDocumentBuf::try_from(document).map(Row).map_err(value::malformed)
    }

    /// The documents that stand one after another in `bytes`.
    pub(crate) fn all_in(mut bytes: &[u8]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        while !bytes.is_empty() {
            let length = bytes.first_chunk().map_or(0, |length| u32::from_le_bytes(*length));
            let Some((row, rest)) = bytes.split_at_checked(length as usize) else {
                return Err(value::malformed("a document is cut short"));
            };
            rows.push(RawDocument::from_bytes(row).map_err(value::malformed)?.into());
            bytes = rest;
        }
        Ok(rows)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub(super) fn into_raw(self) -> RawDocumentBuf {
        self.0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn decode(&self) -> Result<Document> {
        value::decode(self.as_bytes()).map_err(|_| unreadable("a document"))
    }

    /// For a host that cannot decode BSON itself. Text that is not UTF-8 gets replacement marks.
    pub(crate) fn decode_lossy(&self) -> Result<Document> {
        // The server's own limit on nesting keeps this from running out of stack.
        let lossy = Utf8Lossy::<Document>::try_from(&self.0);
        lossy.map(|lossy| lossy.0).map_err(|_| unreadable("a document"))
    }

    pub(crate) fn decode_all(rows: &[Row]) -> Result<Vec<Document>> {
        rows.iter().map(Row::decode).collect()
    }

    /// The document with only these paths. An array on the way to one is kept whole.
    pub(crate) fn fields<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Result<Document> {
        let mut fields = Document::new();
        for path in paths {
            let failure = || unreadable(&format!("`{path}`"));
            if let Some((reached, raw)) = follow(&self.0, path).map_err(|_| failure())? {
                let found = value::decode_value(raw).map_err(|_| failure())?;
                value::set_at(&mut fields, reached, found)?;
            }
        }
        Ok(fields)
    }

    /// The document's place in this order.
    pub(crate) fn key(&self, order: &Sort) -> Result<Vec<Bson>> {
        order.key_of(&self.fields(order.paths())?)
    }

    pub(crate) fn id(&self) -> Result<Bson> {
        Ok(self.fields(["_id"])?.remove("_id").unwrap_or(Bson::Null))
    }

    /// The document without the `hidden` paths, but with the `kept` ones that lie under them.
    pub(crate) fn without(&self, hidden: &[String], kept: &[&str]) -> Result<Row> {
        let bytes = trimmed(&self.0, "", hidden, kept).map_err(|_| unreadable("a document"))?;
        RawDocumentBuf::from_bytes(bytes).map(Row).map_err(value::malformed)
    }
}

fn unreadable(what: &str) -> Error {
    error!(BadKeyValue, "{what} cannot be read, as happens with text that is not UTF-8")
        .with_hint("repair the stored value, or use another key")
}

/// The value at `path`, or the array on the way to it, with the path that was reached.
fn follow<'a, 'p>(
    document: &'a RawDocument,
    path: &'p str,
) -> bson::error::Result<Option<(&'p str, RawBsonRef<'a>)>> {
    let mut current = document;
    for (name, reached) in path.split('.').zip(value::steps(path)) {
        match current.get(name)? {
            Some(found) if reached == path => return Ok(Some((reached, found))),
            Some(array @ RawBsonRef::Array(_)) => return Ok(Some((reached, array))),
            Some(RawBsonRef::Document(inner)) => current = inner,
            _ => break,
        }
    }
    Ok(None)
}

/// Copies elements as bytes, because a value that stays may be one that cannot be decoded.
fn trimmed(
    document: &RawDocument,
    prefix: &str,
    hidden: &[String],
    kept: &[&str],
) -> bson::error::Result<Vec<u8>> {
    let mut output = vec![0; LENGTH_BYTES];
    let mut start = LENGTH_BYTES;
    for element in document.iter_elements() {
        let element = element?;
        let path = format!("{prefix}{}", element.key().as_str());
        // An element is a byte for its type, its name with a NUL, and its value.
        let value_start = start + 1 + element.key().len() + 1;
        let end = value_start + element.size();
        let is_hidden = value::within_any(&path, hidden);
        let leads_to_kept = kept.iter().any(|key| value::below(key, &path).is_some());
        if kept.contains(&path.as_str()) {
            output.extend(&document.as_bytes()[start..end]);
        } else if leads_to_kept && let RawBsonRef::Document(inner) = element.value()? {
            let inner = trimmed(inner, &format!("{path}."), hidden, kept)?;
            let is_empty = inner.len() == LENGTH_BYTES + 1;
            if !(is_hidden && is_empty) {
                output.extend(&document.as_bytes()[start..value_start]);
                output.extend(inner);
            }
        } else if !is_hidden {
            output.extend(&document.as_bytes()[start..end]);
        }
        start = end;
    }
    output.push(0);
    let length = output.len() as u32;
    output[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    Ok(output)
}

#[cfg(test)]
mod tests {
    use bson::doc;

    use super::*;
    use crate::code::Code;

    /// The row with each `~` turned into a byte that is not UTF-8.
    fn damaged(document: Document) -> Row {
        let spoil = |byte: &u8| if *byte == b'~' { 0xff } else { *byte };
        let bytes: Vec<u8> = Row::encode(&document).unwrap().as_bytes().iter().map(spoil).collect();
        Row::all_in(&bytes).unwrap().remove(0)
    }

    #[test]
    fn a_key_is_read_past_text_that_is_not_utf8() {
        let row = damaged(doc! { "bio": "~", "u": { "note": "~", "name": "Ann" } });
        assert_eq!(row.key(&Sort::ascending("u.name").unwrap()).unwrap(), ["Ann".into()]);
        let unreadable = row.key(&Sort::ascending("bio").unwrap()).unwrap_err();
        assert_eq!(unreadable.code(), Code::BadKeyValue);
    }

    #[test]
    fn an_array_on_the_way_to_a_key_is_refused() {
        let row = Row::encode(&doc! { "a": [5] }).unwrap();
        assert_eq!(row.key(&Sort::ascending("a.b").unwrap()).unwrap_err().code(), Code::ArrayKey);
    }

    #[test]
    fn a_hidden_parent_keeps_only_the_key_under_it() {
        let trim = |document| damaged(document).without(&["u".into()], &["u.name"]).unwrap();
        let trimmed = trim(doc! { "bio": "~", "u": { "pw": "x", "name": "Ann" }, "z": 1 });
        let wanted = damaged(doc! { "bio": "~", "u": { "name": "Ann" }, "z": 1 });
        assert_eq!(trimmed.as_bytes(), wanted.as_bytes());
        for keyless in [doc! { "u": { "pw": "x" } }, doc! { "u": "secret" }] {
            assert_eq!(trim(keyless).decode().unwrap(), doc! {});
        }
    }

    #[test]
    fn bytes_that_are_cut_short_are_refused() {
        let row = Row::encode(&doc! { "a": 1 }).unwrap();
        assert!(Row::all_in(&row.as_bytes()[..7]).is_err());
        assert!(Row::all_in(&[0, 0]).is_err());
    }
}
