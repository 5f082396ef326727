//! A workload: the queries in logs or the profiler, grouped into shapes.
//!
//! Each shape keeps one real filter, because whether a partial index serves it depends on the
//! values. That filter never leaves the core: reports show only the redacted shape.

mod call;
mod dependencies;
mod entry;
mod gaps;
mod indented;
mod lines;
mod pipeline;
mod profiler;
mod query;
mod quick;
pub(crate) mod report;
mod restore;
mod shape;
#[cfg(feature = "wire")]
pub(crate) mod wire;

use std::collections::{BTreeMap, HashMap};

use bson::{DateTime, Document};

use crate::{
    error::{Result, error},
    target::Namespace,
};

pub use call::{Call, parse_query};
use entry::{Cost, Entry};
pub(crate) use query::{OtherOrder, Query, Wanted};
pub use shape::Shape;

/// This bounds the memory for a log whose field names are data, where each query is a new shape.
const MAX_SHAPES: usize = 100_000;
const INTERNAL_DATABASES: [&str; 3] = ["admin", "config", "local"];
/// How the names start of the collections that a server keeps for itself in a user's database.
const INTERNAL_PREFIXES: [&str; 4] = ["system.", "$cmd", "tmp.agg_out.", "enxcol_."];

/// How much was read.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}}"#)?;
/// workload.end_file()?;
/// assert_eq!(workload.read().to_string(), "1 line with 1 query");
/// # Ok::<(), keywise::Error>(())
/// ```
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

/// A collection's writes, each of which a new index would slow.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Writes {
    pub operations: u64,
    pub documents: u64,
}

/// Query shapes, gathered from JSON logs of MongoDB 4.4 or later, or from the profiler.
///
/// It displays as a table of the shapes that took longest.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
/// workload.end_file()?;
/// assert_eq!(workload.shapes()[0].description, "find { to: ? }");
/// assert!(workload.to_string().starts_with("Read 1 line with 1 query."));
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
    gaps: gaps::Gaps,
    file: lines::File,
    seen: quick::Seen,
}

impl Workload {
    /// An empty workload.
    ///
    /// ```
    /// assert!(keywise::Workload::new().shapes().is_empty());
    /// ```
    pub fn new() -> Workload {
        Workload::default()
    }

    /// Keeps only this collection, database or pattern with `*`, and any others so named.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new().namespace("blog").namespace("shop.user*");
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}}"#)?;
    /// workload.end_file()?;
    /// assert!(workload.shapes().is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn namespace(mut self, pattern: &str) -> Workload {
        self.namespaces.push(if pattern.contains(['.', '*']) {
            pattern.to_owned()
        } else {
            format!("{pattern}.*")
        });
        self
    }

    /// Keeps only what ran from `since` up to, but not at, `until`.
    ///
    /// ```
    /// use keywise::{Workload, bson::DateTime};
    /// let march = DateTime::parse_rfc3339_str("2024-03-01T00:00:00Z").unwrap();
    /// let mut workload = Workload::new().between(Some(march), None);
    /// workload.feed(br#"{"ts": {"$date": "2024-02-29T12:00:00Z"}, "op": "query", "#)?;
    /// workload.feed(br#""ns": "shop.orders", "command": {"find": "orders"}}"#)?;
    /// workload.end_file()?;
    /// assert!(workload.shapes().is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn between(self, since: Option<DateTime>, until: Option<DateTime>) -> Workload {
        Workload { since, until, ..self }
    }

    /// The shapes, in the order in which they first appeared.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}}"#)?;
    /// workload.end_file()?;
    /// assert_eq!(workload.shapes()[0].count, 1);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// How much was read.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}}"#)?;
    /// workload.end_file()?;
    /// assert_eq!(workload.read().unreadable, 0);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn read(&self) -> ReadCounts {
        self.read
    }

    /// The shapes of one database, for advice. Nothing more can be fed to it.
    pub(crate) fn only(&self, database: &str) -> Workload {
        let shapes = self
            .shapes
            .iter()
            .filter(|shape| shape.namespace.database() == database)
            .cloned()
            .collect();
        Workload {
            shapes,
            namespaces: self.namespaces.clone(),
            writes: self.writes.clone(),
            read: self.read,
            blind_writes: self.blind_writes,
            gaps: self.gaps.clone(),
            ..Workload::default()
        }
    }

    /// Whether a namespace is a user's own, and among those asked for.
    pub(crate) fn wants(&self, namespace: &str) -> bool {
        let Some((database, collection)) = namespace.split_once('.') else { return false };
        let is_internal = INTERNAL_DATABASES.contains(&database)
            || INTERNAL_PREFIXES.iter().any(|prefix| collection.starts_with(prefix));
        let is_asked_for = || self.namespaces.iter().any(|pattern| fits(namespace, pattern));
        !is_internal && (self.namespaces.is_empty() || is_asked_for())
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        !self.namespaces.is_empty() || self.since.or(self.until).is_some()
    }

    /// An entry with no time is kept. The time is read only if a period was asked for.
    fn is_in_period(&self, time: impl FnOnce() -> Option<DateTime>) -> bool {
        if self.since.is_none() && self.until.is_none() {
            return true;
        }
        let Some(time) = time() else { return true };
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }

    /// Adds an entry of the profiler.
    pub(crate) fn add_document(&mut self, document: &Document) -> Result<()> {
        self.read.lines += 1;
        if !self.add_record(document.clone(), None)? {
            self.count_unreadable(gaps::Place::Profiled(self.read.lines));
        }
        Ok(())
    }

    /// Adds a line of a log or an entry of the profiler, and remembers its form. False if it is neither.
    fn add_record(&mut self, mut record: Document, form: Option<Vec<u8>>) -> Result<bool> {
        let restored = restore::restore(&mut record);
        let Some(entry) = Entry::of(&record) else { return Ok(false) };
        let known = self.add(&entry)?;
        self.gaps.reordered += u64::from(restored.has_lost_order && known.is_some());
        if let Some((form, known)) = form.zip(known).filter(|_| restored.can_be_remembered) {
            self.seen.remember(form, known);
        }
        Ok(true)
    }

    /// Adds an entry, and gives what another of the same form would add to.
    fn add(&mut self, entry: &Entry) -> Result<Option<quick::Known>> {
        if !self.wants(entry.namespace) || !self.is_in_period(|| entry.time) {
            return Ok(None);
        }
        self.read.truncated += u64::from(entry.is_truncated);
        let is_blind = entry.is_blind();
        self.blind_writes += u64::from(is_blind);
        let mut shapes = Vec::new();
        for query in entry.queries() {
            if !self.wants(&query.namespace.to_string()) {
                continue;
            }
            let at = self.shape_of(&query)?;
            let shape = &mut self.shapes[at];
            if shape.count == 0 || entry.cost.examined() > shape.most_examined {
                shape.example = query;
                shape.most_examined = entry.cost.examined();
                shape.plan = entry.plan.to_owned();
            }
            shapes.push(at);
        }
        let known = quick::Known { shapes, writes: entry.is_write(), continues: entry.continues };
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
        let (_, description) = &key;
        self.shapes.push(Shape::of(query.clone(), description.clone()));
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
            shape.add_share(cost, statements);
        }
        if known.writes {
            // `entry` would copy the name for every line.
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
    let Some(mut left) = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail)) else {
        return false;
    };
    // Taking each piece at its first place leaves the most room for those after it.
    for piece in middle.split('*') {
        let Some((_, after)) = left.split_once(piece) else { return false };
        left = after;
    }
    true
}
