//! The fields of a model file, version 1.

use std::{collections::HashSet, time::Duration};

use bson::{Bson, Document, doc};

use super::{Collection, Derived, PrimaryKey};
use crate::{
    error::{Result, error},
    index::{Index, Kind},
    syntax,
    time::TimeKey,
    value::{self, Fields, FromValue},
};

/// The only version of the file's format so far.
const FORMAT: i64 = 1;
/// How a path may end although it has a `$`: as a wildcard, or in a field of a DBRef.
const DOLLAR_ENDINGS: [&str; 4] = [".$**", ".$id", ".$ref", ".$db"];

pub(super) fn collections(document: Document) -> Result<Vec<Collection>> {
    if document.get("version").is_some_and(|version| value::integer(version) != Some(FORMAT)) {
        return Err(error!(BadFormat, "this release reads models of version 1")
            .with_hint("write `version = 1`, or upgrade keywise")
            .within("version"));
    }
    let mut fields = Fields::new(document, &["version", "collections"])?;
    fields
        .required::<Bson>("version")
        .map_err(|error| error.with_hint("start the file with `version = 1`"))?;
    let mut collections = Vec::new();
    for (name, table) in fields.or_default::<Document>("collections")? {
        let read = collection(&name, table);
        collections.push(read.map_err(|error| error.within(name).within("collections"))?);
    }
    Ok(collections)
}

fn collection(name: &str, table: Bson) -> Result<Collection> {
    if name.is_empty() || name.contains(['$', '\0']) {
        return Err(error!(BadModel, "{name:?} cannot name a collection"));
    }
    let mut fields =
        Fields::new(table, &["keys", "indexes", "primary_key", "shard_key", "time", "derived"])?;
    let primary_key: Option<PrimaryKey> = fields.optional("primary_key")?;
    let sharded_by = match (&primary_key, fields.optional("shard_key")?) {
        (Some(_), Some(_)) => Err(error!(BadModel, "a primary key's partition is the shard key")
            .with_hint("remove `shard_key`")),
        (_, Some(fields)) => shard_key(fields).map(Some),
        (primary, None) => Ok(primary.as_ref().map(PrimaryKey::shard_key)),
    };
    let derived: Vec<Derived> = fields.or_default("derived")?;
    Derived::check_apart(&derived).map_err(|error| error.within("derived"))?;
    let time = fields.optional("time")?.map(TimeKey::declared).transpose();
    let keys: Vec<Paths> = fields.or_default("keys")?;
    let declared: Vec<Declared> = fields.or_default("indexes")?;
    Ok(Collection {
        name: name.to_owned(),
        keys: keys.into_iter().map(|Paths(paths)| paths).collect(),
        declared: declared.into_iter().map(|Declared(index)| index).collect(),
        derived,
        primary_key,
        sharded_by: sharded_by.map_err(|error| error.within("shard_key"))?,
        time: time.map_err(|error| error.within("time"))?,
    })
}

fn shard_key(fields: Bson) -> Result<Index> {
    let key = Index::of_pattern(key_pattern(fields)?.into())?;
    if !key.is_plain() || key.count_of(&Kind::Descending) > 0 {
        return Err(error!(BadModel, "a shard key's fields are ascending or hashed"));
    }
    Ok(key)
}

/// One path, or a list of different ones.
pub(super) struct Paths(pub Vec<String>);

impl FromValue for Paths {
    fn from_value(value: Bson) -> Result<Paths> {
        let paths = one_or_more(value)?;
        paths.iter().try_for_each(|path| value::check_path(path))?;
        check_distinct(paths.iter().map(String::as_str))?;
        Ok(Paths(paths))
    }
}

fn one_or_more(value: Bson) -> Result<Vec<String>> {
    match value {
        Bson::String(one) => Ok(vec![one]),
        Bson::Array(none) if none.is_empty() => Err(error!(BadModel, "name at least one field")),
        several => Vec::from_value(several),
    }
}

fn check_distinct<'a>(paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    for path in paths {
        if !seen.insert(path) {
            return Err(error!(BadModel, "`{path}` appears twice"));
        }
    }
    Ok(())
}

/// An option of an index, which the file and the server may spell differently.
pub(super) struct IndexOption {
    pub in_file: &'static str,
    pub on_server: &'static str,
    form: Form,
}

/// How the file writes an option's value.
#[derive(Clone, Copy)]
enum Form {
    Flag,
    Seconds,
    Literal,
    /// As the server takes it.
    Plain,
}

pub(super) const INDEX_OPTIONS: [IndexOption; 16] = [
    IndexOption { in_file: "unique", on_server: "unique", form: Form::Flag },
    IndexOption { in_file: "sparse", on_server: "sparse", form: Form::Flag },
    IndexOption { in_file: "hidden", on_server: "hidden", form: Form::Flag },
    IndexOption { in_file: "ttl", on_server: "expireAfterSeconds", form: Form::Seconds },
    IndexOption { in_file: "partial", on_server: "partialFilterExpression", form: Form::Literal },
    IndexOption { in_file: "collation", on_server: "collation", form: Form::Literal },
    IndexOption { in_file: "weights", on_server: "weights", form: Form::Literal },
    IndexOption { in_file: "default_language", on_server: "default_language", form: Form::Plain },
    IndexOption { in_file: "language_override", on_server: "language_override", form: Form::Plain },
    IndexOption {
        in_file: "wildcard_projection",
        on_server: "wildcardProjection",
        form: Form::Literal,
    },
    IndexOption { in_file: "bits", on_server: "bits", form: Form::Plain },
    IndexOption { in_file: "min", on_server: "min", form: Form::Plain },
    IndexOption { in_file: "max", on_server: "max", form: Form::Plain },
    IndexOption { in_file: "coarsest_level", on_server: "coarsestIndexedLevel", form: Form::Plain },
    IndexOption { in_file: "finest_level", on_server: "finestIndexedLevel", form: Form::Plain },
    IndexOption { in_file: "storage_engine", on_server: "storageEngine", form: Form::Literal },
];

impl IndexOption {
    /// The option's value as the server takes it, if the file gives one.
    fn read(&self, fields: &mut Fields) -> Result<Option<Bson>> {
        let name = self.in_file;
        Ok(match self.form {
            Form::Flag => fields.optional(name)?.map(Bson::Boolean),
            Form::Seconds => fields.optional(name)?.map(|Seconds(seconds)| seconds.into()),
            Form::Literal => fields.optional(name)?.map(|Literal(document)| document.into()),
            Form::Plain => fields.optional(name)?,
        })
    }
}

struct Declared(Index);

impl FromValue for Declared {
    fn from_value(value: Bson) -> Result<Declared> {
        let mut known = vec!["fields", "name"];
        known.extend(INDEX_OPTIONS.map(|option| option.in_file));
        let mut fields = Fields::new(value, &known)?;
        let key =
            key_pattern(fields.required("fields")?).map_err(|error| error.within("fields"))?;
        let mut spec = doc! { "key": key };
        if let Some(name) = fields.optional::<String>("name")? {
            spec.insert("name", name);
        }
        for option in INDEX_OPTIONS {
            if let Some(value) = option.read(&mut fields)? {
                spec.insert(option.on_server, value);
            }
        }
        Index::from_value(spec.into()).map(Declared)
    }
}

/// Reads `["status", "-age", "title:text", "tags.$**"]`.
fn key_pattern(fields: Bson) -> Result<Document> {
    let written = one_or_more(fields)?;
    let fields: Vec<KeyField> = written.iter().map(|text| KeyField::read(text)).collect();
    check_distinct(fields.iter().map(|field| field.path))?;
    let mut pattern = Document::new();
    for KeyField { path, kind } in fields {
        if path != "$**" {
            let stem = DOLLAR_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending));
            value::check_path(stem.unwrap_or(path))?;
        }
        pattern.insert(path, kind);
    }
    Ok(pattern)
}

/// One field of a key pattern.
struct KeyField<'a> {
    path: &'a str,
    kind: Bson,
}

impl KeyField<'_> {
    fn read(text: &str) -> KeyField<'_> {
        match (text.rsplit_once(':'), text.strip_prefix('-')) {
            (Some((path, "1")), _) => KeyField { path, kind: 1.into() },
            (Some((path, "-1")), _) | (None, Some(path)) => KeyField { path, kind: (-1).into() },
            (Some((path, kind)), _) => KeyField { path, kind: kind.into() },
            (None, None) => KeyField { path: text, kind: 1.into() },
        }
    }
}

/// A number of seconds, or a length of time such as `"30d"`.
struct Seconds(i64);

impl FromValue for Seconds {
    fn from_value(value: Bson) -> Result<Seconds> {
        match value {
            text @ Bson::String(_) => Ok(Seconds(Duration::from_value(text)?.as_secs() as i64)),
            number => i64::from_value(number).map(Seconds),
        }
    }
}

/// A table, or shell text for the values that TOML has no type for.
struct Literal(Document);

impl FromValue for Literal {
    fn from_value(value: Bson) -> Result<Literal> {
        let table = match value {
            Bson::String(text) => syntax::parse(&text)?,
            table => table,
        };
        Document::from_value(table).map(Literal)
    }
}
