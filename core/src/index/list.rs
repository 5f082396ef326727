//! The forms in which people have a list of indexes. Only this module tells them apart.
//!
//! | Form | Comes from |
//! |---|---|
//! | `[spec, …]`, or its text | `listIndexes`, `getIndexes()`, `$indexStats` |
//! | `{indexes: [spec, …], …}` | mongodump's metadata |
//! | `{name: spec, …}` | PyMongo's `index_information()` |
//! | `{name: [[path, direction], …], …}` | Node's `indexInformation()`, Mongoose's `getIndexes()` |
//! | Several lists, each after its prompt | A shell's session |
//! | `{collection: list, …}` | People, with any of the above as each list |

use bson::{Bson, Document};

use super::{
    Index, Kind, prompted,
    read::{is_specification, wraps_specification},
};
use crate::{
    error::{Error, Result, error},
    syntax,
    value::{self, FromValue},
};

/// What a value that lists indexes turned out to hold.
#[derive(Debug)]
pub(crate) enum Listing {
    /// One list, and its collection if the value names that.
    One {
        collection: Option<String>,
        is_bare: bool,
        indexes: Vec<Index>,
    },
    ByCollection(Vec<CollectionIndexes>),
}

/// The indexes of one collection, which is named as `db.coll` or by its bare name.
#[derive(Debug)]
pub(crate) struct CollectionIndexes {
    pub collection: String,
    /// Whether the name is known to have no database, though it may hold a dot, as `fs.files` does.
    pub is_bare: bool,
    pub indexes: Vec<Index>,
}

/// What a document shows itself to be.
#[derive(PartialEq)]
enum Form {
    Metadata,
    OneIndex,
    IndexesByName,
    /// Lists by collection, or key patterns. `{x: {a: 1}}` could be either, so the caller's
    /// expectation decides.
    Unmarked,
}

impl Listing {
    /// Reads any of the forms.
    pub(crate) fn read(value: Bson) -> Result<Listing> {
        match value {
            Bson::String(text) => Listing::read_text(&text),
            Bson::Document(lists) if Form::of(&lists) == Form::Unmarked => {
                Ok(Listing::ByCollection(by_collection(lists)?))
            }
            list => {
                let collection = stated_collection(&list).map(str::to_owned);
                Ok(Listing::One { collection, is_bare: false, indexes: Index::list(list)? })
            }
        }
    }

    /// Reads the text of any of the forms. A shell's prompt in it may name the collection.
    pub(crate) fn read_text(text: &str) -> Result<Listing> {
        let outputs = prompted::outputs(text);
        if outputs.len() > 1 {
            return outputs
                .iter()
                .map(|output| output.read(text))
                .collect::<Result<_>>()
                .map(Listing::ByCollection);
        }
        let Some(value) = pasted_value(text)? else {
            return Err(error!(Syntax, "expected a list of indexes, but the text is empty"));
        };
        let mut listing = Listing::read(value)?;
        if let Listing::One { collection, is_bare, .. } = &mut listing
            && let Some(output) = outputs.first()
        {
            *collection = Some(output.name());
            *is_bare = output.database.is_none();
        }
        Ok(listing)
    }
}

impl Index {
    /// Reads the indexes of one collection, so a bare key pattern is a list of one.
    pub(crate) fn list(value: Bson) -> Result<Vec<Index>> {
        match value {
            Bson::String(text) if prompted::outputs(&text).len() > 1 => Err(several_lists()),
            Bson::String(text) => pasted_value(&text)?.map_or(Ok(Vec::new()), Index::list),
            Bson::Document(document) => list_in(document),
            Bson::Array(_) => Vec::from_value(value),
            other => Err(Error::expected("a list of indexes", &other)),
        }
    }
}

impl Form {
    fn of(document: &Document) -> Form {
        // A collection may be called `key`, and an index may be called `spec`.
        let key_is_a_list = document
            .get_array("key")
            .is_ok_and(|items| items.iter().all(|item| item.as_document().is_some()));
        let names_an_index = |(name, value): (&String, &Bson)| match value {
            Bson::Document(spec) => name != "spec" && spec.contains_key("key"),
            Bson::Array(pairs) => pairs.iter().any(is_surely_a_key_field),
            _ => false,
        };
        if is_metadata(document) {
            Form::Metadata
        } else if is_specification(document) && !key_is_a_list {
            Form::OneIndex
        } else if document.iter().any(names_an_index) {
            Form::IndexesByName
        } else if wraps_specification(document) {
            Form::OneIndex
        } else {
            Form::Unmarked
        }
    }
}

/// Metadata has one list. With a second, `indexes` is the name of a collection.
fn is_metadata(document: &Document) -> bool {
    const FIELDS: [&str; 5] = ["indexes", "options", "uuid", "collectionName", "type"];
    let is_another_list = |(name, value): (&String, &Bson)| {
        value.as_array().is_some() && !FIELDS.contains(&name.as_str())
    };
    document.get_array("indexes").is_ok() && !document.iter().any(is_another_list)
}

/// Whether this is a `[path, direction]` pair.
fn is_key_field(pair: &Bson) -> bool {
    match pair.as_array().map(Vec::as_slice) {
        Some([Bson::String(_), Bson::String(kind)]) => Kind::named(kind).is_some(),
        Some([Bson::String(_), direction]) => value::number(direction).is_some(),
        _ => false,
    }
}

/// `["title", "text"]` could also be an index on two fields. A server lists `["_fts", "text"]`.
fn is_surely_a_key_field(pair: &Bson) -> bool {
    let could_be_two_paths = pair.as_array().is_some_and(|pair| {
        matches!(&pair[..], [Bson::String(path), Bson::String(kind)] if kind == "text" && path != "_fts")
    });
    is_key_field(pair) && !could_be_two_paths
}

fn is_key_pattern(value: &Bson) -> bool {
    match value {
        Bson::Array(pairs) => !pairs.is_empty() && pairs.iter().all(is_key_field),
        other => other.as_document().is_some(),
    }
}

fn holds_lists(document: &Document) -> bool {
    document.values().any(|value| value.as_array().is_some() && !is_key_pattern(value))
}

fn list_in(mut document: Document) -> Result<Vec<Index>> {
    match Form::of(&document) {
        Form::Metadata => Index::list(document.remove("indexes").unwrap_or_default()),
        Form::IndexesByName => by_name(document),
        Form::Unmarked if document.values().all(is_key_pattern) => by_name(document),
        Form::Unmarked if holds_lists(&document) && !is_specification(&document) => {
            Err(several_lists())
        }
        Form::OneIndex | Form::Unmarked => Ok(vec![Index::from_value(document.into())?]),
    }
}

fn several_lists() -> Error {
    error!(BadArgument, "expected one list of indexes, found lists by collection")
        .with_hint("pass the list of one collection")
}

fn by_name(specs: Document) -> Result<Vec<Index>> {
    let named = |(name, spec)| Ok(Index { name, ..Index::from_value(spec)? });
    specs.into_iter().map(named).collect()
}

fn by_collection(lists: Document) -> Result<Vec<CollectionIndexes>> {
    let mut all = Vec::new();
    for (collection, list) in lists {
        match list {
            // Collections grouped under their database keep their own names.
            Bson::Document(group) if Form::of(&group) == Form::Unmarked && holds_lists(&group) => {
                all.extend(by_collection(group)?)
            }
            list => all.push(CollectionIndexes {
                collection,
                is_bare: false,
                indexes: Index::list(list)?,
            }),
        }
    }
    Ok(all)
}

/// The value in text from a shell, where several values in a row are a list.
pub(super) fn pasted_value(text: &str) -> Result<Option<Bson>> {
    let mut values = syntax::parse_all(&syntax::without_prompts(text))?;
    match values.as_slice() {
        [Bson::String(_)] => Err(error!(BadArgument, "expected a list of indexes, found a string")),
        [] | [_] => Ok(values.pop()),
        _ => Ok(Some(values.into())),
    }
}

/// mongodump's metadata names its collection, and so does each specification before MongoDB 4.4.
fn stated_collection(list: &Bson) -> Option<&str> {
    match list {
        Bson::Array(specs) => specs.iter().find_map(|spec| spec.as_document()?.get_str("ns").ok()),
        Bson::Document(metadata) if is_metadata(metadata) => {
            let named = metadata.get_str("collectionName").ok();
            named.or_else(|| stated_collection(metadata.get("indexes")?))
        }
        Bson::Document(spec) => spec.get_str("ns").ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::Code;

    fn shown(indexes: &[Index]) -> String {
        indexes.iter().map(Index::to_string).collect::<Vec<_>>().join("; ")
    }

    fn listing(text: &str) -> String {
        match Listing::read(text.into()).unwrap() {
            Listing::One { collection, indexes, .. } => {
                format!("one of {}: {}", collection.as_deref().unwrap_or("?"), shown(&indexes))
            }
            Listing::ByCollection(lists) => {
                let line = |list: &CollectionIndexes| {
                    format!("{}: {}", list.collection, shown(&list.indexes))
                };
                lists.iter().map(line).collect::<Vec<_>>().join(" | ")
            }
        }
    }

    #[test]
    fn each_form_of_one_list_is_read_alike_by_both_entrances() {
        for text in [
            "[{ key: { a: 1, b: -1 }, name: 'x' }]",
            "{ key: { a: 1, b: -1 }, name: 'x' }",
            "{ key: [['a', 1], ['b', -1]], name: 'x' }",
            "{ spec: { key: { a: 1, b: -1 }, name: 'x' }, indexBuildInfo: {} }",
            "{ options: {}, indexes: [{ key: { a: 1, b: -1 }, name: 'x' }] }",
            "{ x: { v: 2, key: [['a', 1], ['b', -1]] } }",
            "{ x: [['a', 1], ['b', -1]] }",
        ] {
            assert_eq!(listing(text), "one of ?: x on { a: 1, b: -1 }", "{text}");
            assert_eq!(shown(&Index::list(text.into()).unwrap()), "x on { a: 1, b: -1 }", "{text}");
        }
    }

    #[test]
    fn a_list_may_name_its_collection() {
        for text in [
            "[{ key: { a: 1 }, ns: 'd.c' }]",
            "{ key: { a: 1 }, ns: 'd.c' }",
            "{ indexes: [{ key: { a: 1 }, ns: 'd.c' }] }",
            "{ indexes: [{ key: { a: 1 }, ns: 'other' }], collectionName: 'd.c' }",
            "test> db.getCollection('d.c').getIndexes()\n[{ key: { a: 1 }, ns: 'other' }]",
        ] {
            assert_eq!(listing(text), "one of d.c: a_1 on { a: 1 }", "{text}");
        }
    }

    #[test]
    fn lists_by_collection_may_take_any_form() {
        for (text, wanted) in [
            ("{}", ""),
            ("{ c: [], d: {} }", "c:  | d: "),
            ("{ c: [{ a: 1 }], d: '[{ b: 1 }]' }", "c: a_1 on { a: 1 } | d: b_1 on { b: 1 }"),
            ("{ c: { x: [['a', 1]] } }", "c: x on { a: 1 }"),
            ("{ c: [[['a', 1]]] }", "c: a_1 on { a: 1 }"),
            ("{ c: [['title', 'text']] }", "c: title_1_text_1 on { title: 1, text: 1 }"),
            ("{ shop: { c: [{ a: 1 }] } }", "c: a_1 on { a: 1 }"),
            ("{ key: [{ a: 1 }] }", "key: a_1 on { a: 1 }"),
            ("{ indexes: [], c: [{ a: 1 }] }", "indexes:  | c: a_1 on { a: 1 }"),
        ] {
            assert_eq!(listing(text), wanted, "{text}");
        }
    }

    #[test]
    fn each_output_of_a_session_goes_to_its_collection() {
        let session = "test> db.fs.files.getIndexes()\n[{ a: 1 }]\n\
            test> db.getSiblingDB('shop').orders.getIndexes()\n[{ b: 1 }]\n\
            test> use blog\nswitched to db blog\nblog> db['x-y'].getIndexes();\n[{ c: 1 }]\nblog>";
        assert_eq!(
            listing(session),
            "fs.files: a_1 on { a: 1 } | shop.orders: b_1 on { b: 1 } | blog.x-y: c_1 on { c: 1 }"
        );
        assert_eq!(Index::list(session.into()).unwrap_err().code(), Code::BadArgument);
        let twins = "a> db.c.getIndexes()\n[]\nrs0 [primary] b> db.c.getIndexes()\n[]";
        assert_eq!(listing(twins), "a.c:  | b.c: ");
    }

    #[test]
    fn an_index_may_be_called_spec() {
        let text = "{ _id_: { key: { _id: 1 } }, spec: { key: { a: 1 } } }";
        assert_eq!(listing(text), "one of ?: _id_ on { _id: 1 }; spec on { a: 1 }");
    }

    #[test]
    fn where_one_list_is_expected_a_document_is_a_pattern_and_never_collections() {
        let list = |text: &str| Index::list(text.into());
        assert_eq!(shown(&list("{ a: 1, key: 1 }").unwrap()), "a_1_key_1 on { a: 1, key: 1 }");
        assert_eq!(shown(&list("{ x: { a: 1 } }").unwrap()), "x on { a: 1 }");
        assert_eq!(shown(&list("{ x: [['a', 'text']] }").unwrap()), r#"x on { a: "text" }"#);
        assert_eq!(list("{ c: [{ a: 1 }] }").unwrap_err().code(), Code::BadArgument);
    }
}
