//! Operations on parts.

use bson::{Bson, Document, doc};

use super::{Object, Output, object, report::count, start, unknown, value};
use crate::{Part, error::Result, partition, render, value::Fields};

fn part_count(fields: &mut Fields) -> Result<u64> {
    partition::check_count(fields.required::<i64>("n")?.into(), u64::MAX)
}

/// Parts cross in their saved form, and a host opens each when it is first used.
fn listed(parts: &[Part]) -> Document {
    doc! { "parts": parts.iter().map(Part::to_json).collect::<Vec<_>>() }
}

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "part_of" => {
            let mut fields = fields(&["value", "n"])?;
            value(count(crate::part_of(&fields.value("value"), part_count(&mut fields)?)?))
        }
        "hash_parts" => {
            let mut fields = fields(&["key", "n", "where", "index"])?;
            let key: String = fields.required("key")?;
            let mut parts = crate::hash_parts(&key, part_count(&mut fields)?)
                .filter(fields.or_default("where")?);
            if let Some(index) = fields.optional("index")? {
                parts = parts.index(index);
            }
            value(listed(&parts.plan()?))
        }
        "open" => object(Object::Part(
            Part::from_json(&fields(&["json"])?.required::<String>("json")?)?.into(),
        )),
        "report" => {
            let saved: Vec<String> = fields(&["parts"])?.required("parts")?;
            let parts =
                saved.iter().map(|json| Part::from_json(json)).collect::<Result<Vec<_>>>()?;
            let entry = |(part, json): (&Part, String)| {
                doc! { "filter": part.filter(), "find_options": part.find_options(), "part": json }
            };
            let entries: Vec<Document> = parts.iter().zip(saved).map(entry).collect();
            value(doc! { "parts": entries, "text": render::partition::parts(&parts) })
        }
        _ => unknown(operation),
    }
}

pub(super) fn on_part(part: &Part, operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "filter" => value(part.filter()),
        "find_options" => value(part.find_options()),
        "to_json" => value(part.to_json()),
        "text" => value(render::partition::part(part)),
        "contains" => value(part.contains(&fields(&["document"])?.required("document")?)?),
        "checked_find_options" => start(
            part.checked_find_options(&fields(&["namespace"])?.required("namespace")?),
            Bson::Document,
        ),
        _ => unknown(operation),
    }
}
