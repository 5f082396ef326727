//! One record of a log or of the profiler as text, which is how a sample keeps it.
//!
//! Most records that enter a sample are pushed out again, so one is parsed only when it is wanted.

use std::{
    collections::HashMap,
    hash::{BuildHasherDefault, Hasher},
};

use bson::{Bson, Document};
use serde_json::Value;
use twox_hash::XxHash3_64;

use crate::syntax;

/// A longer record is shortened before it is kept. By default a server cuts a command at 10 kB.
pub(super) const MAX_KEPT_BYTES: usize = 64 << 10;
/// How many values of a list, and how many bytes of a string, a shortened record keeps.
const SHORTENED_LENGTH: usize = 1000;
/// The lists that can lose their ends and leave a command the same queries.
const LISTS_OF_VALUES: [&str; 5] = ["$in", "$nin", "$all", "$each", "documents"];

/// A hash that is the same on every platform and in every run.
pub(super) fn stable_hash(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

/// A map whose keys are hashes already.
pub(super) type ByHash<T> = HashMap<u64, T, BuildHasherDefault<Unhashed>>;

#[derive(Default)]
pub(super) struct Unhashed(u64);

impl Hasher for Unhashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = stable_hash(bytes);
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// A record's text, which may leave out parts of its line.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pieces: [&'a [u8]; 4],
    /// The hash of the whole line.
    pub hash: u64,
    pub is_shortened: bool,
}

impl<'a> Text<'a> {
    pub(super) fn whole(line: &'a [u8]) -> Text<'a> {
        Text::of_pieces(line, [line, b"", b"", b""])
    }

    pub(super) fn of_pieces(line: &[u8], pieces: [&'a [u8]; 4]) -> Text<'a> {
        Text { pieces, hash: stable_hash(line), is_shortened: false }
    }

    /// This record, with `shortened` kept in the place of its own text.
    pub(super) fn shortened_to(self, shortened: &'a [u8]) -> Text<'a> {
        Text { pieces: [shortened, b"", b"", b""], is_shortened: true, ..self }
    }

    pub(super) fn len(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).sum()
    }

    pub(super) fn joined(&self) -> Box<[u8]> {
        self.pieces.concat().into()
    }
}

/// Parses JSON, or the syntax in which a shell prints the profiler's entries.
pub(super) fn parse(bytes: &[u8]) -> Option<Document> {
    // `from_utf8` is several times quicker on text that is valid, as nearly all is.
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    // A shell puts commas between entries.
    match syntax::parse_logged(&text).or_else(|_| syntax::parse(text.trim_end_matches(','))) {
        Ok(Bson::Document(record)) => Some(record),
        _ => None,
    }
}

/// Parses a record, and takes a damaged value such as `{"$oid": "51c"}` for a string.
pub(super) fn parse_forgivingly(bytes: &[u8]) -> Option<Document> {
    fn mend(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(mend),
            Value::Object(fields) => fields.values_mut().for_each(mend),
            _ => return,
        }
        if syntax::from_json(value.clone()).is_err() {
            *value = Value::from("");
        }
    }
    parse(bytes).or_else(|| {
        let mut json = serde_json::from_str(&String::from_utf8_lossy(bytes)).ok()?;
        mend(&mut json);
        syntax::from_json(json).ok()?.as_document().cloned()
    })
}

pub(super) fn print(record: Document) -> Vec<u8> {
    syntax::to_json(&record.into()).to_string().into_bytes()
}

/// The text of a record without the ends of its long lists and strings.
pub(super) fn shortened(mut record: Document) -> Vec<u8> {
    shorten_fields(&mut record);
    print(record)
}

fn shorten_fields(document: &mut Document) {
    for (name, value) in document.iter_mut() {
        if let Bson::Array(items) = value
            && LISTS_OF_VALUES.contains(&name.as_str())
        {
            items.truncate(SHORTENED_LENGTH);
        }
        shorten(value);
    }
}

fn shorten(value: &mut Bson) {
    match value {
        Bson::Document(inner) => shorten_fields(inner),
        Bson::Array(items) => items.iter_mut().for_each(shorten),
        Bson::String(text) => text.truncate(text.floor_char_boundary(SHORTENED_LENGTH)),
        Bson::Binary(binary) => binary.bytes.truncate(SHORTENED_LENGTH),
        _ => {}
    }
}
