//! Operations on values and text, and `inspect`.

use bson::{Bson, Document, doc};

use super::{Output, report, start, unknown, value};
use crate::{error::Result, syntax, value::Fields};

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "compare" => {
            let mut fields = fields(&["a", "b"])?;
            value(crate::value::compare(&fields.value("a"), &fields.value("b")) as i32)
        }
        "hash_keys" => {
            let values: Vec<Bson> = fields(&["values"])?.required("values")?;
            value(values.iter().map(crate::value::hash_key).collect::<Vec<_>>())
        }
        "parse" => value(syntax::parse(&fields(&["text"])?.required::<String>("text")?)?),
        "print_wrapped" => value(syntax::print_wrapped(&fields(&["value"])?.value("value"))),
        "print" => value(syntax::print(&fields(&["value"])?.value("value"))),
        "to_json" => value(format!("{:#}", syntax::to_json(&fields(&["value"])?.value("value")))),
        "decode_rows" => {
            let Bson::Binary(rows) = fields(&["rows"])?.value("rows") else {
                return unknown(operation);
            };
            let rows = crate::job::Row::all_in(&rows.bytes)?;
            value(rows.iter().map(crate::job::Row::decode_lossy).collect::<Result<Vec<_>>>()?)
        }
        "inspect" => {
            start(crate::job::inspect(&fields(&["namespace"])?.required("namespace")?), |found| {
                doc! {
                    "text": found.to_string(),
                    "building": report::indexes(&found.building),
                    "version": found.version,
                    "topology": found.topology.as_str(),
                    "indexes": report::indexes(&found.indexes),
                }
            })
        }
        _ => unknown(operation),
    }
}
