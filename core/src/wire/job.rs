//! Stepping a job: a reply goes in, and the next request or the result comes out.

use bson::{Bson, Document, doc};

use super::{Output, report::count, value};
use crate::{
    error::Result,
    job::{Job, Reply, Request, Step},
    target::Namespace,
    value::{Fields, FromValue},
};

pub(super) fn step(job: &mut Job<Bson>, arguments: Document) -> Result<Output> {
    let mut fields = Fields::new(arguments, &["reply", "documents", "code", "message"])?;
    let reply = match (
        fields.optional("reply")?,
        fields.optional("documents")?,
        fields.optional("message")?,
    ) {
        (Some(reply), ..) => Some(Reply::Command(reply)),
        (_, Some(documents), _) => Some(Reply::Documents(documents)),
        (.., Some(message)) => {
            Some(Reply::Refused { code: fields.or_default::<i64>("code")? as i32, message })
        }
        _ => None,
    };
    let mut step = match job.step(reply)? {
        Step::Done(result) => doc! { "result": result },
        Step::Request(Request::Command { database, command, writes }) => {
            doc! { "database": database, "command": command, "writes": writes }
        }
        Step::Request(Request::Aggregate { namespace, pipeline, options }) => doc! {
            "database": namespace.database(),
            "collection": namespace.collection(),
            "pipeline": pipeline,
            "options": options,
        },
    };
    if let Some(progress) = job.progress() {
        step.insert("progress", vec![count(progress.done), count(progress.total)]);
    }
    step.extend(job.checkpoint().map(|token| ("checkpoint".to_owned(), token.into())));
    step.extend(job.pause().map(|pause| ("pause_ms".to_owned(), count(crate::id::millis(pause)))));
    value(step)
}

impl FromValue for crate::target::Version {
    fn from_value(value: Bson) -> Result<crate::target::Version> {
        String::from_value(value)?.parse()
    }
}

impl FromValue for Namespace {
    fn from_value(value: Bson) -> Result<Namespace> {
        String::from_value(value)?.parse()
    }
}
