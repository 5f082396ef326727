//! A filter's shape: what it tests, and none of the values that it tests for.

use bson::{Bson, Document};

use super::{Logic, is_anchored, operators};
use crate::{syntax::field_name, value};

/// The filter with its fields sorted and its values as `?`, but for what changes a plan: null,
/// a subdocument, and whether a pattern is anchored.
pub(crate) fn redacted(filter: &Document) -> String {
    let field = |(name, condition): (&String, &Bson)| {
        let shape = match name.as_str() {
            _ if Logic::named(name).is_some() => {
                listed(value::documents_at(filter, name).map(redacted))
            }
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
        Bson::RegularExpression(regex) => pattern(regex.pattern.as_str(), regex.options.as_str()),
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
                if operators(value).is_none() || inner.contains_key(Logic::Or.name()) =>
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

/// Whether text in an expression names a field or a variable. A price such as `"$5"` is a value.
fn is_reference(text: &str) -> bool {
    let starts_a_name = |c: char| c.is_alphabetic() || "_$".contains(c);
    text.strip_prefix('$').is_some_and(|name| name.starts_with(starts_a_name))
}

fn expression(value: &Bson) -> String {
    let is_call = |name: &String| name.starts_with('$') && name != "$literal" && name != "$const";
    let call = |(name, arguments): (&String, &Bson)| {
        format!("{}: {}", field_name(name), expression(arguments))
    };
    match value {
        Bson::String(text) if is_reference(text) => crate::syntax::print(value),
        Bson::Array(items) => {
            let mut shapes: Vec<String> = items.iter().map(expression).collect();
            shapes.dedup();
            format!("[{}]", shapes.join(", "))
        }
        Bson::Document(calls) if calls.keys().all(is_call) => braced(calls.iter().map(call)),
        _ => "?".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    #[test]
    fn a_shape_keeps_what_changes_a_plan_and_no_value() {
        for (filter, shape) in [
            ("{}", "{}"),
            ("{ b: 'secret', a: { $eq: 1 }, $comment: 'secret' }", "{ a: ?, b: ? }"),
            ("{ a: null, b: { secret: 1 } }", "{ a: null, b: {?} }"),
            ("{ a: { $eq: 1, $gt: 0 } }", "{ a: { $eq: ?, $gt: ? } }"),
            ("{ a: { $in: [1, null, 2] } }", "{ a: { $in: [?, null] } }"),
            ("{ a: /^x/, b: { $regex: '^x', $options: 'i' } }", "{ a: /^?/, b: { $regex: /?/ } }"),
            ("{ a: { $not: { $exists: 0 } } }", "{ a: { $not: { $exists: false } } }"),
            ("{ $or: [{ b: 1 }, { a: 1 }, { b: 2 }] }", "{ $or: [{ a: ? }, { b: ? }] }"),
            ("{ a: { $elemMatch: { b: 1 } } }", "{ a: { $elemMatch: { b: ? } } }"),
            (
                "{ a: { $elemMatch: { $or: [{ b: 1 }] } } }",
                "{ a: { $elemMatch: { $or: [{ b: ? }] } } }",
            ),
            ("{ $expr: { $in: ['$a', [1, 2, 3]] } }", r#"{ $expr: { $in: ["$a", [?]] } }"#),
            (
                "{ $expr: { $eq: ['$a', { $const: '$secret' }] } }",
                r#"{ $expr: { $eq: ["$a", ?] } }"#,
            ),
            ("{ $text: { $search: 'secret' } }", "{ $text: ? }"),
            ("{ $expr: { $eq: ['$a', '$5'] } }", r#"{ $expr: { $eq: ["$a", ?] } }"#),
            (
                "{ $expr: { $eq: ['$a', { $literal: '$secret' }] } }",
                r#"{ $expr: { $eq: ["$a", ?] } }"#,
            ),
        ] {
            assert_eq!(redacted(&document(filter)), shape);
        }
    }
}
