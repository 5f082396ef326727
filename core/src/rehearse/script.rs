//! The commands that stand for a shape's runs. They have no stage that writes.

use std::collections::BTreeSet;

use bson::{Bson, Document, doc};

use crate::{
    value::{self, documents_at},
    workload::{Query, Run, Shape},
};

/// The fields of a read that bear on what it examines. The rest are its session's or its cluster's.
const READ_FIELDS: [&str; 14] = [
    "filter",
    "query",
    "key",
    "sort",
    "projection",
    "skip",
    "limit",
    "hint",
    "collation",
    "min",
    "max",
    "let",
    "returnKey",
    "allowDiskUse",
];
/// The stages that write. They can only come last.
const WRITING_STAGES: [&str; 2] = ["$out", "$merge"];
/// The fields in which a stage names another collection.
const FOREIGN_FIELDS: [&str; 3] = ["from", "coll", "$unionWith"];

/// One shape, and how to replay it.
pub(super) struct Script<'a> {
    pub shape: &'a Shape,
    /// The most runs that are replayed.
    pub most_runs: usize,
    /// Whether the copy holds every row that those runs match, though it is only a part of the data.
    pub meets_all_rows: bool,
}

impl<'a> Script<'a> {
    /// `None` for the foreign side of a join, which is replayed with its pipeline.
    pub(super) fn of(shape: &'a Shape) -> Option<Script<'a>> {
        (!shape.example.is_joined).then_some(Script {
            shape,
            most_runs: usize::MAX,
            meets_all_rows: false,
        })
    }

    /// The runs that the log holds whole. They are parsed anew, so that few are in memory at once.
    pub(super) fn runs(&self) -> Vec<Run> {
        let mut runs = self.shape.first_runs(self.most_runs);
        runs.retain(|run| !run.is_truncated);
        runs
    }

    pub(super) fn has_cut_runs(&self) -> bool {
        self.shape.first_runs(self.most_runs).iter().any(|run| run.is_truncated)
    }

    /// The names of the collections and views that it reads, in its own database.
    pub(super) fn collections(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::from([self.shape.namespace.collection().to_owned()]);
        for command in self.runs().iter().map(command_for) {
            names.extend(command.values().next().and_then(Bson::as_str).map(str::to_owned));
            add_joined(&command, &mut names);
        }
        names
    }
}

/// Adds the collections that the `pipeline` of a command, a stage or a view joins.
pub(super) fn add_joined(holder: &Document, names: &mut BTreeSet<String>) {
    documents_at(holder, "pipeline").for_each(|stage| add_joined_by(stage, names));
}

fn add_joined_by(stage: &Document, names: &mut BTreeSet<String>) {
    for (name, body) in stage {
        match (name.as_str(), body) {
            ("$unionWith", Bson::String(collection)) => _ = names.insert(collection.clone()),
            ("$lookup" | "$graphLookup" | "$unionWith", Bson::Document(join)) => {
                names.extend(
                    FOREIGN_FIELDS
                        .iter()
                        .filter_map(|field| join.get_str(field).ok())
                        .map(str::to_owned),
                );
                add_joined(join, names);
            }
            ("$facet", Bson::Document(facets)) => {
                let stages =
                    facets.values().flat_map(value::one_or_many).filter_map(Bson::as_document);
                stages.for_each(|stage| add_joined_by(stage, names));
            }
            _ => {}
        }
    }
}

pub(super) fn command_for(run: &Run) -> Document {
    let logged = &run.command;
    let mut command = match logged.iter().next() {
        Some((name, Bson::String(collection)))
            if matches!(name.as_str(), "find" | "count" | "distinct" | "aggregate") =>
        {
            doc! { name: collection }
        }
        _ => return write_for(&run.query),
    };
    command.extend(
        READ_FIELDS.iter().filter_map(|name| Some((name.to_string(), logged.get(name)?.clone()))),
    );
    if command.contains_key("aggregate") {
        let only_reads =
            |stage: &&Document| !WRITING_STAGES.iter().any(|name| stage.contains_key(name));
        command.insert(
            "pipeline",
            documents_at(logged, "pipeline").filter(only_reads).cloned().collect::<Vec<_>>(),
        );
        command.insert("cursor", doc! {});
    }
    command
}

/// What a write examines does not depend on what it sets, so each gets an update that is always valid.
fn write_for(query: &Query) -> Document {
    let collection = query.namespace.collection();
    let update = doc! { "$unset": { "keywise_rehearsal": "" } };
    let mut options = Document::new();
    options.extend(query.hint.iter().map(|hint| ("hint".to_owned(), hint.clone())));
    options
        .extend(query.collation.iter().map(|collation| ("collation".to_owned(), collation.into())));
    let with_options = |mut statement: Document| {
        statement.extend(options.clone());
        statement
    };
    let (filter, is_single) = (&query.filter, query.limit.is_some());
    if query.operation == "delete" {
        doc! { "delete": collection, "deletes": [with_options(doc! { "q": filter, "limit": i32::from(is_single) })] }
    } else if query.operation == "update" && query.sort.0.is_empty() {
        doc! { "update": collection, "updates": [with_options(doc! { "q": filter, "u": update, "multi": !is_single })] }
    } else {
        with_options(
            doc! { "findAndModify": collection, "query": filter, "sort": query.sort.to_document(), "update": update },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{syntax::print_document, workload::Workload};

    fn script_of<T>(command: &str, read: impl Fn(Script) -> T) -> T {
        let mut workload = Workload::new();
        workload
            .feed(format!("{{ op: 'command', ns: 'd.c', command: {command} }}").as_bytes())
            .unwrap();
        workload.end_file().unwrap();
        read(Script::of(&workload.shapes()[0]).unwrap())
    }

    #[test]
    fn a_command_loses_its_session_and_the_stage_that_writes() {
        let logged = "{ aggregate: 'c', pipeline: [{ $match: { a: 1 } }, { $merge: 'prod' }], lsid: { id: 1 }, $db: 'd' }";
        let sent = script_of(logged, |script| print_document(&command_for(&script.runs()[0])));
        assert_eq!(sent, r#"{ aggregate: "c", pipeline: [{ $match: { a: 1 } }], cursor: {} }"#);
    }

    #[test]
    fn joins_are_found_at_any_depth() {
        let inner = "{ $lookup: { from: 'a', as: 'x', pipeline: [{ $unionWith: 'b' }] } }";
        let logged =
            format!("{{ aggregate: 'c', pipeline: [{{ $facet: {{ 'f.g': [{inner}] }} }}] }}");
        assert_eq!(
            Vec::from_iter(script_of(&logged, |script| script.collections())),
            ["a", "b", "c"]
        );
    }
}
