//! Writes a model file for indexes and keys that are known from elsewhere: a server, or an ORM.

use bson::{Bson, Document, doc};

use super::{Model, PrimaryKey, read::INDEX_OPTIONS};
use crate::{
    error::{Result, error},
    index::{Index, Kind},
    syntax::print_document,
    value::{self, Fields, FromValue},
};

/// One collection, before it is written.
#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub name: String,
    pub indexes: Vec<Index>,
    pub shard_key: Option<Index>,
    /// The tables of the file, where they are declared.
    pub primary_key: Option<Document>,
    pub time: Option<Document>,
}

impl Model {
    /// The model is read back from its own text, so the text says all that the model knows.
    pub(crate) fn of_drafts(drafts: Vec<Draft>) -> Result<Model> {
        let tables = drafts.into_iter().map(Draft::written).collect::<Result<Vec<_>>>()?;
        Model::parse(&format!("version = 1\n{}", tables.concat()))
    }
}

impl FromValue for Draft {
    fn from_value(value: Bson) -> Result<Draft> {
        let mut fields =
            Fields::new(value, &["name", "indexes", "shard_key", "primary_key", "time"])?;
        let name: String = fields.required("name")?;
        let mut read = || {
            Ok(Draft {
                indexes: fields.or_default("indexes")?,
                shard_key: fields.optional("shard_key")?.map(Index::of_pattern).transpose()?,
                primary_key: fields.optional("primary_key")?,
                time: fields.optional("time")?,
                name: name.clone(),
            })
        };
        read().map_err(|error: crate::error::Error| error.clone().recoded(error.code(), &name))
    }
}

impl Draft {
    /// One draft for each collection. Several classes may share one, and all their indexes stay.
    pub(crate) fn merged(drafts: Vec<Draft>) -> Result<Vec<Draft>> {
        let mut all: Vec<Draft> = Vec::new();
        for draft in drafts {
            let at = all.iter().position(|it| it.name == draft.name).unwrap_or(all.len());
            all.resize(
                all.len().max(at + 1),
                Draft { name: draft.name.clone(), ..Draft::default() },
            );
            let known = &mut all[at];
            let keys = |it: &Draft| {
                [it.shard_key.as_ref().map(Index::key), it.primary_key.clone(), it.time.clone()]
            };
            for (what, pair) in ["shard key", "primary key", "time key"]
                .iter()
                .zip(keys(known).into_iter().zip(keys(&draft)))
            {
                if let (Some(a), Some(b)) = pair
                    && value::compare_documents(&a, &b).is_ne()
                {
                    let (a, b) = (print_document(&a), print_document(&b));
                    return Err(error!(
                        BadModel,
                        "two classes give `{}` a {what}, as {a} and as {b}", draft.name
                    ));
                }
            }
            known.shard_key = known.shard_key.take().or(draft.shard_key);
            known.primary_key = known.primary_key.take().or(draft.primary_key);
            known.time = known.time.take().or(draft.time);
            for index in draft.indexes {
                if !known.indexes.iter().any(|it| it.is_same(&index)) {
                    known.indexes.push(index);
                }
            }
        }
        Ok(all)
    }
    fn written(mut self) -> Result<String> {
        let primary_key = self.primary_key.take().or_else(|| self.implied_primary_key());
        let mut sharded_by = self.shard_key.clone();
        if let Some(table) = &primary_key {
            let primary = PrimaryKey::from_value(table.into())?;
            let own = primary.indexes();
            self.indexes.retain(|index| {
                !own.iter().any(|it| it.is_same(index) && index.has_default_name())
            });
            sharded_by = Some(primary.shard_key());
            if self.shard_key.take().is_some_and(|key| !key.paths().eq(primary.shard_key().paths()))
            {
                return Err(error!(
                    BadModel,
                    "the shard key of `{}` is not its primary key's partition", self.name
                ));
            }
        }
        let is_key = |index: &&Index| {
            index.has_default_name()
                && index.options.to_document() == doc! { "unique": true }
                && index.is_plain()
                && index.count_of(&Kind::Ascending) == index.fields.len()
                && sharded_by.as_ref().is_none_or(|key| index.is_enforceable_under(key))
        };
        let (keys, indexes): (Vec<_>, Vec<_>) =
            self.indexes.iter().filter(|it| !it.is_id()).partition(is_key);
        let key = |index: &&Index| match Vec::from_iter(index.paths())[..] {
            [one] => Bson::from(one),
            ref several => several.into(),
        };
        let header = format!("collections.{}", name(&self.name));
        let mut lines = vec![format!("\n[{header}]")];
        if !keys.is_empty() {
            lines.push(entry("keys", &keys.iter().map(key).collect()));
        }
        if !indexes.is_empty() {
            let rows =
                indexes.iter().map(|index| format!("  {},\n", inline(&declared(index).into())));
            lines.push(format!("indexes = [\n{}]", rows.collect::<String>()));
        }
        lines.extend(self.shard_key.map(|key| entry("shard_key", &fields(&key))));
        lines.extend(self.time.map(|time| entry("time", &time.into())));
        if let Some(table) = primary_key {
            lines.push(format!("\n[{header}.primary_key]"));
            lines.extend(table.iter().map(|(name, value)| entry(name, value)));
        }
        Ok(lines.join("\n") + "\n")
    }

    /// The primary key that gives exactly this shard key and indexes that are already there.
    fn implied_primary_key(&self) -> Option<Document> {
        let key = self.shard_key.as_ref()?;
        let hashed = key.count_of(&Kind::Hashed) > 0;
        let candidate = |index: &Index| {
            let mut table = doc! { "fields": Vec::from_iter(index.paths()) };
            if index.fields.len() > key.fields.len() {
                table.insert("partition", Vec::from_iter(key.paths()));
            }
            if hashed {
                table.extend(doc! { "hashed": true, "unique": true });
            }
            let primary = PrimaryKey::from_value((&table).into()).ok()?;
            let exists = |wanted: &Index| {
                self.indexes.iter().any(|it| it.is_same(wanted) && it.name == wanted.name)
            };
            (primary.shard_key().fields == key.fields && primary.indexes().iter().all(exists))
                .then_some(table)
        };
        self.indexes.iter().filter(|index| index.options.unique).find_map(candidate)
    }
}

fn fields(index: &Index) -> Bson {
    let field = |(path, kind): &(String, Kind)| match (kind.to_bson(), kind.direction()) {
        (Bson::String(kind), _) => format!("{path}:{kind}"),
        (direction, _) if path.contains(':') || path.starts_with('-') => {
            format!("{path}:{direction}")
        }
        (_, Some(-1)) => format!("-{path}"),
        _ => path.clone(),
    };
    index.fields.iter().map(field).collect()
}

fn declared(index: &Index) -> Document {
    let mut table = doc! { "fields": fields(index) };
    if !index.has_default_name() {
        table.insert("name", &index.name);
    }
    let options = index.options.to_document();
    for (ours, theirs) in INDEX_OPTIONS {
        match options.get(theirs) {
            Some(whole @ Bson::Document(inner)) if !fits_toml(whole) => {
                table.insert(ours, print_document(inner))
            }
            Some(value) => table.insert(ours, value),
            None => None,
        };
    }
    table
}

fn fits_toml(value: &Bson) -> bool {
    match value {
        Bson::Document(document) => document.values().all(fits_toml),
        Bson::Array(items) => items.iter().all(fits_toml),
        other => {
            matches!(other, Bson::String(_) | Bson::Boolean(_) | Bson::Int32(_) | Bson::Double(_))
        }
    }
}

fn name(text: &str) -> String {
    let is_bare =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { text.to_owned() } else { inline(&text.into()) }
}

fn entry(key: &str, value: &Bson) -> String {
    format!("{} = {}", name(key), inline(value))
}

fn inline(value: &Bson) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match value {
        Bson::Document(table) => {
            format!("{{ {} }}", joined(table.iter().map(|(key, it)| entry(key, it)).collect()))
        }
        Bson::Array(items) => format!("[{}]", joined(items.iter().map(inline).collect())),
        // A JSON string is a TOML one but for DEL, and unlike the `toml` crate's it is on one line.
        Bson::String(_) => crate::syntax::print(value).replace('\x7f', "\\u007f"),
        Bson::Boolean(flag) => flag.to_string(),
        number => value::integer(number).map_or_else(
            || toml::Value::Float(value::number(number).unwrap_or(f64::NAN)).to_string(),
            |whole| whole.to_string(),
        ),
    }
}
