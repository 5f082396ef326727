//! Stepping a job: a reply goes in, and the next request or the result comes out.

use bson::{Bson, Document, doc};

use super::{Output, report::count, value};
use crate::{
    error::{Result, error},
    job::{Answer, Job, Request, Route, Row, Step, WHOLE_BATCH},
    target::Namespace,
    value::{Fields, FromValue},
};

fn routed(mut request: Document, route: Route) -> Document {
    request.extend(doc! {
        "primary": route.primary,
        "local": route.local,
        "outside_session": route.outside_session,
        "enough_bytes": route.enough_bytes.map(count),
    });
    request
}

pub(super) fn step(job: &mut Job<Bson>, arguments: Document) -> Result<Output> {
    let mut fields = Fields::new(arguments, &["settings", "reply", "rows", "code", "message"])?;
    if let Some(settings) = fields.optional("settings")? {
        job.configure(
            bson::deserialize_from_document(settings)
                .map_err(|cause| error!(BadArgument, "{cause}"))?,
        );
    }
    let answer =
        match (fields.optional("reply")?, fields.value("rows"), fields.optional("message")?) {
            (Some(reply), ..) => Some(Answer::Command(reply)),
            (_, Bson::Binary(rows), _) => Some(Answer::Rows(Row::all_in(&rows.bytes)?)),
            (.., Some(message)) => {
                Some(Answer::Refused { code: fields.or_default::<i64>("code")? as i32, message })
            }
            _ => None,
        };
    let mut step = match job.advance(answer)? {
        Step::Done(result) => doc! { "result": result },
        Step::Request(Request::Command { database, command, writes, route }) => {
            routed(doc! { "database": database, "command": command, "writes": writes }, route)
        }
        Step::Request(Request::Aggregate { namespace, pipeline, mut options, route }) => {
            options.insert("batchSize", WHOLE_BATCH);
            let request = doc! {
                "database": namespace.database(),
                "collection": namespace.collection(),
                "pipeline": pipeline,
                "options": options,
            };
            routed(request, route)
        }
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
