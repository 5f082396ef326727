//! The queries in one command, with just what decides their plans.

use bson::{Bson, Document};

use super::pipeline;
use crate::{
    index::projected,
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
    pub skip: u64,
    pub wanted: Wanted,
    /// An order that is not one of stored fields, and so is not in `sort`.
    pub other_order: Option<OtherOrder>,
    /// What a pipeline tests where no index can help: on a computed or joined field, or in a `$facet`.
    pub late_filter: Document,
}

/// What a query needs of each document that it matches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Wanted {
    #[default]
    Documents,
    /// Only these paths, which an index may hold. A count needs none.
    Fields(Vec<String>),
    /// Each value of one path, once.
    Distinct {
        path: String,
        /// The paths that it takes from the first document with each value.
        beside: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OtherOrder {
    /// `$natural`, which makes the server read the collection.
    Natural,
    /// By a score or a computed field, which no index holds.
    Computed,
    /// By a `$sort` that comes after a stage which the server does not move it past.
    Late,
}

impl Wanted {
    /// What a `find` with this projection needs. One that excludes or computes needs it all.
    pub(crate) fn of_projection(projection: &Document) -> Wanted {
        fn is_plain(rule: &Bson) -> bool {
            match rule {
                Bson::Document(inner) => {
                    inner.iter().all(|(name, rule)| !name.starts_with('$') && is_plain(rule))
                }
                flag => value::is_flag(flag),
            }
        }
        let stated = projected(projection, "");
        let names_id = stated.iter().any(|(path, _)| value::within(path, "_id"));
        let mut paths: Vec<String> =
            stated.into_iter().filter_map(|(path, is_kept)| is_kept.then_some(path)).collect();
        if paths.is_empty() || !projection.values().all(is_plain) {
            return Wanted::Documents;
        }
        if !names_id {
            paths.push("_id".to_owned());
        }
        Wanted::Fields(paths)
    }

    fn of_command(operation: &str, command: &Document) -> Wanted {
        match (operation, command.get_str("key")) {
            ("find", _) => {
                command.get_document("projection").map(Wanted::of_projection).unwrap_or_default()
            }
            ("count", _) => Wanted::Fields(Vec::new()),
            ("distinct", Ok(key)) => Wanted::Distinct { path: key.to_owned(), beside: Vec::new() },
            _ => Wanted::Documents,
        }
    }
}

impl OtherOrder {
    /// What a sort's pairs ask for, if it is not an order of fields.
    pub(crate) fn of<'a>(
        sort: impl IntoIterator<Item = (&'a String, &'a Bson)>,
    ) -> Option<OtherOrder> {
        sort.into_iter().find_map(|(path, rule)| {
            let is_meta = rule.as_document().is_some_and(|rule| rule.contains_key("$meta"));
            if path == "$natural" {
                Some(OtherOrder::Natural)
            } else {
                is_meta.then_some(OtherOrder::Computed)
            }
        })
    }
}

/// Whether a command has `min` or `max`, which bound a scan whatever the filter is.
pub(crate) fn is_bounded_by_keys(command: &Document) -> bool {
    command.contains_key("min") || command.contains_key("max")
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
            skip: value::count_at(command, "skip").unwrap_or(0),
            wanted: Wanted::of_command(operation, command),
            other_order: command.get_document("sort").ok().and_then(OtherOrder::of),
            late_filter: Document::new(),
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

    /// If a pipeline reads everything and only then filters it: a query with that filter.
    pub(crate) fn filtered_late(&self) -> Option<Query> {
        (self.filter.is_empty() && !self.late_filter.is_empty()).then(|| Query {
            operation: "aggregate, then $match",
            filter: self.late_filter.clone(),
            late_filter: Document::new(),
            ..self.clone()
        })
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
