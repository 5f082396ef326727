//! One operation, as a log line or the profiler tells it.

use bson::{DateTime, Document};

use super::{
    Query, collation,
    cost::{Cost, Standing},
    time_series::{TimeSeries, Unpacked},
    view::{self, View},
};
use crate::{
    query::Logic,
    target::Namespace,
    value::{self, count_at, documents_at},
};

/// Whether a line has the marks of a server's log. An application's log may have a `msg` too.
fn is_from_a_server(line: &Document) -> bool {
    line.get_datetime("t").is_ok() || ["s", "c", "ctx"].iter().all(|name| line.contains_key(name))
}

/// Whether this is an entry of the profiler that still tells what its operation was.
fn is_profiled(entry: &Document) -> bool {
    let has = |name| entry.get_document(name).is_ok();
    match entry.get_str("op") {
        Ok("query" | "command" | "update" | "remove" | "insert" | "getmore" | "bulkWrite") => {
            has("command") || has("originatingCommand")
        }
        Ok("killcursors" | "none") => true,
        _ => false,
    }
}

/// The default is a line that tells of no operation.
#[derive(Default)]
pub(super) struct Entry<'a> {
    pub namespace: &'a str,
    pub time: Option<DateTime>,
    pub plan: &'a str,
    pub cost: Cost,
    /// `None` if it failed, and so tells nothing.
    pub standing: Option<Standing>,
    /// Whether it says what it examined.
    pub is_measured: bool,
    /// Whether its cursor had other batches.
    pub is_one_batch: bool,
    pub is_truncated: bool,
    pub command: Option<&'a Document>,
    views: Vec<View>,
    /// Whether a mongos logged it. That logs a write as one command, and a mongod each statement.
    is_routed: bool,
    /// Whether one of the server's own threads logged it. An index build's line shows no failure.
    pub is_internal: bool,
}

impl<'a> Entry<'a> {
    /// Reads a log line or an entry of the profiler. `None` if the document is neither.
    pub(super) fn of(document: &'a Document) -> Option<Entry<'a>> {
        let fields = match document.get_str("msg") {
            Ok("Slow query") => document.get_document("attr").ok()?,
            Ok(_) => return is_from_a_server(document).then(Entry::default),
            Err(_) => is_profiled(document).then_some(document)?,
        };
        let origin = fields.get_document("originatingCommand").ok();
        let command = origin.or(fields.get_document("command").ok());
        let command_has = |name: &str| command.is_some_and(|command| command.contains_key(name));
        let cut_mark =
            if origin.is_some() { "truncated.originatingCommand" } else { "truncated.command" };
        let is_cut = value::at(document, cut_mark).is_some() || command_has("$truncated");
        let is_insert = command_has("insert") || count_at(fields, "ninserted").is_some();
        let cost = Cost::of(fields);
        let has = |name: &str| fields.contains_key(name);
        // A mongos of 8.0 logs that it examined nothing.
        let has_counts = (has("keysExamined") || has("docsExamined")) && !has("nShards");
        let is_exhausted = fields.get("cursorExhausted").is_some_and(value::truthy);
        let has_cursor = fields.get("cursorid").is_some_and(value::truthy);
        Some(Entry {
            namespace: fields.get_str("ns").unwrap_or_default(),
            time: document.get_datetime("t").or(document.get_datetime("ts")).ok().copied(),
            plan: fields.get_str("planSummary").unwrap_or_default(),
            cost,
            standing: Standing::of(fields, &cost),
            is_measured: has_counts || cost.examined() > 0,
            is_one_batch: origin.is_some() || (has_cursor && !is_exhausted),
            is_truncated: is_cut && !is_insert,
            command,
            views: documents_at(fields, "resolvedViews").filter_map(View::of_logged).collect(),
            is_routed: has("nShards") || !(has("locks") || has("planSummary")),
            is_internal: fields.get_str("type").or(fields.get_str("op")).ok() == Some("none"),
        })
    }

    fn name(&self) -> &str {
        self.command.and_then(|command| command.keys().next()).map_or("", String::as_str)
    }

    /// Whether this is a mongod's line for a whole write command, whose statements have their own.
    fn is_summary(&self) -> bool {
        let names_collection =
            self.command.is_some_and(|command| command.get_str(self.name()).is_ok());
        matches!(self.name(), "update" | "delete") && names_collection && !self.is_routed
    }

    /// Its command or statement, if it is a write.
    pub(super) fn write_command(&self) -> Option<&'a Document> {
        let is_write = matches!(
            self.name(),
            "insert" | "update" | "delete" | "findAndModify" | "findandmodify" | "q"
        );
        self.command.filter(|_| is_write && !self.is_summary())
    }

    pub(super) fn is_insert(&self) -> bool {
        self.name() == "insert"
    }

    /// The statement that one of its queries comes from, or else the whole command.
    pub(super) fn statement(&self, ordinal: usize) -> Option<&'a Document> {
        let command = self.command?;
        let Ok(namespace) = self.namespace.parse() else { return Some(command) };
        let has_query = |statement: &&Document| {
            Query::all_in(&namespace, statement).iter().any(|query| self.still_holds(query))
        };
        let statements = documents_at(command, "updates").chain(documents_at(command, "deletes"));
        statements.filter(has_query).nth(ordinal).or(Some(command))
    }

    /// Whether it is a write whose filters were not logged.
    pub(super) fn is_blind(&self) -> bool {
        self.is_routed && matches!(self.name(), "update" | "delete") && self.queries().is_empty()
    }

    /// Whether a mongos sent it to the shard that logged it.
    pub(super) fn is_from_shard(&self) -> bool {
        let marks = ["shardVersion", "fromMongos", "fromRouter"];
        self.command.is_some_and(|command| marks.iter().any(|mark| command.contains_key(mark)))
    }

    /// Its reads of collections, with any view or buckets seen through.
    pub(super) fn queries(&self) -> Vec<Query> {
        let Some(command) = self.command.filter(|_| !self.is_summary()) else { return Vec::new() };
        let Ok(logged) = self.namespace.parse::<Namespace>() else { return Vec::new() };
        // The `getMore` of a view names the view, and shows the aggregation on its collection.
        let behind = command.get_str("aggregate").ok().filter(|collection| {
            self.standing == Some(Standing::Continued) && *collection != logged.collection()
        });
        let on = |collection: &str| Namespace::new(logged.database(), collection);
        let mut queries = match self.unpacked() {
            Some(Unpacked { collection, pipeline, .. }) => {
                let mut command = command.clone();
                command.insert("pipeline", pipeline);
                Query::all_in(&on(&collection), &command)
            }
            None => Query::all_in(&on(behind.unwrap_or(logged.collection())), command),
        };
        queries.retain(|query| self.still_holds(query));
        for query in &mut queries {
            // That aggregation states the view's collation, which the first batch's line does not.
            let stated = query.collation.take().filter(|_| behind.is_none());
            query.collation = stated.as_ref().and_then(collation::shortest);
        }
        queries.into_iter().flat_map(|query| view::resolved(query, &self.views)).collect()
    }

    fn unpacked(&self) -> Option<Unpacked> {
        let command = self.command?;
        let collection = command.get_str("aggregate").ok()?;
        Unpacked::of(collection, documents_at(command, "pipeline"))
    }

    /// What it tells of a collection that it reads, if that is a time series.
    pub(super) fn time_series(&self, namespace: &Namespace) -> Option<TimeSeries> {
        match self.unpacked().filter(|unpacked| unpacked.collection == namespace.collection()) {
            Some(unpacked) => Some(unpacked.series),
            None => self.views.iter().find(|view| view.on == *namespace)?.series.clone(),
        }
    }

    /// What a cut has left of a conjunction still holds, but an `$or` may have lost a branch.
    fn still_holds(&self, query: &Query) -> bool {
        !self.is_truncated
            || (!query.filter.is_empty() && !query.filter.contains_key(Logic::Or.name()))
    }
}
