//! What an `explain` says, in the few terms that matter.

use bson::{Bson, Document};

use super::{Need, Scan, Stage, stage::Reading};
use crate::{
    error::{Result, error},
    finding::{Finding, Severity, finding, thousands},
    query::{Conjunction, Sort},
    syntax, value,
};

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
    pub(crate) tree: Stage,
}

/// Reads the output of `explain` from any server version.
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
    let Reading { tree, keys_examined, docs_examined, returned } = Reading::of(explain)
        .ok_or_else(|| {
            error!(BadExplain, "this document holds no query plan")
                .with_hint("give the whole output of explain(\"executionStats\")")
        })?;
    let stages = tree.all();
    let mut indexes: Vec<String> = Vec::new();
    for name in stages.iter().filter_map(|stage| stage.index.as_ref()) {
        indexes.extend((!indexes.contains(name)).then(|| name.clone()));
    }
    // What a `$lookup` does to another collection is a finding, not this query's scan.
    let own: Vec<&Stage> = stages.iter().copied().filter(|stage| stage.subject.is_none()).collect();
    let scan = match () {
        () if own.iter().any(|stage| stage.scans) => Scan::Collection,
        () if own.iter().any(|stage| stage.index.is_some()) => Scan::Index,
        () if own
            .iter()
            .any(|stage| matches!(stage.name.as_str(), "EOF" | "RECORD_STORE_FAST_COUNT")) =>
        {
            Scan::None
        }
        () => Scan::Unknown,
    };
    let blocking_sort = stages.iter().any(|stage| matches!(stage.name.as_str(), "SORT" | "$sort"));
    let mut read = Explain {
        scan,
        indexes,
        blocking_sort,
        keys_examined,
        docs_examined,
        returned,
        findings: Vec::new(),
        tree,
    };
    read.findings = findings(&read, planner_of(explain));
    Ok(read)
}

/// [`read_explain`] for JSON or for text pasted from a shell, with or without its prompt lines.
///
/// Fails with [`Code::Syntax`](crate::Code::Syntax) if the text cannot be parsed, and with
/// [`Code::BadExplain`](crate::Code::BadExplain) if it holds no plan.
///
/// ```
/// let pasted = "{ queryPlanner: { winningPlan: { stage: 'COLLSCAN' } } }";
/// assert_eq!(keywise::read_explain_text(pasted)?.scan, keywise::Scan::Collection);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn read_explain_text(text: &str) -> Result<Explain> {
    match &syntax::parse(&syntax::without_prompts(text))? {
        Bson::Document(explain) => read_explain(explain),
        Bson::Array(list) if let [Bson::Document(explain)] = list.as_slice() => {
            read_explain(explain)
        }
        _ => Err(error!(BadExplain, "the output of explain is a document, and this is not")),
    }
}

/// The part of an explain that holds the parsed query, wherever this layout keeps it.
fn planner_of(explain: &Document) -> Option<&Document> {
    fn inside(value: &Bson) -> Option<&Document> {
        match value {
            Bson::Document(inner) => planner_of(inner),
            Bson::Array(items) => items.iter().find_map(inside),
            _ => None,
        }
    }
    explain
        .contains_key("parsedQuery")
        .then_some(explain)
        .or_else(|| explain.values().find_map(inside))
}

fn findings(explain: &Explain, planner: Option<&Document>) -> Vec<Finding> {
    let stages = explain.tree.all();
    let filter = planner.and_then(|it| Conjunction::of(it.get_document("parsedQuery").ok()?).ok());
    // A count or a write returns nothing, so its matches are what the scan passed up.
    let passes_matches = |it: &&&Stage| ["FETCH", "COLLSCAN"].contains(&it.name.as_str());
    let returned = explain.returned.filter(|it| *it > 0);
    let matched = stages
        .iter()
        .filter(passes_matches)
        .filter_map(|it| it.returned)
        .chain(explain.returned)
        .max();
    let examined = explain.docs_examined.max(explain.keys_examined);
    let cost = examined.zip(returned.or(matched)).map_or(String::new(), |(examined, found)| {
        format!(
            ": it examines {} to {} {}",
            thousands(examined),
            if returned.is_some() { "return" } else { "match" },
            thousands(found)
        )
    });
    let mut findings = Vec::new();
    if explain.scan == Scan::Collection {
        findings.push(finding!(
            Warning,
            CollectionScan,
            "the query reads the whole collection{cost}"
        ));
    }
    if let Some(index) =
        stages.iter().find(|stage| stage.walks()).and_then(|stage| stage.index.as_ref())
    {
        findings.push(
            finding!(Warning, IndexWalk, "the query walks all of the index {index}{cost}")
                .on_index(index),
        );
    }
    if filter.as_ref().is_some_and(Conjunction::is_empty) {
        findings.iter_mut().for_each(|it| it.severity = Severity::Info);
    }
    let groups = |stage: &Stage| {
        stage.all().iter().any(|it| ["GROUP", "$group"].contains(&it.name.as_str()))
    };
    let sorting =
        stages.iter().find(|it| ["SORT", "$sort"].contains(&it.name.as_str()) && !groups(it));
    if sorting.is_some() {
        findings.push(finding!(
            Warning,
            BlockingSort,
            "the query sorts in memory before it returns anything"
        ));
    } else if explain.blocking_sort {
        findings.push(finding!(
            Info,
            BlockingSort,
            "the query sorts its groups in memory, which no index can spare it"
        ));
    }
    let hides_matches = stages.iter().any(|it| {
        ["COUNT", "GROUP", "SKIP", "EQ_LOOKUP"].contains(&it.name.as_str())
            || it.name.starts_with('$')
    });
    let is_wasteful = examined
        .zip(matched)
        .is_some_and(|(examined, matched)| examined >= 100 && examined / 10 > matched);
    if findings.is_empty()
        && is_wasteful
        && (!hides_matches || stages.iter().any(|it| it.filter.is_some() && it.returned.is_some()))
    {
        findings.push(finding!(
            Warning,
            Unselective,
            "the index narrows the query too little{cost}"
        ));
    }
    if let Some(first) = findings.iter_mut().find(|it| it.severity == Severity::Warning) {
        let sort = stages
            .iter()
            .filter(|it| !it.name.starts_with('$') && !groups(it))
            .find_map(|it| Sort::try_from(it.sort.clone()?).ok());
        let remedy = filter
            .filter(|it| it.unmodelled.is_none())
            .and_then(|it| Need::remedy(&it, &sort.unwrap_or_default(), &[], &[]));
        let remedy = remedy.unwrap_or(
            "index the fields that it tests for equality, then its sort, then its ranges".into(),
        );
        first.hint = Some(
            remedy
                + if planner.is_some_and(|it| it.contains_key("collation")) {
                    ", with the query's collation"
                } else {
                    ""
                },
        );
    }
    for (stage, from) in
        stages.iter().filter(|it| it.scans).filter_map(|it| Some((it, it.subject.as_ref()?)))
    {
        let name = if stage.name == "$unionWith" { "$unionWith" } else { "$lookup" };
        findings.push(
            finding!(Warning, CollectionScan, "a {name} reads the whole of {from}")
                .with_hint("index the fields that it looks for there"),
        );
    }
    findings
}
