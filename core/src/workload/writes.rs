//! A collection's writes: how many there were, which paths they changed, and which are arrays.

use std::collections::{BTreeMap, BTreeSet};

use bson::{Bson, Document};

use super::cost::Cost;
use crate::value::{self, documents_at};

/// The most sets of changed paths, and the most arrays, that are told apart in one collection.
/// Only keys that are data come near it.
const MAX_LISTED: usize = 1000;
const ARRAY_OPERATORS: [&str; 5] = ["$push", "$addToSet", "$pull", "$pullAll", "$pop"];

/// A collection's writes, each of which a new index would slow.
///
/// A path has no positions in it: `items.$.price` and `items.0.price` are both `items.price`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Writes {
    pub operations: u64,
    /// The insert commands among them.
    pub inserts: u64,
    /// Those of several documents, and the documents in them.
    pub batches: u64,
    pub batched: u64,
    /// The documents that were inserted or upserted.
    pub inserted: u64,
    pub deleted: u64,
    /// The modified documents, by the sorted paths that the update writes. Under the empty list
    /// are the updates that may change anything, such as replacements and pipelines.
    pub changed: BTreeMap<Vec<String>, u64>,
    /// The paths that the writes show to be arrays.
    pub array_paths: BTreeSet<String>,
}

impl Writes {
    pub(super) fn add(&mut self, write: &Write, cost: &Cost) {
        self.operations += 1;
        self.inserts += u64::from(write.is_insert);
        if write.is_insert && cost.inserted > 1 {
            self.batches += 1;
            self.batched = self.batched.saturating_add(cost.inserted);
        }
        self.inserted = self.inserted.saturating_add(cost.inserted);
        self.deleted = self.deleted.saturating_add(cost.deleted);
        if cost.modified > 0 {
            self.add_changed(&write.paths, cost.modified);
        }
    }

    /// Past the bound, the paths that sort last count as unknown, whenever they came.
    pub(super) fn add_changed(&mut self, paths: &[String], documents: u64) {
        if let Some(total) = self.changed.get_mut(paths) {
            *total = total.saturating_add(documents);
            return;
        }
        self.changed.insert(paths.to_vec(), documents);
        if self.changed.len() > MAX_LISTED
            && let Some((_, unlisted)) = self.changed.pop_last()
        {
            self.add_changed(&[], unlisted);
        }
    }

    /// Past the bound the longest paths go, since those are the likeliest to hold data.
    pub(super) fn add_arrays(&mut self, paths: BTreeSet<String>) {
        self.array_paths.extend(paths);
        if self.array_paths.len() > MAX_LISTED {
            let mut all = Vec::from_iter(std::mem::take(&mut self.array_paths));
            all.sort_by_key(|path| (value::steps(path).count(), path.len()));
            self.array_paths.extend(all.into_iter().take(MAX_LISTED));
        }
    }
}

/// What all the writes of one form have in common.
#[derive(Clone, Debug)]
pub(super) struct Write {
    pub namespace: String,
    pub is_insert: bool,
    /// What it changes, sorted. It is empty if that may be anything.
    pub paths: Vec<String>,
}

/// The updates in a command or a statement, each a document or a pipeline.
fn updates(command: &Document) -> Vec<&Bson> {
    let own = ["u", "updateMods", "update"].into_iter().filter_map(|name| command.get(name));
    let own = own.filter(|update| matches!(update, Bson::Document(_) | Bson::Array(_)));
    own.chain(documents_at(command, "updates").filter_map(|statement| statement.get("u"))).collect()
}

/// An update's operators, unless it is a replacement or a pipeline.
fn operators(update: &Bson) -> Option<&Document> {
    let is_operator = |name: &String| name.starts_with('$');
    update.as_document().filter(|update| !update.is_empty() && update.keys().all(is_operator))
}

/// The sorted paths that a command's updates write, or none if they may write any.
pub(super) fn changed_paths(command: &Document) -> Vec<String> {
    let mut paths = BTreeSet::new();
    for update in updates(command) {
        let Some(operators) = operators(update) else { return Vec::new() };
        for (operator, fields) in operators.iter().filter(|(name, _)| *name != "$setOnInsert") {
            let Some(fields) = fields.as_document() else { continue };
            paths.extend(fields.keys().map(|path| without_positions(path)));
            if operator == "$rename" {
                paths.extend(fields.values().filter_map(Bson::as_str).map(without_positions));
            }
        }
    }
    paths.into_iter().collect()
}

/// The paths that a command's updates and documents show to be arrays.
pub(super) fn array_paths(command: &Document) -> BTreeSet<String> {
    let mut arrays = BTreeSet::new();
    let inserted = documents_at(command, "documents").chain(command.get_document("document").ok());
    for document in inserted {
        add_arrays_in_fields("", document, &mut arrays);
    }
    for update in updates(command) {
        match (operators(update), update) {
            (Some(operators), _) => add_arrays_of_operators(operators, &mut arrays),
            (None, Bson::Document(whole)) => add_arrays_in_fields("", whole, &mut arrays),
            _ => {}
        }
    }
    arrays
}

fn add_arrays_of_operators(operators: &Document, arrays: &mut BTreeSet<String>) {
    for (operator, fields) in operators {
        let Some(fields) = fields.as_document() else { continue };
        for (path, value) in fields {
            // A number does not show an array, since it may as well be a key of a document.
            for (at, _) in path.match_indices(".$") {
                arrays.insert(without_positions(&path[..at]));
            }
            if ARRAY_OPERATORS.contains(&operator.as_str()) {
                arrays.insert(without_positions(path));
            } else if matches!(operator.as_str(), "$set" | "$setOnInsert") {
                add_arrays_in(path, value, arrays);
            }
        }
    }
}

fn add_arrays_in_fields(parent: &str, document: &Document, arrays: &mut BTreeSet<String>) {
    let dot = if parent.is_empty() { "" } else { "." };
    for (name, value) in document {
        if matches!(value, Bson::Document(_) | Bson::Array(_)) {
            add_arrays_in(&format!("{parent}{dot}{name}"), value, arrays);
        }
    }
}

fn add_arrays_in(path: &str, value: &Bson, arrays: &mut BTreeSet<String>) {
    match value {
        Bson::Document(inner) => add_arrays_in_fields(path, inner, arrays),
        Bson::Array(items) => {
            arrays.insert(without_positions(path));
            for item in items.iter().filter_map(Bson::as_document) {
                add_arrays_in_fields(path, item, arrays);
            }
        }
        _ => {}
    }
}

fn without_positions(path: &str) -> String {
    let is_position =
        |step: &str| step.starts_with('$') || step.bytes().all(|byte| byte.is_ascii_digit());
    let steps = path.split('.').enumerate().filter(|(at, step)| *at == 0 || !is_position(step));
    steps.map(|(_, step)| step).collect::<Vec<_>>().join(".")
}
