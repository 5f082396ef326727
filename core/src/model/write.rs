//! Writes a model file for indexes and keys that are known from elsewhere: a server, or an ORM.

use bson::{Bson, Document, doc};

use super::{Model, PrimaryKey, read::INDEX_OPTIONS};
use crate::{
    error::{Result, error},
    index::{Index, Kind},
    syntax::{print, print_document},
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
        Draft::read(&name, fields).map_err(|error| {
            let code = error.code();
            error.recoded(code, &name)
        })
    }
}

impl Draft {
    fn read(name: &str, mut fields: Fields) -> Result<Draft> {
        Ok(Draft {
            name: name.to_owned(),
            indexes: fields.or_default("indexes")?,
            shard_key: fields.optional("shard_key")?.map(Index::of_pattern).transpose()?,
            primary_key: fields.optional("primary_key")?,
            time: fields.optional("time")?,
        })
    }

    /// One draft for each collection. Several classes may share one, and all their indexes stay.
    pub(crate) fn merged(drafts: Vec<Draft>) -> Result<Vec<Draft>> {
        let mut all: Vec<Draft> = Vec::new();
        for draft in drafts {
            if let Some(known) = all.iter_mut().find(|known| known.name == draft.name) {
                known.absorb(draft)?;
            } else {
                let mut first = Draft { name: draft.name.clone(), ..Draft::default() };
                first.absorb(draft)?;
                all.push(first);
            }
        }
        Ok(all)
    }

    fn absorb(&mut self, other: Draft) -> Result<()> {
        let our_key = self.shard_key.as_ref().map(Index::key);
        let their_key = other.shard_key.as_ref().map(Index::key);
        self.check_agree("shard key", &our_key, &their_key)?;
        self.check_agree("primary key", &self.primary_key, &other.primary_key)?;
        self.check_agree("time key", &self.time, &other.time)?;
        self.shard_key = self.shard_key.take().or(other.shard_key);
        self.primary_key = self.primary_key.take().or(other.primary_key);
        self.time = self.time.take().or(other.time);
        for index in other.indexes {
            if !self.indexes.iter().any(|known| known.is_same(&index)) {
                self.indexes.push(index);
            }
        }
        Ok(())
    }

    fn check_agree(
        &self,
        what: &str,
        ours: &Option<Document>,
        theirs: &Option<Document>,
    ) -> Result<()> {
        let (Some(ours), Some(theirs)) = (ours, theirs) else { return Ok(()) };
        if value::compare_documents(ours, theirs).is_eq() {
            return Ok(());
        }
        let [ours, theirs] = [ours, theirs].map(print_document);
        Err(error!(
            BadModel,
            "two classes give `{}` a {what}, as {ours} and as {theirs}", self.name
        ))
    }

    /// The collection's tables in the file.
    fn written(mut self) -> Result<String> {
        let primary_key = self.primary_key.take().or_else(|| self.implied_primary_key());
        let mut sharded_by = self.shard_key.clone();
        if let Some(table) = &primary_key {
            let primary = PrimaryKey::from_value(table.into())?;
            self.leave_out_what_follows_from(&primary)?;
            sharded_by = Some(primary.shard_key());
        }
        let header = format!("collections.{}", name(&self.name));
        let mut lines = vec![format!("\n[{header}]")];
        lines.extend(self.index_entries(sharded_by.as_ref()));
        if let Some(key) = &self.shard_key {
            lines.push(entry("shard_key", &fields(key)));
        }
        if let Some(time) = self.time {
            lines.push(entry("time", &time.into()));
        }
        if let Some(table) = primary_key {
            lines.push(format!("\n[{header}.primary_key]"));
            lines.extend(table.iter().map(|(name, value)| entry(name, value)));
        }
        Ok(lines.join("\n") + "\n")
    }

    /// A primary key states its own indexes and the shard key.
    fn leave_out_what_follows_from(&mut self, primary: &PrimaryKey) -> Result<()> {
        let implied = primary.indexes();
        self.indexes.retain(|index| {
            !index.has_default_name() || !implied.iter().any(|own| own.is_same(index))
        });
        if let Some(key) = self.shard_key.take()
            && !key.paths().eq(primary.shard_key().paths())
        {
            return Err(error!(
                BadModel,
                "the shard key of `{}` is not its primary key's partition", self.name
            ));
        }
        Ok(())
    }

    /// The entries `keys` and `indexes`, where they have anything to list.
    fn index_entries(&self, shard_key: Option<&Index>) -> Vec<String> {
        let mut keys = Vec::new();
        let mut rows = String::new();
        for index in self.indexes.iter().filter(|index| !index.is_id()) {
            match as_key(index, shard_key) {
                Some(key) => keys.push(key),
                None => rows += &format!("  {},\n", declared_inline(index)),
            }
        }
        let mut entries = Vec::new();
        if !keys.is_empty() {
            entries.push(entry("keys", &keys.into()));
        }
        if !rows.is_empty() {
            entries.push(format!("indexes = [\n{rows}]"));
        }
        entries
    }

    /// The primary key that gives exactly this shard key and indexes that are already there.
    fn implied_primary_key(&self) -> Option<Document> {
        let key = self.shard_key.as_ref()?;
        let exists = |wanted: &Index| {
            self.indexes.iter().any(|index| index.is_same(wanted) && index.name == wanted.name)
        };
        for index in self.indexes.iter().filter(|index| index.options.unique) {
            let mut table = doc! { "fields": Vec::from_iter(index.paths()) };
            if index.fields.len() > key.fields.len() {
                table.insert("partition", Vec::from_iter(key.paths()));
            }
            if key.is_hashed() {
                table.extend(doc! { "hashed": true, "unique": true });
            }
            let Ok(primary) = PrimaryKey::from_value((&table).into()) else { continue };
            if primary.shard_key().fields == key.fields && primary.indexes().iter().all(exists) {
                return Some(table);
            }
        }
        None
    }
}

/// The index as an item of `keys`, if reading that back gives the same index.
fn as_key(index: &Index, shard_key: Option<&Index>) -> Option<Bson> {
    let is_key = index.has_default_name()
        && index.options.to_document() == doc! { "unique": true }
        && index.is_plain()
        && index.count_of(&Kind::Ascending) == index.fields.len()
        && shard_key.is_none_or(|key| index.is_enforceable_under(key));
    if !is_key {
        return None;
    }
    Some(match Vec::from_iter(index.paths()).as_slice() {
        [one] => Bson::from(*one),
        several => several.into(),
    })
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

/// An index as an entry of `indexes`, on one line.
fn declared_inline(index: &Index) -> String {
    inline(&declared(index).into())
}

/// The same as its `key = value`, one by one.
pub(super) fn declared_entries(index: &Index) -> Vec<String> {
    declared(index).iter().map(|(key, value)| entry(key, value)).collect()
}

fn declared(index: &Index) -> Document {
    let mut table = doc! { "fields": fields(index) };
    if !index.has_default_name() {
        table.insert("name", &index.name);
    }
    let options = index.options.to_document();
    for option in INDEX_OPTIONS {
        let Some(value) = options.get(option.on_server) else { continue };
        match value {
            Bson::Document(inner) if !fits_toml(value) => {
                table.insert(option.in_file, print_document(inner))
            }
            _ => table.insert(option.in_file, value),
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

pub(super) fn name(text: &str) -> String {
    let is_bare =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { text.to_owned() } else { inline(&text.into()) }
}

fn entry(key: &str, value: &Bson) -> String {
    format!("{} = {}", name(key), inline(value))
}

fn inline(value: &Bson) -> String {
    match value {
        Bson::Document(table) => {
            let entries: Vec<String> = table.iter().map(|(key, field)| entry(key, field)).collect();
            format!("{{ {} }}", entries.join(", "))
        }
        Bson::Array(items) => {
            let items: Vec<String> = items.iter().map(inline).collect();
            format!("[{}]", items.join(", "))
        }
        // A JSON string is a TOML one but for DEL, and unlike the `toml` crate's it is on one line.
        Bson::String(_) => print(value).replace('\x7f', "\\u007f"),
        Bson::Boolean(flag) => flag.to_string(),
        number if let Some(whole) = value::integer(number) => whole.to_string(),
        number => toml::Value::Float(value::number(number).unwrap_or(f64::NAN)).to_string(),
    }
}
