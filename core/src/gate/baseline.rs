//! The unindexed shapes that a project has accepted, as a file that is fit for code review.
//!
//! Each shape is one line under its collection, so two branches that add one seldom conflict. No
//! database is named, since tests make up theirs.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{DocumentMut, Item, Table, value};

use crate::{
    code::Code,
    error::{Result, error},
    model::parse_toml,
    syntax,
    value::{Fields, FromValue},
};

const ACCEPTED: &str = "accepted";
const EMPTY: &str = "# Queries that keywise lets through with no index. The text after each is for its reason.\nversion = 1\n";
/// That is about 100,000 shapes.
const MAX_BYTES: usize = 16 << 20;

/// The shapes that a [`Gate`](super::Gate) lets through. It holds no value from a query.
///
/// ```
/// let text = "version = 1\n[accepted.orders]\n'find { note: /?/ }' = 'support runs this by hand'";
/// let baseline = keywise::Baseline::parse(text)?;
/// assert_eq!(baseline.to_toml(), text);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Baseline {
    text: String,
    /// By collection and shape.
    reasons: BTreeMap<(String, String), String>,
}

/// One line of a baseline.
///
/// ```
/// fn shown(entry: &keywise::BaselineEntry) -> String {
///     format!("{}: {}", entry.collection, entry.shape)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct BaselineEntry {
    /// The collection's name, with no database.
    pub collection: String,
    /// The operation, the filter with `?` for its values, and the sort.
    pub shape: String,
}

impl Default for Baseline {
    fn default() -> Baseline {
        Baseline { text: EMPTY.into(), reasons: BTreeMap::new() }
    }
}

impl Baseline {
    /// Reads a baseline. Every later release opens it, and an empty file is an empty baseline.
    ///
    /// Fails with [`Code::BadFormat`] if the text is not one, or is from a later release.
    ///
    /// ```
    /// assert_eq!(keywise::Baseline::parse("version = 2").unwrap_err().code(), keywise::Code::BadFormat);
    /// ```
    pub fn parse(text: &str) -> Result<Baseline> {
        if text.len() > MAX_BYTES {
            return Err(error!(TooLarge, "this baseline is over 16 MB"));
        }
        if syntax::without_bom(text).trim().is_empty() {
            return Ok(Baseline::default());
        }
        let reasons = parse_toml(text, read_reasons)
            .map_err(|error| error.recoded(Code::BadFormat, "cannot read this as a baseline"))?;
        Ok(Baseline { text: text.to_owned(), reasons })
    }

    /// The text of its file.
    ///
    /// ```
    /// assert!(keywise::Baseline::default().to_toml().contains("version = 1"));
    /// ```
    pub fn to_toml(&self) -> &str {
        &self.text
    }

    /// `None` if it is not accepted. The reason may be empty.
    pub(super) fn reason_for(&self, entry: &BaselineEntry) -> Option<&str> {
        self.reasons.get(&(entry.collection.clone(), entry.shape.clone())).map(String::as_str)
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = BaselineEntry> {
        self.reasons.keys().cloned().map(|(collection, shape)| BaselineEntry { collection, shape })
    }

    /// This baseline with entries added and removed. The rest keep their reasons and comments.
    pub(super) fn changed(
        &self,
        added: &BTreeSet<BaselineEntry>,
        removed: &[BaselineEntry],
    ) -> Result<Baseline> {
        let unfit = || {
            error!(
                BadFormat,
                "each collection of a baseline must be a table, such as [{ACCEPTED}.orders]"
            )
        };
        let mut file: DocumentMut = syntax::without_bom(&self.text).parse().map_err(|_| unfit())?;
        let all = file
            .entry(ACCEPTED)
            .or_insert(Item::Table(Table::new()))
            .as_table_mut()
            .ok_or_else(unfit)?;
        all.set_implicit(true);
        for entry in added {
            let shapes = all.entry(&entry.collection).or_insert(Item::Table(Table::new()));
            shapes.as_table_like_mut().ok_or_else(unfit)?.entry(&entry.shape).or_insert(value(""));
        }
        for entry in removed {
            let shapes = all.get_mut(&entry.collection).and_then(Item::as_table_like_mut);
            shapes.map(|shapes| shapes.remove(&entry.shape));
        }
        all.retain(|_, shapes| shapes.as_table_like().is_some_and(|shapes| !shapes.is_empty()));
        all.sort_values();
        for (position, (_, shapes)) in (1..).zip(all.iter_mut()) {
            if let Some(shapes) = shapes.as_table_mut() {
                shapes.sort_values();
                shapes.set_position(Some(position));
            }
        }
        let text = file.to_string();
        Baseline::parse(&if self.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
    }
}

fn read_reasons(file: bson::Document) -> Result<BTreeMap<(String, String), String>> {
    let mut fields = Fields::new(file, &["version", ACCEPTED])?;
    if fields.required::<u64>("version")? != 1 {
        return Err(error!(BadFormat, "its `version` is not 1").with_hint("upgrade keywise"));
    }
    let mut reasons = BTreeMap::new();
    for (collection, shapes) in fields.or_default::<bson::Document>(ACCEPTED)? {
        let placed = |error: crate::error::Error| error.within(&collection).within(ACCEPTED);
        for (shape, reason) in bson::Document::from_value(shapes).map_err(placed)? {
            let reason =
                String::from_value(reason).map_err(|error| placed(error.within(&shape)))?;
            reasons.insert((collection.clone(), shape), reason);
        }
    }
    Ok(reasons)
}
