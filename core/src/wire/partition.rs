//! Operations on parts.

use bson::{Bson, Document, doc};

use super::{
    Object, Output, object,
    report::{self, count},
    start, time, unknown, value,
};
use crate::{
    error::{Result, error},
    id::IdKind,
    partition::{self, Part, Parts},
    value::Fields,
};

fn part_count(fields: &mut Fields) -> Result<u64> {
    partition::check_count(fields.required::<i64>("n")?.into(), u64::MAX)
}

/// Parts cross in their saved form, and a host opens each when it is first used.
fn listed(parts: Parts) -> Document {
    doc! {
        "parts": parts.parts.iter().map(Part::to_json).collect::<Bson>(),
        "sizes": parts.sizes.iter().map(|size| count(*size)).collect::<Bson>(),
        "findings": report::findings(&parts.findings),
        "text": crate::partition::report::parts(&parts),
    }
}

fn unmeasured(parts: Vec<Part>) -> Result<Output> {
    value(listed(Parts { parts, sizes: Vec::new(), findings: Vec::new() }))
}

fn hash_parts(fields: &mut Fields) -> Result<Vec<Part>> {
    let key: String = fields.required("key")?;
    let parts =
        crate::partition::hash_parts(&key, part_count(fields)?).filter(fields.or_default("where")?);
    fields.optional("index")?.into_iter().fold(parts, crate::partition::HashParts::index).plan()
}

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "part_of" => {
            let mut fields = fields(&["value", "n"])?;
            value(count(crate::partition::part_of(
                &fields.value("value"),
                part_count(&mut fields)?,
            )?))
        }
        "md5_int32" => {
            value(crate::partition::md5_int32(&fields(&["text"])?.required::<String>("text")?))
        }
        "md5_bucket" => {
            let mut fields = fields(&["text", "n"])?;
            value(count(crate::partition::md5_bucket(
                &fields.required::<String>("text")?,
                part_count(&mut fields)?,
            )?))
        }
        "hash_parts" => unmeasured(hash_parts(&mut fields(&["key", "n", "where", "index"])?)?),
        "count_hash_parts" => {
            let mut fields = fields(&["namespace", "key", "n", "where", "index"])?;
            start(
                partition::count_hash_parts(
                    &fields.required("namespace")?,
                    hash_parts(&mut fields)?,
                ),
                listed,
            )
        }
        "time_parts" => {
            let mut fields = fields(&["start", "end", "every", "kind", "form", "tz", "now"])?;
            let clock = time::clock(&mut fields)?;
            let [Some(start), Some(end)] = time::bounds(&mut fields, &clock, ["start", "end"])?
            else {
                return Err(error!(MissingField, "windows need both a start and an end"));
            };
            unmeasured(crate::partition::time_parts(
                start,
                end,
                fields.required("every")?,
                IdKind::from_fields(&mut fields)?,
            )?)
        }
        "split" => {
            let mut fields = fields(&["namespace", "n", "key", "where", "sample"])?;
            let split =
                crate::partition::split(&fields.required("namespace")?, part_count(&mut fields)?)
                    .filter(fields.or_default("where")?)
                    .sample(fields.or_default("sample")?);
            start(
                fields.optional("key")?.into_iter().fold(split, crate::partition::Split::key).job(),
                listed,
            )
        }
        "open" => object(Object::Part(
            Part::from_json(&fields(&["json"])?.required::<String>("json")?)?.into(),
        )),
        _ => unknown(operation),
    }
}

pub(super) fn on_part(part: &Part, operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "filter" => value(part.filter()),
        "find_options" => value(part.find_options()),
        "shell_find_options" => value(part.shell_find_options()),
        "to_json" => value(part.to_json()),
        "text" => value(crate::partition::report::part(part)),
        "contains" => value(part.contains(&fields(&["document"])?.required("document")?)?),
        "checked_find_options" => start(
            part.checked_find_options(&fields(&["namespace"])?.required("namespace")?),
            Bson::Document,
        ),
        "next_batch" => {
            let mut fields = fields(&["namespace", "size", "resume"])?;
            let resume: Option<String> = fields.optional("resume")?;
            let job = part.next_raw_batch(
                &fields.required("namespace")?,
                fields.required("size")?,
                resume.as_deref(),
            );
            start(job, |batch| batch.map_or(Bson::Null, |batch| report::batch(batch).into()))
        }
        _ => unknown(operation),
    }
}
