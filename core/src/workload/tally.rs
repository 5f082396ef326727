//! Adds one operation to a workload.
//!
//! What follows from an operation's form is learnt once, as a [`Known`]. The rest is charged for
//! each line. Both use only sums, extremes and intersections, so the order of lines is of no account.

use std::collections::BTreeMap;

use bson::{DateTime, Document};

use super::{
    Query, Shape, TimeSeries, Workload,
    cost::{Cost, Standing},
    entry::Entry,
    gaps, is_a_users,
    record::{self, MAX_KEPT_BYTES, Text},
    restore,
    sample::{self, Offer},
    writes::{self, Write},
};
use crate::{
    error::{Result, error},
    target::Namespace,
};

/// This bounds the memory for a log whose field names are data, where each query is a new shape.
const MAX_SHAPES: usize = 100_000;

/// What each operation of one form adds to. The default is nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Known {
    targets: Vec<Target>,
    /// How many of the targets are not joins, and so share the operation's cost.
    statements: usize,
    write: Option<Write>,
    is_blind: bool,
    standing: Standing,
}

#[derive(Clone, Copy, Debug)]
struct Target {
    shape: usize,
    /// The place of the shape's query among those of the operation.
    ordinal: usize,
}

/// When the operations ran, and how long the quickest took.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Times {
    pub span: Option<(DateTime, DateTime)>,
    pub fastest_millis: Option<u64>,
}

impl Times {
    pub(super) fn add(&mut self, time: Option<DateTime>, millis: Option<u64>) {
        if let Some(time) = time {
            let (first, last) = self.span.unwrap_or((time, time));
            self.span = Some((first.min(time), last.max(time)));
        }
        if let Some(millis) = millis {
            self.fastest_millis = Some(self.fastest_millis.unwrap_or(millis).min(millis));
        }
    }
}

impl Workload {
    /// Adds an entry of the profiler.
    pub(super) fn add_document(&mut self, document: Document) -> Result<()> {
        self.read.lines += 1;
        let printed = record::print(document.clone());
        if !self.add_record(document, Text::whole(&printed), false)? {
            self.count_unreadable(gaps::Place::Profiled(self.read.lines));
        }
        Ok(())
    }

    /// Adds a record that may be a slow query's line. False if it is not from a log or the profiler.
    pub(super) fn add_line(&mut self, line: &[u8]) -> Result<bool> {
        if self.timeline.is_some() {
            let Some(record) = record::parse_forgivingly(line) else { return Ok(false) };
            return self.add_record(record, Text::whole(line), false);
        }
        let Some(scanned) = self.seen.scan(line) else { return self.add_unscanned(line) };
        if !self.is_in_period(Some(scanned.time)) {
            return Ok(true);
        }
        if scanned.text.len() <= MAX_KEPT_BYTES
            && let Some(known) = self.seen.known()
        {
            self.charge(&known, Some(scanned.time), &scanned.cost, &scanned.text);
            return Ok(true);
        }
        match record::parse_forgivingly(&scanned.text.joined()) {
            Some(record) => self.add_record(record, scanned.text, true),
            None => Ok(false),
        }
    }

    pub(super) fn add_unscanned(&mut self, text: &[u8]) -> Result<bool> {
        match record::parse(text) {
            Some(record) => self.add_record(record, Text::whole(text), false),
            None => Ok(false),
        }
    }

    fn add_record(&mut self, mut record: Document, text: Text, is_scanned: bool) -> Result<bool> {
        let shortened = (text.len() > MAX_KEPT_BYTES).then(|| record::shortened(record.clone()));
        let text = shortened.as_ref().map_or(text, |shortened| text.shortened_to(shortened));
        let restored = restore::restore(&mut record);
        let Some(entry) = Entry::of(&record) else { return Ok(false) };
        if self.timeline.is_some() {
            return self.add_in_order(&entry).map(|()| true);
        }
        if !self.is_in_period(entry.time) {
            return Ok(true);
        }
        let known = self.learn(&entry)?;
        self.charge(&known, entry.time, &entry.cost, &text);
        self.gaps.reordered += u64::from(restored.has_lost_order && !known.targets.is_empty());
        if is_scanned && restored.can_be_remembered && !entry.is_truncated {
            self.seen.remember(known);
        }
        Ok(true)
    }

    /// Takes in what an entry's form tells, and gives what the entry adds to.
    fn learn(&mut self, entry: &Entry) -> Result<Known> {
        let Some(standing) = entry.standing else { return Ok(Known::default()) };
        let queries = entry.queries();
        // A read through a view is wanted under the view's name, and under its collection's.
        let is_wanted = |query: &Query| self.wants(&query.namespace.to_string());
        let reads_wanted = queries.iter().any(|query| !query.is_joined && is_wanted(query));
        if !reads_wanted && !self.wants(entry.namespace) {
            return Ok(Known::default());
        }
        self.read.truncated += u64::from(entry.is_truncated);
        let mut known = Known { standing, is_blind: entry.is_blind(), ..Known::default() };
        for (ordinal, query) in queries.into_iter().enumerate() {
            let namespace = query.namespace.to_string();
            if !is_a_users(&namespace) || (query.is_joined && !self.wants(&namespace)) {
                continue;
            }
            known.statements += usize::from(!query.is_joined);
            let series = entry.time_series(&query.namespace);
            let at = self.shape_of(query, entry.plan)?;
            let shape = self.shape_mut(at);
            shape.is_from_shard |= entry.is_from_shard();
            shape.learn_time_series(series);
            known.targets.push(Target { shape: at, ordinal });
        }
        if let Some(command) = entry.write_command() {
            let arrays = writes::array_paths(command);
            self.change_writes(entry.namespace, |writes| writes.add_arrays(arrays));
            known.write = Some(Write {
                namespace: entry.namespace.to_owned(),
                is_insert: entry.is_insert(),
                paths: if entry.is_truncated { Vec::new() } else { writes::changed_paths(command) },
            });
        }
        Ok(known)
    }

    /// The shape of a query, which keeps only the flags that this query has too.
    fn shape_of(&mut self, query: Query, plan: &str) -> Result<usize> {
        let key = (query.namespace.clone(), query.describe());
        if let Some(&at) = self.by_description.get(&key) {
            self.shape_mut(at).keep_flags_of(&query);
            return Ok(at);
        }
        let at = self.shapes.len();
        if at == MAX_SHAPES {
            return Err(error!(TooLarge, "the workload has over {MAX_SHAPES} query shapes")
                .with_hint("read one namespace or period at a time"));
        }
        let (_, description) = &key;
        self.shapes.push(Shape::of(query, description.clone(), plan));
        self.by_description.insert(key, at);
        let most_bytes = sample::bytes_for_each(at + 1);
        if most_bytes < sample::bytes_for_each(at) {
            (0..at).for_each(|earlier| self.shape_mut(earlier).sample.trim(most_bytes));
        }
        Ok(at)
    }

    fn charge(&mut self, known: &Known, time: Option<DateTime>, cost: &Cost, text: &Text) {
        if known.targets.is_empty() && known.write.is_none() {
            return;
        }
        self.times.add(time, cost.millis);
        self.blind_writes += u64::from(known.is_blind);
        if let Some(write) = &known.write {
            self.change_writes(&write.namespace, |writes| writes.add(write, cost));
        }
        if known.targets.is_empty() {
            return;
        }
        let continues = known.standing == Standing::Continued;
        self.read.queries += if continues { 0 } else { known.statements as u64 };
        let (copy, share) = (self.count_copy(text), cost.share(known.statements));
        let most_bytes = sample::bytes_for_each(self.shapes.len());
        for &Target { shape, ordinal } in &known.targets {
            let offer = Offer { text, ordinal, copy, continues };
            let shape = self.shape_mut(shape);
            shape.sample.offer(&offer, most_bytes);
            shape.add(&offer, known.standing, &share);
        }
    }

    /// How many lines before this one were the same.
    fn count_copy(&mut self, text: &Text) -> u32 {
        let was_full = self.copies.is_full();
        let copy = self.copies.count(text.hash);
        if self.copies.is_full() && !was_full {
            (0..self.shapes.len()).for_each(|at| self.shape_mut(at).sample.forget_copies());
        }
        copy
    }

    /// Does the work that is put off until the end of a file.
    pub(super) fn settle(&mut self) {
        self.shapes.iter_mut().for_each(Shape::parse_example);
        // The line of a write does not say that its collection is a time series.
        let mut all_series: BTreeMap<Namespace, TimeSeries> = BTreeMap::new();
        for shape in &self.shapes {
            if let Some(series) = &shape.time_series {
                let least = all_series.entry(shape.namespace.clone()).or_insert(series.clone());
                *least = series.min(least).clone();
            }
        }
        for shape in &mut self.shapes {
            shape.time_series = all_series.get(&shape.namespace).cloned();
        }
    }
}
