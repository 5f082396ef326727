//! The fields of a model file, version 1.

use std::time::Duration;

use bson::{Bson, Document, doc};

use super::{Collection, Derived, PrimaryKey};
use crate::{
    error::{Result, error},
    index::{Index, Kind},
    syntax,
    time::TimeKey,
    value::{self, Fields, FromValue},
};

pub(super) fn collections(document: Document) -> Result<Vec<Collection>> {
    if document.get("version").is_some_and(|version| value::integer(version) != Some(1)) {
        return Err(error!(BadFormat, "this release reads models of version 1")
            .with_hint("write `version = 1`, or upgrade keywise")
            .within("version"));
    }
    let mut fields = Fields::new(document, &["version", "collections"])?;
    fields
        .required::<Bson>("version")
        .map_err(|error| error.with_hint("start the file with `version = 1`"))?;
    let read = |(name, table): (String, Bson)| {
        collection(&name, table).map_err(|error| error.within(name).within("collections"))
    };
    fields.or_default::<Document>("collections")?.into_iter().map(read).collect()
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
    Ok(Collection {
        name: name.to_owned(),
        keys: fields.or_default::<Vec<Paths>>("keys")?.into_iter().map(|key| key.0).collect(),
        declared: fields
            .or_default::<Vec<Declared>>("indexes")?
            .into_iter()
            .map(|index| index.0)
            .collect(),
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

fn check_distinct<'a>(mut paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    paths
        .find(|path| !seen.insert(*path))
        .map_or(Ok(()), |path| Err(error!(BadModel, "`{path}` appears twice")))
}

/// The options of an index that the file spells differently from the server.
pub(super) const INDEX_OPTIONS: [(&str, &str); 16] = [
    ("unique", "unique"),
    ("sparse", "sparse"),
    ("hidden", "hidden"),
    ("ttl", "expireAfterSeconds"),
    ("partial", "partialFilterExpression"),
    ("collation", "collation"),
    ("weights", "weights"),
    ("default_language", "default_language"),
    ("language_override", "language_override"),
    ("wildcard_projection", "wildcardProjection"),
    ("bits", "bits"),
    ("min", "min"),
    ("max", "max"),
    ("coarsest_level", "coarsestIndexedLevel"),
    ("finest_level", "finestIndexedLevel"),
    ("storage_engine", "storageEngine"),
];

struct Declared(Index);

impl FromValue for Declared {
    fn from_value(value: Bson) -> Result<Declared> {
        let known = [&["fields", "name"][..], &INDEX_OPTIONS.map(|(ours, _)| ours)].concat();
        let mut fields = Fields::new(value, &known)?;
        let key =
            key_pattern(fields.required("fields")?).map_err(|error| error.within("fields"))?;
        let mut spec = doc! { "key": key };
        spec.extend(
            fields.optional::<String>("name")?.map(|name| ("name".to_owned(), name.into())),
        );
        for (ours, theirs) in INDEX_OPTIONS {
            let value = match ours {
                "unique" | "sparse" | "hidden" => fields.optional::<bool>(ours)?.map(Bson::from),
                "ttl" => fields.optional::<Seconds>(ours)?.map(|seconds| seconds.0.into()),
                "partial" | "collation" | "weights" | "wildcard_projection" | "storage_engine" => {
                    fields.optional::<Literal>(ours)?.map(|literal| literal.0.into())
                }
                _ => fields.optional::<Bson>(ours)?,
            };
            spec.extend(value.map(|value| (theirs.to_owned(), value)));
        }
        Index::from_value(spec.into()).map(Declared)
    }
}

/// Reads `["status", "-age", "title:text", "tags.$**"]`.
fn key_pattern(fields: Bson) -> Result<Document> {
    let fields = one_or_more(fields)?;
    let pairs =
        fields.iter().map(|field| match (field.rsplit_once(':'), field.strip_prefix('-')) {
            (Some((path, "1")), _) => (path, Bson::Int32(1)),
            (Some((path, "-1")), _) | (None, Some(path)) => (path, Bson::Int32(-1)),
            (Some((path, kind)), _) => (path, kind.into()),
            (None, None) => (field.as_str(), Bson::Int32(1)),
        });
    let pairs: Vec<(&str, Bson)> = pairs.collect();
    check_distinct(pairs.iter().map(|(path, _)| *path))?;
    for (path, _) in pairs.iter().filter(|(path, _)| *path != "$**") {
        // A DBRef's fields are the only `$` names that an index may hold.
        let suffixes = [".$**", ".$id", ".$ref", ".$db"];
        value::check_path(
            suffixes.iter().find_map(|suffix| path.strip_suffix(suffix)).unwrap_or(path),
        )?;
    }
    Ok(pairs.into_iter().map(|(path, kind)| (path.to_owned(), kind)).collect())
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
        match value {
            Bson::String(text) => Document::from_value(syntax::parse(&text)?),
            table => Document::from_value(table),
        }
        .map(Literal)
    }
}
