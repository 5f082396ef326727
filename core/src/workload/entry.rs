//! One operation, as a log line or the profiler tells it.

use bson::{DateTime, Document};

use super::Query;
use crate::{
    query::Logic,
    value::{self, count_at, documents_at},
};

/// The errors of an operation that was stopped, and not refused: by a time limit, by a kill, by its
/// client leaving, by a shutdown or an election, or by a sort's lack of memory.
const INTERRUPTIONS: [(u64, &str); 8] = [
    (50, "MaxTimeMSExpired"),
    (237, "CursorKilled"),
    (262, "ExceededTimeLimit"),
    (279, "ClientDisconnect"),
    (292, "QueryExceededMemoryLimitNoDiskUseAllowed"),
    (11600, "InterruptedAtShutdown"),
    (11601, "Interrupted"),
    (11602, "InterruptedDueToReplStateChange"),
];

/// The server's counters that matter.
#[derive(Clone, Copy)]
pub(super) enum Counter {
    Millis,
    Keys,
    Documents,
    Returned,
    Matched,
    Deleted,
    Inserted,
    Modified,
    Upserted,
}

impl Counter {
    pub(super) const COUNT: usize = Counter::Upserted as usize + 1;

    pub(super) fn named(name: &[u8]) -> Option<Counter> {
        Some(match name {
            b"durationMillis" | b"millis" => Counter::Millis,
            b"keysExamined" => Counter::Keys,
            b"docsExamined" => Counter::Documents,
            b"nreturned" => Counter::Returned,
            b"nMatched" => Counter::Matched,
            b"ndeleted" => Counter::Deleted,
            b"ninserted" => Counter::Inserted,
            b"nModified" => Counter::Modified,
            b"nUpserted" => Counter::Upserted,
            _ => return None,
        })
    }
}

/// What one operation cost the server.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub millis: Option<u64>,
    pub keys: u64,
    pub documents: u64,
    pub returned: u64,
    pub inserted: u64,
    pub deleted: u64,
    pub modified: u64,
    pub sorts_in_memory: bool,
}

impl Cost {
    fn of(fields: &Document) -> Cost {
        let mut counts = [None; Counter::COUNT];
        for (name, count) in fields {
            if let Some(counter) = Counter::named(name.as_bytes()) {
                counts[counter as usize] = value::number(count).map(|count| count as u64);
            }
        }
        Cost::of_counts(&counts, fields.get("hasSortStage").is_some_and(value::truthy))
    }

    pub(super) fn of_counts(counts: &[Option<u64>; Counter::COUNT], sorts_in_memory: bool) -> Cost {
        let count = |counter: Counter| counts[counter as usize].unwrap_or(0);
        let written = count(Counter::Matched).saturating_add(count(Counter::Deleted));
        Cost {
            millis: counts[Counter::Millis as usize],
            keys: count(Counter::Keys),
            documents: count(Counter::Documents),
            // Newer servers count the document of a `findAndModify` as returned too.
            returned: count(Counter::Returned).max(written),
            inserted: count(Counter::Inserted).saturating_add(count(Counter::Upserted)),
            deleted: count(Counter::Deleted),
            modified: count(Counter::Modified),
            sorts_in_memory,
        }
    }

    pub(super) fn examined(&self) -> u64 {
        self.keys.max(self.documents)
    }

    /// One statement's share of the reads that were logged for several together.
    pub(super) fn share(&self, statements: usize) -> Cost {
        if statements <= 1 {
            return *self;
        }
        let share = |total: u64| total / statements as u64;
        Cost {
            millis: self.millis.map(share),
            keys: share(self.keys),
            documents: share(self.documents),
            returned: share(self.returned),
            ..*self
        }
    }
}

/// How well an operation stands for its shape, from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// A `getMore`, whose command is the query that opened its cursor.
    #[default]
    Continued,
    /// It was stopped while it read, so it needs an index as much as any.
    Interrupted,
    Completed,
}

impl Standing {
    /// `None` for an operation that failed in a way that no index would mend.
    fn of(fields: &Document, cost: &Cost) -> Option<Standing> {
        let has_failed = fields.get("ok").is_some_and(|ok| !value::truthy(ok))
            || ["errMsg", "errName", "errCode"].iter().any(|name| fields.contains_key(name));
        let is_interruption = |(code, name): &(u64, &str)| {
            count_at(fields, "errCode") == Some(*code)
                || fields.get_str("errName").ok() == Some(name)
        };
        let has_read = cost.examined() > 0
            || fields.contains_key("planSummary")
            || fields.contains_key("nShards");
        if has_failed && !(has_read && INTERRUPTIONS.iter().any(is_interruption)) {
            None
        } else if fields.get_document("originatingCommand").is_ok() {
            Some(Standing::Continued)
        } else if has_failed {
            Some(Standing::Interrupted)
        } else {
            Some(Standing::Completed)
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
    /// `None` if it failed, and so tells nothing.
    pub standing: Option<Standing>,
    /// Whether it says what it examined.
    pub is_measured: bool,
    /// Whether its cursor had other batches.
    pub is_one_batch: bool,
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
            is_routed: has("nShards") || !(has("locks") || has("planSummary")),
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

    pub(super) fn queries(&self) -> Vec<Query> {
        let Some(command) = self.command.filter(|_| !self.is_summary()) else { return Vec::new() };
        let Ok(namespace) = self.namespace.parse() else { return Vec::new() };
        let mut queries = Query::all_in(&namespace, command);
        queries.retain(|query| self.still_holds(query));
        queries
    }

    /// What a cut has left of a conjunction still holds, but an `$or` may have lost a branch.
    fn still_holds(&self, query: &Query) -> bool {
        !self.is_truncated
            || (!query.filter.is_empty() && !query.filter.contains_key(Logic::Or.name()))
    }
}
