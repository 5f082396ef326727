//! Judges the log of a test run, in whatever language the tests are.

use std::collections::{BTreeMap, BTreeSet};

use super::{BaselineEntry, Checked, Gate, Unserved, verdict::Verdict};
use crate::{
    code::Code,
    error::{Result, error},
    finding::{Finding, counted, finding},
    job::{Job, Storage},
    target::Namespace,
    workload::{Case, CollectionState, Query, Timeline, Workload},
};

/// A log whose quickest query took this long holds only the slow ones.
const SLOW_MILLIS: u64 = 20;
const LOG_EVERYTHING: &str = "start mongod with --slowms=-1, or run db.setProfilingLevel(0, -1), and then run the tests again";

/// A server's log of a test run. It is read in order, so each query meets the indexes of its time.
///
/// ```
/// let mut log = keywise::TestLog::new();
/// log.feed(br#"{"op": "command", "ns": "t.c", "command": {"createIndexes": "c", "indexes": [{"key": {"a": 1}}]}}
///     {"op": "query", "ns": "t.c", "command": {"find": "c", "filter": {"a": 1}}}"#)?;
/// log.end_file()?;
/// assert!(keywise::Gate::new().check(&log)?.unserved.is_empty());
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TestLog(pub(super) Workload);

impl Default for TestLog {
    fn default() -> TestLog {
        TestLog(Workload::new().in_order())
    }
}

impl TestLog {
    /// An empty log.
    pub fn new() -> TestLog {
        TestLog::default()
    }

    /// As [`Workload::namespace`].
    pub fn namespace(self, pattern: &str) -> TestLog {
        TestLog(self.0.namespace(pattern))
    }

    /// As [`Workload::feed`].
    pub fn feed(&mut self, chunk: &[u8]) -> Result<()> {
        self.0.feed(chunk)
    }

    /// As [`Workload::end_file`].
    pub fn end_file(&mut self) -> Result<()> {
        self.0.end_file()
    }

    /// A log with no query proves nothing, and must not pass.
    fn timeline(&self) -> Result<&Timeline> {
        let timeline = self.0.timeline.as_ref().filter(|timeline| !timeline.cases.is_empty());
        let among = if self.0.is_narrowed() { " among those asked for" } else { "" };
        timeline.ok_or_else(|| {
            error!(NoQueries, "the log holds no query{among}").with_hint(LOG_EVERYTHING)
        })
    }
}

fn namespace_of(case: &Case) -> &Namespace {
    &case.examples[0].namespace
}

/// What stands in place of the log's own indexes.
type Given = BTreeMap<Namespace, CollectionState>;

impl Gate {
    /// Judges each query of the log.
    ///
    /// Fails with [`Code::NoQueries`] if it holds none.
    pub fn check(&self, log: &TestLog) -> Result<Checked> {
        self.checked(log, &self.given(log.timeline()?)?)
    }

    /// The same, with the indexes and shard keys that a server has now, in `database` or else in the
    /// log's own. A collection that it lacks keeps the log's. The job never writes.
    ///
    /// ```
    /// let mut job = keywise::Gate::new().check_on_server(keywise::TestLog::new(), Some("shop"));
    /// assert_eq!(job.step(None).unwrap_err().code(), keywise::Code::NoQueries);
    /// ```
    pub fn check_on_server(self, log: TestLog, database: Option<&str>) -> Job<Checked> {
        let database = database.map(str::to_owned);
        Job::new(|conn| async move {
            let timeline = log.timeline()?;
            let (mut given, hello) = (self.given(timeline)?, conn.hello().await?);
            for namespace in BTreeSet::from_iter(timeline.cases.iter().map(namespace_of)) {
                let live = Namespace::new(
                    database.as_deref().unwrap_or(namespace.database()),
                    namespace.collection(),
                );
                let listed = conn.list_indexes(&live).await?;
                if !matches!(listed.storage, Storage::Missing | Storage::View) {
                    let shard_key = conn.sharding(&live, hello.topology).await?.key().cloned();
                    let is_time_series = listed.storage == Storage::TimeSeries;
                    given.entry(namespace.clone()).or_insert(CollectionState {
                        indexes: listed.indexes,
                        shard_key,
                        is_time_series,
                    });
                }
            }
            let version = self.version.unwrap_or(hello.version);
            self.version(version).checked(&log, &given)
        })
    }

    fn given(&self, timeline: &Timeline) -> Result<Given> {
        let queried = Vec::from_iter(BTreeSet::from_iter(timeline.cases.iter().map(namespace_of)));
        let listed =
            self.catalog.resolve(&queried)?.into_iter().filter(|(_, facts)| facts.is_complete);
        Ok(listed
            .map(|(namespace, facts)| {
                (
                    namespace,
                    CollectionState {
                        indexes: facts.indexes,
                        shard_key: facts.shard_key,
                        is_time_series: false,
                    },
                )
            })
            .collect())
    }

    fn checked(&self, log: &TestLog, given: &Given) -> Result<Checked> {
        let timeline = log.timeline()?;
        let mut found: BTreeMap<BaselineEntry, Unserved> = BTreeMap::new();
        let (mut judged, mut unknown) = (BTreeSet::new(), BTreeMap::new());
        for case in &timeline.cases {
            let (namespace, shape) = (namespace_of(case), case.examples[0].describe_without_data());
            let entry = BaselineEntry { collection: namespace.collection().to_owned(), shape };
            match self.judge_case(case, given.get(namespace), timeline)? {
                Verdict::Served => {}
                Verdict::Unserved(unserved) => {
                    let first = Unserved { runs: 0, line: Some(case.line), ..*unserved };
                    found.entry(entry.clone()).or_insert(first).runs += case.runs;
                }
                Verdict::Unknown(what) => {
                    let unjudged = finding!(
                        Info,
                        NotModelled,
                        "{} is not judged, as keywise does not model how the server plans {what}",
                        entry.shape
                    );
                    unknown.insert(entry.clone(), unjudged.in_namespace(namespace));
                }
            }
            judged.insert(entry);
        }
        // A part of a log says nothing of the shapes that it lacks.
        let is_stale = |entry: &BaselineEntry| {
            !found.contains_key(entry) && (judged.contains(entry) || !log.0.is_narrowed())
        };
        let mut checked = Checked {
            stale: self.baseline.entries().filter(is_stale).collect(),
            unserved: Vec::new(),
            accepted: Vec::new(),
            shapes: judged.len() as u64,
            read: log.0.read(),
            findings: self.gaps(log, timeline),
            baseline: self.baseline.clone(),
        };
        checked.findings.extend(unknown.into_values());
        for (entry, unserved) in found {
            match self.baseline.reason_for(&entry) {
                Some(reason) => checked.accepted.push(Unserved {
                    reason: Some(reason.to_owned()).filter(|text| !text.is_empty()),
                    ..unserved
                }),
                None => checked.unserved.push(unserved),
            }
        }
        Ok(checked)
    }

    /// The verdict on the first of its examples that is not served.
    fn judge_case(
        &self,
        case: &Case,
        given: Option<&CollectionState>,
        timeline: &Timeline,
    ) -> Result<Verdict> {
        for query in &case.examples {
            let verdict = match given {
                Some(current) => self.judge(query, current, &[])?,
                None => self.judge_as_logged(query, case, timeline)?,
            };
            if !matches!(verdict, Verdict::Served) {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Served)
    }

    fn judge_as_logged(&self, query: &Query, case: &Case, timeline: &Timeline) -> Result<Verdict> {
        let verdict = self.judge(query, &case.current, &[])?;
        // The server's own plan outweighs ours, unless production's statistics are to decide.
        let is_scan = case.was_a_scan
            && !case.current.is_time_series
            && self.sample_of(&query.namespace).is_none();
        match verdict {
            Verdict::Unserved(mut unserved) => {
                let later = timeline.ever_built.get(query.namespace.collection());
                if let Some(later) = later
                    && unserved.code != Code::AllShards
                    && matches!(self.judge(query, later, &[])?, Verdict::Served)
                {
                    unserved.hint = Some("the log builds an index that serves it, but this query ran without that one; build the indexes before the tests, and wait for them".into());
                }
                Ok(Verdict::Unserved(unserved))
            }
            _ if is_scan && !crate::query::paths(&query.filter).is_empty() => {
                match self.judge(query, &CollectionState::default(), &[])? {
                    Verdict::Unknown(_) => Ok(Verdict::Unserved(
                        Unserved::of(
                            query,
                            Code::CollectionScan,
                            "reads the whole collection",
                            None,
                            Vec::new(),
                        )
                        .into(),
                    )),
                    with_no_index => Ok(with_no_index),
                }
            }
            _ => Ok(verdict),
        }
    }

    /// What keeps a pass from being an all-clear.
    fn gaps(&self, log: &TestLog, timeline: &Timeline) -> Vec<Finding> {
        let mut findings = log.0.input_findings();
        if log.0.fastest_millis().is_some_and(|millis| millis >= SLOW_MILLIS) {
            let partial = finding!(
                Warning,
                NoQueries,
                "the log holds only slow queries, and the quick ones are not judged"
            );
            findings.push(partial.with_hint(LOG_EVERYTHING));
        }
        if log.0.read().truncated > 0 {
            let queries = counted(log.0.read().truncated, "query");
            let cut = finding!(
                Warning,
                TruncatedQueries,
                "the server cut {queries} short, and only what is left of them is judged"
            );
            findings.push(cut.with_hint("raise the server's parameter maxLogSizeKB"));
        }
        if timeline.unseen > 0 {
            let queries = counted(timeline.unseen, "query");
            let unseen = finding!(
                Warning,
                TruncatedQueries,
                "{queries} cannot be judged, as the log leaves out too much of the filter"
            );
            findings.push(unseen.with_hint(
                "raise the server's parameter maxLogSizeKB; for a mongos's writes, check the shards' logs",
            ));
        }
        let is_read = |name: &str| {
            timeline
                .cases
                .iter()
                .map(namespace_of)
                .any(|read| read.collection() == name || read.to_string() == name)
        };
        for name in self.sharded_names().filter(|name| !is_read(name)) {
            findings.push(finding!(
                Warning,
                UnknownCollection,
                "a shard key is given for `{name}`, which no query reads"
            ));
        }
        findings
    }
}
