//! A shape: the queries that one plan serves, and their total cost.

use std::sync::Arc;

use bson::{Bson, Document};

use super::{
    Query, Run, TimeSeries,
    cost::{Cost, Standing},
    sample::{Kept, Offer, Sample},
    view::Resolution,
};
use crate::{
    query::{Logic, operators},
    target::Namespace,
    value::documents_at,
};

/// The queries that differ only in their values, and what they cost in all.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}}"#)?;
/// workload.end_file()?;
/// assert_eq!(workload.shapes()[0].to_string(), "shop.orders: find {}");
/// # Ok::<(), keywise::Error>(())
/// ```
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
    /// Its costliest run, of those that completed if any did. It is chosen when a file ends.
    pub(crate) example: Query,
    pub(crate) most_examined: u64,
    /// The `planSummary` of that run.
    pub(crate) plan: String,
    pub(crate) sorts_in_memory: bool,
    /// Whether a mongos sent any of its runs. The collation of such an aggregation may be just
    /// the collection's default, or `simple` for a collection that has none.
    pub(crate) is_from_shard: bool,
    /// What its collection is, if the log shows a time series. Its counts are then of buckets.
    pub(crate) time_series: Option<TimeSeries>,
    /// The paths whose keys are data, once those are folded: `acl` for `acl.*`.
    pub(crate) data_roots: Vec<String>,
    /// The same for all its collection's shapes. It may want such keys back, and test none.
    pub(super) collection_data_roots: Arc<[String]>,
    pub(super) sample: Sample,
    /// The same as `count`, but zero if only its `getMore`s were logged.
    started: u64,
    pub(super) flags: Vec<(String, bool)>,
    /// The claim of the costliest run, and that run if it is not yet parsed into `example`.
    claim: Option<Claim>,
    unparsed: Option<Box<Kept>>,
}

/// A run's claim to be its shape's example. The greatest wins, and no two runs tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    standing: Standing,
    examined: u64,
    hash: u64,
    ordinal: usize,
}

impl Shape {
    /// A shape that is about to be given its first run, with that run's query and plan.
    pub(super) fn of(example: Query, description: String, plan: &str) -> Shape {
        Shape {
            namespace: example.namespace.clone(),
            description,
            count: 0,
            millis: 0,
            keys_examined: 0,
            docs_examined: 0,
            returned: 0,
            flags: flags_of(&example.filter),
            example,
            most_examined: 0,
            plan: plan.to_owned(),
            sorts_in_memory: false,
            is_from_shard: false,
            time_series: None,
            data_roots: Vec::new(),
            collection_data_roots: Arc::default(),
            sample: Sample::default(),
            started: 0,
            claim: None,
            unparsed: None,
        }
    }

    /// The keys and documents that it examined and did not return.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}, "#)?;
    /// workload.feed(br#""docsExamined": 900, "nreturned": 20}"#)?;
    /// workload.end_file()?;
    /// assert_eq!(workload.shapes()[0].wasted(), 880);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn wasted(&self) -> u64 {
        let needed = if self.returns_matches() { self.returned } else { self.count };
        self.examined().saturating_sub(needed)
    }

    /// The same without its sample of runs, for a report.
    pub(crate) fn summary(&self) -> Shape {
        Shape { sample: Sample::default(), ..self.clone() }
    }

    pub(crate) fn examined(&self) -> u64 {
        self.keys_examined.max(self.docs_examined)
    }

    /// Whether `returned` is all that the filter matched, or all that was wanted of it.
    pub(crate) fn returns_matches(&self) -> bool {
        !self.example.reduces && !self.example.is_joined
    }

    #[cfg(test)]
    pub(crate) fn runs(&self) -> Vec<Run> {
        self.first_runs(usize::MAX)
    }

    /// A uniform sample of its runs, which is never empty. A smaller one is a prefix of a larger.
    ///
    /// Each call parses them again.
    pub(crate) fn first_runs(&self, most: usize) -> Vec<Run> {
        let parsed = self.sample.kept().into_iter().filter_map(Run::of);
        let runs: Vec<Run> = parsed.take(most.max(1)).collect();
        if runs.is_empty() { vec![Run::unmeasured(self.example.clone())] } else { runs }
    }

    /// The equalities with a boolean that every run had, sampled or not, in the order of their paths.
    pub(crate) fn constant_flags(&self) -> &[(String, bool)] {
        &self.flags
    }

    pub(super) fn keep_flags_of(&mut self, query: &Query) {
        let others = flags_of(&query.filter);
        self.flags.retain(|flag| others.contains(flag));
    }

    /// Adds a run or a `getMore` to the totals.
    pub(super) fn add(&mut self, offer: &Offer, standing: Standing, cost: &Cost) {
        self.started += u64::from(!offer.continues);
        // A cursor whose first batch was quick is seen only in its `getMore`.
        self.count = self.started.max(1);
        self.millis = self.millis.saturating_add(cost.millis.unwrap_or(0));
        self.keys_examined = self.keys_examined.saturating_add(cost.keys);
        self.docs_examined = self.docs_examined.saturating_add(cost.documents);
        self.returned = self.returned.saturating_add(cost.returned);
        self.sorts_in_memory |= cost.sorts_in_memory;
        let (examined, hash, ordinal) = (cost.examined(), offer.text.hash, offer.ordinal);
        let claim = Claim { standing, examined, hash, ordinal };
        if Some(claim) > self.claim {
            let is_parsed = self.claim.is_none() && !offer.text.is_shortened;
            self.claim = Some(claim);
            self.most_examined = examined;
            // Costs often rise with every line, so the parsing waits for the end of the file.
            self.unparsed = (!is_parsed).then(|| Kept::of(offer.text, ordinal).into());
        }
    }

    /// If the collection was created again with other fields, the same ones win in any order.
    pub(super) fn learn_time_series(&mut self, series: Option<TimeSeries>) {
        self.time_series = self.time_series.take().into_iter().chain(series).min();
    }

    /// Adds the runs of another shape.
    pub(super) fn absorb(&mut self, other: Shape) {
        self.count = self.count.saturating_add(other.count);
        self.started = self.started.saturating_add(other.started);
        self.millis = self.millis.saturating_add(other.millis);
        self.keys_examined = self.keys_examined.saturating_add(other.keys_examined);
        self.docs_examined = self.docs_examined.saturating_add(other.docs_examined);
        self.returned = self.returned.saturating_add(other.returned);
        self.sorts_in_memory |= other.sorts_in_memory;
        self.is_from_shard |= other.is_from_shard;
        self.learn_time_series(other.time_series);
        self.flags.retain(|flag| other.flags.contains(flag));
        self.data_roots.extend(other.data_roots);
        self.data_roots.sort();
        self.data_roots.dedup();
        self.sample.absorb(other.sample);
        if other.claim > self.claim {
            self.claim = other.claim;
            self.unparsed = other.unparsed;
            self.example = other.example;
            self.most_examined = other.most_examined;
            self.plan = other.plan;
        }
    }

    /// This shape on a view, as one of the reads of collections that it comes to.
    pub(super) fn through(&self, resolution: &Resolution) -> Option<Shape> {
        let mut shape = self.clone();
        shape.parse_example();
        let unfiltered = Query { filter: Document::new(), ..shape.example.clone() };
        let flags_of_view = flags_of(&resolution.of(unfiltered)?.filter);
        shape.example = resolution.of(shape.example)?;
        shape.namespace = shape.example.namespace.clone();
        shape.description = shape.example.describe();
        shape.flags = flags_of(&shape.example.filter);
        shape.flags.retain(|flag| self.flags.contains(flag) || flags_of_view.contains(flag));
        shape.sample.resolve(resolution);
        Some(shape)
    }

    /// Makes the costliest run the example.
    pub(super) fn parse_example(&mut self) {
        if let Some(run) = self.unparsed.take().as_deref().and_then(Run::of) {
            self.example = run.query;
            self.plan = run.plan;
        }
    }
}

/// The sorted equalities with a boolean at a filter's top level, or in its `$and`.
fn flags_of(filter: &Document) -> Vec<(String, bool)> {
    let mut flags: Vec<_> = documents_at(filter, Logic::And.name()).flat_map(flags_of).collect();
    for (path, condition) in filter.iter().filter(|(name, _)| !name.starts_with('$')) {
        let value = operators(condition).map_or(Some(condition), |tests| tests.get("$eq"));
        if let Some(Bson::Boolean(flag)) = value {
            flags.push((path.clone(), *flag));
        }
    }
    flags.sort();
    flags.dedup();
    flags
}
