//! Operations on time keys.

use bson::{Bson, Document, doc};

use super::{
    Object, Output, object,
    report::{self, count},
    start, time, unknown, value,
};
use crate::{
    error::{Error, Result},
    id::{IdKind, Rounding},
    syntax,
    time::{Bin, Segment, TimeKey, date},
    value::{Fields, FromValue},
};

/// The size of a sample that is asked for with `true`.
const SAMPLE: u64 = 10_000;

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    match operation {
        "declare" => value(TimeKey::declared(arguments.into())?.to_json()),
        "open" => {
            let json: String = Fields::new(arguments, &["json"])?.required("json")?;
            object(Object::TimeKey(TimeKey::from_json(&json)?.into()))
        }
        "audit" => {
            let mut fields =
                Fields::new(arguments, &["namespace", "field", "sample", "kind", "form"])?;
            let mut audit = crate::time::audit_time(
                &fields.required("namespace")?,
                &fields.required::<String>("field")?,
            );
            match fields.value("sample") {
                Bson::Null | Bson::Boolean(false) => {}
                Bson::Boolean(true) => audit = audit.sample(SAMPLE),
                size => audit = audit.sample(u64::from_value(size)?),
            }
            if let Some(kind) = fields.optional::<String>("kind")? {
                audit = audit.kind(IdKind::named(
                    Some(&kind),
                    fields.optional::<String>("form")?.as_deref(),
                )?);
            }
            start(audit.job(), |key| key.to_json())
        }
        _ => unknown(operation),
    }
}

fn described(key: &TimeKey) -> Document {
    let tally = key.audit.as_ref().map(|audit| audit.tally());
    let millis = |distance: i64| count(distance.saturating_add(key.offset));
    let bin = |bin: &Bin| doc! { "from_ms": millis(bin.least), "to_ms": millis(bin.most), "count": count(bin.count) };
    let segment = |it: &Segment| {
        let [earliest, latest] =
            [it.earliest, it.latest].map(|at| (at.unsigned_abs() < 1 << 52).then(|| date(at)));
        doc! { "first": &it.first, "last": &it.last, "earliest": earliest, "latest": latest, "count": count(it.count) }
    };
    doc! {
        "field": key.field(),
        "kind": key.kind.names().0,
        "form": key.kind.names().1,
        "follows": key.follows(),
        "estimate": key.is_estimate(),
        "offset_ms": count(key.offset),
        "behind_ms": count(key.behind),
        "ahead_ms": count(key.ahead),
        "skew_ms": count(key.skew().as_millis()),
        "documents": tally.as_ref().map(|tally| count(tally.documents())),
        "histogram": tally.iter().flat_map(|tally| tally.bins.values()).map(bin).collect::<Bson>(),
        "exceptions": key.exceptions.iter().map(segment).collect::<Bson>(),
        "assumption": key.assumption(),
        "findings": report::findings(&key.findings()),
        "text": crate::time::report::time_key(key),
    }
}

pub(super) fn on_key(key: &TimeKey, operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    match operation {
        "describe" => value(described(key)),
        "to_json" => value(key.to_json()),
        "rewrite" => match fields(&["filter"])?.value("filter") {
            Bson::Document(filter) => value(key.rewrite(&filter)?),
            stages @ Bson::Array(_) => value(key.rewrite_pipeline(&Vec::from_value(stages)?)?),
            other => Err(Error::expected("a filter or a pipeline", &other)),
        },
        "refresh" => {
            start(key.refresh(&fields(&["namespace"])?.required("namespace")?), |key| key.to_json())
        }
        "latest" => {
            let mut fields = fields(&["namespace", "n", "where"])?;
            let job = key.latest_rows(
                &fields.required("namespace")?,
                fields.required("n")?,
                fields.or_default("where")?,
            );
            start(job, report::rows)
        }
        "tail" => {
            let mut fields =
                fields(&["namespace", "after", "since", "where", "limit", "lag", "tz", "now"])?;
            let clock = time::clock(&mut fields)?;
            let since =
                fields.optional::<Bson>("since")?.map(|since| clock.read(&since, Rounding::Down));
            let mut tail =
                key.tail(&fields.required("namespace")?).filter(fields.or_default("where")?);
            tail = fields
                .optional::<String>("after")?
                .iter()
                .fold(tail, |tail, token| tail.after(token));
            tail = since.transpose()?.into_iter().fold(tail, crate::time::Tail::since);
            tail = fields.optional("limit")?.into_iter().fold(tail, crate::time::Tail::limit);
            tail = fields.optional("lag")?.into_iter().fold(tail, crate::time::Tail::lag);
            start(tail.raw_job(), report::batch)
        }
        "enforce" => {
            let mut fields = fields(&["namespace", "dry_run", "remove", "required"])?;
            let enforce = (key.enforce(&fields.required("namespace")?))
                .dry_run(fields.or_default("dry_run")?)
                .remove(fields.or_default("remove")?)
                .required(fields.or_default("required")?);
            start(enforce.job(), |done| {
                let text =
                    format!("db.runCommand({})", syntax::print_wrapped(&Bson::from(&done.command)));
                doc! {
                    "command": done.command,
                    "validator": done.validator,
                    "applied": done.applied,
                    "findings": report::findings(&done.findings),
                    "text": crate::report::sections([text, crate::report::findings(&done.findings)]),
                }
            })
        }
        _ => unknown(operation),
    }
}
