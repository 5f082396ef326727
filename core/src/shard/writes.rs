//! The writes that a key would refuse, or make dearer.

use bson::{Bson, Document};

use super::{bounds::Routable, route::Reach};
use crate::{
    finding::{Finding, finding},
    index::Index,
    query,
    target::Version,
    value,
    workload::Run,
};

/// From this version a mongos first looks on every shard for the document of a single write.
const WRITES_WITHOUT_THE_KEY: Version = Version(7, 1);
/// The stages that say what a document keeps, and not what changes in it.
const RESHAPING: [&str; 3] = ["$project", "$replaceRoot", "$replaceWith"];

/// The most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trouble {
    UpsertFails,
    SingleWriteFails,
    ChangeOfManyFails,
    ChangeWithoutKeyFails,
    UpsertLacksKey,
    ChangesKey,
    LooksEverywhere,
}

/// One `update`, `delete` or `findAndModify`.
pub(super) struct Write<'a> {
    run: &'a Run,
    update: Option<&'a Bson>,
    is_upsert: bool,
    is_single: bool,
}

/// One path that an update's operator or stage writes.
struct Written<'a> {
    path: &'a str,
    operator: &'a str,
    operand: &'a Bson,
}

impl<'a> Write<'a> {
    pub(super) fn of(run: &'a Run) -> Option<Write<'a>> {
        let is_write = matches!(run.query.operation, "update" | "delete" | "findAndModify");
        // A `$merge` logs its own writes, to which a mongos would add the key.
        let is_write = is_write && !run.command.contains_key("upsertSupplied");
        let mut updates =
            ["u", "updateMods", "update"].into_iter().filter_map(|name| run.command.get(name));
        is_write.then(|| Write {
            run,
            update: updates.find(|update| matches!(update, Bson::Document(_) | Bson::Array(_))),
            is_upsert: run.command.get("upsert").is_some_and(value::truthy),
            is_single: run.query.limit.is_some(),
        })
    }

    fn replacement(&self) -> Option<&'a Document> {
        let whole = self.update?.as_document()?;
        let is_whole = !whole.keys().any(|name| name.starts_with('$')) && !self.run.is_truncated;
        is_whole.then_some(whole)
    }

    /// Whether a mongos finds the shard by the new document, where the filter does not tell it.
    pub(super) fn is_routed_by_replacement(&self, filter: &Routable, version: Version) -> bool {
        let is_looked_for = version >= WRITES_WITHOUT_THE_KEY && !filter.pins("_id");
        self.run.query.operation == "update" && self.replacement().is_some() && !is_looked_for
    }

    pub(super) fn troubles(
        &self,
        filter: &Routable,
        key: &Index,
        reach: Reach,
        version: Version,
    ) -> Vec<Trouble> {
        let names_key = key.paths().all(|path| filter.pins(path));
        let is_old = version < WRITES_WITHOUT_THE_KEY;
        let mut troubles = Vec::new();
        if key.paths().any(|path| self.changes(path)) {
            troubles.push(if !self.is_single {
                Trouble::ChangeOfManyFails
            } else if is_old && !names_key {
                Trouble::ChangeWithoutKeyFails
            } else {
                Trouble::ChangesKey
            });
        }
        if !names_key {
            troubles.extend(self.without_key(filter, key, reach, is_old));
        }
        troubles
    }

    fn without_key(
        &self,
        filter: &Routable,
        key: &Index,
        reach: Reach,
        is_old: bool,
    ) -> Option<Trouble> {
        if self.is_upsert {
            if is_old || !self.is_single {
                return Some(Trouble::UpsertFails);
            }
            // The server makes up an `_id` for a new document.
            let is_given = |path| path == "_id" || filter.pins(path) || self.gives(path);
            if !key.paths().all(is_given) {
                return Some(Trouble::UpsertLacksKey);
            }
        }
        let is_by_id = filter.pins("_id") && self.run.query.operation != "findAndModify";
        if !self.is_single || reach == Reach::One || (is_by_id && !self.is_upsert) {
            return None;
        }
        Some(if is_old { Trouble::SingleWriteFails } else { Trouble::LooksEverywhere })
    }

    /// The update's operators, or its pipeline's stages.
    fn steps(&self) -> impl Iterator<Item = (&'a str, &'a Bson)> {
        let steps = self.update.map(value::one_or_many).unwrap_or_default();
        let named = steps.iter().filter_map(Bson::as_document).flatten();
        named.map(|(name, body)| (name.as_str(), body)).filter(|(name, _)| name.starts_with('$'))
    }

    fn written(&self) -> Vec<Written<'a>> {
        let mut written = Vec::new();
        for (operator, body) in self.steps().filter(|(name, _)| !RESHAPING.contains(name)) {
            let named = value::one_or_many(body).iter().filter_map(Bson::as_str);
            written.extend(named.map(|path| Written { path, operator, operand: body }));
            for (path, operand) in body.as_document().into_iter().flatten() {
                written.push(Written { path, operator, operand });
                let renamed = operand.as_str().filter(|_| operator == "$rename");
                written.extend(renamed.map(|path| Written { path, operator, operand }));
            }
        }
        written
    }

    /// Whether a document that it inserts has a value at this path.
    fn gives(&self, path: &str) -> bool {
        self.replacement().is_some_and(|whole| value::at(whole, path).is_some())
            || self.written().iter().any(|written| value::overlap(written.path, path))
    }

    /// Whether it may give a stored document another value at this path. `_id` never changes.
    fn changes(&self, path: &str) -> bool {
        if value::within(path, "_id") {
            return false;
        }
        let old = query::pinned(&self.run.query.filter, path);
        let is_kept =
            |new: Option<&Bson>| old.zip(new).is_some_and(|(old, new)| value::equal(old, new));
        if let Some(whole) = self.replacement() {
            // A document that is read and saved again nearly always keeps its key.
            let new = value::at(whole, path);
            return new.is_none() || (old.is_some() && !is_kept(new));
        }
        if self.steps().any(|(stage, body)| loses(stage, body, path)) {
            return true;
        }
        self.written().into_iter().any(|Written { path: written, operator, operand }| {
            let new = match value::below(path, written) {
                Some(below) => operand.as_document().and_then(|parent| value::at(parent, below)),
                None => Some(operand),
            };
            value::overlap(written, path)
                && operator != "$setOnInsert"
                && !(operator == "$set" && is_kept(new))
        })
    }
}

/// Whether a stage builds a new document without the old value at this path. One that computes the
/// whole document, as with `$mergeObjects`, is taken to keep it.
fn loses(stage: &str, body: &Bson, path: &str) -> bool {
    let Some(mut fields) = body.as_document().filter(|_| RESHAPING.contains(&stage)) else {
        return false;
    };
    if stage == "$replaceRoot" {
        let Ok(root) = fields.get_document("newRoot") else { return false };
        fields = root;
    }
    let is_flag = |rule: &Bson| stage == "$project" && value::is_flag(rule);
    let Some((name, rule)) = fields.iter().find(|(name, _)| value::overlap(name, path)) else {
        // Beside other rules, `_id: 0` does not make a projection one that excludes.
        let excludes = fields.iter().any(|(name, rule)| {
            is_flag(rule) && !value::truthy(rule) && (name != "_id" || fields.len() == 1)
        });
        return !excludes && !fields.keys().any(|name| name.starts_with('$'));
    };
    let is_copied = rule.as_str().and_then(|from| from.strip_prefix('$')) == Some(name);
    !(is_copied || (is_flag(rule) && value::truthy(rule)))
}

impl Trouble {
    /// `shapes` names those that have this trouble.
    pub(super) fn finding(self, shapes: &str, version: Version) -> Finding {
        let add_key = "add the key's fields to the filter";
        let found = match self {
            Trouble::UpsertFails => finding!(
                Error,
                WriteWithoutKey,
                "an upsert that does not name the whole key fails on MongoDB {version}: {shapes}"
            ),
            Trouble::SingleWriteFails => finding!(
                Error,
                WriteWithoutKey,
                "a write of one document that could be on several shards fails on MongoDB {version}: {shapes}"
            ),
            Trouble::ChangeOfManyFails => finding!(
                Error,
                KeyChanges,
                "an update of many documents fails if it changes the key: {shapes}"
            ),
            Trouble::ChangeWithoutKeyFails => finding!(
                Error,
                KeyChanges,
                "an update that changes the key without naming its old value fails on MongoDB {version}: {shapes}"
            ),
            Trouble::UpsertLacksKey => finding!(
                Warning,
                WriteWithoutKey,
                "an upsert would insert a document that lacks the key: {shapes}"
            ),
            Trouble::ChangesKey => finding!(
                Warning,
                KeyChanges,
                "an update that changes the key may move its document to another shard, and needs a retryable write or a transaction: {shapes}"
            ),
            Trouble::LooksEverywhere => finding!(
                Warning,
                WriteWithoutKey,
                "a write of one document must first look for it on several shards: {shapes}"
            ),
        };
        match self {
            Trouble::SingleWriteFails => found.with_hint(format!("{add_key}, or upgrade to 8.0")),
            Trouble::ChangeOfManyFails => {
                found.with_hint("update them one at a time, or choose a key that never changes")
            }
            Trouble::ChangesKey => found.with_hint("choose a key that never changes"),
            _ => found.with_hint(add_key),
        }
    }
}
