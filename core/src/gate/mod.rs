//! Judges whether an index would serve each query of a command. It goes by index definitions and
//! bounds, so three documents give the answer that three million would.

#[cfg(feature = "wire")]
pub(crate) mod wire;

use std::collections::HashSet;

use bson::{Document, doc};

use crate::{
    code::Code,
    error::Result,
    finding::{Finding, Severity},
    index::Index,
    job::{Conn, Job, refusal},
    plan::{Need, Scan, Stage, predict},
    query::{self, Conjunction},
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

pub(crate) fn unserved(database: &str, command: Document) -> Job<Vec<Unserved>> {
    let database = database.to_owned();
    Job::new(|conn| async move {
        value::check_depth(&command)?;
        let (mut judged, mut found) = (HashSet::new(), Vec::new());
        // `min` and `max` bound a scan by themselves.
        let queries = if command.contains_key("min") || command.contains_key("max") {
            Vec::new()
        } else {
            queries(&database, &command)
        };
        for query in queries {
            let (name, shape) = (query.namespace.to_string(), query.describe());
            if !Workload::new().wants(&name) || !judged.insert((name.clone(), shape.clone())) {
                continue;
            }
            if let Some((code, hint)) = conn.fault(&query).await? {
                let what = match code {
                    Code::BlockingSort => "sorts in memory",
                    Code::IndexWalk => "walks a whole index",
                    _ => "reads the whole collection",
                };
                let finding = Finding {
                    hint,
                    ..Finding::new(Severity::Warning, code, format!("{shape} {what}"))
                };
                // Tests often have a database each, and all of them need the same indexes.
                let entry = doc! { "op": "query", "ns": format!("tests.{}", query.namespace.collection()), "command": find(&query) };
                found.push(Unserved {
                    finding: finding.in_namespace(name),
                    entry: crate::syntax::to_json(&entry.into()).to_string(),
                });
            }
        }
        Ok(found)
    })
}

fn queries(database: &str, command: &Document) -> Vec<Query> {
    if let Some(collection) = command.values().next().and_then(|it| it.as_str()) {
        return Query::all_in(&Namespace::new(database, collection), command);
    }
    let namespaces: Vec<&Document> = documents_at(command, "nsInfo").collect();
    let of_statement = |statement: &Document| {
        let namespace = namespaces.get(value::integer(statement.values().next()?)? as usize)?;
        Some(Query::all_in(&namespace.get_str("ns").ok()?.parse().ok()?, statement))
    };
    documents_at(command, "ops").filter_map(of_statement).flatten().collect()
}

/// The `find` that is planned as the query is.
fn find(query: &Query) -> Document {
    let mut find = doc! { "find": query.namespace.collection(), "filter": &query.filter, "sort": query.sort.to_document() };
    find.extend(query.collation.iter().map(|it| ("collation".to_owned(), it.into())));
    find
}

impl Conn {
    async fn fault(&self, query: &Query) -> Result<Option<(Code, Option<String>)>> {
        let Ok(filter) = Conjunction::of(&query.filter) else { return Ok(None) };
        if filter.is_impossible || (filter.is_empty() && query.sort.0.is_empty()) {
            return Ok(None);
        }
        let mut indexes = self.list_indexes(&query.namespace).await?.indexes;
        if !indexes.iter().any(Index::is_id) {
            indexes.push(Index::id());
        }
        let none = Document::new();
        let predicted = predict(&indexes, &query.filter)
            .sort(&query.sort)
            .collation(query.collation.as_ref().unwrap_or(&none))
            .plan()?;
        let (usable, needs) = (
            indexes.iter().filter(|it| predicted.indexes.contains(&it.name)),
            Need::of(&filter, &query.sort, &[]),
        );
        if query.hint.is_none()
            && !needs.is_empty()
            && needs.iter().all(|need| usable.clone().any(|it| need.is_met_by(it)))
        {
            return Ok(None);
        }
        let plans = self.plans(query).await?;
        let faults = plans.iter().map(|plan| fault_of(plan, query));
        let fault = match (
            faults.min_by_key(|it| (it.is_some(), *it != Some(Code::BlockingSort))),
            predicted.scan,
        ) {
            (Some(least), _) => least,
            (None, Scan::Collection) if !filter.is_empty() => Some(Code::CollectionScan),
            (None, _) if predicted.blocking_sort => Some(Code::BlockingSort),
            (None, Scan::Index) if !predicted.bounded && !filter.is_empty() => {
                Some(Code::IndexWalk)
            }
            (None, _) => None,
        };
        Ok(fault.map(|code| (code, Need::remedy(&filter, &query.sort, &indexes, &[]))))
    }

    /// Every plan that the server considers: on a few documents the winner is an accident. There is
    /// none if the collection does not exist yet, or the query has a `$lookup`'s variables.
    async fn plans(&self, query: &Query) -> Result<Vec<Stage>> {
        let mut find = find(query);
        find.extend(query.hint.iter().map(|it| ("hint".to_owned(), it.clone())));
        let explain = match self
            .command(
                query.namespace.database(),
                doc! { "explain": find, "verbosity": "queryPlanner" },
            )
            .await
        {
            Err(error) if refusal::is_lasting(&error) => return Ok(Vec::new()),
            other => other?,
        };
        let mut plans = Stage::candidates(&explain);
        plans.extend(crate::plan::read_explain(&explain).ok().map(|it| it.tree));
        plans.retain(|plan| plan.all().iter().all(|stage| stage.name != "EOF"));
        Ok(plans)
    }
}

fn fault_of(plan: &Stage, query: &Query) -> Option<Code> {
    let (stages, paths) = (plan.all(), query::paths(&query.filter));
    // `{_id: {$ne: 1}}` bounds nothing for the fields beside it.
    let leaves_work = |stage: &Stage| {
        stage.spans_index()
            && stage
                .bounds
                .iter()
                .any(|it| paths.iter().any(|path| !it.contains_key(path) && !path.starts_with('$')))
    };
    let is_filtered = Conjunction::of(&query.filter).is_ok_and(|it| !it.is_empty());
    match () {
        () if is_filtered && stages.iter().any(|it| it.scans) => Some(Code::CollectionScan),
        () if is_filtered && stages.iter().any(|it| it.walks() || leaves_work(it)) => {
            Some(Code::IndexWalk)
        }
        () => stages.iter().any(|it| it.name == "SORT").then_some(Code::BlockingSort),
    }
}
