//! What other pipelines do to a collection: they look rows up in it, or write their results to it.

use std::collections::BTreeMap;

use bson::Bson;

use super::subject::Subject;
use crate::{
    finding::{Finding, finding},
    index::Index,
    stats::paths_of,
    target::{Namespace, Version},
    value::{self, documents_at},
    workload::{Query, Shape},
};

/// From this version a transaction can look rows up in a sharded collection.
const JOINS_IN_TRANSACTIONS: Version = Version(8, 0);
/// A shape's description does not show its last stage, so this many of its runs are looked at.
const RUNS_LOOKED_AT: usize = 64;

#[derive(Default)]
pub(super) struct Joins<'a> {
    /// The foreign sides of `$lookup`s.
    lookups: Vec<&'a Shape>,
    /// The fields that a `$merge` matches on, each with a pipeline that does.
    merges: BTreeMap<Vec<String>, String>,
    /// What fails under any key.
    findings: Vec<Finding>,
}

impl<'a> Joins<'a> {
    pub(super) fn of(subject: &Subject<'a>) -> Joins<'a> {
        let mut joins = Joins::default();
        for shape in subject.workload.by_namespace().into_values().flatten() {
            if shape.example.operation == "aggregate" {
                joins.add_outputs(shape, subject.namespace);
            } else if shape.example.operation == "$lookup" && shape.namespace == *subject.namespace
            {
                joins.add_lookup(shape, subject.version);
            }
        }
        joins
    }

    fn add_lookup(&mut self, shape: &'a Shape, version: Version) {
        self.lookups.push(shape);
        let is_in_transaction = || {
            shape
                .first_runs(RUNS_LOOKED_AT)
                .iter()
                .any(|run| run.command.contains_key("autocommit"))
        };
        if version < JOINS_IN_TRANSACTIONS && is_in_transaction() {
            let fails = finding!(
                Error,
                JoinLimit,
                "on MongoDB {version} a transaction cannot look rows up in a sharded collection: {}",
                shape.description
            );
            self.findings
                .push(fails.with_hint("run it outside the transaction, or upgrade to 8.0"));
        }
    }

    fn add_outputs(&mut self, shape: &Shape, sharded: &Namespace) {
        let named = format!("{}: {}", shape.namespace, shape.description);
        let is_target = |target: &Bson| {
            namespace_in(target, shape.namespace.database()).as_ref() == Some(sharded)
        };
        let mut replaces_it = false;
        for run in shape.first_runs(RUNS_LOOKED_AT) {
            let Some(last) = documents_at(&run.command, "pipeline").last() else { continue };
            replaces_it |= last.get("$out").is_some_and(is_target);
            if value::at(last, "$merge.into").is_some_and(is_target)
                && let Some(on) = value::at(last, "$merge.on")
            {
                let paths = value::one_or_many(on).iter().filter_map(Bson::as_str);
                self.merges.insert(paths.map(str::to_owned).collect(), named.clone());
            }
        }
        if replaces_it {
            let fails =
                finding!(Error, JoinLimit, "$out cannot write to a sharded collection: {named}");
            self.findings.push(fails.with_hint("use $merge"));
        }
    }

    /// The `$lookup`s that would ask every shard for each row.
    pub(super) fn scattered(&self, key: &Index) -> Vec<&'a Shape> {
        let first = &key.fields[0].0;
        let is_scattered = |shape: &&Shape| !names(&shape.example, first);
        self.lookups.iter().copied().filter(is_scattered).collect()
    }

    pub(super) fn findings_under(&self, key: &Index) -> Vec<Finding> {
        let mut findings = self.findings.clone();
        for (on, pipeline) in &self.merges {
            if !key.paths().all(|path| on.iter().any(|named| named == path)) {
                let fails = finding!(
                    Error,
                    JoinLimit,
                    "a $merge fails unless its `on` holds every field of the key: {pipeline}"
                );
                findings
                    .push(fails.with_hint("add them to `on`, with a unique index on those fields"));
            }
        }
        for shape in self.scattered(key) {
            findings.push(finding!(
                Warning,
                JoinLimit,
                "a join asks every shard for each row: {}",
                shape.description
            ));
        }
        findings
    }
}

/// Whether the filter of a join tests this path, directly or in an `$expr` with its variables.
fn names(query: &Query, path: &str) -> bool {
    paths_of(query).iter().any(|tested| tested == path)
}

fn namespace_in(target: &Bson, own_database: &str) -> Option<Namespace> {
    match target {
        Bson::String(collection) => Some(Namespace::new(own_database, collection)),
        Bson::Document(parts) => {
            let database = parts.get_str("db").unwrap_or(own_database);
            Some(Namespace::new(database, parts.get_str("coll").ok()?))
        }
        _ => None,
    }
}
