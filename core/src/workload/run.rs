//! One run of a shape, with its real values and what it cost.

use bson::{DateTime, Document};

use super::{Query, entry::Entry, record, restore, sample::Kept};

/// One query as it ran. Its values never leave the core.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub query: Query,
    /// The whole command, or the write's statement, as it was logged. It may name a view.
    pub command: Document,
    pub time: Option<DateTime>,
    pub keys: u64,
    pub documents: u64,
    pub returned: u64,
    /// Its `planSummary`.
    pub plan: String,
    /// Whether its line says what it examined. A mongos's does not, nor do most that timed out.
    pub is_measured: bool,
    /// Whether `command` has lost a part, in the log or to keep it small.
    pub is_truncated: bool,
    /// Whether the counts are those of one batch among several.
    pub left_cursor_open: bool,
}

impl Run {
    /// Parses a run that was kept as text.
    pub(super) fn of(kept: &Kept) -> Option<Run> {
        let mut record = record::parse_forgivingly(&kept.text)?;
        restore::restore(&mut record);
        let entry = Entry::of(&record)?;
        let queries = entry.queries();
        let cost = entry.cost.share(queries.iter().filter(|query| !query.is_joined).count());
        let mut query = queries.into_iter().nth(kept.ordinal)?;
        for resolution in &kept.resolutions {
            query = resolution.of(query)?;
        }
        Some(Run {
            query,
            command: entry.statement(kept.ordinal)?.clone(),
            time: entry.time,
            keys: cost.keys,
            documents: cost.documents,
            returned: cost.returned,
            plan: entry.plan.to_owned(),
            is_measured: entry.is_measured,
            is_truncated: entry.is_truncated || kept.is_shortened,
            left_cursor_open: entry.is_one_batch,
        })
    }

    /// A run of which only the query is known.
    pub(super) fn unmeasured(query: Query) -> Run {
        Run {
            query,
            command: Document::new(),
            time: None,
            keys: 0,
            documents: 0,
            returned: 0,
            plan: String::new(),
            is_measured: false,
            is_truncated: true,
            left_cursor_open: false,
        }
    }
}

/// The key patterns in a `planSummary`, such as `IXSCAN { a: 1 }, IXSCAN { b: -1 }`.
pub(crate) fn scanned_patterns(plan: &str) -> Vec<Document> {
    let field = |text: &str| {
        let (path, kind) = text.rsplit_once(':')?;
        Some((path.trim().to_owned(), crate::syntax::parse(kind).ok()?))
    };
    let pattern = |scan: &str| {
        let (_, fields) = scan.split_once('{')?;
        fields.trim_end_matches('}').split(',').map(field).collect()
    };
    plan.split_inclusive('}').filter_map(pattern).collect()
}
