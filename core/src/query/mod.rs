//! Filters and sorts: building them, taking them apart, and testing a document against them.

mod clustered;
mod intervals;
mod matcher;
mod predicate;
mod range;
mod redact;
mod sort;

use bson::{Bson, Document, doc};

use crate::error::{Result, error};

pub(crate) use clustered::for_clustered;
pub(crate) use intervals::Intervals;
pub(crate) use matcher::{compare_collated, matches};
pub(crate) use predicate::{Conjunction, Leaf, Test, is_anchored};
pub(crate) use range::{Bound, KeyBound, between, equals, range};
pub(crate) use redact::redacted;
pub use sort::Sort;

/// The filter that holds when both do. Distinct fields stay side by side.
pub(crate) fn and(mut a: Document, b: Document) -> Document {
    for (name, condition) in b {
        match (a.get_mut(&name), condition) {
            (None, condition) => _ = a.insert(name, condition),
            (Some(Bson::Array(clauses)), Bson::Array(more)) if name == "$and" => {
                clauses.extend(more)
            }
            (Some(_), condition) => {
                let mut clauses = match a.get("$and") {
                    Some(Bson::Array(clauses)) => clauses.clone(),
                    // A malformed `$and` is the server's to refuse.
                    malformed => {
                        malformed.map(|it| doc! { "$and": it }.into()).into_iter().collect()
                    }
                };
                clauses.push(doc! { name: condition }.into());
                a.insert("$and", clauses);
            }
        }
    }
    a
}

/// The filter that holds when any branch does. The server refuses an empty `$or`.
pub(crate) fn or(mut branches: Vec<Document>) -> Document {
    match branches.len() {
        0 => doc! { "_id": { "$in": [] } },
        1 => branches.remove(0),
        _ => doc! { "$or": branches },
    }
}

/// The operators of a field's condition, or `None` when it is a value to be equal to.
pub(crate) fn operators(condition: &Bson) -> Option<&Document> {
    let is_operator =
        |name: &String| name.starts_with('$') && !matches!(name.as_str(), "$ref" | "$id");
    condition.as_document().filter(|document| document.keys().next().is_some_and(is_operator))
}

/// The clauses of an `$and`, `$or` or `$nor`.
pub(crate) fn clauses<'a>(operator: &str, operand: &'a Bson) -> Result<Vec<&'a Document>> {
    let clauses = operand.as_array().filter(|clauses| !clauses.is_empty());
    clauses
        .and_then(|clauses| clauses.iter().map(Bson::as_document).collect())
        .ok_or_else(|| error!(BadFilter, "{operator} needs a list of one or more filters"))
}

/// The values of an `$in`, `$nin` or `$all`.
pub(crate) fn list<'a>(operator: &str, operand: &'a Bson) -> Result<&'a [Bson]> {
    operand
        .as_array()
        .map(Vec::as_slice)
        .ok_or_else(|| error!(BadFilter, "{operator} needs a list"))
}

/// The one value that `filter` allows at `path`.
pub(crate) fn pinned<'a>(filter: &'a Document, path: &str) -> Option<&'a Bson> {
    let here = filter.get(path).and_then(|condition| match operators(condition) {
        None => Some(condition),
        Some(operators) => {
            operators.get("$eq").or_else(|| match operators.get_array("$in").ok()?.as_slice() {
                [only] => Some(only),
                _ => None,
            })
        }
    });
    here.filter(|value| !matches!(value, Bson::RegularExpression(_) | Bson::Array(_))).or_else(
        || crate::value::documents_at(filter, "$and").find_map(|clause| pinned(clause, path)),
    )
}

/// The paths that a filter tests, and its operators that are no path, such as `$text`.
pub(crate) fn paths(filter: &Document) -> Vec<&str> {
    let under = |name: &'_ str| crate::value::documents_at(filter, name).flat_map(paths).collect();
    let is_logic = |name: &str| matches!(name, "$and" | "$or" | "$nor");
    filter
        .keys()
        .flat_map(|name| if is_logic(name) { under(name) } else { vec![name.as_str()] })
        .collect()
}
