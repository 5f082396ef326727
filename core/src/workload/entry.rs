//! One operation, as a log line or the profiler tells it.

use bson::{DateTime, Document};

use super::Query;
use crate::value::{self, count_at};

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
    pub(super) fn examined(&self) -> u64 {
        self.keys.max(self.documents)
    }

    /// Takes in a counter of the server's, if it is one that matters.
    pub(super) fn add(&mut self, name: &str, count: u64) {
        let totals = match name {
            "durationMillis" | "millis" => [Some(&mut self.millis), None],
            "keysExamined" => [Some(&mut self.keys), None],
            "docsExamined" => [Some(&mut self.documents), None],
            "nreturned" | "nMatched" => [Some(&mut self.returned), None],
            "ndeleted" => [Some(&mut self.returned), Some(&mut self.written)],
            "ninserted" | "nModified" | "nUpserted" => [Some(&mut self.written), None],
            _ => return,
        };
        totals.into_iter().flatten().for_each(|total| *total = total.saturating_add(count));
    }
}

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
            Ok(_) => return Some(Entry::NOTHING),
            Err(_) => document.get_str("op").ok().map(|_| document)?,
        };
        let mut cost = Cost {
            sorts_in_memory: fields.get("hasSortStage").is_some_and(value::truthy),
            ..Cost::default()
        };
        fields
            .iter()
            .for_each(|(name, it)| cost.add(name, value::number(it).unwrap_or(0.0) as u64));
        let origin = fields.get_document("originatingCommand").ok();
        let command = origin.or(fields.get_document("command").ok());
        let is_cut = value::at(
            document,
            if origin.is_some() { "truncated.originatingCommand" } else { "truncated.command" },
        )
        .is_some()
            || command.is_some_and(|it| it.contains_key("$truncated"));
        let is_insert = command.is_some_and(|it| it.contains_key("insert"))
            || count_at(fields, "ninserted").is_some();
        Some(Entry {
            namespace: fields.get_str("ns").unwrap_or_default(),
            time: document.get_datetime("t").or(document.get_datetime("ts")).ok().copied(),
            plan: fields.get_str("planSummary").unwrap_or_default(),
            cost,
            continues: origin.is_some(),
            is_truncated: is_cut && !is_insert,
            command,
            is_routed: fields.contains_key("nShards")
                || !(fields.contains_key("locks") || fields.contains_key("planSummary")),
        })
    }

    const NOTHING: Entry<'static> = Entry {
        namespace: "",
        time: None,
        plan: "",
        cost: Cost {
            millis: 0,
            keys: 0,
            documents: 0,
            returned: 0,
            written: 0,
            sorts_in_memory: false,
        },
        continues: false,
        is_truncated: false,
        command: None,
        is_routed: false,
    };

    fn name(&self) -> &str {
        self.command.and_then(|it| it.keys().next()).map_or("", String::as_str)
    }

    /// Whether this is a mongod's line for a whole write command, whose statements have their own.
    fn is_summary(&self) -> bool {
        let names_collection = self.command.is_some_and(|it| it.get_str(self.name()).is_ok());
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
        let (Some(command), Ok(namespace), false) =
            (self.command, self.namespace.parse(), self.is_summary())
        else {
            return Vec::new();
        };
        let mut queries = Query::all_in(&namespace, command);
        // What is left of a conjunction still holds, but an `$or` may have lost a branch.
        queries.retain(|it| {
            !self.is_truncated || !(it.filter.is_empty() || it.filter.contains_key("$or"))
        });
        queries
    }
}
