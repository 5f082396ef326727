//! BSON bytes to values, with a limit on nesting: the `bson` crate's own reader has none.

use bson::{Bson, Document, RawBsonRef, RawDocument};

use super::{MAX_DEPTH, too_deep};
use crate::error::{Error, Result, error};

/// Envelopes, arguments and lists may stand above a user's value.
pub(crate) const MAX_WRAPPED_DEPTH: usize = MAX_DEPTH + 6;

pub(crate) fn malformed(cause: impl std::fmt::Display) -> Error {
    error!(BadArgument, "a value cannot be stored in MongoDB: {cause}")
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Document> {
    document(RawDocument::from_bytes(bytes).map_err(malformed)?, 0)
}

pub(crate) fn decode_value(raw: RawBsonRef) -> Result<Bson> {
    convert(raw, 1)
}

fn document(raw: &RawDocument, depth: usize) -> Result<Document> {
    let mut converted = Document::new();
    for field in raw {
        let (name, value) = field.map_err(malformed)?;
        converted.insert(name.as_str(), convert(value, depth + 1)?);
    }
    Ok(converted)
}

fn convert(raw: RawBsonRef, depth: usize) -> Result<Bson> {
    match raw {
        _ if depth > MAX_WRAPPED_DEPTH => Err(too_deep()),
        RawBsonRef::Document(inner) => document(inner, depth).map(Bson::Document),
        RawBsonRef::Array(items) => items
            .into_iter()
            .map(|item| convert(item.map_err(malformed)?, depth + 1))
            .collect::<Result<_>>()
            .map(Bson::Array),
        RawBsonRef::JavaScriptCodeWithScope(code) => {
            let scope = document(code.scope, depth + 1)?;
            Ok(bson::JavaScriptCodeWithScope { code: code.code.to_owned(), scope }.into())
        }
        scalar => Bson::try_from(scalar).map_err(malformed),
    }
}
