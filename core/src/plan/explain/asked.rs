//! The query that an explain is of, so that the planner can try fixes on it.

use bson::{Bson, Document, doc};

use super::{Role, Stage};
use crate::{
    query::{self, Conjunction, Sort},
    target::Namespace,
    value,
    workload::Query,
};

/// The query, from the best that the explain has: its command, its parsed filter, or its stages.
pub(super) fn query_of(explain: &Document, tree: &Stage) -> Option<Query> {
    let planner = holder_of("parsedQuery", explain);
    let name = planner
        .and_then(|planner| planner.get_str("namespace").ok())
        .and_then(|name| name.parse().ok());
    let namespace = name.unwrap_or(Namespace::new("", ""));
    // The server rewrites a query on a time series for its buckets, which nobody indexes by hand.
    if namespace.collection().starts_with("system.buckets.") {
        return None;
    }
    let from_command =
        explain.get_document("command").ok().and_then(|command| own_query(&namespace, command));
    let mut query = from_command.or_else(|| own_query(&namespace, &find_from(planner, tree)))?;
    // Only the server knows all that it moved to the front of a pipeline, or of a view's.
    let parsed = planner.and_then(|planner| planner.get_document("parsedQuery").ok());
    if let Some(parsed) = parsed.filter(|parsed| Conjunction::of(parsed).is_ok()) {
        query.filter = parsed.clone();
    }
    // This one is also there when it is the collection's own.
    query.collation = planner
        .and_then(|planner| planner.get_document("collation").ok())
        .map(essentials)
        .or(query.collation);
    Some(query)
}

fn own_query(namespace: &Namespace, command: &Document) -> Option<Query> {
    let query = Query::all_in(namespace, command).into_iter().find(|query| !query.is_joined)?;
    Conjunction::of(&query.filter).is_ok().then_some(query)
}

/// A collation without the defaults that the server fills in.
fn essentials(collation: &Document) -> Document {
    let mut shortest = collation.clone();
    for name in collation.keys().filter(|name| *name != "locale") {
        let mut shorter = shortest.clone();
        shorter.remove(name);
        if crate::index::same_collation(Some(&shorter), Some(collation)) {
            shortest = shorter;
        }
    }
    shortest
}

/// The first document with this field, wherever the layout keeps it.
fn holder_of<'a>(field: &str, document: &'a Document) -> Option<&'a Document> {
    if document.contains_key(field) {
        return Some(document);
    }
    let values = document.values().flat_map(value::one_or_many);
    values.filter_map(Bson::as_document).find_map(|inner| holder_of(field, inner))
}

fn find_from(planner: Option<&Document>, tree: &Stage) -> Document {
    let stages = tree.own();
    let parsed = planner.and_then(|planner| planner.get_document("parsedQuery").ok());
    let filter = parsed.cloned().unwrap_or_else(|| filter_in(tree));
    let sorts_documents = |stage: &&&Stage| {
        stage.name == "SORT" && stage.own().iter().all(|below| below.role() != Role::Groups)
    };
    let sort = stages.iter().filter(sorts_documents).find_map(|stage| stage.sort.clone());
    let sort = sort.filter(|sort| Sort::try_from(sort.clone()).is_ok()).unwrap_or_default();
    let limit = stages.iter().find_map(|stage| stage.limit).unwrap_or(0);
    doc! { "find": "", "filter": filter, "sort": sort, "limit": i64::try_from(limit).unwrap_or(0) }
}

/// A filter of the same shape as the one that these stages test. The bounds show their values
/// only as text, so it has made-up ones.
fn filter_in(stage: &Stage) -> Document {
    let mut filter =
        stage.filter.clone().filter(|_| stage.role() == Role::Finds).unwrap_or_default();
    for (path, intervals) in stage.bounds.iter().flatten() {
        if let Some(condition) = condition_for(value::one_or_many(intervals)) {
            filter = query::and(filter, doc! { path: condition });
        }
    }
    let inputs: Vec<Document> = stage.inputs.iter().map(filter_in).collect();
    match stage.name.as_str() {
        "OR" | "SORT_MERGE" if !inputs.is_empty() => query::and(filter, query::or(inputs)),
        _ => query::and(filter, inputs.into_iter().next().unwrap_or_default()),
    }
}

fn condition_for(intervals: &[Bson]) -> Option<Bson> {
    let texts: Vec<&str> = intervals.iter().filter_map(Bson::as_str).collect();
    // As in `["open", "open"]`.
    let is_point = |text: &&str| {
        let inner =
            text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or_default();
        let halves = inner.split_at_checked(inner.len().saturating_sub(2) / 2);
        halves.is_some_and(|(first, rest)| rest.strip_prefix(", ") == Some(first))
    };
    match texts.as_slice() {
        [] | ["[MinKey, MaxKey]" | "[MaxKey, MinKey]"] => None,
        points if points.iter().all(is_point) => {
            Some(doc! { "$in": Vec::from_iter(0..points.len() as i64) }.into())
        }
        _ => Some(doc! { "$gt": 0 }.into()),
    }
}
