//! The key that a hashed index stores for a value. It is the same on servers 6.0 to 8.3.

use bson::{Bson, doc};
use md5::{Digest, Md5};

use super::{Class, number};

const SEED: [u8; 4] = [0; 4];
const END_OF_DOCUMENT: [u8; 4] = [0; 4];

/// The server's hashed-index key for a value, as `$toHashedIndexKey` gives it.
///
/// ```
/// assert_eq!(keywise::hash_key(&1.into()), 5902408780260971510);
/// ```
pub fn hash_key(value: &Bson) -> i64 {
    let mut digest = Md5::new_with_prefix(SEED);
    feed(&mut digest, None, value);
    finish(digest)
}

/// [`hash_key`] of a string, without building a `Bson`.
pub(crate) fn hash_text(text: &str) -> i64 {
    let mut digest = Md5::new_with_prefix(SEED);
    digest.update((Class::String as i32).to_le_bytes());
    feed_text(&mut digest, text);
    finish(digest)
}

fn finish(digest: Md5) -> i64 {
    u128::from_le_bytes(digest.finalize().into()) as i64
}

fn feed(digest: &mut Md5, name: Option<&str>, value: &Bson) {
    let class = Class::of(value);
    digest.update((class as i32).to_le_bytes());
    if let Some(name) = name {
        digest.update(name);
        digest.update([0]);
    }
    match value {
        Bson::String(text) => feed_text(digest, text),
        Bson::ObjectId(id) => digest.update(id.bytes()),
        Bson::Document(document) => feed_fields(digest, document),
        Bson::Array(items) => {
            feed_fields(digest, items.iter().enumerate().map(|(at, item)| (at.to_string(), item)));
        }
        Bson::JavaScriptCodeWithScope(code) => {
            digest.update(&code.code);
            digest.update([0]);
            feed_fields(digest, &code.scope);
        }
        _ if class == Class::Number => digest.update(number::hashed_integer(value).to_le_bytes()),
        _ => digest.update(payload(value)),
    }
}

fn feed_text(digest: &mut Md5, text: &str) {
    digest.update((text.len() as u32).wrapping_add(1).to_le_bytes());
    digest.update(text);
    digest.update([0]);
}

fn feed_fields<'a>(
    digest: &mut Md5,
    fields: impl IntoIterator<Item = (impl AsRef<str>, &'a Bson)>,
) {
    for (name, value) in fields {
        feed(digest, Some(name.as_ref()), value);
    }
    digest.update(END_OF_DOCUMENT);
}

/// A scalar's bytes in BSON, without the document, type and name around them.
pub(super) fn payload(value: &Bson) -> Vec<u8> {
    let bytes = doc! { "": value.clone() }.to_vec().unwrap_or_default();
    // The length, the type and the NUL of the empty name come first, and a NUL comes last.
    const HEAD_BYTES: usize = 4 + 1 + 1;
    bytes.get(HEAD_BYTES..bytes.len().saturating_sub(1)).unwrap_or_default().to_vec()
}
