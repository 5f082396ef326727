//! A filter's shape: what it tests, and none of the values that it tests for.

use bson::{Bson, Document};

use super::{is_anchored, operators};
use crate::{syntax::field_name, value};

/// The filter with its fields sorted and its values as `?`, but for what changes a plan: null,
/// a subdocument, and whether a pattern is anchored.
pub(crate) fn redacted(filter: &Document) -> String {
    let field = |(name, condition): (&String, &Bson)| {
        let shape = match name.as_str() {
            "$and" | "$or" | "$nor" => listed(value::documents_at(filter, name).map(redacted)),
            "$expr" => expression(condition),
            _ if name.starts_with('$') => "?".into(),
            _ => test(condition),
        };
        format!("{}: {shape}", field_name(name))
    };
    braced(filter.iter().filter(|(name, _)| *name != "$comment").map(field))
}

fn distinct(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.collect();
    items.sort();
    items.dedup();
    items.join(", ")
}

fn listed(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", distinct(items))
}

fn braced(items: impl Iterator<Item = String>) -> String {
    match distinct(items) {
        none if none.is_empty() => "{}".into(),
        some => format!("{{ {some} }}"),
    }
}

fn pattern(pattern: &str, flags: &str) -> String {
    if is_anchored(pattern, flags) { "/^?/" } else { "/?/" }.into()
}

fn operand(value: &Bson) -> String {
    match value {
        Bson::Null => "null".into(),
        Bson::RegularExpression(it) => pattern(it.pattern.as_str(), it.options.as_str()),
        Bson::Document(_) => "{?}".into(),
        _ => "?".into(),
    }
}

fn test(condition: &Bson) -> String {
    let Some(tests) = operators(condition) else { return operand(condition) };
    let one = |(operator, value): (&String, &Bson)| {
        let shape = match (operator.as_str(), value) {
            ("$in" | "$nin" | "$all", Bson::Array(items)) => listed(items.iter().map(test)),
            ("$elemMatch", Bson::Document(inner))
                if operators(value).is_none() || inner.contains_key("$or") =>
            {
                redacted(inner)
            }
            ("$not" | "$elemMatch", _) => test(value),
            ("$exists", _) => value::truthy(value).to_string(),
            ("$regex", Bson::String(text)) => {
                pattern(text, tests.get_str("$options").unwrap_or(""))
            }
            _ => operand(value),
        };
        format!("{}: {shape}", field_name(operator))
    };
    match tests.get("$eq").filter(|_| tests.len() == 1) {
        Some(value) => operand(value),
        None => braced(tests.iter().filter(|(operator, _)| *operator != "$options").map(one)),
    }
}

fn expression(value: &Bson) -> String {
    let is_call = |name: &String| name.starts_with('$') && name != "$literal" && name != "$const";
    match value {
        Bson::String(path)
            if path.strip_prefix('$').is_some_and(|it| {
                it.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c))
            }) =>
        {
            crate::syntax::print(value)
        }
        Bson::Array(items) => {
            let mut shapes: Vec<String> = items.iter().map(expression).collect();
            shapes.dedup();
            format!("[{}]", shapes.join(", "))
        }
        Bson::Document(call) if call.keys().all(is_call) => braced(
            call.iter().map(|(name, it)| format!("{}: {}", field_name(name), expression(it))),
        ),
        _ => "?".into(),
    }
}
