//! Stepping a job from a host: an answer goes in, and the next request or the result comes out.

use bson::{Bson, Document};

use super::{Answer, Inspection, Job, Progress, Request, Route, Settings, Step, WHOLE_BATCH};
use crate::{
    error::Result,
    id,
    operation::{OneOf, Rows, Specification, choice, operations, reply, request, specifications},
    target::Namespace,
};

operations! {
    "job.step" => step,
    "job.inspect" => inspect,
}

request! {
    /// What the core needs to know of a client and its session, to route and retry each request.
    struct HostSettings {
        in_transaction: bool,
        in_snapshot: bool,
        read_concern: Option<String>,
        retries_reads: bool,
    }
}

request! {
    /// The settings at first. After that it is a command's reply, a cursor's rows, or a refusal.
    struct HostAnswer {
        settings: Option<HostSettings>,
        reply: Option<Document>,
        rows: Option<Rows>,
        code: Option<i64>,
        message: Option<String>,
    }
}

reply! {
    /// Where a request must go, where that is not where the caller's own reads do.
    struct RouteReply {
        primary: bool,
        local: bool,
        outside_session: bool,
        /// The host may close the cursor once its documents pass this many bytes.
        enough_bytes: Option<usize>,
        secondary: bool,
        /// It is for a rehearsal's scratch server.
        scratch: bool,
        /// The `host:port` of the one member that is to answer, for a host that can reach one.
        member: Option<String>,
    }
}

reply! {
    struct CommandReply {
        database: String,
        command: Document,
        writes: bool,
        route: RouteReply,
        pause_ms: Option<i64>,
    }
}

reply! {
    /// A pipeline, whose cursor the host drains.
    struct PipelineReply {
        database: String,
        collection: String,
        pipeline: Vec<Document>,
        options: Document,
        route: RouteReply,
        pause_ms: Option<i64>,
    }
}

reply! {
    struct ProgressReply {
        done: u64,
        total: u64,
    }
}

reply! {
    struct StepReply {
        /// There is none once the job is done.
        request: Option<OneOf<CommandReply, PipelineReply>>,
        result: Bson,
        progress: Option<ProgressReply>,
        checkpoint: Option<String>,
    }
}

fn step(job: &mut Job<Bson>, host: HostAnswer) -> Result<StepReply> {
    if let Some(HostSettings { in_transaction, in_snapshot, read_concern, retries_reads }) =
        host.settings
    {
        job.configure(Settings { in_transaction, in_snapshot, read_concern, retries_reads });
    }
    let code = host.code.unwrap_or_default() as i32;
    let answer = (host.reply.map(Answer::Command))
        .or(host.rows.map(|rows| Answer::Rows(rows.0)))
        .or(host.message.map(|message| Answer::Refused { code, message }));
    let (request, result) = match job.advance(answer)? {
        Step::Done(result) => (None, result),
        Step::Request(request) => (Some(to_send(request, job.pause().map(id::millis))), Bson::Null),
    };
    let progress = job.progress().map(|Progress { done, total }| ProgressReply { done, total });
    Ok(StepReply { request, result, progress, checkpoint: job.checkpoint() })
}

fn to_send(request: Request, pause_ms: Option<i64>) -> OneOf<CommandReply, PipelineReply> {
    let routed = |Route { primary, local, outside_session, enough_bytes, secondary, scratch },
                  member| {
        RouteReply { primary, local, outside_session, enough_bytes, secondary, scratch, member }
    };
    match request {
        Request::Command { database, command, writes, route, member } => {
            OneOf::First(CommandReply {
                database,
                command,
                writes,
                route: routed(route, member),
                pause_ms,
            })
        }
        Request::Aggregate { namespace, pipeline, mut options, route, member } => {
            options.insert("batchSize", WHOLE_BATCH);
            OneOf::Second(PipelineReply {
                database: namespace.database().to_owned(),
                collection: namespace.collection().to_owned(),
                pipeline,
                options,
                route: routed(route, member),
                pause_ms,
            })
        }
    }
}

request! {
    struct Inspect {
        namespace: Namespace,
    }
}

choice!(TopologyName: "standalone" | "replica_set" | "sharded");

reply! {
    /// A server's version and topology, and one collection's indexes.
    struct InspectionReply {
        version: String,
        topology: TopologyName,
        /// The built ones.
        indexes: Vec<Specification>,
        /// Those that are still being built.
        building: Vec<Specification>,
        text: String,
    }
}

fn inspect(request: Inspect) -> Result<Job<InspectionReply>> {
    Ok(super::inspect(&request.namespace).replying(|found: Inspection| InspectionReply {
        text: found.to_string(),
        version: found.version,
        topology: TopologyName(found.topology.as_str()),
        indexes: specifications(&found.indexes),
        building: specifications(&found.building),
    }))
}
