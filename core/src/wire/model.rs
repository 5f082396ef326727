//! Operations on key models.

use bson::{Document, doc};

use super::{
    Object, Output, object,
    report::{self, count},
    start, unknown, value,
};
use crate::{Collection, Model, error::Result, render, value::Fields};

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "parse" => {
            object(Object::Model(Model::parse(&fields(&["text"])?.required::<String>("text")?)?))
        }
        _ => unknown(operation),
    }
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
            let mut job = crate::backfill(&fields.required::<String>("database")?, model);
            job = fields
                .optional::<String>("collection")?
                .iter()
                .fold(job, |job, name| job.collection(name));
            job = fields
                .optional::<String>("resume")?
                .iter()
                .fold(job, |job, token| job.resume(token));
            job = fields.optional("batch")?.into_iter().fold(job, crate::Backfill::batch);
            job = fields.optional("rate")?.into_iter().fold(job, crate::Backfill::rate);
            start(job.job(), |done| {
                doc! {
                    "examined": count(done.examined),
                    "updated": count(done.updated),
                    "skipped": count(done.skipped),
                    "findings": report::findings(&done.findings),
                    "text": render::partition::backfilled(&done),
                }
            })
        }
        "report" => value(doc! {
            "collections": model.collections().iter().map(described).collect::<Vec<_>>(),
            "text": render::model::model(model),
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
        "text" => value(render::model::collection(collection)),
        "time" => value(collection.time().map(crate::TimeKey::to_json)),
        "stamp" => value(collection.stamp(&fields(&["document"])?.required("document")?)?),
        "rewrite" => value(collection.rewrite(&fields(&["filter"])?.required("filter")?)?),
        "rewrite_sort" => {
            value(collection.rewrite_sort(&fields(&["sort"])?.required("sort")?)?.to_document())
        }
        _ => unknown(operation),
    }
}
