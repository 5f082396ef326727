//! The commands that hold a query, and the one form in which a [`Call`] keeps each.

use bson::{Bson, Document, doc};

use super::{Call, option};
use crate::{
    error::{Error, Result, error},
    value::{self, FromValue},
};

/// A command, and its fields in the order in which they are kept.
pub(super) struct Form {
    pub name: &'static str,
    /// The field without which a document is not this command.
    required: Option<&'static str>,
    /// The field that holds the filter, in the command or in each of its statements.
    pub filter: Option<&'static str>,
    own_fields: &'static [&'static str],
    /// The fields of each statement, which a write lists under `required`.
    pub statement_fields: &'static [&'static str],
}

pub(super) const FIND: Form = Form {
    name: "find",
    required: None,
    filter: Some("filter"),
    own_fields: &[
        "filter",
        "projection",
        "sort",
        "skip",
        "limit",
        "hint",
        "collation",
        "min",
        "max",
        "singleBatch",
        "batchSize",
        "returnKey",
        "showRecordId",
        "tailable",
        "awaitData",
        "noCursorTimeout",
        "allowPartialResults",
        "allowDiskUse",
        "let",
    ],
    statement_fields: &[],
};
pub(super) const AGGREGATE: Form = Form {
    name: "aggregate",
    required: Some("pipeline"),
    filter: None,
    own_fields: &[
        "pipeline",
        "cursor",
        "hint",
        "collation",
        "allowDiskUse",
        "bypassDocumentValidation",
        "let",
    ],
    statement_fields: &[],
};
pub(super) const COUNT: Form = Form {
    name: "count",
    required: None,
    filter: Some("query"),
    own_fields: &["query", "skip", "limit", "hint", "collation"],
    statement_fields: &[],
};
pub(super) const DISTINCT: Form = Form {
    name: "distinct",
    required: Some("key"),
    filter: Some("query"),
    own_fields: &["key", "query", "hint", "collation"],
    statement_fields: &[],
};
pub(super) const UPDATE: Form = Form {
    name: "update",
    required: Some("updates"),
    filter: Some("q"),
    own_fields: &["updates", "ordered", "bypassDocumentValidation", "let"],
    statement_fields: &[
        "q",
        "u",
        "c",
        "multi",
        "upsert",
        "arrayFilters",
        "sort",
        "hint",
        "collation",
    ],
};
pub(super) const DELETE: Form = Form {
    name: "delete",
    required: Some("deletes"),
    filter: Some("q"),
    own_fields: &["deletes", "ordered", "let"],
    statement_fields: &["q", "limit", "hint", "collation"],
};
pub(super) const FIND_AND_MODIFY: Form = Form {
    name: "findAndModify",
    required: None,
    filter: Some("query"),
    own_fields: &[
        "query",
        "sort",
        "update",
        "remove",
        "new",
        "fields",
        "upsert",
        "arrayFilters",
        "hint",
        "collation",
        "bypassDocumentValidation",
        "let",
    ],
    statement_fields: &[],
};
const FORMS: [&Form; 7] =
    [&FIND_AND_MODIFY, &FIND, &AGGREGATE, &COUNT, &DISTINCT, &UPDATE, &DELETE];

/// The fields that any command may have.
const SHARED_FIELDS: [&str; 5] =
    ["comment", "maxTimeMS", "readConcern", "writeConcern", "$readPreference"];
/// What a driver or a mongos adds to a command, beside other names that start with `$`.
const ENVELOPE: [&str; 22] = [
    "lsid",
    "txnNumber",
    "autocommit",
    "startTransaction",
    "stmtId",
    "stmtIds",
    "apiVersion",
    "apiStrict",
    "apiDeprecationErrors",
    "shardVersion",
    "databaseVersion",
    "clientOperationKey",
    "mayBypassWriteBlocking",
    "maxTimeMSOpOnly",
    "runtimeConstants",
    "fromMongos",
    "fromRouter",
    "needsMerge",
    "includeQueryStatsMetrics",
    "explain",
    "verbosity",
    "session",
];

impl Form {
    pub(super) fn named(name: &str) -> Option<&'static Form> {
        FORMS.into_iter().find(|form| form.name == name || form.name.to_lowercase() == name)
    }

    pub(super) fn fields(&self) -> Vec<&'static str> {
        [self.own_fields, &SHARED_FIELDS].concat()
    }

    /// The field that lists a write's statements.
    pub(super) fn statements(&self) -> Option<&'static str> {
        self.required.filter(|_| !self.statement_fields.is_empty())
    }
}

fn is_envelope(name: &str) -> bool {
    ENVELOPE.contains(&name) || (name.starts_with('$') && !SHARED_FIELDS.contains(&name))
}

/// Reads a filter, a pipeline or a command that stands alone.
pub(super) fn of_bare_value(value: Bson) -> Result<Call> {
    match value {
        Bson::Document(command) if is_command(&command) => read(command),
        Bson::Document(stage) if stage.contains_key("$match") => of_bare_value(vec![stage].into()),
        Bson::Document(filter) => read(doc! { "find": "", "filter": filter }),
        Bson::Array(stages) => read(doc! { "aggregate": "", "pipeline": stages }),
        other => Err(Error::expected("a call, a filter, a pipeline or a command", &other)),
    }
}

/// A filter may test a field called `count` or `update`, so the name alone does not decide.
fn is_command(document: &Document) -> bool {
    let Some((name, target)) = document.iter().next() else { return false };
    if document.contains_key("$db") || (name == "insert" && document.contains_key("documents")) {
        return true;
    }
    if let ("explain", Bson::Document(explained)) = (name.as_str(), target) {
        return explained.keys().next().is_some_and(|name| Form::named(name).is_some());
    }
    let Some(form) = Form::named(name) else { return false };
    let is_known = |field: &String| form.fields().contains(&field.as_str());
    match form.required {
        Some(required) => document.contains_key(required),
        None if target.as_str().is_none() => false,
        None => name != "count" || document.len() == 1 || document.keys().any(is_known),
    }
}

pub(super) fn read(mut command: Document) -> Result<Call> {
    value::check_depth(&command)?;
    let mut database = command.get_str("$db").ok().map(str::to_owned);
    if let Ok(explained) = command.get_document("explain") {
        database = database.or(explained.get_str("$db").ok().map(str::to_owned));
        command = explained.clone();
    }
    // A tool that sorts keys moves the command's name from the front.
    let named = command.keys().find_map(|name| Some((name.clone(), Form::named(name)?)));
    let Some((name, form)) = named else {
        let first = command.keys().next().map_or("", String::as_str);
        return Err(error!(BadArgument, "`{first}` is not a command that holds a query")
            .suggesting(first, &FORMS.map(|form| form.name)));
    };
    let Some(Bson::String(collection)) = command.remove(&name) else {
        return Err(error!(BadArgument, "`{name}` must hold the name of a collection"));
    };
    let given = command.into_iter().filter(|(name, _)| !is_envelope(name)).collect();
    let mut command = doc! { form.name: &collection };
    command.extend(fields_of(form, given)?);
    Ok(Call { database, collection: Some(collection).filter(|name| !name.is_empty()), command })
}

fn fields_of(form: &Form, mut given: Document) -> Result<Document> {
    if let Some(required) =
        form.required.filter(|name| given.get(name).is_none_or(option::is_absent))
    {
        return Err(error!(MissingField, "`{}` needs `{required}`", form.name));
    }
    if let Some(list) = form.statements() {
        let statements = Vec::<Document>::from_value(given.remove(list).unwrap_or_default())?;
        if statements.is_empty() {
            return Err(error!(BadArgument, "`{list}` is empty"));
        }
        let checked = statements.into_iter().map(|statement| statement_of(form, statement));
        given.insert(list, checked.collect::<Result<Vec<_>>>()?);
    } else if let Some(filter) = form.filter {
        default_to(&mut given, filter, doc! {});
    } else {
        default_to(&mut given, "cursor", doc! {});
    }
    // A negative limit asks for one batch of that size.
    if let Some(limit) = given.get("limit").and_then(value::integer).filter(|limit| *limit < 0) {
        given.insert("limit", limit.saturating_neg());
        if form.name == FIND.name {
            given.insert("singleBatch", true);
        }
    }
    let fields = in_order(given, &form.fields())?;
    Ok(fields.into_iter().filter(|(name, value)| !option::changes_nothing(name, value)).collect())
}

fn statement_of(form: &Form, mut statement: Document) -> Result<Document> {
    let required = if form.name == UPDATE.name { ["q", "u"] } else { ["q", "limit"] };
    if let Some(name) =
        required.iter().find(|name| statement.get(name).is_none_or(option::is_absent))
    {
        return Err(error!(MissingField, "each statement of `{}` needs `{name}`", form.name));
    }
    if form.name == UPDATE.name {
        default_to(&mut statement, "multi", false);
    }
    in_order(statement, form.statement_fields)
}

fn default_to(fields: &mut Document, name: &str, default: impl Into<Bson>) {
    if fields.get(name).is_none_or(option::is_absent) {
        fields.insert(name, default);
    }
}

/// The fields that have a value, each checked, in the order of `known`.
fn in_order(mut given: Document, known: &[&str]) -> Result<Document> {
    if let Some(name) = given.keys().find(|name| !known.contains(&name.as_str())) {
        return Err(error!(UnknownField, "unknown field `{name}`").suggesting(name, known));
    }
    let mut fields = Document::new();
    for name in known {
        if let Some(value) = given.remove(name).filter(|value| !option::is_absent(value)) {
            fields.insert(*name, option::checked(name, value)?);
        }
    }
    Ok(fields)
}
