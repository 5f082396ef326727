//! A log that is read in order: each query beside the indexes that its collection had as it ran.
//!
//! Tests repeat a few queries in many databases. So the runs that would get the same verdict are one
//! case, and the memory does not grow with the length of the log.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::{
    Query, Workload,
    cost::Standing,
    entry::Entry,
    history::{CollectionState, History},
    is_bounded_by_keys,
    record::stable_hash,
};
use crate::{
    error::{Result, error},
    target::Namespace,
    value,
};

const MAX_CASES: usize = 100_000;
/// A partial index suits some values and not others, so a case keeps this many different filters.
const MAX_EXAMPLES: usize = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    history: History,
    pub cases: Vec<Case>,
    places: HashMap<CaseKey, usize>,
    /// Every index that the log builds at any time, by the name of its collection.
    pub ever_built: BTreeMap<String, CollectionState>,
    /// The queries whose filters the log lacks.
    pub unseen: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub examples: Vec<Query>,
    pub current: Arc<CollectionState>,
    /// Whether the server logged that it read the collection, which it does only if no index will do.
    pub was_a_scan: bool,
    pub runs: u64,
    /// The line of its first run, in the file that holds that.
    pub line: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct CaseKey {
    collection: String,
    shape: String,
    has_limit: bool,
    /// The number of digits of its skip.
    skip_digits: Option<u32>,
    was_a_scan: bool,
    indexes: u64,
}

impl Workload {
    /// This workload will keep a [`Timeline`] in place of its shapes.
    pub(crate) fn in_order(self) -> Workload {
        Workload { timeline: Some(Timeline::default()), ..self }
    }

    pub(super) fn add_in_order(&mut self, entry: &Entry) -> Result<()> {
        let mut queries = entry.queries();
        let is_cut_away = entry.is_truncated && !entry.plan.is_empty() && queries.is_empty();
        let is_unseen = (is_cut_away || entry.is_blind()) && self.wants(entry.namespace);
        queries.retain(|query| self.wants(&query.namespace.to_string()));
        let is_in_period = self.is_in_period(entry.time);
        let Some(timeline) = &mut self.timeline else { return Ok(()) };
        let (Some(command), Some(outcome)) = (entry.command, entry.standing) else { return Ok(()) };
        let database = entry.namespace.split('.').next().unwrap_or_default();
        if outcome == Standing::Completed
            && !entry.is_internal
            && timeline.history.apply(database, command)
        {
            timeline.note_built(database, command.get_str("createIndexes").ok());
            return Ok(());
        }
        if !is_in_period || outcome == Standing::Continued {
            return Ok(());
        }
        timeline.unseen += u64::from(is_unseen);
        if queries.is_empty() {
            return Ok(());
        }
        self.times.add(entry.time, entry.cost.millis);
        self.read.truncated += u64::from(entry.is_truncated);
        let statements = queries.iter().filter(|query| !query.is_joined).count();
        self.read.queries += statements as u64;
        if is_bounded_by_keys(command) {
            return Ok(());
        }
        for query in queries {
            // The line has one plan, which is not that of a join, nor of each of several statements.
            let plan = if query.is_joined || statements > 1 { "" } else { entry.plan };
            let is_series = entry.time_series(&query.namespace).is_some();
            if is_series {
                timeline.history.change(&query.namespace).is_time_series = true;
            }
            timeline.history.learn_from_plan(&query, plan);
            // Only the line's own read comes with its views resolved.
            let reads =
                if query.is_joined { timeline.history.resolved(query) } else { vec![query] };
            for read in reads {
                timeline.add(read, plan == "COLLSCAN", self.file.line_number)?;
            }
        }
        Ok(())
    }
}

impl Timeline {
    fn note_built(&mut self, database: &str, collection: Option<&str>) {
        let Some(collection) = collection else { return };
        let current = self.history.of(&Namespace::new(database, collection));
        let ever = self.ever_built.entry(collection.to_owned()).or_default();
        current.indexes.iter().for_each(|index| ever.add(index.clone()));
    }

    fn add(&mut self, query: Query, was_a_scan: bool, line: u64) -> Result<()> {
        let current = self.history.of(&query.namespace);
        let key = CaseKey {
            collection: query.namespace.collection().to_owned(),
            shape: query.describe_without_data(),
            has_limit: query.limit.is_some(),
            skip_digits: query.skip.checked_ilog10(),
            was_a_scan,
            indexes: stable_hash(current.fingerprint().as_bytes()),
        };
        let position = *self.places.entry(key).or_insert(self.cases.len());
        if position == MAX_CASES {
            return Err(error!(TooLarge, "the log has over {MAX_CASES} query shapes")
                .with_hint("check one namespace at a time"));
        }
        if position == self.cases.len() {
            self.cases.push(Case { examples: Vec::new(), current, was_a_scan, runs: 0, line });
        }
        let case = &mut self.cases[position];
        case.runs += 1;
        case.keep(query);
        Ok(())
    }
}

impl Case {
    /// A test that pages sends its deepest skip last, so that one always finds a place.
    fn keep(&mut self, query: Query) {
        let is_alike = |known: &Query| {
            (known.skip, known.limit) == (query.skip, query.limit)
                && value::compare_documents(&known.filter, &query.filter).is_eq()
        };
        if self.examples.iter().all(|known| known.skip < query.skip) {
            self.examples.truncate(MAX_EXAMPLES - 1);
        }
        if self.examples.len() < MAX_EXAMPLES && !self.examples.iter().any(is_alike) {
            self.examples.push(query);
        }
    }
}
