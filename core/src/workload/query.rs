//! The queries in one command, with just what decides their plans.

use bson::{Bson, Document, doc};

use crate::{
    Namespace, Sort,
    query::{self, redacted},
    syntax::print_document,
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
    /// Whether its logged cost includes a `$lookup`.
    pub joins: bool,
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
            hint: command.get("hint").cloned(),
            limit: limit.filter(|it| *it > 0),
            reduces: matches!(operation, "count" | "distinct")
                || command.get("skip").is_some_and(value::truthy),
            is_joined: false,
            joins: false,
        };
        let unless_multi = (!command.get("multi").is_some_and(value::truthy)).then_some(1);
        let limit = command.get("limit").and_then(value::integer).map(i64::unsigned_abs);
        let statements = |name| {
            documents_at(command, name).flat_map(|it| Query::all_in(namespace, it)).collect()
        };
        // The statements of a `bulkWrite` name their collection by its position.
        let is_bulk = command.values().next().is_some_and(|it| it.as_str().is_none());
        match command.keys().next().map_or("", String::as_str) {
            "find" => vec![one("find", "filter", limit)],
            "count" => vec![one("count", "query", limit)],
            "distinct" => vec![one("distinct", "query", None)],
            "findAndModify" | "findandmodify" => vec![one("findAndModify", "query", Some(1))],
            "aggregate" => one("aggregate", "", None)
                .through(&Vec::from_iter(documents_at(command, "pipeline"))),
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

    /// This query narrowed by a pipeline's leading stages, and the queries that its other stages make.
    fn through(mut self, stages: &[&Document]) -> Vec<Query> {
        let (mut others, mut is_leading, mut reads_collection) = (Vec::new(), true, true);
        for (at, (name, body)) in stages.iter().filter_map(|stage| stage.iter().next()).enumerate()
        {
            let inner = body.as_document().cloned().unwrap_or_default();
            match name.as_str() {
                "$match" if is_leading => self.filter = query::and(self.filter, inner),
                "$sort" if is_leading => self.sort = Sort::try_from(inner).unwrap_or_default(),
                "$limit" if !self.reduces && self.limit.is_none() => {
                    (self.limit, is_leading) = (value::number(body).map(|it| it as u64), false)
                }
                "$lookup" | "$graphLookup" | "$unionWith" => {
                    others.extend(self.joined(&inner));
                    (self.joins, is_leading) = (true, false);
                }
                "$project" | "$addFields" | "$set" | "$unset" | "$sort" => is_leading = false,
                source if at == 0 && SOURCES.contains(&source) => {
                    (reads_collection, is_leading) = (false, false)
                }
                _ => (self.reduces, is_leading) = (true, false),
            }
        }
        reads_collection.then_some(self).into_iter().chain(others).collect()
    }

    fn joined(&self, stage: &Document) -> Vec<Query> {
        let Ok(from) = stage.get_str("from").or(stage.get_str("coll")) else { return Vec::new() };
        let field = stage.get_str("foreignField").or(stage.get_str("connectToField"));
        let foreign = Query {
            namespace: Namespace::new(self.namespace.database(), from),
            operation: if stage.contains_key("from") { "$lookup" } else { "$unionWith" },
            filter: field.map(|field| doc! { field: 0 }).unwrap_or_default(),
            sort: Sort::default(),
            collation: self.collation.clone(),
            hint: None,
            limit: None,
            reduces: false,
            is_joined: true,
            joins: false,
        };
        foreign.through(&Vec::from_iter(documents_at(stage, "pipeline")))
    }

    /// The shape in words, with no value of the filter's.
    pub(crate) fn describe(&self) -> String {
        let mut words = format!("{} {}", self.operation, redacted(&self.filter));
        if !self.sort.0.is_empty() {
            words += &format!(" sort {}", print_document(&self.sort.to_document()));
        }
        words.extend(self.collation.iter().map(|it| format!(" collation {}", print_document(it))));
        words.extend(self.hint.iter().map(|it| format!(" hint {}", crate::print(it))));
        words
    }
}

/// The stages that take their documents from somewhere other than a scan that we could improve.
const SOURCES: [&str; 13] = [
    "$changeStream",
    "$collStats",
    "$indexStats",
    "$planCacheStats",
    "$currentOp",
    "$listSessions",
    "$listSearchIndexes",
    "$documents",
    "$geoNear",
    "$sample",
    "$search",
    "$searchMeta",
    "$vectorSearch",
];
