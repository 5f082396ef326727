//! What an operation cost, and how it ended.

use bson::Document;

use crate::value::{self, count_at};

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
    pub(super) fn of(fields: &Document) -> Cost {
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
    pub(super) fn of(fields: &Document, cost: &Cost) -> Option<Standing> {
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
