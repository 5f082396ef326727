//! A call as mongosh takes it.

use std::fmt;

use bson::{Bson, Document};

use super::Call;
use crate::{
    syntax::{field_name, on_collection, print, print_document},
    value::{self, documents_at},
};

/// The options of a `find` that are written as its cursor's methods.
const CHAINED: [&str; 5] = ["sort", "skip", "limit", "hint", "collation"];
/// Names that mean something else after `db.`.
const DATABASE_MEMBERS: [&str; 8] =
    ["aggregate", "auth", "hello", "help", "logout", "stats", "version", "watch"];

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("db")?;
        if let Some(database) = &self.database {
            write!(f, ".getSiblingDB({})", print(&database.as_str().into()))?;
        }
        match method_call(&self.command) {
            Some(call) => write!(f, "{}.{call}", accessor(self.collection().unwrap_or_default())),
            None => write!(f, ".runCommand({})", print_document(&self.command)),
        }
    }
}

/// What follows `db` to name a collection. The shell's own members have capitals, but for a few.
fn accessor(collection: &str) -> String {
    let is_plain = field_name(collection) == collection
        && collection.starts_with(|c: char| c.is_ascii_lowercase())
        && !collection.contains(|c: char| c.is_ascii_uppercase())
        && !DATABASE_MEMBERS.contains(&collection);
    if is_plain {
        format!(".{collection}")
    } else {
        on_collection(collection).replacen("db", "", 1)
    }
}

/// The collection's method that sends this command, if one does.
fn method_call(command: &Document) -> Option<String> {
    let operation = command.keys().next()?.as_str();
    let mut options: Document = command.clone().into_iter().skip(1).collect();
    match operation {
        "find" => Some(find(options)),
        "aggregate" => {
            if options.get_document("cursor").is_ok_and(Document::is_empty) {
                options.remove("cursor");
            }
            Some(invocation("aggregate", &["pipeline"], options))
        }
        "count" => Some(invocation("count", &["query"], options)),
        "distinct" => Some(invocation("distinct", &["key", "query"], options)),
        "update" => update(with_only_statement(options, "updates")?),
        "delete" => delete(with_only_statement(options, "deletes")?),
        _ => Some(invocation(operation, &[], options)),
    }
}

/// A call with these fields as its first arguments, and any others as its options.
fn invocation(method: &str, positional: &[&str], mut fields: Document) -> String {
    let mut arguments: Vec<String> = Vec::new();
    for name in positional {
        arguments.push(print(&fields.remove(name).unwrap_or_else(|| Document::new().into())));
    }
    if !fields.is_empty() {
        let as_in_a_driver = |(name, value): (String, Bson)| (name.replace("$read", "read"), value);
        arguments.push(print_document(&fields.into_iter().map(as_in_a_driver).collect()));
    }
    format!("{method}({})", arguments.join(", "))
}

fn find(mut fields: Document) -> String {
    let is_one = value::count_at(&fields, "limit") == Some(1)
        && matches!(fields.get_bool("singleBatch"), Ok(true));
    let mut chained = String::new();
    if is_one {
        fields.remove("limit");
        fields.remove("singleBatch");
    } else {
        for name in CHAINED {
            if let Some(value) = fields.remove(name) {
                chained += &format!(".{name}({})", print(&value));
            }
        }
    }
    let positional: &[&str] =
        if fields.len() > 1 { &["filter", "projection"] } else { &["filter"] };
    invocation(if is_one { "findOne" } else { "find" }, positional, fields) + &chained
}

/// The fields of a write and of its statement together, if it has just one.
fn with_only_statement(mut fields: Document, list: &str) -> Option<Document> {
    let [mut statement] =
        documents_at(&fields, list).cloned().collect::<Vec<_>>().try_into().ok()?;
    fields.remove(list);
    statement.extend(fields);
    Some(statement)
}

fn update(mut fields: Document) -> Option<String> {
    let is_operator = |name: &String| name.starts_with('$');
    let replaces = fields.get_document("u").is_ok_and(|change| !change.keys().any(is_operator));
    let method = match (fields.remove("multi")?.as_bool()?, replaces) {
        (true, _) => "updateMany",
        (false, true) => "replaceOne",
        (false, false) => "updateOne",
    };
    Some(invocation(method, &["q", "u"], fields))
}

fn delete(mut fields: Document) -> Option<String> {
    let method = match value::integer(&fields.remove("limit")?)? {
        0 => "deleteMany",
        1 => "deleteOne",
        _ => return None,
    };
    Some(invocation(method, &["q"], fields))
}
