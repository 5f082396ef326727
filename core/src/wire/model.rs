//! Operations on key models.

use bson::{Document, doc};

use super::{
    Object, Output, object,
    report::{self, count},
    start, unknown, value,
};
use crate::{
    error::Result,
    finding::Finding,
    model::{Apply, Change, Collection, Model},
    target::Version,
    value::Fields,
};

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "parse" => {
            object(Object::Model(Model::parse(&fields(&["text"])?.required::<String>("text")?)?))
        }
        "declared" => {
            let drafts =
                crate::model::Draft::merged(fields(&["collections"])?.required("collections")?)?;
            object(Object::Model(Model::of_drafts(drafts)?))
        }
        "pull" => start(
            crate::model::pull(&fields(&["database"])?.required::<String>("database")?),
            |model| model.to_toml().to_owned(),
        ),
        "page" => {
            let mut fields = fields(&[
                "namespace",
                "sort",
                "where",
                "projection",
                "collation",
                "limit",
                "after",
                "before",
                "last",
            ])?;
            let mut page =
                crate::page::page(&fields.required("namespace")?, fields.or_default("sort")?)
                    .filter(fields.or_default("where")?)
                    .projection(fields.or_default("projection")?)
                    .last(fields.or_default("last")?);
            page = fields.optional("limit")?.into_iter().fold(page, crate::page::Paging::limit);
            page = fields
                .optional("collation")?
                .into_iter()
                .fold(page, crate::page::Paging::collation);
            // A web form sends an absent token as an empty one.
            let mut token = |name| {
                fields.optional::<String>(name).map(|token| token.filter(|it| !it.is_empty()))
            };
            page = token("after")?.iter().fold(page, |page, token| page.after(token));
            page = token("before")?.iter().fold(page, |page, token| page.before(token));
            start(
                page.raw_job(),
                |page| doc! { "items": report::rows(page.rows), "next": page.next, "previous": page.previous },
            )
        }
        _ => unknown(operation),
    }
}

fn steps(steps: &[Change]) -> Vec<Document> {
    let step = |step: &Change| {
        doc! {
            "action": step.action().as_str(),
            "collection": step.collection(),
            "index": (step.action() != crate::model::Action::Shard).then(|| step.index().name()),
            "key": step.index().key(),
            "needs_drop": step.needs_drop(),
            "description": step.to_string(),
            "shell": step.to_shell(),
        }
    };
    steps.iter().map(step).collect()
}

fn linted(findings: &[Finding]) -> Document {
    let text = if findings.is_empty() {
        "The model has no lints.".into()
    } else {
        crate::report::findings(findings)
    };
    doc! { "findings": report::findings(findings), "text": crate::report::sections([text]) }
}

fn described(collection: &Collection) -> Document {
    doc! {
        "name": collection.name(),
        "indexes": report::indexes(&collection.indexes()),
        "shard_key": collection.shard_key(),
        "components": collection.components(),
    }
}

pub(super) fn on_model(model: &Model, operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "names" => value(model.collections().iter().map(Collection::name).collect::<Vec<_>>()),
        "collection" => {
            let name: String = fields(&["name"])?.required("name")?;
            object(Object::Collection(model.collection(&name)?.clone().into()))
        }
        "backfill" => {
            let mut fields = fields(&["database", "collection", "batch", "rate", "resume"])?;
            let mut job = crate::model::backfill(&fields.required::<String>("database")?, model);
            job = fields
                .optional::<String>("collection")?
                .iter()
                .fold(job, |job, name| job.collection(name));
            job = fields
                .optional::<String>("resume")?
                .iter()
                .fold(job, |job, token| job.resume(token));
            job = fields.optional("batch")?.into_iter().fold(job, crate::model::Backfill::batch);
            job = fields.optional("rate")?.into_iter().fold(job, crate::model::Backfill::rate);
            start(job.job(), |done| {
                doc! {
                    "examined": count(done.examined),
                    "updated": count(done.updated),
                    "skipped": count(done.skipped),
                    "findings": report::findings(&done.findings),
                    "text": crate::model::report::backfilled(&done),
                }
            })
        }
        "to_toml" => value(model.to_toml()),
        "lint" => {
            value(linted(&model.lint(fields(&["version"])?.or_default::<Version>("version")?)))
        }
        "lint_data" => {
            let database: String = fields(&["database"])?.required("database")?;
            start(crate::model::lint(&database, model), |findings| linted(&findings))
        }
        "diff" => start(
            crate::model::diff(&fields(&["database"])?.required::<String>("database")?, model),
            |changes| {
                doc! {
                    "steps": steps(&changes.steps),
                    "findings": report::findings(&changes.findings),
                    "is_empty": changes.is_empty(),
                    "script": changes.to_script(false),
                    "text": crate::model::report::changes(&changes),
                }
            },
        ),
        "apply" => {
            let mut fields = fields(&["database", "reviewed", "drop"])?;
            let apply = Apply {
                database: fields.required("database")?,
                model: model.clone(),
                reviewed: fields.optional("reviewed")?,
                drop: fields.or_default("drop")?,
            };
            start(
                apply.job(),
                |it| doc! { "done": steps(&it.done), "skipped": steps(&it.skipped), "text": crate::model::report::applied(&it) },
            )
        }
        "report" => value(doc! {
            "script": model.to_script(),
            "collections": model.collections().iter().map(described).collect::<Vec<_>>(),
            "text": crate::model::report::model(model),
        }),
        _ => unknown(operation),
    }
}

pub(super) fn on_collection(
    collection: &Collection,
    operation: &str,
    arguments: Document,
) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "describe" => value(described(collection)),
        "text" => value(crate::model::report::collection(collection)),
        "time" => value(collection.time().map(crate::time::TimeKey::to_json)),
        "stamp" => value(collection.stamp(&fields(&["document"])?.required("document")?)?),
        "key_filter" => {
            value(collection.key_filter(&fields(&["document"])?.required("document")?)?)
        }
        "upsert" => {
            let (filter, update) =
                collection.upsert(&fields(&["document"])?.required("document")?)?;
            value(vec![filter, update])
        }
        "rewrite" => value(collection.rewrite(&fields(&["filter"])?.required("filter")?)?),
        "rewrite_sort" => {
            value(collection.rewrite_sort(&fields(&["sort"])?.required("sort")?)?.to_document())
        }
        _ => unknown(operation),
    }
}
