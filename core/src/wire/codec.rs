//! How values cross: as BSON for Python, and as a flat list of JSON tokens for JavaScript.
//!
//! A token is a JSON scalar, a typed leaf in canonical Extended JSON, `[n]` to open an array of
//! n values, or `[n, 0]` to open a document of n names and values. Whole-document Extended JSON
//! would not do: JavaScript reorders integer-like keys, and drops operators beside `$regex`.

use bson::{Bson, Document};
use serde_json::{Value, json};

use crate::{
    error::Result,
    syntax,
    value::{self, FromValue, MAX_WRAPPED_DEPTH, malformed, too_deep},
};

pub(super) fn from_bson(bytes: &[u8]) -> Result<Document> {
    Document::from_value(value::decode(bytes)?.remove("args").unwrap_or_default())
}

pub(super) fn from_tokens(text: &str) -> Result<Document> {
    let tokens: Vec<Value> = serde_json::from_str(text).map_err(malformed)?;
    Document::from_value(read(&mut tokens.into_iter(), 1)?)
}

fn read(tokens: &mut impl Iterator<Item = Value>, depth: usize) -> Result<Bson> {
    if depth > MAX_WRAPPED_DEPTH {
        return Err(too_deep());
    }
    match tokens.next().ok_or_else(|| malformed("it is cut short"))? {
        Value::Array(opening) => {
            let count = 0..opening.first().and_then(Value::as_u64).unwrap_or(0);
            if opening.len() == 1 {
                return count
                    .map(|_| read(tokens, depth + 1))
                    .collect::<Result<_>>()
                    .map(Bson::Array);
            }
            let field =
                |_| Ok((String::from_value(read(tokens, depth)?)?, read(tokens, depth + 1)?));
            count.map(field).collect::<Result<_>>().map(Bson::Document)
        }
        // As the Node driver has it: an int32 if that holds it, and otherwise a double.
        Value::Number(number) => Ok(match number.as_i64().map(i32::try_from) {
            Some(Ok(small)) => small.into(),
            _ => number.as_f64().into(),
        }),
        leaf => syntax::from_json(leaf),
    }
}

pub(super) fn to_tokens(envelope: Document) -> String {
    let mut tokens = Vec::new();
    write(envelope.into(), &mut tokens);
    Value::Array(tokens).to_string()
}

fn write(value: Bson, tokens: &mut Vec<Value>) {
    match value {
        Bson::Document(document) => {
            tokens.push(json!([document.len(), 0]));
            for (name, value) in document {
                tokens.push(name.into());
                write(value, tokens);
            }
        }
        Bson::Array(items) => {
            tokens.push(json!([items.len()]));
            items.into_iter().for_each(|item| write(item, tokens));
        }
        Bson::Int32(n) => tokens.push(n.into()),
        // A double that would come back as an int32 keeps its wrapper.
        Bson::Double(n) if n.is_finite() && f64::from(n as i32) != n => tokens.push(n.into()),
        leaf => tokens.push(leaf.into_canonical_extjson()),
    }
}
