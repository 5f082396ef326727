//! Judges whether an index would serve each query of a command. It goes by index definitions and
//! bounds, so three documents give the answer that three million would.

#[cfg(feature = "wire")]
pub(crate) mod wire;

use std::collections::HashSet;

use bson::{Bson, Document, doc};

use crate::{
    error::Result,
    finding::{Finding, finding},
    index::Index,
    job::{Conn, Job, refusal},
    plan::{Need, Prediction, Scan, Stage, predict, read_explain},
    query::{self, Conjunction},
    syntax::to_json,
    target::Namespace,
    value::{self, documents_at},
    workload::{Query, Workload},
};

/// A query that no index serves.
pub(crate) struct Unserved {
    pub finding: Finding,
    /// The query as a line that a [`Workload`] reads.
    pub entry: String,
}

/// What is wrong with a plan.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    CollectionScan,
    IndexWalk,
    BlockingSort,
}

/// The queries of a command that no index serves, each shape once.
pub(crate) fn unserved(database: &str, command: Document) -> Job<Vec<Unserved>> {
    let database = database.to_owned();
    Job::new(|conn| async move {
        value::check_depth(&command)?;
        let mut found = Vec::new();
        // `min` and `max` bound a scan by themselves.
        if command.contains_key("min") || command.contains_key("max") {
            return Ok(found);
        }
        let mut judged = HashSet::new();
        for query in queries(&database, &command) {
            let is_wanted = Workload::new().wants(&query.namespace.to_string());
            if is_wanted
                && judged.insert((query.namespace.clone(), query.describe()))
                && let Some(finding) = judge(&conn, &query).await?
            {
                found.push(Unserved { finding, entry: log_entry(&query) });
            }
        }
        Ok(found)
    })
}

fn queries(database: &str, command: &Document) -> Vec<Query> {
    if let Some(collection) = command.values().next().and_then(Bson::as_str) {
        return Query::all_in(&Namespace::new(database, collection), command);
    }
    let mut queries = Vec::new();
    let listed: Vec<&Document> = documents_at(command, "nsInfo").collect();
    for statement in documents_at(command, "ops") {
        if let Some(namespace) = namespace_of(statement, &listed) {
            queries.extend(Query::all_in(&namespace, statement));
        }
    }
    queries
}

/// A statement of a `bulkWrite` names its collection by a position in the command's list.
fn namespace_of(statement: &Document, listed: &[&Document]) -> Option<Namespace> {
    let position = value::integer(statement.values().next()?)?;
    listed.get(position as usize)?.get_str("ns").ok()?.parse().ok()
}

/// The `find` that is planned as the query is.
fn find(query: &Query) -> Document {
    let mut find = doc! {
        "find": query.namespace.collection(),
        "filter": &query.filter,
        "sort": query.sort.to_document(),
    };
    if let Some(collation) = &query.collation {
        find.insert("collation", collation);
    }
    find
}

fn log_entry(query: &Query) -> String {
    // Tests often have a database each, and all of them need the same indexes.
    let namespace = format!("tests.{}", query.namespace.collection());
    let entry = doc! { "op": "query", "ns": namespace, "command": find(query) };
    to_json(&entry.into()).to_string()
}

/// The finding for a query that no index serves.
async fn judge(conn: &Conn, query: &Query) -> Result<Option<Finding>> {
    let Ok(filter) = Conjunction::of(&query.filter) else { return Ok(None) };
    if filter.is_impossible || (filter.is_empty() && query.sort.0.is_empty()) {
        return Ok(None);
    }
    let mut indexes = conn.list_indexes(&query.namespace).await?.indexes;
    if !indexes.iter().any(Index::is_id) {
        indexes.push(Index::id());
    }
    let collation = query.collation.clone().unwrap_or_default();
    let predicted =
        predict(&indexes, &query.filter).sort(&query.sort).collation(&collation).plan()?;
    let is_met = |need: &Need| {
        indexes.iter().any(|index| predicted.indexes.contains(&index.name) && need.is_met_by(index))
    };
    let needs = Need::of(&filter, &query.sort, &[]);
    if query.hint.is_none() && !needs.is_empty() && needs.iter().all(is_met) {
        return Ok(None);
    }
    let plans = plans(conn, query).await?;
    let fault = if plans.is_empty() {
        Fault::predicted(&predicted, &filter)
    } else {
        Fault::of_best(&plans, query, &filter)
    };
    let Some(fault) = fault else { return Ok(None) };
    let hint = Need::remedy(&filter, &query.sort, &indexes, &[]);
    Ok(Some(Finding { hint, ..fault.finding(query) }))
}

/// Every plan that the server considers: on a few documents the winner is an accident. There is
/// none if the collection does not exist yet, or the query has a `$lookup`'s variables.
async fn plans(conn: &Conn, query: &Query) -> Result<Vec<Stage>> {
    let mut find = find(query);
    if let Some(hint) = &query.hint {
        find.insert("hint", hint);
    }
    let explain = match conn.explain(&query.namespace, find).await {
        Err(error) if refusal::is_lasting(&error) => return Ok(Vec::new()),
        outcome => outcome?,
    };
    let mut plans = Stage::candidates(&explain);
    if let Ok(winner) = read_explain(&explain) {
        plans.push(winner.tree);
    }
    plans.retain(|plan| plan.all().iter().all(|stage| stage.name != "EOF"));
    Ok(plans)
}

impl Fault {
    fn predicted(prediction: &Prediction, filter: &Conjunction) -> Option<Fault> {
        let is_filtered = !filter.is_empty();
        if is_filtered && prediction.scan == Scan::Collection {
            Some(Fault::CollectionScan)
        } else if prediction.blocking_sort {
            Some(Fault::BlockingSort)
        } else if is_filtered && prediction.scan == Scan::Index && !prediction.bounded {
            Some(Fault::IndexWalk)
        } else {
            None
        }
    }

    /// One sound plan is enough. Failing that, a plan that only sorts is the least bad.
    fn of_best(plans: &[Stage], query: &Query, filter: &Conjunction) -> Option<Fault> {
        let mut faults = Vec::new();
        for plan in plans {
            faults.push(Fault::of(plan, query, filter)?);
        }
        if faults.contains(&Fault::BlockingSort) {
            return Some(Fault::BlockingSort);
        }
        faults.first().copied()
    }

    fn of(plan: &Stage, query: &Query, filter: &Conjunction) -> Option<Fault> {
        let stages = plan.all();
        let is_filtered = !filter.is_empty();
        let walks = |stage: &&Stage| stage.walks() || walks_for_other_fields(stage, query);
        if is_filtered && stages.iter().any(|stage| stage.scans) {
            Some(Fault::CollectionScan)
        } else if is_filtered && stages.iter().any(walks) {
            Some(Fault::IndexWalk)
        } else if stages.iter().any(|stage| stage.name == "SORT") {
            Some(Fault::BlockingSort)
        } else {
            None
        }
    }

    fn finding(self, query: &Query) -> Finding {
        let shape = query.describe();
        let finding = match self {
            Fault::CollectionScan => {
                finding!(Warning, CollectionScan, "{shape} reads the whole collection")
            }
            Fault::IndexWalk => finding!(Warning, IndexWalk, "{shape} walks a whole index"),
            Fault::BlockingSort => finding!(Warning, BlockingSort, "{shape} sorts in memory"),
        };
        finding.in_namespace(&query.namespace)
    }
}

/// `{_id: {$ne: 1}}` bounds nothing for the fields beside it.
fn walks_for_other_fields(stage: &Stage, query: &Query) -> bool {
    let Some(bounds) = &stage.bounds else { return false };
    let is_unbounded = |path: &str| !path.starts_with('$') && !bounds.contains_key(path);
    stage.spans_index() && query::paths(&query.filter).into_iter().any(is_unbounded)
}
