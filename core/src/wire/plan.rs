//! Operations on plans.

use bson::{Bson, Document, doc};

use super::{
    Output,
    report::{self, count},
    start, unknown, value,
};
use crate::{
    error::{Error, Result},
    index::Index,
    plan::Prediction,
    query::Sort,
    value::Fields,
};

fn explain(explain: Bson) -> Result<crate::plan::Explain> {
    match explain {
        Bson::String(text) => crate::plan::read_explain_text(&text),
        Bson::Document(explain) => crate::plan::read_explain(&explain),
        other => Err(Error::expected("the output of explain, or its text", &other)),
    }
}

fn predict(mut fields: Fields) -> Result<Prediction> {
    let indexes = Index::list(fields.value("indexes"))?;
    let sort = fields.optional("sort")?.map(Sort::pairs).transpose()?.unwrap_or_default();
    if sort.iter().any(|(path, direction)| {
        path == "$natural" || direction.as_document().is_some_and(|it| it.contains_key("$meta"))
    }) {
        return Ok(Prediction::unknown("a sort by $natural or $meta"));
    }
    let (filter, collation) = (fields.or_default("filter")?, fields.or_default("collation")?);
    let (projection, array_paths): (_, Vec<String>) =
        (fields.or_default("projection")?, fields.or_default("array_paths")?);
    let sort = Sort::of_pairs(sort)?;
    crate::plan::predict(&indexes, &filter)
        .sort(&sort)
        .projection(&projection)
        .collation(&collation)
        .array_paths(&array_paths)
        .plan()
}

/// The stages as data, for the playground to draw.
fn tree(stage: &crate::plan::Stage) -> Document {
    doc! {
        "name": &stage.name,
        "detail": crate::plan::report::describe(stage)[stage.name.len()..].trim(),
        "is_costly": stage.scans || stage.walks() || stage.name == "SORT",
        "inputs": stage.inputs.iter().map(tree).collect::<Bson>(),
    }
}

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "explain_tree" => value(tree(&explain(fields(&["explain"])?.value("explain"))?.tree)),
        "read_explain" => {
            let explain = explain(fields(&["explain"])?.value("explain"))?;
            value(doc! {
                "scan": explain.scan.as_str(),
                "indexes": &explain.indexes,
                "blocking_sort": explain.blocking_sort,
                "keys_examined": explain.keys_examined.map(count),
                "docs_examined": explain.docs_examined.map(count),
                "returned": explain.returned.map(count),
                "findings": report::findings(&explain.findings),
                "text": crate::plan::report::explain(&explain),
            })
        }
        "redundant" => {
            let findings =
                crate::index::redundant(&Index::list(fields(&["indexes"])?.value("indexes"))?);
            let text = if findings.is_empty() {
                "No index is redundant.".into()
            } else {
                crate::report::findings(&findings)
            };
            value(
                doc! { "findings": report::findings(&findings), "text": crate::report::sections([text]) },
            )
        }
        "unserved" => {
            let mut fields = fields(&["database", "command"])?;
            let job = crate::gate::unserved(
                &fields.required::<String>("database")?,
                fields.required("command")?,
            );
            start(job, |found| {
                let (findings, entries): (Vec<_>, Vec<_>) =
                    found.into_iter().map(|it| (it.finding, it.entry)).unzip();
                doc! { "findings": report::findings(&findings), "entries": entries }
            })
        }
        "predict" => {
            let it = predict(fields(&[
                "indexes",
                "filter",
                "sort",
                "projection",
                "collation",
                "array_paths",
            ])?)?;
            value(doc! {
                "text": crate::plan::report::prediction(&it),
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
