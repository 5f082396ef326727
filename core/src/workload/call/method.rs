//! A collection's methods, and the command that each sends.

use bson::{Bson, Document, doc};

use super::{
    Call,
    command::{self, AGGREGATE, COUNT, DELETE, DISTINCT, FIND, FIND_AND_MODIFY, Form, UPDATE},
    option,
};
use crate::{
    error::{Result, error},
    syntax::Arguments,
    value::{self, FromValue},
};

/// The parameter that is a document of further options.
const OPTIONS: &str = "options";

pub(super) struct Method {
    /// As mongosh spells it.
    pub name: &'static str,
    form: &'static Form,
    /// What each positional argument is in mongosh.
    parameters: &'static [&'static str],
}

const fn method(
    name: &'static str,
    form: &'static Form,
    parameters: &'static [&'static str],
) -> Method {
    Method { name, form, parameters }
}

pub(super) const METHODS: [Method; 18] = [
    method("find", &FIND, &["filter", "projection", OPTIONS]),
    method("findOne", &FIND, &["filter", "projection", OPTIONS]),
    method("aggregate", &AGGREGATE, &["pipeline", OPTIONS]),
    method("count", &COUNT, &["filter", OPTIONS]),
    method("countDocuments", &COUNT, &["filter", OPTIONS]),
    method("estimatedDocumentCount", &COUNT, &[OPTIONS]),
    method("distinct", &DISTINCT, &["key", "filter", OPTIONS]),
    method("update", &UPDATE, &["filter", "update", OPTIONS]),
    method("updateOne", &UPDATE, &["filter", "update", OPTIONS]),
    method("updateMany", &UPDATE, &["filter", "update", OPTIONS]),
    method("replaceOne", &UPDATE, &["filter", "update", OPTIONS]),
    method("remove", &DELETE, &["filter", OPTIONS]),
    method("deleteOne", &DELETE, &["filter", OPTIONS]),
    method("deleteMany", &DELETE, &["filter", OPTIONS]),
    method("findAndModify", &FIND_AND_MODIFY, &[OPTIONS]),
    method("findOneAndUpdate", &FIND_AND_MODIFY, &["filter", "update", OPTIONS]),
    method("findOneAndReplace", &FIND_AND_MODIFY, &["filter", "update", OPTIONS]),
    method("findOneAndDelete", &FIND_AND_MODIFY, &["filter", OPTIONS]),
];

/// Whose rules say what a positional argument is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Shell,
    Python,
    Node,
    /// A variable in JavaScript, or in Python that shows no sign of itself.
    Unsure {
        is_awaited: bool,
    },
}

/// Whether two names differ only as `max_time_ms` and `maxTimeMS` do.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.replace('_', "").to_lowercase();
    letters(a) == letters(b)
}

impl Method {
    pub(super) fn named(name: &str) -> Option<&'static Method> {
        METHODS.iter().find(|method| same_name(method.name, name))
    }

    fn parameters(&self, dialect: Dialect, given: &[Bson]) -> &'static [&'static str] {
        let is_flag = |at: usize| matches!(given.get(at), Some(Bson::Boolean(_)));
        match (self.name, dialect) {
            ("find" | "findOne", _) if second_is_options(dialect, given) => &["filter", OPTIONS],
            ("find" | "findOne", _) if given.get(2).and_then(value::integer).is_some() => {
                &["filter", "projection", "skip", "limit"]
            }
            ("update", _) if is_flag(2) => &["filter", "update", "upsert", "multi"],
            ("updateOne" | "updateMany" | "replaceOne", _) if is_flag(2) => {
                &["filter", "update", "upsert"]
            }
            ("remove", _) if is_flag(1) => &["filter", "justOne"],
            ("findOneAndUpdate" | "findOneAndReplace", Dialect::Python) => {
                &["filter", "update", "projection", "sort", "upsert", "returnDocument"]
            }
            ("findOneAndDelete", Dialect::Python) => &["filter", "projection", "sort"],
            _ => self.parameters,
        }
    }
}

/// The second argument of `find` is a projection, except in Node's driver.
fn second_is_options(dialect: Dialect, given: &[Bson]) -> bool {
    let [_, Bson::Document(second)] = given else { return false };
    match dialect {
        Dialect::Node => true,
        Dialect::Shell | Dialect::Python => false,
        Dialect::Unsure { is_awaited } => {
            let is_option = |name: &String| FIND.fields().contains(&name.as_str());
            let could_project =
                |value| matches!(value::integer(value), Some(0 | 1)) || value.as_bool().is_some();
            second.keys().all(is_option) && (is_awaited || !second.values().all(could_project))
        }
    }
}

/// A command while its call is being read.
pub(super) struct Draft {
    method: &'static Method,
    /// The command's fields and its statement's, under the server's names.
    fields: Document,
}

impl Draft {
    pub(super) fn new(
        method: &'static Method,
        arguments: &Arguments,
        dialect: Dialect,
    ) -> Result<Draft> {
        let mut draft = Draft { method, fields: Document::new() };
        let mut given = arguments.positional.clone();
        // mongosh also takes the stages one by one.
        if method.name == "aggregate"
            && given.first().is_none_or(|first| first.as_document().is_some())
        {
            given = vec![given.into()];
        }
        let parameters = method.parameters(dialect, &given);
        if given.len() > parameters.len() {
            let expected = parameters.join(", ");
            return Err(error!(
                BadArgument,
                "too many arguments for `{}({expected})`", method.name
            ));
        }
        for (parameter, value) in parameters.iter().zip(given) {
            match *parameter {
                _ if option::is_absent(&value) => {}
                OPTIONS => draft.set_all(Document::from_value(value)?)?,
                // `findOne` takes an id in the place of a filter.
                "filter" if method.name == "findOne" && value.as_document().is_none() => {
                    draft.set("filter", doc! { "_id": value }.into())?
                }
                _ => draft.set(parameter, value)?,
            }
        }
        draft.set_all(arguments.keywords.clone())?;
        Ok(draft)
    }

    pub(super) fn method_name(&self) -> &'static str {
        self.method.name
    }

    pub(super) fn set_all(&mut self, options: Document) -> Result<()> {
        options.into_iter().try_for_each(|(name, value)| self.set(&name, value))
    }

    /// Sets an option, which may have any driver's name for it. The last value stands, as on a cursor.
    pub(super) fn set(&mut self, name: &str, value: Bson) -> Result<()> {
        let form = self.method.form;
        let is = |known: &str| same_name(name, known);
        if is("explain") || is("lean") || option::is_absent(&value) {
            return Ok(());
        }
        let (name, value) = match form.name {
            _ if is("filter") => (form.filter.unwrap_or(name), value),
            _ if is("readPreference") => ("$readPreference", value),
            "aggregate" if is("batchSize") => ("cursor", doc! { "batchSize": value }.into()),
            "update" if is("update") || is("replacement") => ("u", value),
            "delete" if is("justOne") => ("limit", i32::from(value::truthy(&value)).into()),
            "findAndModify" if is("replacement") => ("update", value),
            "findAndModify" if is("projection") => ("fields", value),
            "findAndModify" if is("returnDocument") || is("returnNewDocument") => {
                let is_new = value.as_str().map_or(value::truthy(&value), |when| when == "after");
                ("new", is_new.into())
            }
            _ => (name, value),
        };
        let known = [form.statement_fields, &form.fields()].concat();
        let Some(field) = known.iter().find(|field| same_name(field, name)) else {
            return Err(error!(UnknownField, "`{}` has no option `{name}`", self.method.name)
                .suggesting(name, &known));
        };
        // The sign of a limit is read with the whole command.
        let is_negative_limit =
            *field == "limit" && value::integer(&value).is_some_and(i64::is_negative);
        self.fields
            .insert(*field, if is_negative_limit { value } else { option::checked(field, value)? });
        Ok(())
    }

    /// Sets an option through a cursor. That of a pipeline adds a stage for what a stage can do.
    pub(super) fn set_on_cursor(&mut self, name: &str, value: Bson) -> Result<()> {
        let stage = match name {
            "sort" => "$sort",
            "skip" => "$skip",
            "limit" => "$limit",
            "projection" => "$project",
            _ => return self.set(name, value),
        };
        let Ok(stages) = self.fields.get_array_mut("pipeline") else {
            return self.set(name, value);
        };
        stages.push(doc! { stage: option::checked(name, value)? }.into());
        Ok(())
    }

    /// Turns a `find` into the command that its cursor's `count` or `distinct` sends in its place.
    pub(super) fn into_other(
        self,
        method: &'static Method,
        arguments: &Arguments,
    ) -> Result<Draft> {
        let mut other = Draft::new(method, arguments, Dialect::Shell)?;
        for (name, value) in self.fields {
            if name == "filter" || method.form.fields().contains(&name.as_str()) {
                other.set(&name, value)?;
            }
        }
        Ok(other)
    }

    pub(super) fn finish(self, collection: &str) -> Result<Call> {
        let Draft { method, mut fields } = self;
        match method.name {
            "findOne" => fields.extend(doc! { "limit": 1, "singleBatch": true }),
            "updateMany" => fields.extend(doc! { "multi": true }),
            "deleteOne" => fields.extend(doc! { "limit": 1 }),
            "deleteMany" | "remove" if !fields.contains_key("limit") => {
                fields.extend(doc! { "limit": 0 })
            }
            "findOneAndDelete" => fields.extend(doc! { "remove": true }),
            "countDocuments" => return command::read(counting_pipeline(collection, fields)),
            _ => {}
        }
        if method.parameters.contains(&"update")
            && !fields.contains_key("u")
            && !fields.contains_key("update")
        {
            return Err(error!(
                MissingField,
                "`{}` needs a filter, and then the change to make", method.name
            ));
        }
        let mut command = doc! { method.form.name: collection };
        if let Some(list) = method.form.statements() {
            let mut statement = doc! { "q": {} };
            for name in method.form.statement_fields {
                if let Some(value) = fields.remove(name) {
                    statement.insert(*name, value);
                }
            }
            command.insert(list, vec![statement]);
        }
        command.extend(fields);
        command::read(command)
    }
}

/// The `aggregate` that drivers send for `countDocuments`.
fn counting_pipeline(collection: &str, mut fields: Document) -> Document {
    let mut stages =
        vec![doc! { "$match": fields.remove("query").unwrap_or_else(|| doc! {}.into()) }];
    for name in ["skip", "limit"] {
        if let Some(count) = fields.remove(name).filter(value::truthy) {
            stages.push(doc! { format!("${name}"): count });
        }
    }
    stages.push(doc! { "$group": { "_id": 1, "n": { "$sum": 1 } } });
    let mut command = doc! { "aggregate": collection, "pipeline": stages };
    command.extend(fields);
    command
}
