//! Changes the indexes in a model file, and leaves every other byte of it as it was.

use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value};

use super::{Draft, Model, write::declared_inline};
use crate::{
    error::{Error, Result, error},
    index::Index,
    syntax,
};

/// A change to one collection.
pub(crate) struct Amendment<'a> {
    pub collection: &'a str,
    /// What a server has. It is written only if the model lacks the collection.
    pub existing: &'a [Index],
    pub shard_key: Option<&'a Index>,
    pub add: Vec<Index>,
    pub hide: Vec<String>,
    pub unhide: Vec<String>,
}

fn unfit(collection: &str) -> Error {
    error!(BadModel, "the indexes of `{collection}` are not written in a form that can be added to")
}

impl Model {
    pub(crate) fn amended(&self, amendment: &Amendment) -> Result<Model> {
        let text = syntax::without_bom(&self.text);
        let mut file = parsed(text)?;
        let model = match self.collection(amendment.collection) {
            Ok(_) => self.clone(),
            Err(_) => add_collection(&mut file, amendment)?,
        };
        let collection = model.collection(amendment.collection)?;
        let table = file["collections"][amendment.collection]
            .as_table_like_mut()
            .ok_or_else(|| unfit(amendment.collection))?;
        for (position, declared) in collection.declared.iter().enumerate() {
            // The server may know the index by another name than the model gives it.
            let is_it = |index: &&Index| index.holds_same(declared);
            let name = &amendment.existing.iter().find(is_it).unwrap_or(declared).name;
            if amendment.hide.contains(name) || amendment.unhide.contains(name) {
                let entry = table
                    .get_mut("indexes")
                    .and_then(|list| list.get_mut(position))
                    .and_then(Item::as_table_like_mut);
                set_hidden(
                    entry.ok_or_else(|| unfit(amendment.collection))?,
                    amendment.hide.contains(name),
                );
            }
        }
        let mut known = collection.indexes();
        for index in &amendment.add {
            if !known.iter().any(|other| other.holds_same(index)) {
                let index = index.clone().named_apart(known.iter());
                add_index(table, &index).ok_or_else(|| unfit(amendment.collection))?;
                known.push(index);
            }
        }
        let mut written = file.to_string();
        // The editor reads either kind of line end, and writes only one.
        if text.contains("\r\n") {
            written = written.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        Model::parse(&format!("{}{written}", &self.text[..self.text.len() - text.len()]))
    }
}

fn parsed(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|cause: toml_edit::TomlError| error!(Syntax, "{}", cause.message().trim()))
}

/// Adds the collection as its server has it, and gives the model of it alone.
fn add_collection(file: &mut DocumentMut, amendment: &Amendment) -> Result<Model> {
    let name = amendment.collection;
    let draft = Draft {
        name: name.to_owned(),
        indexes: amendment.existing.to_vec(),
        shard_key: amendment.shard_key.cloned(),
        ..Draft::default()
    };
    let alone = Model::of_drafts(vec![draft])?;
    let table = alone.text.strip_prefix("version = 1\n").unwrap_or(&alone.text);
    match file.get_mut("collections").and_then(Item::as_inline_table_mut) {
        Some(inline) => {
            let own = parsed(table)?["collections"][name]
                .clone()
                .into_value()
                .map_err(|_| unfit(name))?;
            inline.insert(name, own);
        }
        None => {
            *file =
                parsed(&format!("{}\n{table}", file.to_string().trim_end_matches(['\r', '\n'])))?
        }
    }
    Ok(alone)
}

fn set_hidden(entry: &mut dyn TableLike, is_hidden: bool) {
    if !is_hidden {
        entry.remove("hidden");
    } else if entry.get("hidden").and_then(Item::as_bool) != Some(true) {
        // The space before an inline table's brace belongs to its last value.
        let last = entry.iter_mut().last().and_then(|(_, item)| item.as_value_mut());
        if let Some(last) =
            last.filter(|last| last.decor().suffix().and_then(|text| text.as_str()) == Some(" "))
        {
            last.decor_mut().set_suffix("");
        }
        entry.insert("hidden", toml_edit::value(true));
    }
}

fn add_index(collection: &mut dyn TableLike, index: &Index) -> Option<()> {
    let entry: InlineTable =
        declared_inline(index).parse::<Value>().ok()?.as_inline_table()?.clone();
    match collection.entry("indexes").or_insert(toml_edit::value(Array::new())) {
        Item::ArrayOfTables(tables) => tables.push(entry.into_table()),
        list => push_on_its_own_line(list.as_array_mut()?, entry),
    }
    Some(())
}

/// A comment after the last entry is kept with the end of the list, and must stay beside that entry.
fn push_on_its_own_line(list: &mut Array, entry: InlineTable) {
    let mut comments = String::new();
    if let Some(last) = list.iter_mut().last() {
        comments += last.decor().suffix().and_then(|text| text.as_str()).unwrap_or_default();
        last.decor_mut().set_suffix("");
    }
    comments += list.trailing().as_str().unwrap_or_default();
    list.push_formatted(Value::from(entry).decorated(format!("{}\n  ", comments.trim_end()), ""));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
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
            "collections = { other = { keys = ['k'] } } # kept",
            "collections.c.indexes = [{ fields = 'old' }] # kept",
            "[collections.c]\nindexes = [\n  { fields = 'old' } # kept\n]",
            "[[collections.c.indexes]]\nfields = 'old' # kept",
        ] {
            let written = amended(&format!("version = 1\n{collections}"));
            assert_eq!(written.contains("# kept"), !collections.is_empty(), "{written}");
        }
    }
}
