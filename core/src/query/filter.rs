//! Joins filters into larger ones, and answers simple questions about one.

use bson::{Bson, Document, doc};

use super::{Logic, operators};
use crate::value;

const AND: &str = Logic::And.name();

/// The filter that holds when both do. Distinct fields stay side by side.
pub(crate) fn and(mut a: Document, b: Document) -> Document {
    for (name, condition) in b {
        match (a.get_mut(&name), condition) {
            (None, condition) => _ = a.insert(name, condition),
            (Some(Bson::Array(clauses)), Bson::Array(more)) if name == AND => clauses.extend(more),
            (Some(_), condition) => add_clause(&mut a, doc! { name: condition }),
        }
    }
    a
}

fn add_clause(filter: &mut Document, clause: Document) {
    match filter.get_mut(AND) {
        Some(Bson::Array(clauses)) => clauses.push(clause.into()),
        // A malformed `$and` is the server's to refuse, so it stays.
        Some(malformed) => *malformed = vec![doc! { AND: malformed.clone() }, clause].into(),
        None => _ = filter.insert(AND, vec![clause]),
    }
}

/// The filter that holds when any branch does. The server refuses an empty `$or`.
pub(crate) fn or(mut branches: Vec<Document>) -> Document {
    match branches.len() {
        0 => doc! { "_id": { "$in": [] } },
        1 => branches.remove(0),
        _ => doc! { Logic::Or.name(): branches },
    }
}

/// The one value that `filter` allows at `path`.
pub(crate) fn pinned<'a>(filter: &'a Document, path: &str) -> Option<&'a Bson> {
    let here = filter.get(path).and_then(only_value);
    here.or_else(|| value::documents_at(filter, AND).find_map(|clause| pinned(clause, path)))
}

/// The value that a condition asks for, unless it is a pattern or an array, which match others.
fn only_value(condition: &Bson) -> Option<&Bson> {
    let value = match operators(condition) {
        None => condition,
        Some(tests) if let Some(value) = tests.get("$eq") => value,
        Some(tests) => match tests.get_array("$in").ok()?.as_slice() {
            [only] => only,
            _ => return None,
        },
    };
    (!matches!(value, Bson::RegularExpression(_) | Bson::Array(_))).then_some(value)
}

/// The paths that a filter tests, and its operators that are no path, such as `$text`.
pub(crate) fn paths(filter: &Document) -> Vec<&str> {
    let mut tested = Vec::new();
    for name in filter.keys() {
        match Logic::named(name) {
            Some(_) => tested.extend(value::documents_at(filter, name).flat_map(paths)),
            None => tested.push(name.as_str()),
        }
    }
    tested
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{document, print, print_document};

    #[test]
    fn and_loses_no_condition() {
        for (a, b, both) in [
            ("{ a: 1 }", "{ b: 2 }", "{ a: 1, b: 2 }"),
            ("{ a: 1 }", "{ a: 2 }", "{ a: 1, $and: [{ a: 2 }] }"),
            ("{ a: [1] }", "{ a: [2] }", "{ a: [1], $and: [{ a: [2] }] }"),
            ("{ $and: [{ a: 1 }] }", "{ $and: [{ b: 2 }] }", "{ $and: [{ a: 1 }, { b: 2 }] }"),
            ("{ a: 1, $and: [{ b: 2 }] }", "{ a: 3 }", "{ a: 1, $and: [{ b: 2 }, { a: 3 }] }"),
            ("{ a: 1, $and: 5 }", "{ a: 2 }", "{ a: 1, $and: [{ $and: 5 }, { a: 2 }] }"),
        ] {
            assert_eq!(print_document(&and(document(a), document(b))), both);
        }
    }

    #[test]
    fn or_is_valid_for_any_number_of_branches() {
        let of = |count| print_document(&or(vec![doc! { "a": 1 }; count]));
        assert_eq!(of(0), "{ _id: { $in: [] } }");
        assert_eq!(of(1), "{ a: 1 }");
        assert_eq!(of(2), "{ $or: [{ a: 1 }, { a: 1 }] }");
    }

    #[test]
    fn a_path_is_pinned_only_to_a_single_value() {
        let pin = |filter| pinned(&document(filter), "a").map(print);
        for filter in [
            "{ a: 1 }",
            "{ a: { $eq: 1 } }",
            "{ a: { $in: [1] } }",
            "{ $and: [{ b: 2 }, { a: 1 }] }",
        ] {
            assert_eq!(pin(filter).as_deref(), Some("1"), "{filter}");
        }
        for filter in [
            "{ b: 1 }",
            "{ a: { $in: [1, 2] } }",
            "{ a: { $gt: 1 } }",
            "{ a: /x/ }",
            "{ a: [1] }",
            "{ $or: [{ a: 1 }, { b: 1 }] }",
        ] {
            assert_eq!(pin(filter), None, "{filter}");
        }
    }

    #[test]
    fn paths_are_found_under_each_logical_operator() {
        let filter =
            document("{ a: 1, $or: [{ b: 1 }, { $nor: [{ c: 1 }] }], $and: [{ $text: {} }] }");
        assert_eq!(paths(&filter), ["a", "b", "c", "$text"]);
    }
}
