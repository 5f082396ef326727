//! What an `explain` says, in the few terms that matter.

mod asked;
mod layouts;
mod planned;
mod report;
mod review;
mod stage;

use bson::{Bson, Document};

use super::{
    CollectionFacts, Question, Scan,
    remedy::{Baseline, remedy},
    weigh::{each_once, weigh},
};
use crate::{
    error::{Result, error},
    finding::{Finding, Severity},
    index::Index,
    query::Conjunction,
    stats::{Sample, Stats},
    syntax, value,
    workload::Query,
};

use layouts::Reading;
use review::Intent;
pub(super) use stage::Stage;
use stage::{Read, Role};

/// A plan that a server chose, and what it cost.
///
/// ```
/// let explain = keywise::read_explain_text("{ cursor: 'BtreeCursor a_1', n: 2 }")?;
/// assert!(explain.to_string().starts_with("Index scan on a_1: 2 returned"));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explain {
    /// How the query finds its documents. One shard that scans makes it `Collection`.
    pub scan: Scan,
    /// The indexes that the plan uses.
    pub indexes: Vec<String>,
    /// Whether it sorts in memory.
    pub blocking_sort: bool,
    /// The index keys examined, if the query ran.
    pub keys_examined: Option<u64>,
    /// The documents examined, if the query ran.
    pub docs_examined: Option<u64>,
    /// The documents returned, if the query ran.
    pub returned: Option<u64>,
    /// What is wrong with the plan.
    pub findings: Vec<Finding>,
    pub(super) tree: Stage,
    query: Option<Query>,
}

/// Reads the output of `explain` from any server version, or only its plan or its statistics.
///
/// Fails with [`Code::BadExplain`](crate::Code::BadExplain) if the document holds no plan.
///
/// ```
/// use keywise::{Scan, bson::doc};
/// let explain = keywise::read_explain(&doc! { "cursor": "BasicCursor", "n": 2, "nscannedObjects": 4 })?;
/// assert_eq!((explain.scan, explain.docs_examined), (Scan::Collection, Some(4)));
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn read_explain(explain: &Document) -> Result<Explain> {
    value::check_depth(explain)?;
    let Reading { mut tree, keys_examined, docs_examined, returned } = Reading::of(explain)
        .ok_or_else(|| {
            error!(BadExplain, "this document holds no query plan")
                .with_hint("give the whole output of explain(\"executionStats\")")
        })?;
    tree.gather_reads();
    let stages = tree.own();
    let mut read = Explain {
        scan: scan_of(&stages),
        indexes: each_once(stages.iter().filter_map(|stage| stage.index.as_deref())),
        blocking_sort: stages.iter().any(|stage| stage.role() == Role::Sorts),
        keys_examined,
        docs_examined,
        returned,
        findings: Vec::new(),
        query: asked::query_of(explain, &tree),
        tree,
    };
    read.findings = read.reviewed(None);
    Ok(read)
}

/// [`read_explain`] for JSON or for text pasted from a shell, with or without its prompt lines.
///
/// Fails with [`Code::Syntax`](crate::Code::Syntax) if the text cannot be parsed, and with
/// [`Code::BadExplain`](crate::Code::BadExplain) if it holds no plan.
///
/// ```
/// let pasted = "winningPlan: { stage: 'COLLSCAN' },";
/// assert_eq!(keywise::read_explain_text(pasted)?.scan, keywise::Scan::Collection);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn read_explain_text(text: &str) -> Result<Explain> {
    let text = syntax::without_prompts(text);
    let piece = text.trim_end().trim_end_matches(',');
    // Fields that were copied out of an explain have lost its braces.
    let parsed = syntax::parse(piece)
        .or_else(|error| syntax::parse(&format!("{{{piece}\n}}")).map_err(|_| error))?;
    match value::one_or_many(&parsed) {
        [Bson::Document(explain)] => read_explain(explain),
        _ => Err(error!(BadExplain, "the output of explain is a document, and this is not")),
    }
}

/// What a join does to another collection is a finding, and not this query's scan.
fn scan_of(stages: &[&Stage]) -> Scan {
    let finding = || stages.iter().filter(|stage| stage.role() == Role::Finds);
    if finding().any(|stage| stage.scans) {
        Scan::Collection
    } else if finding().any(|stage| stage.index.is_some()) {
        Scan::Index
    } else if stages
        .iter()
        .any(|stage| matches!(stage.name.as_str(), "EOF" | "RECORD_STORE_FAST_COUNT"))
    {
        Scan::None
    } else {
        Scan::Unknown
    }
}

impl Explain {
    /// The same plan, with each fix priced on the collection's data and beside all its indexes.
    ///
    /// Fails with [`Code::UnknownCollection`](crate::Code::UnknownCollection) if the statistics
    /// are of another collection.
    ///
    /// ```
    /// # let saved = r#"{"format": "keywise.stats", "version": 1, "database": "shop", "collections": [
    /// #     {"name": "orders", "count": 900, "server_version": "8.0", "rows": [{"_id": 1}],
    /// #     "indexes": [{"key": {"_id": 1}, "name": "_id_"}]}]}"#;
    /// let stats = keywise::Stats::from_json(saved)?;
    /// let pasted = "{ namespace: 'shop.orders', parsedQuery: { a: 1 },
    ///     winningPlan: { stage: 'COLLSCAN', docsExamined: 900 } }";
    /// let explain = keywise::read_explain_text(pasted)?.with_stats(&stats)?;
    /// assert!(explain.to_string().contains("an index on { a: 1 } would serve it"));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn with_stats(self, stats: &Stats) -> Result<Explain> {
        // Without a name, the explain is a piece whose filter has made-up values.
        let name = self
            .query
            .as_ref()
            .map(|query| query.namespace.collection())
            .filter(|name| !name.is_empty());
        let Some(name) = name else { return Ok(self) };
        // A view's explain names the collection behind it, of which a view's statistics say nothing.
        if stats.sample_for(None).is_ok_and(Sample::is_computed) {
            return Ok(self);
        }
        let findings = self.reviewed(Some(stats.sample_for(Some(name))?));
        Ok(Explain { findings, ..self })
    }

    fn intent(&self) -> Intent {
        let is_named = |query: &&Query| !query.namespace.collection().is_empty();
        let is_empty =
            |query: &Query| Conjunction::of(&query.filter).is_ok_and(|filter| filter.is_empty());
        let tests_rows = self
            .tree
            .own()
            .iter()
            .any(|stage| stage.role() == Role::Finds && stage.filter.is_some());
        Intent {
            asks_for_everything: !tests_rows
                && self.query.as_ref().filter(is_named).is_some_and(is_empty),
            has_limit: self.query.as_ref().is_some_and(|query| query.limit.is_some()),
        }
    }

    fn reviewed(&self, sample: Option<&Sample>) -> Vec<Finding> {
        let mut faults = review::faults(&self.tree, self.intent());
        let mendable = faults
            .iter_mut()
            .find(|fault| fault.wants_index && fault.finding.severity == Severity::Warning);
        if let Some(fault) = mendable {
            let general = || {
                "index the fields that it tests for equality, then its sort, then its ranges".into()
            };
            fault.finding.hint = Some(self.fix(sample).unwrap_or_else(general));
        }
        faults.into_iter().map(|fault| fault.finding).collect()
    }

    /// What the planner finds cheaper than the plan that ran.
    fn fix(&self, sample: Option<&Sample>) -> Option<String> {
        let query = self.query.as_ref()?;
        let filter =
            Conjunction::of(&query.filter).ok().filter(|filter| filter.unmodelled.is_none())?;
        let stages = self.tree.own();
        let finding: Vec<&&Stage> =
            stages.iter().filter(|stage| stage.role() == Role::Finds).collect();
        let mut used: Vec<Index> = Vec::new();
        for index in finding.iter().filter_map(|stage| stage.definition.as_ref()) {
            used.extend(used.iter().all(|known| known.name != index.name).then(|| index.clone()));
        }
        let array_paths: Vec<String> =
            finding.iter().flat_map(|stage| stage.array_paths.clone()).collect();
        let shown = CollectionFacts {
            indexes: &used,
            array_paths: &array_paths,
            ..CollectionFacts::default()
        };
        let question = Question::of(query);
        let ran = weigh(&question, &filter, &shown).ok()?;
        let is_as_run =
            |plan: &&super::Plan| plan.indexes.iter().all(|name| self.indexes.contains(name));
        let slack =
            ran.plans.iter().filter(is_as_run).map(|plan| plan.slack).max().unwrap_or(usize::MAX);
        let reads = stages.iter().filter(|stage| stage.role() == Role::Finds);
        let reads = reads
            .flat_map(|stage| [stage.keys_examined, stage.docs_examined])
            .flatten()
            .reduce(u64::saturating_add);
        let baseline = Baseline {
            slack,
            sorts_in_memory: stages.iter().any(|stage| stage.name == "SORT"),
            walks: stages
                .iter()
                .filter_map(|stage| stage.read.as_ref())
                .any(|read| read.walked.is_some()),
            reads: reads.map(|reads| reads as f64),
        };
        remedy(&question, &filter, &sample.map_or(shown, CollectionFacts::of_sample), &baseline)
    }
}
