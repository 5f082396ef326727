//! One spelling for each collation, so that its queries are one shape.
//!
//! A mongos of 6.0 to 8.3 passes a `find`, a `count`, a `distinct` and a write on as they came. To an
//! aggregation on a sharded collection it gives a collation with every option spelt out: the one that
//! was stated, or else the collection's default, or else `simple`. A shard's log cannot tell which.

use bson::{Bson, Document};

use crate::{index::same_collation, value};

/// In the order in which they are shown.
const OPTIONS: [&str; 8] = [
    "strength",
    "caseLevel",
    "caseFirst",
    "numericOrdering",
    "alternate",
    "maxVariable",
    "normalization",
    "backwards",
];

/// A collation with just the options that its locale does not imply. `None` if it is empty.
pub(super) fn shortest(stated: &Document) -> Option<Document> {
    let mut locale = Document::new();
    locale.insert("locale", stated.get("locale")?);
    let mut shortest = locale.clone();
    for name in OPTIONS {
        let Some(option) = stated.get(name) else { continue };
        let option =
            value::integer(option).map_or_else(|| option.clone(), |n| Bson::from(n as i32));
        let mut alone = locale.clone();
        alone.insert(name, &option);
        // Which locales normalise by default is not known here, so `true` always stays.
        let normalises = name == "normalization" && value::truthy(&option);
        if normalises || !same_collation(Some(&alone), Some(&locale)) {
            shortest.insert(name, option);
        }
    }
    Some(shortest)
}
