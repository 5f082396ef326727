//! How strings compare. The locale `simple` means byte by byte, the same as having no collation.
//! Stating it still matters, because an index that states none inherits its collection's.

use bson::{Bson, Document, doc};

use crate::value;

const SIMPLE_LOCALE: &str = "simple";

/// A collation as an index, a collection or a query states it.
#[derive(Clone, Debug)]
pub(crate) struct Collation(Document);

impl Collation {
    /// The collation that compares bytes.
    pub(crate) fn simple() -> Collation {
        Collation(doc! { "locale": SIMPLE_LOCALE })
    }

    pub(crate) fn of(stated: Document) -> Collation {
        Collation(stated)
    }

    pub(crate) fn is_simple(&self) -> bool {
        Collation::unless_simple(&self.0).is_none()
    }

    /// A stated collation, or `None` if it is the simple one.
    pub(crate) fn unless_simple(stated: &Document) -> Option<&Document> {
        (stated.get_str("locale").ok() != Some(SIMPLE_LOCALE)).then_some(stated)
    }

    pub(crate) fn as_document(&self) -> &Document {
        &self.0
    }

    pub(crate) fn into_document(self) -> Document {
        self.0
    }
}

/// Whether two collations are one, though either may leave its defaults out. `None` is simple.
pub(crate) fn same_collation(a: Option<&Document>, b: Option<&Document>) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none() && b.is_none() };
    let locale = a.get_str("locale").unwrap_or_default();
    let defaults = [
        ("locale", Bson::Null),
        ("strength", 3.into()),
        ("caseLevel", false.into()),
        ("numericOrdering", false.into()),
        ("maxVariable", "punct".into()),
        ("backwards", (locale == "fr_CA").into()),
        ("caseFirst", if matches!(locale, "da" | "mt") { "upper" } else { "off" }.into()),
        ("alternate", if locale == "th" { "shifted" } else { "non-ignorable" }.into()),
    ];
    let agrees = |(name, default): &(&str, Bson)| {
        value::equal(a.get(*name).unwrap_or(default), b.get(*name).unwrap_or(default))
    };
    // Dozens of locales normalise by default, so that counts only where both sides state it.
    let normalisation = a.get("normalization").zip(b.get("normalization"));
    defaults.iter().all(agrees) && normalisation.is_none_or(|(a, b)| a == b)
}
