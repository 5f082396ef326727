//! Operations on plans.

use bson::{Bson, Document, doc};

use super::{
    Output,
    report::{self, count},
    unknown, value,
};
use crate::{
    error::{Error, Result},
    render,
    value::Fields,
};

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "read_explain" => {
            let explain = match fields(&["explain"])?.value("explain") {
                Bson::String(text) => crate::read_explain_text(&text)?,
                Bson::Document(explain) => crate::read_explain(&explain)?,
                other => return Err(Error::expected("the output of explain, or its text", &other)),
            };
            value(doc! {
                "scan": explain.scan.as_str(),
                "indexes": &explain.indexes,
                "blocking_sort": explain.blocking_sort,
                "keys_examined": explain.keys_examined.map(count),
                "docs_examined": explain.docs_examined.map(count),
                "returned": explain.returned.map(count),
                "findings": report::findings(&explain.findings),
                "text": render::plan::explain(&explain),
            })
        }
        "redundant" => value(report::findings(&crate::redundant(
            &fields(&["indexes"])?.required::<Vec<_>>("indexes")?,
        ))),
        _ => unknown(operation),
    }
}
