//! The queries in one command, with just what decides their plans.

use bson::{Bson, Document, doc};

use crate::{
    query::{self, Sort, redacted},
    syntax::print_document,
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

/// Whether a condition reads none of the paths that were written before it.
fn passes((name, condition): &(String, Bson), written: Option<&[String]>) -> bool {
    let alone = doc! { name: condition };
    let reads = |path: &String| {
        query::paths(&alone)
            .iter()
            .any(|it| it.starts_with('$') || value::within(it, path) || value::within(path, it))
    };
    written.is_some_and(|written| !written.iter().any(reads))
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
            limit: limit.filter(|it| *it > 0),
            reduces: matches!(operation, "count" | "distinct")
                || command.get("skip").is_some_and(value::truthy),
            is_joined: false,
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

    /// This query narrowed by the stages that the server moves to the front of a pipeline, and the
    /// queries that its other stages make.
    fn through(mut self, stages: &[&Document]) -> Vec<Query> {
        let (mut others, mut reads_collection) = (Vec::new(), true);
        // The paths that earlier stages wrote, until a stage comes that no `$match` can pass.
        let mut written: Option<Vec<String>> = Some(Vec::new());
        let (mut may_sort, mut skips) = (true, false);
        for (at, (name, body)) in stages.iter().filter_map(|stage| stage.iter().next()).enumerate()
        {
            let inner = body.as_document().cloned().unwrap_or_default();
            let writes: Vec<String> = match name.as_str() {
                "$match" => {
                    let (passing, stuck): (Document, Document) =
                        inner.into_iter().partition(|it| passes(it, written.as_deref()));
                    (self.filter, self.reduces) =
                        (query::and(self.filter, passing), self.reduces || !stuck.is_empty());
                    continue;
                }
                "$sort" if may_sort => {
                    self.sort = Sort::try_from(inner).unwrap_or_default();
                    continue;
                }
                "$sort" => continue,
                "$project" => {
                    inner.into_iter().filter(|(_, it)| !value::is_flag(it)).map(|it| it.0).collect()
                }
                "$addFields" | "$set" => inner.into_iter().map(|it| it.0).collect(),
                "$unset" => Vec::new(),
                "$lookup" | "$graphLookup" => {
                    others.extend(self.joined(&inner));
                    self.reduces = true;
                    inner.get_str("as").into_iter().map(str::to_owned).collect()
                }
                "$unwind" => {
                    self.reduces = true;
                    body.as_str()
                        .or(inner.get_str("path").ok())
                        .map(|it| it.trim_start_matches('$').to_owned())
                        .into_iter()
                        .collect()
                }
                barrier => {
                    match barrier {
                        "$limit" if !self.reduces => {
                            self.limit = self.limit.or(value::number(body).map(|it| it as u64))
                        }
                        "$skip" => skips = true,
                        "$facet" => {
                            let nested = inner.keys().flat_map(|name| documents_at(&inner, name));
                            let joins = nested.filter_map(|it| it.get_document("$lookup").ok());
                            others.extend(joins.flat_map(|it| self.joined(it)));
                            self.reduces = true;
                        }
                        "$unionWith" => others.extend(self.joined(&inner)),
                        source if at == 0 && SOURCES.contains(&source) => reads_collection = false,
                        _ => self.reduces = true,
                    }
                    written = None;
                    Vec::new()
                }
            };
            may_sort = false;
            written.iter_mut().for_each(|it| it.extend(writes.iter().cloned()));
        }
        self.reduces |= skips;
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
        words.extend(self.hint.iter().map(|it| format!(" hint {}", crate::syntax::print(it))));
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
