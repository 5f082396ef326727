//! The value of each part of a query, from any of the forms that the drivers take for it.

use bson::{Bson, Document, doc};

use crate::{
    error::{Error, Result, error},
    syntax::print,
    value::{self, FromValue},
};

pub(super) fn is_absent(value: &Bson) -> bool {
    matches!(value, Bson::Null | Bson::Undefined)
}

/// Whether a command's field means what its absence does.
pub(super) fn changes_nothing(name: &str, value: &Bson) -> bool {
    match name {
        "limit" | "skip" => value::integer(value) == Some(0),
        "sort" | "projection" | "fields" | "hint" => {
            value.as_document().is_some_and(Document::is_empty)
        }
        _ => false,
    }
}

/// The value as a command holds it under this name.
pub(super) fn checked(name: &str, value: Bson) -> Result<Bson> {
    let checked = match (name, value) {
        ("filter" | "query" | "q" | "collation", value) => {
            Document::from_value(value).map(Bson::from)
        }
        ("sort", value) => sort(value).map(Bson::from),
        ("projection" | "fields", value) => projection(value).map(Bson::from),
        ("limit" | "skip", value) => count(value),
        ("key", value) => String::from_value(value).map(Bson::from),
        ("pipeline", value) => pipeline(value),
        ("hint", index_name @ Bson::String(_)) => Ok(index_name),
        ("hint" | "min" | "max", value) => pairs(value).map(Bson::from),
        ("readConcern", Bson::String(level)) => Ok(doc! { "level": level }.into()),
        ("$readPreference", Bson::String(mode)) => Ok(doc! { "mode": mode }.into()),
        (_, value) => Ok(value),
    };
    checked.map_err(|error| {
        let code = error.code();
        error.recoded(code, format_args!("`{name}`"))
    })
}

fn count(value: Bson) -> Result<Bson> {
    let count = i64::try_from(u64::from_value(value)?).unwrap_or(i64::MAX);
    Ok(i32::try_from(count).map_or(Bson::Int64(count), Bson::Int32))
}

fn pipeline(value: Bson) -> Result<Bson> {
    let stages = Vec::<Document>::from_value(value)?;
    let is_stage =
        |stage: &Document| stage.len() == 1 && stage.keys().all(|name| name.starts_with('$'));
    match stages.iter().position(|stage| !is_stage(stage)) {
        Some(at) => {
            Err(error!(BadArgument, "stage {} is not one operator, such as $match", at + 1))
        }
        None => Ok(stages.into()),
    }
}

/// A document, or a list of `[path, value]` pairs in which a bare path has the value 1.
fn pairs(value: Bson) -> Result<Document> {
    let Bson::Array(items) = value else { return Document::from_value(value) };
    let mut fields = Document::new();
    for item in &items {
        let (path, value) = match value::one_or_many(item) {
            [Bson::String(path)] => (path, Bson::Int32(1)),
            [Bson::String(path), value] => (path, value.clone()),
            _ => {
                return Err(Error::expected(
                    "a field's name, or a pair of a name and a value",
                    item,
                ));
            }
        };
        if path.contains('\0') || fields.insert(path, value).is_some() {
            return Err(error!(BadKey, "{path:?} appears twice, or is no field's name"));
        }
    }
    Ok(fields)
}

/// Mongoose's `"name -age"`, where a name with a minus has the value `negated`.
fn signed_names(names: &str, negated: i32) -> Result<Document> {
    let pair = |name: &str| match name.strip_prefix('-') {
        Some(name) => Bson::Array(vec![name.into(), negated.into()]),
        None => name.into(),
    };
    pairs(names.split_whitespace().map(pair).collect())
}

fn projection(value: Bson) -> Result<Document> {
    match value {
        Bson::String(names) => signed_names(&names, 0),
        other => pairs(other),
    }
}

fn sort(value: Bson) -> Result<Document> {
    let fields = match value {
        Bson::String(names) => signed_names(&names, -1)?,
        Bson::Array(pair) if matches!(&pair[..], [Bson::String(_), way] if direction(way).is_some()) => {
            pairs(Bson::Array(vec![pair.into()]))?
        }
        other => pairs(other)?,
    };
    let directed = |(path, given): (String, Bson)| match direction(&given) {
        Some(direction) => Ok((path, direction)),
        None => Err(error!(BadKey, "the direction of `{path}` is {}", print(&given))
            .with_hint("use 1 or -1")),
    };
    fields.into_iter().map(directed).collect()
}

fn direction(given: &Bson) -> Option<Bson> {
    let word = given.as_str().map(str::to_lowercase);
    match (value::integer(given), word.as_deref()) {
        (Some(1), _) | (_, Some("asc" | "ascending" | "1")) => Some(1.into()),
        (Some(-1), _) | (_, Some("desc" | "descending" | "-1")) => Some((-1).into()),
        _ => given.as_document().filter(|score| score.contains_key("$meta")).map(Bson::from),
    }
}
