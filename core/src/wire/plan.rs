//! Operations on plans.

use bson::{Bson, Document, doc};

use super::{
    Output,
    report::{self, count},
    unknown, value,
};
use crate::{
    Index,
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
        "redundant" => {
            let findings = crate::redundant(&Index::list(fields(&["indexes"])?.value("indexes"))?);
            let text = if findings.is_empty() {
                "No index is redundant.".into()
            } else {
                render::findings(&findings)
            };
            value(
                doc! { "findings": report::findings(&findings), "text": render::sections([text]) },
            )
        }
        "predict" => {
            let mut fields =
                fields(&["indexes", "filter", "sort", "projection", "collation", "array_paths"])?;
            let indexes = Index::list(fields.value("indexes"))?;
            let (filter, sort, collation) = (
                fields.or_default("filter")?,
                fields.or_default("sort")?,
                fields.or_default("collation")?,
            );
            let (projection, array_paths): (_, Vec<String>) =
                (fields.or_default("projection")?, fields.or_default("array_paths")?);
            let query = crate::predict(&indexes, &filter)
                .sort(&sort)
                .projection(&projection)
                .collation(&collation);
            let it = query.array_paths(&array_paths).plan()?;
            value(doc! {
                "text": render::plan::prediction(&it),
                "scan": it.scan.as_str(),
                "indexes": it.indexes,
                "bounded": it.bounded,
                "blocking_sort": it.blocking_sort,
                "covered": it.covered,
                "findings": report::findings(&it.findings),
            })
        }
        _ => unknown(operation),
    }
}
