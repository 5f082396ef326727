//! The queries in an aggregation: the stages that the server moves to the front, where an index
//! can serve them, and the reads of other collections.

use std::collections::HashMap;

use bson::{Bson, Document, doc};

use super::{OtherOrder, Query, Wanted, dependencies};
use crate::{
    query::{self, Sort},
    target::Namespace,
    value::{self, documents_at},
};

/// The stages that take their documents from somewhere other than a scan that we could improve.
const SOURCES: [&str; 12] = [
    "$changeStream",
    "$collStats",
    "$indexStats",
    "$planCacheStats",
    "$currentOp",
    "$listSessions",
    "$listSearchIndexes",
    "$documents",
    "$sample",
    "$search",
    "$searchMeta",
    "$vectorSearch",
];

/// The queries of the `pipeline` in `holder`, which starts from the documents that `query` reads.
pub(super) fn queries(query: Query, holder: &Document) -> Vec<Query> {
    let mut walk = Walk {
        query,
        joins: Vec::new(),
        reads_collection: true,
        written: Some(Vec::new()),
        computed: Vec::new(),
        renamed: HashMap::new(),
        may_sort: true,
        skips: false,
        keeps_rows: true,
    };
    let stages = documents_at(holder, "pipeline").filter_map(|stage| stage.iter().next());
    for (at, (name, body)) in stages.enumerate() {
        if at == 0 && SOURCES.contains(&name.as_str()) {
            walk.reads_collection = false;
        }
        walk.add_stage(name, body);
    }
    walk.query.reduces |= walk.skips;
    walk.query.wanted = dependencies::wanted_by(holder);
    if walk.reads_collection {
        walk.joins.insert(0, walk.query);
    }
    walk.joins
}

/// What is known after some of a pipeline's stages.
struct Walk {
    /// The read of the pipeline's own collection.
    query: Query,
    /// The reads of other collections.
    joins: Vec<Query>,
    reads_collection: bool,
    /// The paths that earlier stages wrote, until a stage comes that no `$match` can pass.
    written: Option<Vec<String>>,
    /// Those of them that are not plain copies, which the server sees through.
    computed: Vec<String>,
    /// The stored field that each top-level copy of one stands for.
    renamed: HashMap<String, String>,
    /// Whether only stages have come so far that the server moves a `$sort` past.
    may_sort: bool,
    skips: bool,
    /// Whether each row so far is one document of the read, in its order, so that a limit ends it.
    keeps_rows: bool,
}

impl Walk {
    fn add_stage(&mut self, name: &str, body: &Bson) {
        let empty = Document::new();
        let fields = body.as_document().unwrap_or(&empty);
        self.may_sort &= matches!(name, "$match" | "$sort" | "$lookup");
        match name {
            "$match" => self.add_match(fields),
            "$sort" => self.add_sort(fields),
            "$geoNear" => {
                // It need not name its field, so the stage itself stands in the filter.
                let within = fields.get_document("query").cloned().unwrap_or_default();
                self.query.filter = query::and(doc! { name: 1 }, within);
                self.add_barrier(name, body, fields);
            }
            "$unset" => {}
            "$project" => {
                for (path, source) in fields.iter().filter(|(_, value)| !value::is_flag(value)) {
                    self.assign(path, source);
                }
            }
            "$addFields" | "$set" => {
                fields.iter().for_each(|(path, source)| self.assign(path, source))
            }
            "$lookup" | "$graphLookup" => {
                self.join(fields);
                self.query.reduces = true;
                if let Ok(path) = fields.get_str("as") {
                    self.write(path);
                }
            }
            "$unwind" => {
                self.keeps_rows = false;
                self.query.reduces = true;
                if let Some(path) = body.as_str().or(fields.get_str("path").ok()) {
                    self.write(path.trim_start_matches('$'));
                }
            }
            _ => self.add_barrier(name, body, fields),
        }
    }

    /// Adds a stage that no later `$match` can move past.
    fn add_barrier(&mut self, name: &str, body: &Bson, fields: &Document) {
        if name == "$facet" && self.written.is_some() {
            self.add_facets_filters(fields);
        }
        self.written = None;
        self.keeps_rows &= matches!(name, "$limit" | "$skip");
        let amount = value::number(body).map(|amount| amount as u64);
        match name {
            "$limit" if self.keeps_rows => self.query.limit = self.query.limit.or(amount),
            "$limit" => {}
            "$skip" => {
                self.skips = true;
                if self.keeps_rows && self.query.limit.is_none() {
                    self.query.skip = self.query.skip.saturating_add(amount.unwrap_or(0));
                }
            }
            "$unionWith" => self.join(fields),
            "$facet" => {
                let stages = fields.keys().flat_map(|facet| documents_at(fields, facet));
                for lookup in stages.filter_map(|stage| stage.get_document("$lookup").ok()) {
                    self.join(lookup);
                }
                self.query.reduces = true;
            }
            _ => self.query.reduces = true,
        }
    }

    /// The rows that no facet's first stage lets through were read for nothing.
    fn add_facets_filters(&mut self, facets: &Document) {
        let first_match = |facet: &String| {
            documents_at(facets, facet).next()?.get_document("$match").ok().cloned()
        };
        if let Some(filters) = facets.keys().map(first_match).collect::<Option<Vec<Document>>>() {
            self.test_late(query::or(filters));
        }
    }

    fn test_late(&mut self, filter: Document) {
        self.query.late_filter = query::and(std::mem::take(&mut self.query.late_filter), filter);
    }

    fn add_sort(&mut self, fields: &Document) {
        let is_stored = OtherOrder::of(fields).is_none() && self.can_move_to_front(fields);
        if self.may_sort && is_stored {
            self.query.sort = Sort::try_from(fields.clone()).unwrap_or_default();
        } else if self.keeps_rows && self.query.limit.is_none() {
            self.query.other_order =
                Some(if is_stored { OtherOrder::Late } else { OtherOrder::Computed });
        } else {
            self.keeps_rows = false;
        }
    }

    fn add_match(&mut self, filter: &Document) {
        let mut moved = Document::new();
        for (name, condition) in filter {
            let alone = doc! { name: condition };
            if self.can_move_to_front(&alone) {
                moved = query::and(moved, alone);
            } else if let Some(stored) = self.as_stored(name, condition) {
                moved = query::and(moved, stored);
            } else {
                self.query.reduces = true;
                self.keeps_rows = false;
                let is_computed = self.computed.iter().any(|path| value::within(name, path));
                if is_computed && self.written.is_some() {
                    self.test_late(alone);
                }
            }
        }
        self.query.filter = query::and(std::mem::take(&mut self.query.filter), moved);
    }

    /// Whether a condition reads none of the paths that were written before it.
    fn can_move_to_front(&self, condition: &Document) -> bool {
        let Some(written) = &self.written else { return false };
        let is_read = |path: &String| {
            // An operator such as `$expr` may read any path.
            query::paths(condition)
                .iter()
                .any(|tested| tested.starts_with('$') || value::overlap(tested, path))
        };
        !written.iter().any(is_read)
    }

    /// A condition on a renamed field, as the server moves it to the front.
    fn as_stored(&self, path: &str, condition: &Bson) -> Option<Document> {
        let field = top_field(path);
        let stored = self.renamed.get(field).filter(|_| self.written.is_some())?;
        // Older servers leave an `$elemMatch` where it is.
        let stays = condition.as_document().is_some_and(|tests| tests.contains_key("$elemMatch"));
        (!stays).then(|| doc! { format!("{stored}{}", &path[field.len()..]): condition })
    }

    fn assign(&mut self, path: &str, source: &Bson) {
        let operator = source.as_document().and_then(|source| source.keys().next());
        if operator.is_some_and(|name| name.starts_with('$') && name != "$map") {
            return self.write(path);
        }
        self.renamed.remove(top_field(path));
        let copied = source.as_str().and_then(|source| source.strip_prefix('$'));
        let is_stored = |field: &&str| self.can_move_to_front(&doc! { *field: 1 });
        if let Some(field) = copied.filter(is_stored)
            && !field.contains(['.', '$'])
            && !path.contains('.')
        {
            self.renamed.insert(path.to_owned(), field.to_owned());
        }
        if let Some(written) = &mut self.written {
            written.push(path.to_owned());
        }
    }

    fn write(&mut self, path: &str) {
        self.renamed.remove(top_field(path));
        if let Some(written) = &mut self.written {
            written.push(path.to_owned());
            self.computed.push(path.to_owned());
        }
    }

    /// Adds the queries of a `$lookup`, a `$graphLookup` or a `$unionWith`.
    fn join(&mut self, stage: &Document) {
        let Ok(from) = stage.get_str("from").or(stage.get_str("coll")) else { return };
        let field = stage.get_str("foreignField").or(stage.get_str("connectToField"));
        let foreign = Query {
            namespace: Namespace::new(self.query.namespace.database(), from),
            operation: if stage.contains_key("from") { "$lookup" } else { "$unionWith" },
            // The join asks for equality with values that the log does not show. Any will do.
            filter: field.map(|field| doc! { field: 0 }).unwrap_or_default(),
            sort: Sort::default(),
            collation: self.query.collation.clone(),
            hint: None,
            limit: None,
            reduces: false,
            is_joined: true,
            skip: 0,
            wanted: Wanted::Documents,
            other_order: None,
            late_filter: Document::new(),
        };
        self.joins.extend(queries(foreign, stage));
    }
}

fn top_field(path: &str) -> &str {
    path.split_once('.').map_or(path, |(field, _)| field)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    fn described(stages: &str) -> String {
        let command = document(&format!("{{ aggregate: 'c', pipeline: [{stages}] }}"));
        let queries = Query::all_in(&Namespace::new("d", "c"), &command);
        queries.iter().map(Query::describe).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn only_what_can_move_to_the_front_is_part_of_the_query() {
        for (stages, wanted) in [
            ("{ $sort: { s: 1 } }, { $match: { a: 1 } }", "aggregate { a: ? } sort { s: 1 }"),
            ("{ $set: { a: 1 } }, { $match: { 'a.x': 1, b: 1 } }", "aggregate { b: ? }"),
            ("{ $project: { a: 1, b: '$c.d' } }, { $match: { a: 1, b: 1 } }", "aggregate { a: ? }"),
            ("{ $project: { b: '$c' } }, { $match: { 'b.x': 1 } }", "aggregate { \"c.x\": ? }"),
            ("{ $set: { b: '$c' } }, { $unwind: '$b' }, { $match: { b: 1 } }", "aggregate {}"),
            ("{ $set: { c: 1 } }, { $set: { b: '$c' } }, { $match: { b: 1 } }", "aggregate {}"),
            ("{ $unwind: '$a' }, { $match: { a: 1 } }, { $sort: { s: 1 } }", "aggregate {}"),
            ("{ $limit: 5 }, { $match: { a: 1 } }", "aggregate {}"),
            ("{ $lookup: { from: 'o', foreignField: 'f' } }", "aggregate {}; $lookup { f: ? }"),
            ("{ $geoNear: { query: { a: 1 } } }", "aggregate { $geoNear: ?, a: ? }"),
            ("{ $sample: { size: 1 } }, { $match: { a: 1 } }", ""),
        ] {
            assert_eq!(described(stages), wanted, "{stages}");
        }
    }
}
