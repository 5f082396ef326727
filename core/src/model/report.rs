//! Models as text.

use crate::{
    finding::thousands,
    index,
    model::{Applied, Backfilled, Change, Changes, Collection, Model},
    report::{findings, sections},
    syntax::print_document,
};

pub(crate) fn collection(collection: &Collection) -> String {
    let shard_key = collection.shard_key().map_or("none".into(), |key| print_document(&key));
    let body = format!(
        "identified by  {}\nshard key      {shard_key}\n{}",
        collection.components().join(", "),
        index::table(&collection.indexes())
    );
    sections([format!("{}\n  {}", collection.name(), body.replace('\n', "\n  "))])
}

pub(crate) fn model(model: &Model) -> String {
    sections(model.collections().iter().map(collection))
}

fn steps(steps: &[Change]) -> String {
    let line = |step: &Change| {
        format!("  {step}{}", if step.needs_drop() { "  (only if drops are allowed)" } else { "" })
    };
    steps.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn changes(changes: &Changes) -> String {
    let plan = match changes.steps.is_empty() {
        true if changes.is_empty() => "The database matches the model.".into(),
        true => String::new(),
        false => format!("To match the model:\n{}", steps(&changes.steps)),
    };
    sections([plan, findings(&changes.findings)])
}

pub(crate) fn applied(applied: &Applied) -> String {
    let list = |title: &str, steps: &[Change]| {
        let lines: String = steps.iter().map(|step| format!("\n  {step}")).collect();
        if lines.is_empty() { lines } else { format!("{title}:{lines}") }
    };
    let done = if applied.done.is_empty() {
        "Nothing was changed.".into()
    } else {
        list("Done", &applied.done)
    };
    sections([done, list("Left, because drops were not allowed", &applied.skipped)])
}

pub(crate) fn backfilled(done: &Backfilled) -> String {
    let [examined, updated] = [done.examined, done.updated].map(thousands);
    sections([
        format!("Read {examined} documents and updated {updated}."),
        findings(&done.findings),
    ])
}
