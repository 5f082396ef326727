//! The queries in one command, with just what decides their plans.

use bson::{Bson, Document};

use super::pipeline;
use crate::{
    query::{Sort, redacted},
    syntax::{print, print_document},
    target::Namespace,
    value::{self, documents_at},
};

/// One read of one collection.
#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub namespace: Namespace,
    pub operation: &'static str,
    pub filter: Document,
    pub sort: Sort,
    pub collation: Option<Document>,
    pub hint: Option<Bson>,
    /// The most documents that it wants, if it can stop early.
    pub limit: Option<u64>,
    /// Whether it returns less than it matches, as a count does.
    pub reduces: bool,
    /// Whether it is the foreign side of a `$lookup`, whose cost is logged with the whole pipeline's.
    pub is_joined: bool,
}

fn document(command: &Document, name: &str) -> Document {
    command.get_document(name).cloned().unwrap_or_default()
}

impl Query {
    /// The queries of a command, or of one statement of a write.
    pub(crate) fn all_in(namespace: &Namespace, command: &Document) -> Vec<Query> {
        let one = |operation, filter, limit: Option<u64>| Query {
            namespace: namespace.clone(),
            operation,
            filter: document(command, filter),
            sort: Sort::try_from(document(command, "sort")).unwrap_or_default(),
            collation: command.get_document("collation").ok().cloned(),
            // The log of a write wraps an index's name.
            hint: value::at(command, "hint.$hint").or(command.get("hint")).cloned(),
            limit: limit.filter(|limit| *limit > 0),
            reduces: matches!(operation, "count" | "distinct")
                || command.get("skip").is_some_and(value::truthy),
            is_joined: false,
        };
        let unless_multi = (!command.get("multi").is_some_and(value::truthy)).then_some(1);
        let limit = command.get("limit").and_then(value::integer).map(i64::unsigned_abs);
        let statements = |name| {
            documents_at(command, name)
                .flat_map(|statement| Query::all_in(namespace, statement))
                .collect()
        };
        // The statements of a `bulkWrite` name their collection by its position.
        let is_bulk = command.values().next().is_some_and(|target| target.as_str().is_none());
        match command.keys().next().map_or("", String::as_str) {
            "find" => vec![one("find", "filter", limit)],
            "count" => vec![one("count", "query", limit)],
            "distinct" => vec![one("distinct", "query", None)],
            "findAndModify" | "findandmodify" => vec![one("findAndModify", "query", Some(1))],
            "aggregate" => pipeline::queries(one("aggregate", "", None), command),
            "update" if is_bulk => vec![one("update", "filter", unless_multi)],
            "delete" if is_bulk => vec![one("delete", "filter", unless_multi)],
            "update" => statements("updates"),
            "delete" => statements("deletes"),
            _ if command.contains_key("q") && command.contains_key("limit") => {
                vec![one("delete", "q", limit)]
            }
            _ if command.contains_key("q") => vec![one("update", "q", unless_multi)],
            _ => Vec::new(),
        }
    }

    /// The shape in words, with no value of the filter's.
    pub(crate) fn describe(&self) -> String {
        let mut words = format!("{} {}", self.operation, redacted(&self.filter));
        if !self.sort.0.is_empty() {
            words += &format!(" sort {}", print_document(&self.sort.to_document()));
        }
        if let Some(collation) = &self.collation {
            words += &format!(" collation {}", print_document(collation));
        }
        if let Some(hint) = &self.hint {
            words += &format!(" hint {}", print(hint));
        }
        words
    }
}
