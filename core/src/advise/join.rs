//! The foreign side of a `$lookup`. Its log line shows neither the values that it looks for, nor
//! how many rows ask, and its reads are in the count of the whole pipeline.

use bson::{Bson, Document, doc};

use super::demand::Demand;
use crate::{
    plan::Table,
    target::Namespace,
    value::{self, documents_at},
    workload::{Query, Run},
};

/// The server reads a collection of up to this many documents into a hash table, if a plain
/// `$lookup` finds no index on it.
const MAX_HASHED_DOCUMENTS: f64 = 10_000.0;
/// The different values that a join is priced with.
const VALUES_TRIED: usize = 12;

/// One join of one pipeline.
pub(super) struct Join {
    /// The read that gives it its rows.
    pub source: Option<Query>,
    /// The least `$limit` before it.
    most_rows: Option<f64>,
    /// `$unionWith`, and a `$lookup` that names no field and no variable, read once.
    is_per_row: bool,
    can_hash: bool,
    foreign_field: Option<String>,
}

impl Join {
    pub(super) fn of(run: &Run) -> Join {
        let foreign = &run.query.namespace;
        let stages: Vec<&Document> = documents_at(&run.command, "pipeline").collect();
        let joins_it = |body: &&Document| body.get_str("from").ok() == Some(foreign.collection());
        let body_of = |stage: &'_ Document| -> Option<Document> {
            stage.values().filter_map(Bson::as_document).find(joins_it).cloned()
        };
        let position = stages.iter().position(|stage| body_of(stage).is_some());
        let body = position.and_then(|position| body_of(stages[position])).unwrap_or_default();
        let (before, from_it) = stages.split_at(position.unwrap_or(0));
        let limits =
            before.iter().filter_map(|stage| stage.get("$limit")).filter_map(value::number);
        let field = body.get_str("foreignField").or(body.get_str("connectToField")).ok();
        let source = run.command.get_str("aggregate").ok().and_then(|name| {
            let queries = Query::all_in(&Namespace::new(foreign.database(), name), &run.command);
            queries.into_iter().find(|query| !query.is_joined)
        });
        Join {
            source,
            most_rows: limits.reduce(f64::min),
            is_per_row: run.query.operation == "$lookup"
                && (position.is_none() || field.is_some() || body.contains_key("let")),
            can_hash: position.is_some() && can_hash(from_it),
            foreign_field: field.map(str::to_owned),
        }
    }

    /// How often it asks its collection in one run, if its source finds this many rows.
    pub(super) fn askings(&self, source_rows: f64) -> f64 {
        if self.is_per_row {
            source_rows.min(self.most_rows.unwrap_or(f64::INFINITY)).max(1.0)
        } else {
            1.0
        }
    }

    /// The query with the values of one of the table's rows where the log has none.
    fn with_values(&self, query: &Query, value_at: &impl Fn(&str) -> Option<Bson>) -> Query {
        let mut query = query.clone();
        if let Some(path) = &self.foreign_field
            && let Some(stored) = value_at(path)
        {
            query.filter.insert(path, doc! { "$eq": stored });
        }
        query.filter.iter_mut().for_each(|(_, condition)| fill_variables(condition, value_at));
        query
    }
}

/// How long a scan of its collection is, by a run of either side of a join. `None` if it made none.
///
/// The log has one count for the whole pipeline, so each scan is taken to be as long as the others.
pub(super) fn documents_per_scan(run: &Run) -> Option<f64> {
    // A document that is fetched through an index has a key.
    let scanned = run.documents.saturating_sub(run.keys) as f64;
    let source_scans = f64::from(run.plan == "COLLSCAN");
    // Beside a scan of the source, any keys are the join's.
    let join_scans = run.plan != "COLLSCAN" || run.keys == 0;
    let has_scan = if run.query.is_joined { join_scans } else { run.scanned_collection() };
    if !has_scan || scanned == 0.0 {
        return None;
    }
    if !join_scans {
        return Some(scanned);
    }
    let scanned_for_each_row = scanned / (source_scans + run.returned.max(1) as f64);
    let stages: Vec<&Document> = documents_at(&run.command, "pipeline").collect();
    let is_hashed = scanned_for_each_row <= MAX_HASHED_DOCUMENTS
        && (0..stages.len()).any(|position| can_hash(&stages[position..]));
    if !is_hashed {
        return Some(scanned_for_each_row);
    }
    let scanned_once = scanned / (source_scans + 1.0);
    Some(if run.query.is_joined { scanned_once.min(MAX_HASHED_DOCUMENTS) } else { scanned_once })
}

/// Whether these stages start with a `$lookup` that the server can run as a hash join.
fn can_hash(stages: &[&Document]) -> bool {
    let is_plain =
        |body: &Document| body.contains_key("foreignField") && !body.contains_key("pipeline");
    let is_unwound = stages.get(1).is_some_and(|next| next.contains_key("$unwind"));
    stages.first().is_some_and(|stage| stage.get_document("$lookup").is_ok_and(is_plain))
        && !is_unwound
}

/// Puts a value in the place of each variable that is compared with a field.
fn fill_variables(expression: &mut Bson, value_at: &impl Fn(&str) -> Option<Bson>) {
    match expression {
        Bson::Document(call) => {
            call.iter_mut().for_each(|(_, inner)| fill_variables(inner, value_at))
        }
        Bson::Array(items) => {
            let is_variable =
                |item: &Bson| item.as_str().is_some_and(|text| text.starts_with("$$"));
            if items.len() == 2
                && let Some(variable) = items.iter().position(is_variable)
                && let Some(path) =
                    items[1 - variable].as_str().and_then(|text| text.strip_prefix('$'))
                && let Some(stored) = value_at(path)
            {
                items[variable] = doc! { "$literal": stored }.into();
                return;
            }
            items.iter_mut().for_each(|item| fill_variables(item, value_at));
        }
        _ => {}
    }
}

impl Demand<'_> {
    /// Makes a join's runs look for values that `table` holds, as often as they really ask.
    pub(super) fn settle_join(&mut self, table: &Table, rows_of: impl Fn(&Join, &Run) -> f64) {
        let joins: Vec<Join> = self.priced_runs().iter().map(Join::of).collect();
        let askings =
            joins.iter().zip(&self.runs).map(|(join, run)| join.askings(rows_of(join, run)));
        let askings = askings.sum::<f64>() / joins.len() as f64;
        self.asked *= askings;
        if joins[0].can_hash && table.documents() <= MAX_HASHED_DOCUMENTS {
            self.scan_share = 1.0 / askings;
        }
        let filled = (0..VALUES_TRIED).map(|nth| {
            let (join, run) = (&joins[nth % joins.len()], &self.runs[nth % joins.len()]);
            let value_at = |path: &str| table.value_at(path, nth, VALUES_TRIED).cloned();
            Run { query: join.with_values(&run.query, &value_at), ..run.clone() }
        });
        self.runs = filled.collect();
        self.priced = self.runs.len();
    }
}
