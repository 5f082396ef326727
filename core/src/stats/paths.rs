//! The paths of a sample: which ones it keeps, and which ones hold arrays.

use std::collections::BTreeSet;

use bson::{Bson, Document};

use crate::{index::Index, query, value, workload::Query};

/// The paths that decide which documents a query reads.
pub(crate) fn of_query(query: &Query) -> Vec<String> {
    let mut paths = of_filter(&query.filter);
    paths.extend(query.sort.paths().map(str::to_owned));
    paths
}

/// A wildcard stands for every field under it. It adds none, since the queries name theirs.
pub(super) fn of_index(index: &Index) -> Vec<String> {
    let mut paths = index.partial().map(of_filter).unwrap_or_default();
    paths.extend(index.paths().filter(|path| !path.ends_with("$**")).map(str::to_owned));
    paths
}

fn of_filter(filter: &Document) -> Vec<String> {
    let mut paths: Vec<String> = query::paths(filter).into_iter().map(str::to_owned).collect();
    add_expression_paths(filter, &mut paths);
    paths
}

fn add_expression_paths(filter: &Document, paths: &mut Vec<String>) {
    if let Some(expression) = filter.get("$expr") {
        add_references(expression, paths);
    }
    for name in filter.keys().filter(|name| query::Logic::named(name).is_some()) {
        for clause in value::documents_at(filter, name) {
            add_expression_paths(clause, paths);
        }
    }
}

fn add_references(expression: &Bson, paths: &mut Vec<String>) {
    match expression {
        Bson::String(text) => paths.extend(text.strip_prefix('$').map(str::to_owned)),
        Bson::Array(items) => items.iter().for_each(|item| add_references(item, paths)),
        Bson::Document(operators) => {
            for (_, operand) in operators.iter().filter(|(name, _)| *name != "$literal") {
                add_references(operand, paths);
            }
        }
        _ => {}
    }
}

/// The paths to project so that `wanted` and `_id` are kept. None lies under another, which the
/// server would refuse.
pub(super) fn to_project(wanted: &[String]) -> Vec<String> {
    let mut paths: BTreeSet<String> = wanted.iter().map(|path| projectable(path)).collect();
    paths.retain(|path| value::check_path(path).is_ok());
    paths.insert("_id".into());
    let is_outermost =
        |path: &&String| value::steps(path).all(|step| step == *path || !paths.contains(step));
    paths.iter().filter(is_outermost).cloned().collect()
}

/// A projection cannot name an array's position or a DBRef's `$id`, so it keeps their parent.
fn projectable(path: &str) -> String {
    let is_position = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit());
    let mut names = Vec::new();
    for name in path.split('.') {
        if name.starts_with('$') || (is_position(name) && !names.is_empty()) {
            break;
        }
        names.push(name);
    }
    names.join(".")
}

/// The paths that hold an array in some row.
pub(super) fn holding_arrays(rows: &[Document]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (name, field) in rows.iter().flatten() {
        add_arrays(field, name, &mut found);
    }
    found
}

fn add_arrays(value: &Bson, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Bson::Array(items) => {
            found.insert(path.to_owned());
            for item in items {
                add_arrays(item, path, found);
            }
        }
        Bson::Document(document) => {
            for (name, field) in document {
                if matches!(field, Bson::Array(_) | Bson::Document(_)) {
                    add_arrays(field, &format!("{path}.{name}"), found);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    #[test]
    fn a_projection_is_one_that_the_server_takes() {
        let filter = document(
            "{ a: 1, 'a.b': 1, 'items.0.sku': 1, 'owner.$id': 1, '_id.x': 1, '2024': 1, $text: {},
               $or: [{ $expr: { $gt: ['$spent', '$$NOW', { $literal: '$no' }] } }] }",
        );
        assert_eq!(
            to_project(&of_filter(&filter)),
            ["2024", "_id", "a", "items", "owner", "spent"]
        );
    }

    #[test]
    fn arrays_are_found_inside_arrays() {
        let rows = [document("{ a: [{ b: [1], c: 1 }], d: { e: [] } }")];
        assert_eq!(Vec::from_iter(holding_arrays(&rows)), ["a", "a.b", "d.e"]);
    }
}
