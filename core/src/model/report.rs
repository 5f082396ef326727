//! Models as text.

use std::fmt;

use super::{Applied, Backfilled, Change, Changes, Collection, Model};
use crate::{
    finding::thousands,
    index,
    report::{findings, one_line, sections},
    syntax::print_document,
};

pub(crate) fn collection(collection: &Collection) -> String {
    let components = one_line(&collection.components().join(", "));
    let shard_key = collection.shard_key().map_or("none".into(), |key| print_document(&key));
    let indexes = index::table(&collection.indexes());
    let body = format!("identified by  {components}\nshard key      {shard_key}\n{indexes}");
    sections([format!("{}\n  {}", one_line(collection.name()), body.replace('\n', "\n  "))])
}

pub(crate) fn model(model: &Model) -> String {
    sections(model.collections().iter().map(collection))
}

/// A title over a line for each step, or nothing if there are no steps.
fn listed(title: &str, steps: &[Change], line: impl Fn(&Change) -> String) -> String {
    if steps.is_empty() {
        return String::new();
    }
    let lines: Vec<String> = steps.iter().map(line).collect();
    format!("{title}:\n  {}", lines.join("\n  "))
}

pub(crate) fn changes(changes: &Changes) -> String {
    let line = |step: &Change| {
        let condition = if step.needs_drop() { "  (only if drops are allowed)" } else { "" };
        format!("{step}{condition}")
    };
    let plan = if changes.steps.is_empty() && changes.is_empty() {
        "The database matches the model.".into()
    } else {
        listed("To match the model", &changes.steps, line)
    };
    sections([plan, findings(&changes.findings)])
}

pub(crate) fn applied(applied: &Applied) -> String {
    let done = if applied.done.is_empty() {
        "Nothing was changed.".into()
    } else {
        listed("Done", &applied.done, Change::to_string)
    };
    let left = listed("Left, because drops were not allowed", &applied.skipped, Change::to_string);
    sections([done, left])
}

pub(crate) fn backfilled(done: &Backfilled) -> String {
    let [examined, updated] = [done.examined, done.updated].map(thousands);
    sections([
        format!("Read {examined} documents and updated {updated}."),
        findings(&done.findings),
    ])
}

/// Each collection, with a blank line between them.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&model(self))
    }
}

/// Its name, its keys, and a table of its indexes.
impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&collection(self))
    }
}

/// The steps, one on a line, and then the findings.
impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&changes(self))
    }
}

/// The steps that ran, and those that were left.
impl fmt::Display for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&applied(self))
    }
}

/// The counts, and then the findings.
impl fmt::Display for Backfilled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&backfilled(self))
    }
}
