//! The verdict on one query, which is the planner's.

use crate::{
    code::Code,
    error::Result,
    finding::{Finding, Severity},
    index::Index,
    job::{Conn, Probe, refusal},
    plan::{CollectionFacts, Question, Scan, foresee, read_explain},
    query::Conjunction,
    workload::Query,
};

/// The finding for a query that no index serves.
pub(super) async fn judge(conn: &Conn, query: &Query) -> Result<Option<Finding>> {
    // The server refuses a malformed filter, and the test hears of that by itself.
    let Ok(filter) = Conjunction::of(&query.filter) else { return Ok(None) };
    if filter.is_impossible || (filter.is_empty() && query.sort.0.is_empty()) {
        return Ok(None);
    }
    let indexes = conn.list_indexes(&query.namespace).await?.indexes;
    let collection = CollectionFacts {
        indexes: &indexes,
        array_paths: &arrays_that_spoil_a_sort(conn, query, &indexes).await?,
        version: conn.hello().await?.version,
        sample: None,
    };
    let prediction = foresee(&Question::of(query), &collection)?;
    let is_unmodelled = prediction.scan == Scan::Unknown && filter.unmodelled.is_some();
    let findings =
        if is_unmodelled { server_findings(conn, query).await? } else { prediction.findings };
    Ok(findings.into_iter().find_map(|finding| restated(finding, query)))
}

/// An index list does not show which indexes have met arrays, and those may not give their order.
async fn arrays_that_spoil_a_sort(
    conn: &Conn,
    query: &Query,
    indexes: &[Index],
) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for index in indexes
        .iter()
        .filter(|index| !index.is_id() && index.paths().any(|path| query.sort.has(path)))
    {
        if let Probe::Usable { array_paths } = conn.probe(&query.namespace, index).await? {
            paths.extend(array_paths);
        }
    }
    Ok(paths)
}

/// There are none if the server cannot plan the query alone, as when it has a `$lookup`'s variables.
async fn server_findings(conn: &Conn, query: &Query) -> Result<Vec<Finding>> {
    let mut find = super::find(query);
    if let Some(hint) = &query.hint {
        find.insert("hint", hint);
    }
    match conn.explain(&query.namespace, find).await {
        Err(error) if refusal::is_lasting(&error) => Ok(Vec::new()),
        outcome => Ok(read_explain(&outcome?)?.findings),
    }
}

/// The finding in terms of the query's shape, if it is one that fails a test.
fn restated(finding: Finding, query: &Query) -> Option<Finding> {
    let fault = match finding.code {
        _ if finding.severity == Severity::Info => return None,
        Code::CollectionScan => "reads the whole collection",
        Code::IndexWalk => "walks a whole index",
        Code::BlockingSort => "sorts in memory",
        Code::MissingIndex => "cannot run without its index",
        _ => return None,
    };
    let message = format!("{} {fault}", query.describe());
    Some(Finding { message, index: None, ..finding }.in_namespace(&query.namespace))
}
