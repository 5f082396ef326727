//! TOML text to a document, and an error in that document back to its line and column.

use bson::{Bson, Document};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{
    error::{Error, Result, error},
    syntax,
};

pub(crate) fn parse<T>(text: &str, read: impl FnOnce(Document) -> Result<T>) -> Result<T> {
    let text = syntax::without_bom(text);
    // The parser goes on past an open quote, and its first error may be a later line's.
    let (table, causes) = DeTable::parse_recoverable(text);
    let start = |cause: &&toml::de::Error| cause.span().map_or(usize::MAX, |span| span.start);
    if let Some(earliest) = causes.iter().min_by_key(start) {
        return Err(syntax_error(text, earliest));
    }
    let table = table.get_ref();
    document(table).and_then(read).map_err(|error| match locate(table, error.path()) {
        Some(offset) => error.at(text, offset),
        None => error,
    })
}

fn syntax_error(text: &str, cause: &toml::de::Error) -> Error {
    let offset = cause.span().map_or(0, |span| span.start);
    let error = error!(Syntax, "{}", cause.message().trim()).at(text, offset);
    let line = text.lines().nth(error.line().unwrap_or(1) - 1).unwrap_or_default();
    if line.contains(['“', '”', '‘', '’']) {
        error.with_hint("use straight quotes")
    } else {
        error
    }
}

fn document(table: &DeTable) -> Result<Document> {
    let mut document = Document::new();
    for (name, value) in table {
        let name: &str = name.get_ref();
        document.insert(name, convert(value).map_err(|error| error.within(name))?);
    }
    Ok(document)
}

fn convert(value: &Spanned<DeValue>) -> Result<Bson> {
    match value.get_ref() {
        DeValue::String(text) => Ok(text.to_string().into()),
        DeValue::Boolean(flag) => Ok((*flag).into()),
        DeValue::Integer(digits) => match i64::from_str_radix(digits.as_str(), digits.radix()) {
            Ok(whole) => Ok(i32::try_from(whole).map_or(Bson::Int64(whole), Bson::Int32)),
            Err(_) => Err(error!(Syntax, "{digits} does not fit in 64 bits")),
        },
        DeValue::Float(digits) => match digits.as_str().parse() {
            Ok(number) => Ok(Bson::Double(number)),
            Err(_) => Err(error!(Syntax, "{digits} is not a number")),
        },
        DeValue::Datetime(date) => syntax::parse(&format!("ISODate('{date}')")),
        DeValue::Array(items) => {
            let item = |(at, item)| convert(item).map_err(|error| error.within(at));
            items.iter().enumerate().map(item).collect::<Result<_>>().map(Bson::Array)
        }
        DeValue::Table(table) => document(table).map(Bson::Document),
    }
}

/// The offset of the deepest step of `path` that the file has.
fn locate(table: &DeTable, path: &[String]) -> Option<usize> {
    let (step, rest) = path.split_first()?;
    let (name, value) = table.iter().find(|(name, _)| name.get_ref() == step)?;
    locate_in(value, rest).or(Some(name.span().start))
}

fn locate_in(value: &Spanned<DeValue>, path: &[String]) -> Option<usize> {
    match value.get_ref() {
        DeValue::Table(table) => locate(table, path),
        DeValue::Array(items) => {
            let (step, rest) = path.split_first()?;
            let item = items.get(step.parse::<usize>().ok()?)?;
            locate_in(item, rest).or(Some(item.span().start))
        }
        _ => None,
    }
}
