//! What an `explain` says, in the few terms that matter.

use bson::{Bson, Document};

use super::{Scan, Stage, stage::Reading};
use crate::{
    Finding,
    error::{Result, error},
    finding::finding,
    syntax, value,
};

/// A plan that a server chose, and what it cost.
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
    read.findings = findings(&read);
    Ok(read)
}

/// [`read_explain`] for JSON or for text pasted from a shell, with or without its prompt lines.
pub fn read_explain_text(text: &str) -> Result<Explain> {
    match &syntax::parse(&syntax::without_prompts(text))? {
        Bson::Document(explain) => read_explain(explain),
        Bson::Array(list) if let [Bson::Document(explain)] = list.as_slice() => {
            read_explain(explain)
        }
        _ => Err(error!(BadExplain, "the output of explain is a document, and this is not")),
    }
}

fn findings(explain: &Explain) -> Vec<Finding> {
    let stages = explain.tree.all();
    let examined = explain.docs_examined.max(explain.keys_examined);
    let cost = match (examined, explain.returned) {
        (Some(examined), Some(returned)) => {
            format!(": it examines {examined} to return {returned}")
        }
        _ => String::new(),
    };
    let mut findings = Vec::new();
    if explain.scan == Scan::Collection {
        findings.push(finding!(
            Warning,
            CollectionScan,
            "the query reads the whole collection{cost}"
        ));
    }
    if explain.blocking_sort {
        findings.push(finding!(
            Warning,
            BlockingSort,
            "the query sorts in memory before it returns anything"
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
    findings
}
