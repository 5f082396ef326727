//! Writes a row's `_overflow`: one JSON object of canonical Extended JSON values, by path.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::element::{ARRAY, CODE_WITH_SCOPE, DOCUMENT, DOUBLE, INT32, INT64, NULL, STRING, Value};
use crate::{
    error::{Result, error},
    value,
};

/// Deeper values are kept as bytes, since JSON readers have limits of their own.
const MAX_JSON_DEPTH: usize = 100;
/// Each entry repeats its path, so the text can be far larger than its document.
const MAX_ROW_BYTES: usize = 256 << 20;

/// Where a value stands in its document. It is spelt out only when the value overflows.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a [u8]),
    Item(&'a Path<'a>, usize),
}

impl Path<'_> {
    fn spell(&self, text: &mut String) {
        let (Path::Field(parent, _) | Path::Item(parent, _)) = self else { return };
        if !matches!(parent, Path::Root) {
            parent.spell(text);
            text.push('.');
        }
        match self {
            Path::Field(_, name) => spell_name(name, text),
            Path::Item(_, position) => text.push_str(&position.to_string()),
            Path::Root => {}
        }
    }
}

/// A dot would read as a step, and a dollar sign as one of Extended JSON's own keys.
fn spell_name(name: &[u8], text: &mut String) {
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            if matches!(character, '.' | '\\' | '$') {
                text.push('\\');
            }
            text.push(character);
        }
        for byte in chunk.invalid() {
            text.push_str(&format!("\\x{byte:02x}"));
        }
    }
}

/// The entries of the row that is being read.
#[derive(Default)]
pub(super) struct Overflow {
    json: Vec<u8>,
    path: String,
}

impl Overflow {
    pub(super) fn keep(&mut self, path: &Path, value: Value) -> Result<()> {
        self.json.push(if self.json.is_empty() { b'{' } else { b',' });
        self.path.clear();
        path.spell(&mut self.path);
        write_text(self.path.as_bytes(), &mut self.json);
        self.json.push(b':');
        write_value(value, 0, &mut self.json)?;
        if self.json.len() > MAX_ROW_BYTES {
            return Err(error!(TooLarge, "one document's `_overflow` is larger than 256 MB")
                .with_hint("leave the field that does not fit out of the schema"));
        }
        Ok(())
    }

    /// Moves the row's text to `column`, and says whether it had any.
    pub(super) fn end_row(&mut self, column: &mut Vec<u8>) -> bool {
        if self.json.is_empty() {
            return false;
        }
        column.append(&mut self.json);
        column.push(b'}');
        true
    }
}

fn write_text(text: &[u8], json: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    let _ = serde_json::to_writer(json, &String::from_utf8_lossy(text));
}

fn write_tagged(tag: &str, text: &str, json: &mut Vec<u8>) {
    for piece in ["{\"", tag, "\":\"", text, "\"}"] {
        json.extend_from_slice(piece.as_bytes());
    }
}

fn write_value(value: Value, depth: usize, json: &mut Vec<u8>) -> Result<()> {
    match value.kind {
        NULL => json.extend_from_slice(b"null"),
        INT32 => write_tagged("$numberInt", &value.int32().to_string(), json),
        INT64 => write_tagged("$numberLong", &value.int64().to_string(), json),
        DOUBLE => write_tagged("$numberDouble", &spell_double(value.double()), json),
        STRING => match value.text() {
            Some(text) => write_text(text, json),
            None => write_bytes(value, json),
        },
        ARRAY if depth < MAX_JSON_DEPTH => write_elements(value, depth, json)?,
        DOCUMENT if depth < MAX_JSON_DEPTH && has_plain_names(value)? => {
            write_elements(value, depth, json)?;
        }
        ARRAY | DOCUMENT | CODE_WITH_SCOPE => write_bytes(value, json),
        _ => match value::decode(&wrapped(value)).ok().and_then(|mut read| read.remove("v")) {
            Some(read) => json.extend(read.into_canonical_extjson().to_string().into_bytes()),
            None => write_bytes(value, json),
        },
    }
    Ok(())
}

fn spell_double(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "Infinity" } else { "-Infinity" }.to_owned();
    }
    format!("{number:?}")
}

fn write_elements(container: Value, depth: usize, json: &mut Vec<u8>) -> Result<()> {
    let is_document = container.kind == DOCUMENT;
    json.push(if is_document { b'{' } else { b'[' });
    let start = json.len();
    let mut elements = container.elements()?;
    while let Some(element) = elements.read()? {
        if json.len() > start {
            json.push(b',');
        }
        if is_document {
            write_text(element.name, json);
            json.push(b':');
        }
        write_value(element.value, depth + 1, json)?;
    }
    json.push(if is_document { b'}' } else { b']' });
    Ok(())
}

/// Whether Extended JSON would read the document as itself. A stored `{"$oid": …}` it would not.
fn has_plain_names(document: Value) -> Result<bool> {
    let mut elements = document.elements()?;
    while let Some(element) = elements.read()? {
        let Ok(name) = str::from_utf8(element.name) else { return Ok(false) };
        if name.starts_with('$') && !matches!(name, "$ref" | "$id" | "$db") {
            return Ok(false);
        }
    }
    Ok(true)
}

/// For what Extended JSON cannot say.
fn write_bytes(value: Value, json: &mut Vec<u8>) {
    write_tagged("$bson", &STANDARD.encode(wrapped(value)), json);
}

/// The BSON of `{v: value}`.
fn wrapped(value: Value) -> Vec<u8> {
    let length = (value.bytes.len() as u32 + 8).to_le_bytes();
    [&length[..], &[value.kind, b'v', 0], value.bytes, &[0]].concat()
}
