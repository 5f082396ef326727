//! Adds to TOML text in place. A parser says where things are, and no other byte moves: a document
//! that is written out again would lose its line ends, and the order of its dotted keys.

use std::ops::Range;

use toml_edit::{Array, Item, TableLike};

use super::write::name;

const INDENT: &str = "  ";

/// A table or a value, and how the file reaches it.
pub(super) struct Spot<'a> {
    text: &'a str,
    item: &'a Item,
    /// Its path, as a table's header has it.
    header: String,
    /// What a key of this table starts with where it is written, such as `collections.orders.`.
    dotted: String,
}

impl<'a> Spot<'a> {
    /// `root` is what `text` parses to.
    pub(super) fn root(text: &'a str, root: &'a Item) -> Spot<'a> {
        Spot { text, item: root, header: String::new(), dotted: String::new() }
    }

    pub(super) fn child(&self, key: &str) -> Option<Spot<'a>> {
        let item = self.item.get(key)?;
        let is_dotted = item.as_table_like().is_some_and(TableLike::is_dotted);
        let dot = if self.header.is_empty() { "" } else { "." };
        Some(Spot {
            text: self.text,
            item,
            header: format!("{}{dot}{}", self.header, name(key)),
            dotted: if is_dotted {
                format!("{}{}.", self.dotted, name(key))
            } else {
                String::new()
            },
        })
    }

    pub(super) fn nth(&self, position: usize) -> Option<Spot<'a>> {
        let item = self.item.get(position)?;
        Some(Spot { text: self.text, item, header: self.header.clone(), dotted: String::new() })
    }

    pub(super) fn is_inline(&self) -> bool {
        self.item.is_value()
    }

    /// The text, with a key of this table set to a value.
    pub(super) fn with_entry(&self, key: &str, value: &str) -> Option<String> {
        if let Some(old) = self.item.get(key) {
            return Some(self.replaced(old.span()?, value));
        }
        let entry = format!("{}{} = {value}", self.dotted, name(key));
        let values = self.item.as_table_like()?.get_values();
        let last = values.iter().filter_map(|(_, value)| value.span()).max_by_key(|span| span.end);
        let has_no_header = self.item.as_table().is_some_and(toml_edit::Table::is_implicit);
        Some(match last {
            Some(last) if self.is_inline() => self.inserted(last.end, &format!(", {entry}")),
            None if self.is_inline() => {
                self.inserted(self.item.span()?.start + 1, &format!(" {entry} "))
            }
            Some(last) => {
                self.with_lines(last.end, &format!("{}{entry}", self.indent_at(last.start)))
            }
            None if has_no_header => self.with_tables(&format!("[{}]\n{entry}", self.header)),
            None => self.with_lines(self.item.span()?.start, &entry),
        })
    }

    /// The text, with one more table in this list. `entries` are its `key = value`.
    pub(super) fn with_item(&self, entries: &[String]) -> Option<String> {
        if let Some(list) = self.item.as_array() {
            return self.with_element(list, &format!("{{ {} }}", entries.join(", ")));
        }
        let table = format!("\n[[{}]]\n{}", self.header, entries.join("\n"));
        Some(self.with_lines(end_of(self.item)?, &table))
    }

    /// The text, with whole tables at its end.
    pub(super) fn with_tables(&self, tables: &str) -> String {
        let gap = if self.text.ends_with('\n') { "\n" } else { "\n\n" };
        self.inserted(self.text.len(), &format!("{gap}{}\n", tables.trim()))
    }

    fn with_element(&self, list: &Array, element: &str) -> Option<String> {
        let whole = list.span()?;
        let last = list.iter().last().and_then(|last| last.span());
        let from = last.as_ref().map_or(whole.start + 1, |last| last.end);
        let last_break = self.text[from..whole.end].rfind('\n').map(|offset| from + offset);
        let Some(last) = last else {
            let line = format!("{INDENT}{element},");
            return Some(match last_break {
                Some(at) => self.with_lines(at, &line),
                None => self.inserted(from, &format!("\n{line}\n")),
            });
        };
        let Some(at) = last_break else {
            return Some(self.inserted(from, &format!(", {element}")));
        };
        let indent = Some(self.indent_at(last.start)).filter(|own| !own.is_empty());
        let mut text = self.with_lines(at, &format!("{}{element},", indent.unwrap_or(INDENT)));
        if !list.trailing_comma() {
            text.insert(from, ',');
        }
        Some(text)
    }

    fn indent_at(&self, offset: usize) -> &'a str {
        let line = self.text[..offset].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start().len()]
    }

    /// They go below the line that holds `offset`, so a comment there stays beside its subject.
    fn with_lines(&self, offset: usize, lines: &str) -> String {
        match self.text[offset..].find('\n') {
            Some(length) => self.inserted(offset + length + 1, &format!("{lines}\n")),
            None => self.inserted(self.text.len(), &format!("\n{lines}")),
        }
    }

    fn inserted(&self, offset: usize, new: &str) -> String {
        self.replaced(offset..offset, new)
    }

    fn replaced(&self, old: Range<usize>, new: &str) -> String {
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        [&self.text[..old.start], &new.replace('\n', line_end), &self.text[old.end..]].concat()
    }
}

/// Where the last thing in it ends, which may be in a table below it.
fn end_of(item: &Item) -> Option<usize> {
    let of_table = |table: &toml_edit::Table| {
        let inner = table.iter().filter_map(|(_, item)| end_of(item));
        inner.chain(table.span().map(|span| span.end)).max()
    };
    match item {
        Item::Table(table) => of_table(table),
        Item::ArrayOfTables(tables) => tables.iter().filter_map(of_table).max(),
        value => value.span().map(|span| span.end),
    }
}
