//! A workload: the queries in logs or the profiler, grouped into shapes.
//!
//! Each shape keeps a sample of its real runs, because what an index saves depends on the values.
//! Those never leave the core: reports show only the redacted shape. Apart from the order of the
//! shapes, and a gate's timeline, nothing here depends on the order of the lines or of the files.

mod call;
mod collation;
mod cost;
mod data_keys;
mod dependencies;
mod entry;
mod form;
mod gaps;
mod history;
mod indented;
mod json;
mod lines;
mod pipeline;
mod profiler;
mod query;
mod quick;
mod reads;
mod record;
pub(crate) mod report;
mod restore;
mod run;
mod sample;
mod shape;
mod tally;
#[cfg(test)]
mod tests;
mod time_series;
mod timeline;
mod undo;
mod view;
#[cfg(feature = "wire")]
pub(crate) mod wire;
mod writes;

use std::collections::{BTreeMap, HashMap};

use bson::DateTime;

use crate::target::Namespace;

pub use call::{Call, parse_query};
pub(crate) use history::{CollectionState, History};
pub(crate) use query::{OtherOrder, Query, Wanted, is_bounded_by_keys};
pub use reads::{Reads, ShapeReads};
pub(crate) use run::{Run, scanned_patterns};
pub use shape::Shape;
pub(crate) use time_series::TimeSeries;
pub(crate) use timeline::{Case, Timeline};
pub(crate) use writes::Writes;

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
    /// One that failed is left out, unless it timed out or was killed while it read.
    pub queries: u64,
    /// The lines that could not be read.
    pub unreadable: u64,
    /// The queries that the server cut short when it logged them.
    pub truncated: u64,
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
    /// It is kept in place of the shapes, for a gate.
    pub(crate) timeline: Option<Timeline>,
    gaps: gaps::Gaps,
    times: tally::Times,
    file: lines::File,
    undo: Option<undo::Undo>,
    copies: sample::Copies,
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

    /// Each collection's shapes, in an order that does not depend on that of the lines.
    pub(crate) fn by_namespace(&self) -> BTreeMap<&Namespace, Vec<&Shape>> {
        let mut all: BTreeMap<&Namespace, Vec<&Shape>> = BTreeMap::new();
        for shape in self.shapes() {
            all.entry(&shape.namespace).or_default().push(shape);
        }
        all.values_mut().for_each(|shapes| shapes.sort_by_key(|shape| &shape.description));
        all
    }

    /// The times of the first and the last operation.
    pub(crate) fn span(&self) -> Option<(DateTime, DateTime)> {
        self.times.span
    }

    /// How long the quickest operation took, which tells a full log from one of slow queries.
    pub(crate) fn fastest_millis(&self) -> Option<u64> {
        self.times.fastest_millis
    }

    /// The shapes of one database, for advice. Nothing more can be fed to it.
    pub(crate) fn only(&self, database: &str) -> Workload {
        let shapes = self.shapes.iter().filter(|shape| shape.namespace.database() == database);
        self.with_shapes(shapes.cloned())
    }

    /// This workload with other shapes, of which those with one description are merged.
    /// Nothing more can be fed to it.
    fn with_shapes(&self, shapes: impl IntoIterator<Item = Shape>) -> Workload {
        let (mut merged, mut places) = (Vec::<Shape>::new(), HashMap::new());
        for shape in shapes {
            let key = (shape.namespace.clone(), shape.description.clone());
            let at = *places.entry(key).or_insert(merged.len());
            match merged.get_mut(at) {
                Some(earlier) => earlier.absorb(shape),
                None => merged.push(shape),
            }
        }
        let mut workload = Workload {
            shapes: merged,
            since: self.since,
            until: self.until,
            namespaces: self.namespaces.clone(),
            writes: self.writes.clone(),
            read: self.read,
            blind_writes: self.blind_writes,
            gaps: self.gaps.clone(),
            times: self.times,
            ..Workload::default()
        };
        workload.settle();
        workload
    }

    /// Whether a namespace is a user's own, and among those asked for.
    pub(crate) fn wants(&self, namespace: &str) -> bool {
        let is_asked_for = || self.namespaces.iter().any(|pattern| fits(namespace, pattern));
        is_a_users(namespace) && (self.namespaces.is_empty() || is_asked_for())
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        !self.namespaces.is_empty() || self.since.or(self.until).is_some()
    }

    /// An entry with no time is kept.
    fn is_in_period(&self, time: Option<DateTime>) -> bool {
        let Some(time) = time else { return true };
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }
}

pub(crate) fn is_a_users(namespace: &str) -> bool {
    let Some((database, collection)) = namespace.split_once('.') else { return false };
    !INTERNAL_DATABASES.contains(&database)
        && !INTERNAL_PREFIXES.iter().any(|prefix| collection.starts_with(prefix))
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
