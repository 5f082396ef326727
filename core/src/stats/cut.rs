//! Cuts long values, so that a sample stays small and holds little of any long text.
//!
//! A cut value is its own start and then a digest of the whole. Equal values therefore stay equal
//! and others stay different, and two strings keep their order unless their starts are the same.
//! A cut value is no longer than the limit, so cutting it again changes nothing.

use std::borrow::Cow;

use bson::{Bson, Document};
use md5::{Digest, Md5};

/// The longest string or binary that is kept whole. Keys, names and addresses fit.
const MAX_VALUE_BYTES: usize = 128;
/// With 64 bits, two different values in one sample all but never get the same digest.
const DIGEST_BYTES: usize = 8;
/// The elements that a row keeps of an array. Lists of tags fit, and embeddings do not.
const MAX_ELEMENTS: usize = 200;

/// A value as a sample stores it. A query's operands are cut the same way, so they still match.
///
/// An array keeps all its elements, because it may be the list of an `$in`.
pub(crate) fn shortened(value: &Bson) -> Cow<'_, Bson> {
    if !holds_long_value(value) {
        return Cow::Borrowed(value);
    }
    let mut copy = value.clone();
    cut(&mut copy, usize::MAX);
    Cow::Owned(copy)
}

/// Whether a sampled array or string is as long as one that was cut.
pub(crate) fn may_be_cut(value: &Bson) -> bool {
    match value {
        Bson::Array(items) => items.len() >= MAX_ELEMENTS,
        // A cut falls between characters, which take up to four bytes.
        Bson::String(text) => text.len() + 4 > MAX_VALUE_BYTES,
        _ => false,
    }
}

/// Shortens a row's values, and ends its long arrays.
pub(super) fn cut_row(row: &mut Document) {
    for (_, field) in row.iter_mut() {
        cut(field, MAX_ELEMENTS);
    }
}

fn holds_long_value(value: &Bson) -> bool {
    match value {
        Bson::String(text) | Bson::Symbol(text) | Bson::JavaScriptCode(text) => {
            text.len() > MAX_VALUE_BYTES
        }
        Bson::Binary(binary) => binary.bytes.len() > MAX_VALUE_BYTES,
        Bson::Document(document) => document.values().any(holds_long_value),
        Bson::Array(items) => items.iter().any(holds_long_value),
        _ => false,
    }
}

fn cut(value: &mut Bson, max_elements: usize) {
    match value {
        Bson::String(text) | Bson::Symbol(text) | Bson::JavaScriptCode(text)
            if text.len() > MAX_VALUE_BYTES =>
        {
            let digest = hex::encode(digest(text.as_bytes()));
            let start = &text[..text.floor_char_boundary(MAX_VALUE_BYTES - digest.len())];
            *text = [start, &digest].concat();
        }
        Bson::Binary(binary) if binary.bytes.len() > MAX_VALUE_BYTES => {
            let start = &binary.bytes[..MAX_VALUE_BYTES - DIGEST_BYTES];
            binary.bytes = [start, &digest(&binary.bytes)].concat();
        }
        Bson::Document(document) => {
            for (_, field) in document.iter_mut() {
                cut(field, max_elements);
            }
        }
        Bson::Array(items) => {
            items.truncate(max_elements);
            items.shrink_to_fit();
            for item in items {
                cut(item, max_elements);
            }
        }
        _ => {}
    }
}

fn digest(bytes: &[u8]) -> Vec<u8> {
    Md5::digest(bytes)[..DIGEST_BYTES].to_vec()
}

#[cfg(test)]
mod tests {
    use bson::{Binary, bson, doc, spec::BinarySubtype};

    use super::*;
    use crate::value::{compare, equal};

    #[test]
    fn long_values_stay_apart_and_are_cut_only_once() {
        let text = |end: &str| Bson::from(format!("x{}{end}", "é".repeat(100)));
        let binary = |length| Binary { subtype: BinarySubtype::Generic, bytes: vec![7; length] };
        for (a, b) in [(text("a"), text("b")), (binary(300).into(), binary(301).into())] {
            let (a, b) = (bson!({ "in": [a] }), bson!({ "in": [b] }));
            let short = shortened(&a);
            assert!(!equal(&short, &a) && !equal(&short, &shortened(&b)));
            assert!(matches!(shortened(&short), Cow::Borrowed(_)));
        }
    }

    #[test]
    fn strings_with_different_starts_keep_their_order() {
        let [a, b] = ["a", "b"].map(|letter| Bson::from(letter.repeat(500)));
        assert!(compare(&shortened(&a), &shortened(&b)).is_lt());
        assert!(compare(&shortened(&a), &"ab".into()).is_lt());
    }

    #[test]
    fn only_a_row_loses_elements() {
        let list = Bson::from(vec!["x".repeat(129); 300]);
        assert_eq!(shortened(&list).as_array().unwrap().len(), 300);
        let mut row = doc! { "list": &list };
        cut_row(&mut row);
        assert_eq!(row.get_array("list").unwrap()[..], shortened(&list).as_array().unwrap()[..200]);
    }
}
