//! One operation, as a log line or the profiler tells it.

use bson::{DateTime, Document};

use super::Query;
use crate::{
    query::Logic,
    value::{self, count_at},
};

/// What one operation cost the server.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub millis: u64,
    pub keys: u64,
    pub documents: u64,
    pub returned: u64,
    pub written: u64,
    pub sorts_in_memory: bool,
}

impl Cost {
    /// The counters of a log line that [`Cost::add`] takes in.
    pub(super) const COUNTERS: [&str; 9] = [
        "durationMillis",
        "keysExamined",
        "docsExamined",
        "nreturned",
        "nMatched",
        "ndeleted",
        "ninserted",
        "nModified",
        "nUpserted",
    ];

    fn of(fields: &Document) -> Cost {
        let sorts_in_memory = fields.get("hasSortStage").is_some_and(value::truthy);
        let mut cost = Cost { sorts_in_memory, ..Cost::default() };
        for (name, count) in fields {
            cost.add(name, value::number(count).unwrap_or(0.0) as u64);
        }
        cost
    }

    pub(super) fn examined(&self) -> u64 {
        self.keys.max(self.documents)
    }

    /// Takes in a counter of the server's, if it is one that matters.
    pub(super) fn add(&mut self, name: &str, count: u64) {
        let add_to = |total: &mut u64| *total = total.saturating_add(count);
        match name {
            "durationMillis" | "millis" => add_to(&mut self.millis),
            "keysExamined" => add_to(&mut self.keys),
            "docsExamined" => add_to(&mut self.documents),
            "nreturned" | "nMatched" => add_to(&mut self.returned),
            "ndeleted" => {
                add_to(&mut self.returned);
                add_to(&mut self.written);
            }
            "ninserted" | "nModified" | "nUpserted" => add_to(&mut self.written),
            _ => {}
        }
    }
}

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
    /// Whether this is a `getMore`, and `command` the query that opened its cursor.
    pub continues: bool,
    pub is_truncated: bool,
    command: Option<&'a Document>,
    /// Whether a mongos logged it. That logs a write as one command, and a mongod each statement.
    is_routed: bool,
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
        Some(Entry {
            namespace: fields.get_str("ns").unwrap_or_default(),
            time: document.get_datetime("t").or(document.get_datetime("ts")).ok().copied(),
            plan: fields.get_str("planSummary").unwrap_or_default(),
            cost: Cost::of(fields),
            continues: origin.is_some(),
            is_truncated: is_cut && !is_insert,
            command,
            is_routed: fields.contains_key("nShards")
                || !(fields.contains_key("locks") || fields.contains_key("planSummary")),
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

    pub(super) fn is_write(&self) -> bool {
        !self.is_summary()
            && matches!(
                self.name(),
                "insert" | "update" | "delete" | "findAndModify" | "findandmodify" | "q"
            )
    }

    /// Whether it is a write whose filters were not logged.
    pub(super) fn is_blind(&self) -> bool {
        self.is_routed && matches!(self.name(), "update" | "delete") && self.queries().is_empty()
    }

    pub(super) fn queries(&self) -> Vec<Query> {
        let Some(command) = self.command.filter(|_| !self.is_summary()) else { return Vec::new() };
        let Ok(namespace) = self.namespace.parse() else { return Vec::new() };
        let mut queries = Query::all_in(&namespace, command);
        if self.is_truncated {
            // What is left of a conjunction still holds, but an `$or` may have lost a branch.
            queries.retain(|query| {
                !query.filter.is_empty() && !query.filter.contains_key(Logic::Or.name())
            });
        }
        queries
    }
}
