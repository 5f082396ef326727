//! Models as text.

use super::{sections, table};
use crate::{Collection, Index, Model, syntax::print_document};

pub(crate) fn indexes(indexes: &[Index]) -> String {
    let row = |index: &Index| {
        let options =
            if index.options.is_empty() { String::new() } else { print_document(&index.options) };
        vec![index.name.clone(), print_document(&index.key()), options]
    };
    if indexes.is_empty() {
        "no indexes".into()
    } else {
        table(&["index", "key", "options"], indexes.iter().map(row))
    }
}

pub(crate) fn collection(collection: &Collection) -> String {
    let shard_key = collection.shard_key().map_or("none".into(), |key| print_document(&key));
    let body = format!(
        "identified by  {}\nshard key      {shard_key}\n{}",
        collection.components().join(", "),
        indexes(&collection.indexes())
    );
    sections([format!("{}\n  {}", collection.name(), body.replace('\n', "\n  "))])
}

pub(crate) fn model(model: &Model) -> String {
    sections(model.collections().iter().map(collection))
}
