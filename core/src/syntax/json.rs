//! Extended JSON: its `{"$oid": …}` wrappers.

use bson::{Bson, DateTime, Document, JavaScriptCodeWithScope, Timestamp, doc};
use serde_json::Value;

use super::{literal, print, print_document};
use crate::{
    error::{Result, error},
    value::{MAX_DEPTH, integer, number, too_deep},
};

const WRAPPERS: [&str; 16] = [
    "$oid",
    "$date",
    "$numberInt",
    "$numberLong",
    "$numberDouble",
    "$numberDecimal",
    "$binary",
    "$uuid",
    "$timestamp",
    "$regularExpression",
    "$symbol",
    "$code",
    "$dbPointer",
    "$minKey",
    "$maxKey",
    "$undefined",
];

pub(super) fn is_wrapper(name: &str) -> bool {
    WRAPPERS.contains(&name)
}

/// The value that a wrapper stands for, or else the document itself.
///
/// `{$regex, $options}` stays a document: it is a query operator and may have others beside it.
pub(super) fn unwrap(document: Document) -> Result<Bson> {
    let Some(name) = document.keys().find(|name| is_wrapper(name)) else {
        return Ok(document.into());
    };
    let values: Vec<&Bson> = document.values().collect();
    let value = match (name.as_str(), values.as_slice()) {
        ("$date", [Bson::String(text)]) => literal::iso_date(text).map(Into::into),
        ("$date", [millis]) => integer(millis).map(|millis| DateTime::from_millis(millis).into()),
        // `JSON.stringify` and Compass write a timestamp as one number of 64 bits.
        ("$timestamp", [packed]) if packed.as_document().is_none() => packed_timestamp(packed),
        ("$numberInt" | "$numberLong" | "$numberDouble" | "$numberDecimal", [unquoted])
            if number(unquoted).is_some() =>
        {
            let digits =
                integer(unquoted).map_or_else(|| print(unquoted), |whole| whole.to_string());
            return unwrap(doc! { name: digits });
        }
        ("$code", [Bson::String(code), Bson::Document(scope)])
            if document.contains_key("$scope") =>
        {
            Some(JavaScriptCodeWithScope { code: code.clone(), scope: scope.clone() }.into())
        }
        // A server's log writes the subtype with one digit.
        ("$binary", [Bson::Document(binary)])
            if let Ok(kind) = binary.get_str("subType")
                && kind.len() == 1 =>
        {
            return unwrap(
                doc! { "$binary": { "base64": binary.get("base64"), "subType": format!("0{kind}") } },
            );
        }
        _ => Bson::try_from(Bson::from(&document).into_relaxed_extjson()).ok(),
    };
    value.ok_or_else(|| error!(Syntax, "{} is not a valid {name}", print_document(&document)))
}

fn packed_timestamp(packed: &Bson) -> Option<Bson> {
    let bits: u64 = match packed {
        Bson::String(digits) => digits.parse().ok()?,
        other => integer(other)?.try_into().ok()?,
    };
    Some(Timestamp { time: (bits >> 32) as u32, increment: bits as u32 }.into())
}

/// Converts parsed JSON, reading wrappers as [`parse`] does.
pub(crate) fn from_json(json: Value) -> Result<Bson> {
    fn convert(json: Value, depth: usize) -> Result<Bson> {
        match json {
            Value::Array(_) | Value::Object(_) if depth > MAX_DEPTH => Err(too_deep()),
            Value::Null => Ok(Bson::Null),
            Value::Bool(flag) => Ok(flag.into()),
            Value::String(text) => Ok(text.into()),
            Value::Number(number) => literal::number(&number.to_string()),
            Value::Array(items) => items
                .into_iter()
                .map(|item| convert(item, depth + 1))
                .collect::<Result<_>>()
                .map(Bson::Array),
            Value::Object(fields) => {
                let field = |(name, value)| Ok((name, convert(value, depth + 1)?));
                unwrap(fields.into_iter().map(field).collect::<Result<_>>()?)
            }
        }
    }
    convert(json, 1)
}

/// Reads JSON that a server wrote. Unlike a person's, it may repeat a field: the last one stands.
pub(crate) fn parse_logged(text: &str) -> Result<Bson> {
    from_json(serde_json::from_str(text).map_err(|cause| error!(Syntax, "{cause}"))?)
}

/// Relaxed Extended JSON, except that longs stay wrapped: JavaScript would round them.
pub(crate) fn to_json(value: &Bson) -> Value {
    match value {
        Bson::Document(document) => {
            document.iter().map(|(name, value)| (name.clone(), to_json(value))).collect()
        }
        Bson::Array(items) => items.iter().map(to_json).collect(),
        Bson::Int64(n) if n.unsigned_abs() >= 1 << 53 => value.clone().into_canonical_extjson(),
        Bson::DateTime(date) => match super::iso(*date).filter(|_| date.timestamp_millis() >= 0) {
            Some(text) => to_json(&doc! { "$date": text }.into()),
            None => value.clone().into_canonical_extjson(),
        },
        _ => value.clone().into_relaxed_extjson(),
    }
}
