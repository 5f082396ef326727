//! Changes the indexes in a model file, and leaves every other byte of it as it was.

use toml_edit::Document;

use super::{Collection, Deployed, Draft, Model, splice::Spot, write::declared_entries};
use crate::{
    error::{Result, error},
    index::{Collation, Index},
    syntax,
};

/// A change to one collection.
pub(crate) struct Amendment<'a> {
    pub collection: &'a str,
    /// What a server has. Whatever the model lacks of it is written too, or `apply` would drop it.
    pub existing: &'a [Index],
    pub shard_key: Option<&'a Index>,
    pub add: Vec<Index>,
    pub hide: Vec<String>,
    pub unhide: Vec<String>,
}

impl Model {
    pub(crate) fn amended(&self, amendment: &Amendment) -> Result<Model> {
        let name = amendment.collection;
        let mut model = match self.collection(name) {
            Ok(_) => self.clone(),
            Err(_) => self.with_collection(amendment)?,
        };
        for index in amendment.missing_from(model.collection(name)?) {
            model = model.with_index(name, &index)?;
        }
        for position in 0..model.collection(name)?.declared.len() {
            if let Some(is_hidden) = amendment.hides(model.collection(name)?, position) {
                model = model.edited(name, |root| {
                    let list = root.child("collections")?.child(name)?.child("indexes")?;
                    list.nth(position)?.with_entry("hidden", &is_hidden.to_string())
                })?;
            }
        }
        Ok(model)
    }

    /// Adds the collection as its server has it.
    fn with_collection(&self, amendment: &Amendment) -> Result<Model> {
        let name = amendment.collection;
        let draft = Draft {
            name: name.to_owned(),
            indexes: amendment.existing.iter().map(|index| amendment.stated(index)).collect(),
            shard_key: amendment.shard_key.cloned(),
            ..Draft::default()
        };
        let alone = Model::of_drafts(vec![draft])?.text;
        self.edited(name, |root| match root.child("collections").filter(Spot::is_inline) {
            Some(inline) => {
                let own = Document::parse(&*alone).ok()?.into_mut();
                let own = own.get("collections")?.get(name)?.clone().into_value().ok()?;
                inline.with_entry(name, own.to_string().trim())
            }
            None => Some(root.with_tables(alone.strip_prefix("version = 1\n")?)),
        })
    }

    fn with_index(&self, name: &str, index: &Index) -> Result<Model> {
        let entries = declared_entries(index);
        self.edited(name, |root| {
            let collection = root.child("collections")?.child(name)?;
            match collection.child("indexes") {
                Some(list) => list.with_item(&entries),
                None => collection
                    .with_entry("indexes", &format!("[\n  {{ {} }},\n]", entries.join(", "))),
            }
        })
    }

    fn edited(&self, name: &str, edit: impl FnOnce(Spot) -> Option<String>) -> Result<Model> {
        let text = syntax::without_bom(&self.text);
        let mark = &self.text[..self.text.len() - text.len()];
        let file = Document::parse(text).ok();
        let written =
            file.and_then(|file| edit(Spot::root(text, file.as_item()))).ok_or_else(|| {
                error!(BadModel, "`{name}` is not written in a form that indexes can be added to")
            })?;
        Model::parse(&format!("{mark}{written}"))
    }
}

impl Amendment<'_> {
    /// The indexes to write: first those of the server that the model lacks, and then the new ones.
    fn missing_from(&self, collection: &Collection) -> Vec<Index> {
        let known = self.wanted_by(collection);
        let is_new =
            |index: &&Index| !known.iter().any(|other| other.holds_same(&self.as_built(index)));
        let new: Vec<Index> = self.add.iter().filter(is_new).cloned().collect();
        // A longer index may end the need for one that only follows from a key.
        let declared = [&collection.declared[..], &new].concat();
        let wanted = self.wanted_by(&Collection { declared, ..collection.clone() });
        // The model may have a successor, which is a change that its author means.
        let is_lacking = |live: &&Index| {
            let stands_for_it = |index: &Index| {
                index.holds_same(live)
                    || (index.is_text() && live.is_text())
                    || (index.name == live.name && known.iter().any(|own| own.name == live.name))
            };
            !live.is_id() && !wanted.iter().any(stands_for_it)
        };
        let mut missing: Vec<Index> =
            self.existing.iter().filter(is_lacking).map(|live| self.stated(live)).collect();
        for index in new {
            missing.push(index.named_apart(known.iter().chain(&missing)));
        }
        missing
    }

    /// What `hidden` is to become for one of the declared indexes, if it is to change.
    fn hides(&self, collection: &Collection, position: usize) -> Option<bool> {
        let declared = &collection.declared[position];
        let built = self.as_built(declared);
        // The server may know the index by another name than the model gives it.
        let is_named_in = |names: &[String]| {
            let mut named = self.existing.iter().filter(|live| names.contains(&live.name));
            named.any(|live| live.holds_same(&built) && live.options.unique == built.options.unique)
        };
        if declared.options.hidden {
            let is_added = self.add.iter().any(|new| self.as_built(new).holds_same(&built));
            return (is_added || is_named_in(&self.unhide)).then_some(false);
        }
        // If a key of the model rests on it, another would be built in its place.
        let mut hiding = collection.clone();
        hiding.declared[position].options.hidden = true;
        let is_spare = hiding.indexes().len() == collection.indexes().len();
        (is_spare && is_named_in(&self.hide)).then_some(true)
    }

    fn wanted_by(&self, collection: &Collection) -> Vec<Index> {
        let mut deployed = Deployed { shard_key: self.shard_key.cloned(), ..Deployed::default() };
        if let Some(default) = Index::default_collation(self.existing) {
            deployed.options.insert("collation", default);
        }
        collection.indexes_on(&deployed)
    }

    /// An index that states no collation gets its collection's.
    fn as_built(&self, index: &Index) -> Index {
        match Index::default_collation(self.existing) {
            Some(default) if index.options.collation.is_none() => {
                index.clone().with_collation(Collation::of(default.clone()))
            }
            _ => index.clone(),
        }
    }

    /// A server lists no collation for an index that opts out of its collection's.
    fn stated(&self, live: &Index) -> Index {
        match Index::default_collation(self.existing) {
            Some(_) if live.collation().is_none() => {
                live.clone().with_collation(Collation::simple())
            }
            _ => live.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    fn amended(text: &str) -> String {
        let index = |spec| Index::try_from(document(spec)).unwrap();
        let amendment = Amendment {
            collection: "c",
            existing: &[index("{ old: 1 }")],
            shard_key: None,
            add: vec![index("{ key: { a: 1, b: -1 }, sparse: true }")],
            hide: vec!["old_1".into()],
            unhide: Vec::new(),
        };
        let once = Model::parse(text).unwrap().amended(&amendment).unwrap();
        assert_eq!(once.amended(&amendment).unwrap().text, once.text);
        let indexes = once.collection("c").unwrap().indexes();
        assert_eq!(
            Vec::from_iter(indexes.iter().map(|index| (index.name(), index.options.hidden))),
            [("old_1", true), ("a_1_b_-1", false)]
        );
        once.text
    }

    #[test]
    fn comments_stay_where_they_were() {
        let before = "# Ours\nversion = 1\n\n[collections.c] # orders\nindexes = [\n  # why\n  { fields = [\"old\"] }, # slow\n]\n";
        let after = "# Ours\nversion = 1\n\n[collections.c] # orders\nindexes = [\n  # why\n  { fields = [\"old\"], hidden = true }, # slow\n  { fields = [\"a\", \"-b\"], sparse = true },\n]\n";
        assert_eq!(amended(before), after);
        let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(amended(&from_windows(before)), from_windows(after));
    }

    #[test]
    fn every_way_to_write_a_list_is_added_to() {
        for collections in [
            "",
            "[collections.other]\nkeys = ['k'] # kept",
            "collections.other.keys = ['k'] # kept",
            "collections = {} # kept",
            "collections = { other = { keys = ['k'] } } # kept",
            "collections = { c = {} } # kept",
            "collections = { c.keys = [] } # kept",
            "collections = { c.indexes = [{ fields = 'old', hidden = false }] } # kept",
            "collections.c.keys = [] # kept\ncollections.d.keys = ['k']\ncollections.c.derived = []",
            "collections.c.indexes = [{ fields = 'old' }] # kept",
            "[collections]\nc.time.field = 'at'\nc.time.skew = '5s' # kept\nd = {}",
            "[collections.c] # kept",
            "[collections.c] # kept\r\n\n[collections.d]\n",
            "[collections.c.time] # kept\nfield = 'at'\nskew = '5s'",
            "[collections.c]\nindexes = [] # kept",
            "[collections.c]\nindexes = [ # kept\n]",
            "[collections.c]\nindexes = [{ fields = 'old' },] # kept",
            "[collections.c]\nindexes = [\n  { fields = 'old' } # kept\n]",
            "[[collections.c.indexes]]\nfields = 'old' # kept",
            "[[collections.c.indexes]]\nfields = 'old'\n[collections.c.indexes.collation]\nlocale = 'simple' # kept\n[collections.d]",
        ] {
            let before = format!("version = 1\n{collections}");
            let written = amended(&before);
            let mut rest = written.chars();
            let before = before.replace("false", "true");
            assert!(before.chars().all(|old| rest.any(|new| new == old)), "{written}");
        }
    }
}
