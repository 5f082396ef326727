//! Judges whether an index would serve each query of a command. It goes by index definitions and
//! bounds, so three documents give the answer that three million would.

#[cfg(feature = "wire")]
pub(crate) mod wire;

mod judge;

use std::collections::HashSet;

use bson::{Bson, Document, doc};

use crate::{
    finding::Finding,
    job::Job,
    syntax::to_json,
    target::Namespace,
    value::{self, documents_at},
    workload::{Query, Workload},
};

use judge::judge;

/// A query that no index serves.
pub(crate) struct Unserved {
    pub finding: Finding,
    /// The query as a line that a [`Workload`] reads.
    pub entry: String,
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
