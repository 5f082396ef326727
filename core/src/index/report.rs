//! Indexes as text.

use super::Index;
use crate::{report, syntax::print_document};

pub(crate) fn table(indexes: &[Index]) -> String {
    let row = |index: &Index| {
        let options = if index.options.is_empty() {
            String::new()
        } else {
            print_document(&index.options.to_document())
        };
        vec![index.name.clone(), print_document(&index.key()), options]
    };
    if indexes.is_empty() {
        "no indexes".into()
    } else {
        report::table(&["index", "key", "options"], indexes.iter().map(row))
    }
}
