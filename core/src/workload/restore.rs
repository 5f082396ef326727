//! Puts a record into the form that a server writes today, so that one reader serves them all.

use bson::{Bson, Document, doc};

use crate::value::{self, documents_at};

/// The fields that name a command. `findAndModify` has an `update` of its own, so it comes first.
const COMMAND_NAMES: [&str; 10] = [
    "findAndModify",
    "findandmodify",
    "find",
    "aggregate",
    "count",
    "distinct",
    "insert",
    "update",
    "delete",
    "q",
];
/// The profiler's counters before MongoDB 3.2, each with its name since.
const RENAMED_COUNTERS: [(&str, &str); 3] = [
    ("nscanned", "keysExamined"),
    ("nscannedObjects", "docsExamined"),
    ("scanAndOrder", "hasSortStage"),
];

pub(super) struct Restored {
    /// Whether the order of a sort's or a hint's fields is no longer known.
    pub has_lost_order: bool,
    /// Whether the quick reader would take another record of this form for what it is.
    pub can_be_remembered: bool,
}

pub(super) fn restore(record: &mut Document) -> Restored {
    if record.contains_key("op") {
        modernise(record);
        return unsort(record);
    }
    if !record.contains_key("msg") {
        // Atlas shows a slow query's `attr` alone.
        if is_slow_query(record) {
            *record = doc! { "attr": std::mem::take(record) };
        }
        if record.get_document("attr").is_ok_and(is_slow_query) {
            record.insert("msg", "Slow query");
        }
    }
    match record.get_document_mut("attr") {
        Ok(fields) => unsort(fields),
        Err(_) => Restored { has_lost_order: false, can_be_remembered: true },
    }
}

fn is_slow_query(fields: &Document) -> bool {
    fields.get_str("ns").is_ok() && fields.get_document("command").is_ok()
}

/// Moves each command's name back to the front, where a tool such as `jq -S` has sorted the keys.
fn unsort(fields: &mut Document) -> Restored {
    let mut restored = Restored { has_lost_order: false, can_be_remembered: true };
    // A server writes `ns` before `command`, so its own keys are never in order.
    if !fields.keys().is_sorted() {
        return restored;
    }
    for field in ["command", "originatingCommand"] {
        let Ok(command) = fields.get_document_mut(field) else { continue };
        if !command.keys().is_sorted() {
            continue;
        }
        if let Some(name) = COMMAND_NAMES.into_iter().find(|name| command.contains_key(name)) {
            let mut named = doc! { name: command.remove(name) };
            named.extend(std::mem::take(command));
            *command = named;
        }
        restored.has_lost_order |= depends_on_order(command);
        let has_statements = command.contains_key("updates") || command.contains_key("deletes");
        restored.can_be_remembered &= !restored.has_lost_order && !has_statements;
    }
    restored
}

fn depends_on_order(command: &Document) -> bool {
    let has_several =
        |holder: &Document, name| holder.get_document(name).is_ok_and(|keys| keys.len() > 1);
    has_several(command, "sort")
        || has_several(command, "hint")
        || documents_at(command, "pipeline").any(|stage| has_several(stage, "$sort"))
}

/// Gives an entry of the profiler from before MongoDB 3.6 its `command`, counters and namespace.
fn modernise(entry: &mut Document) {
    for (old, new) in RENAMED_COUNTERS {
        if let Some(count) = entry.remove(old) {
            entry.insert(new, count);
        }
    }
    let namespace = entry.get_str("ns").unwrap_or_default().to_owned();
    let Some((database, collection)) = namespace.split_once('.') else { return };
    if !entry.contains_key("command")
        && let Some(command) = old_command(entry, collection)
    {
        entry.insert("command", command);
    }
    if collection == "$cmd"
        && let Ok(command) = entry.get_document("command")
        && let Some((name, Bson::String(target))) = command.iter().next()
        && matches!(
            name.as_str(),
            "count" | "distinct" | "aggregate" | "findAndModify" | "findandmodify"
        )
    {
        entry.insert("ns", format!("{database}.{target}"));
    }
}

fn old_command(entry: &Document, collection: &str) -> Option<Document> {
    let operation = entry.get_str("op").ok()?;
    if operation == "insert" {
        return Some(doc! { "insert": collection });
    }
    let query =
        entry.get_document("query").ok().filter(|query| !query.contains_key("$truncated"))?;
    match operation {
        "query" if matches!(query.get_str("find"), Ok(name) if name == collection) => {
            Some(query.clone())
        }
        "query" => Some(old_find(entry, query, collection)),
        // These entries do not say whether the write was for one document or for all.
        "update" => Some(doc! { "q": query, "multi": true }),
        "remove" => Some(doc! { "q": query, "limit": 0 }),
        _ => None,
    }
}

/// Before MongoDB 3.2, a query is its filter alone, or a wrapper that also holds its sort.
fn old_find(entry: &Document, query: &Document, collection: &str) -> Document {
    let part = |name: &str| query.get(format!("${name}")).or(query.get(name));
    let Some(Bson::Document(filter)) = part("query") else {
        return with_skip(doc! { "find": collection, "filter": query }, entry);
    };
    let mut command = doc! { "find": collection, "filter": filter };
    for (old, new) in [("orderby", "sort"), ("hint", "hint")] {
        if let Some(value) = part(old) {
            command.insert(new, value);
        }
    }
    with_skip(command, entry)
}

fn with_skip(mut command: Document, entry: &Document) -> Document {
    if let Some(skip) = entry.get("ntoskip").filter(|skip| value::truthy(skip)) {
        command.insert("skip", skip);
    }
    command
}
