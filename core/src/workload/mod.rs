//! A workload: the queries in logs or the profiler, grouped into shapes.
//!
//! Each shape keeps one real filter, because whether a partial index serves it depends on the
//! values. That filter never leaves the core: reports show only the redacted shape.

mod entry;
mod lines;
mod profiler;
mod query;
mod quick;

use std::collections::{BTreeMap, HashMap};

use bson::{DateTime, Document};

use crate::{
    error::{Result, error},
    target::Namespace,
};

use entry::{Cost, Entry};
pub(crate) use query::Query;

const MAX_SHAPES: usize = 100_000;

/// How much was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadCounts {
    /// The lines that are not blank, or the profiler's entries.
    pub lines: u64,
    /// The queries among them. A `getMore` adds to its query's cost, and is not counted again.
    pub queries: u64,
    /// The lines that could not be read.
    pub unreadable: u64,
    /// The queries that the server cut short when it logged them.
    pub truncated: u64,
}

/// The queries that differ only in their values, and what they cost in all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shape {
    /// The collection that they read.
    pub namespace: Namespace,
    /// The operation, the filter with `?` for its values, and the sort.
    pub description: String,
    /// How often it ran.
    pub count: u64,
    /// The time that it took.
    pub millis: u64,
    /// The index keys that it examined. A mongos does not log this or the next.
    pub keys_examined: u64,
    /// The documents that it examined.
    pub docs_examined: u64,
    /// The documents that it returned or changed.
    pub returned: u64,
    /// Its costliest run.
    pub(crate) example: Query,
    pub(crate) most_examined: u64,
    /// The `planSummary` of that run.
    pub(crate) plan: String,
    pub(crate) sorts_in_memory: bool,
}

/// A collection's writes, each of which a new index would slow.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Writes {
    pub operations: u64,
    pub documents: u64,
}

/// Query shapes, gathered from JSON logs of MongoDB 4.4 or later, or from the profiler.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
/// workload.end_file()?;
/// assert_eq!(workload.shapes()[0].description, "find { to: ? }");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Workload {
    namespaces: Vec<String>,
    since: Option<DateTime>,
    until: Option<DateTime>,
    read: ReadCounts,
    shapes: Vec<Shape>,
    by_description: HashMap<(Namespace, String), usize>,
    pub(crate) writes: BTreeMap<String, Writes>,
    /// The writes that a mongos logged without their filters.
    pub(crate) blind_writes: u64,
    file: lines::File,
    seen: quick::Seen,
}

impl Workload {
    /// An empty workload.
    pub fn new() -> Workload {
        Workload::default()
    }

    /// Keeps only this collection, database or pattern with `*`, and any others so named.
    pub fn namespace(mut self, pattern: &str) -> Workload {
        self.namespaces.push(if pattern.contains(['.', '*']) {
            pattern.to_owned()
        } else {
            format!("{pattern}.*")
        });
        self
    }

    /// Keeps only what ran from `since` up to, but not at, `until`.
    pub fn between(self, since: Option<DateTime>, until: Option<DateTime>) -> Workload {
        Workload { since, until, ..self }
    }

    /// The shapes, in the order in which they first appeared.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// How much was read.
    pub fn read(&self) -> ReadCounts {
        self.read
    }

    /// The shapes of one database, for advice. Nothing more can be fed to it.
    pub(crate) fn only(&self, database: &str) -> Workload {
        let shapes =
            self.shapes.iter().filter(|it| it.namespace.database() == database).cloned().collect();
        let (namespaces, writes) = (self.namespaces.clone(), self.writes.clone());
        Workload {
            shapes,
            namespaces,
            writes,
            read: self.read,
            blind_writes: self.blind_writes,
            ..Workload::default()
        }
    }

    /// Whether a namespace is a user's own, and among those asked for.
    pub(crate) fn wants(&self, namespace: &str) -> bool {
        let Some((database, collection)) = namespace.split_once('.') else { return false };
        let is_internal = matches!(database, "admin" | "config" | "local")
            || ["system.", "$cmd", "tmp.agg_out.", "enxcol_."]
                .iter()
                .any(|it| collection.starts_with(it));
        !is_internal
            && (self.namespaces.is_empty() || self.namespaces.iter().any(|it| fits(namespace, it)))
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        !self.namespaces.is_empty() || self.since.or(self.until).is_some()
    }

    fn is_in_period(&self, time: impl FnOnce() -> Option<DateTime>) -> bool {
        self.since.or(self.until).and_then(|_| time()).is_none_or(|time| {
            self.since.is_none_or(|since| since <= time)
                && self.until.is_none_or(|until| time < until)
        })
    }

    /// Adds an entry of the profiler.
    pub(crate) fn add_document(&mut self, document: &Document) -> Result<()> {
        self.read.lines += 1;
        match Entry::of(document) {
            Some(entry) => _ = self.add(&entry)?,
            None => self.read.unreadable += 1,
        }
        Ok(())
    }

    /// Adds an entry, and gives what another of the same form would add to.
    fn add(&mut self, entry: &Entry) -> Result<Option<quick::Known>> {
        if !self.wants(entry.namespace) || !self.is_in_period(|| entry.time) {
            return Ok(None);
        }
        self.read.truncated += u64::from(entry.is_truncated);
        let (queries, writes) = (entry.queries(), entry.is_write());
        let is_blind = entry.is_blind();
        self.blind_writes += u64::from(is_blind);
        let mut shapes = Vec::new();
        for query in queries
            .into_iter()
            .filter(|it| self.wants(&it.namespace.to_string()))
            .collect::<Vec<_>>()
        {
            let at = self.shape_of(&query)?;
            let shape = &mut self.shapes[at];
            if shape.count == 0 || entry.cost.examined() > shape.most_examined {
                (shape.example, shape.most_examined, shape.plan) =
                    (query, entry.cost.examined(), entry.plan.to_owned());
            }
            shapes.push(at);
        }
        let known = quick::Known { shapes, writes, continues: entry.continues };
        self.charge(entry.namespace, &known, entry.cost);
        Ok((!entry.is_truncated && !is_blind).then_some(known))
    }

    fn shape_of(&mut self, query: &Query) -> Result<usize> {
        let key = (query.namespace.clone(), query.describe());
        if let Some(at) = self.by_description.get(&key) {
            return Ok(*at);
        }
        if self.shapes.len() == MAX_SHAPES {
            return Err(error!(TooLarge, "the workload has over {MAX_SHAPES} query shapes")
                .with_hint("read one namespace or period at a time"));
        }
        self.shapes.push(Shape {
            namespace: key.0.clone(),
            description: key.1.clone(),
            count: 0,
            millis: 0,
            keys_examined: 0,
            docs_examined: 0,
            returned: 0,
            example: query.clone(),
            most_examined: 0,
            plan: String::new(),
            sorts_in_memory: false,
        });
        self.by_description.insert(key, self.shapes.len() - 1);
        Ok(self.shapes.len() - 1)
    }

    fn charge(&mut self, namespace: &str, known: &quick::Known, cost: Cost) {
        let statements =
            known.shapes.iter().filter(|at| !self.shapes[**at].example.is_joined).count() as u64;
        self.read.queries += if known.continues { 0 } else { statements };
        for at in &known.shapes {
            let shape = &mut self.shapes[*at];
            // A cursor whose first batch was quick is seen only in its `getMore`.
            shape.count = if known.continues { shape.count.max(1) } else { shape.count + 1 };
            shape.sorts_in_memory |= cost.sorts_in_memory;
            for (total, more) in [
                (&mut shape.millis, cost.millis),
                (&mut shape.keys_examined, cost.keys),
                (&mut shape.docs_examined, cost.documents),
                (&mut shape.returned, cost.returned),
            ] {
                *total = total.saturating_add(more / statements.max(1));
            }
        }
        if known.writes {
            if !self.writes.contains_key(namespace) {
                self.writes.insert(namespace.to_owned(), Writes::default());
            }
            if let Some(writes) = self.writes.get_mut(namespace) {
                writes.operations += 1;
                writes.documents = writes.documents.saturating_add(cost.written);
            }
        }
    }
}

/// Whether `text` fits a pattern in which `*` stands for anything.
fn fits(text: &str, pattern: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return text == pattern };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(head).and_then(|it| it.strip_suffix(tail));
    inner
        .and_then(|inner| {
            middle.split('*').try_fold(inner, |left, piece| Some(left.split_once(piece)?.1))
        })
        .is_some()
}
