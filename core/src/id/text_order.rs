//! Ranges of ids that are stored as text, kept right under any collation.
//!
//! Text ids are in the order of their times only byte by byte. `numericOrdering` reads their runs
//! of digits as numbers, and some locales move letters or join them. A filter cannot ask which
//! collation it runs under, but it can hold a branch that only a collation brings to life.

use bson::{Bson, Document, doc};

use super::IdKind;

impl IdKind {
    pub(crate) fn is_text(self) -> bool {
        matches!(self, IdKind::Uuid7Text | IdKind::Ulid)
    }
}

/// A range that is empty byte by byte, and so costs nothing there. Every locale puts `§` before
/// the digits that an id starts with, so under a collation it holds every id.
pub(crate) fn all_ids_if_collated() -> Document {
    doc! { "$gte": "§", "$lte": "z" }
}

/// Whether a collation leaves text ids in the order of their times. English does, unless it is
/// asked to read numbers.
pub(crate) fn keeps_id_order(collation: &Document) -> bool {
    let reads_numbers = collation.get("numericOrdering").is_some_and(crate::value::truthy);
    !reads_numbers && collation.get_str("locale").is_ok_and(|locale| locale.starts_with("en"))
}

/// The branches that select exactly the ids from `start` up to `end`, as their bytes compare.
/// A pattern ignores collations.
pub(crate) fn between_by_bytes(start: &str, end: &str) -> Vec<Document> {
    let pattern = format!("^(?={})(?!{})", at_or_after(start), at_or_after(end));
    let with_pattern = |mut range: Document| {
        range.insert("$regex", Bson::from(&pattern));
        doc! { "_id": range }
    };
    vec![with_pattern(doc! { "$gte": start, "$lt": end }), with_pattern(all_ids_if_collated())]
}

/// A pattern for the text that does not sort before `id`: at each place, it has a greater
/// character, or the same one and the rest follows suit.
fn at_or_after(id: &str) -> String {
    id.bytes()
        .rev()
        .fold(String::new(), |rest, byte| format!(r"(?:[^\x00-\x{byte:02x}]|\x{byte:02x}{rest})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pattern_compares_as_bytes_do() {
        let pattern = regex_lite::Regex::new(&format!("^{}", at_or_after("01B-9"))).unwrap();
        for text in ["", "01B", "01B-8Z", "01B-9", "01B-90", "01B-A", "01AZZ", "02", "é", "00Z"] {
            assert_eq!(pattern.is_match(text), text >= "01B-9", "{text}");
        }
    }
}
