//! Workloads, for Python and JavaScript.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bson::{Bson, DateTime, Document};

use super::{Call, ReadCounts, Reads, Shape, ShapeReads, Workload};
use crate::{
    error::{Error, Result},
    id::When,
    job::Job,
    operation::{Handle, NoArguments, operations, reply, request},
    stats::Stats,
    value::FromValue,
};

operations! {
    "workload.open" => open,
    "workload.end_file" => end_file,
    "workload.drop_file" => drop_file,
    "workload.check_files" => check_files,
    "workload.read_profiler" => read_profiler,
    "workload.read" => read,
    "workload.shapes" => shapes,
    "workload.text" => text,
    "workload.parse_query" => parse_query,
    "workload.print_call" => print_call,
}

/// A workload as a host builds it up. It is shared with the job that reads the profiler into it.
#[derive(Clone)]
pub(crate) struct Shared {
    state: Arc<Mutex<State>>,
    /// The statistics that this handle's operations are to use.
    pub stats: Vec<Stats>,
}

pub(crate) struct State {
    pub workload: Workload,
    /// What stopped [`Shared::feed`], which has no envelope to say it in.
    failure: Option<Error>,
}

impl Shared {
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn feed(&self, chunk: &[u8]) -> bool {
        let mut state = self.lock();
        state.failure = state.workload.feed(chunk).err();
        state.failure.is_none()
    }
}

request! {
    struct Open {
        /// One pattern, or a list of them.
        namespace: Option<Bson>,
        since: Option<Bson>,
        until: Option<Bson>,
        tz: Option<String>,
        now: Option<DateTime>,
        /// For a gate.
        in_order: Option<bool>,
    }
}

fn open(request: Open) -> Result<Handle<Shared>> {
    let patterns: Vec<String> = match request.namespace {
        None => Vec::new(),
        Some(Bson::String(one)) => vec![one],
        Some(several) => Vec::from_value(several)?,
    };
    let clock = When::new(request.tz.as_deref(), request.now)?;
    let mut workload =
        Workload::new().between(clock.start(request.since)?, clock.end(request.until)?);
    if request.in_order == Some(true) {
        workload = workload.in_order();
    }
    for pattern in &patterns {
        workload = workload.namespace(pattern);
    }
    Ok(Handle(Shared {
        state: Arc::new(Mutex::new(State { workload, failure: None })),
        stats: Vec::new(),
    }))
}

fn end_file(shared: &Shared, _: NoArguments) -> Result<()> {
    let mut state = shared.lock();
    let ended = state.workload.end_file();
    state.failure.take().map_or(ended, Err)
}

/// Takes back a file that the host could not read to its end.
fn drop_file(shared: &Shared, _: NoArguments) -> Result<()> {
    shared.lock().workload.drop_file();
    Ok(())
}

fn check_files(shared: &Shared, _: NoArguments) -> Result<()> {
    shared.lock().workload.empty_files().map_or(Ok(()), |finding| Err(finding.into_error()))
}

request! {
    struct ReadProfiler {
        database: String,
    }
}

fn read_profiler(shared: &Shared, request: ReadProfiler) -> Result<Job<()>> {
    let job = shared.lock().workload.clone().read_profiler(&request.database);
    let shared = shared.clone();
    Ok(job.replying(move |workload| shared.lock().workload = workload))
}

reply! {
    /// How many lines were read, and how many of them were queries, unreadable or cut short.
    struct ReadCountsReply {
        lines: u64,
        queries: u64,
        unreadable: u64,
        truncated: u64,
    }
}

impl From<ReadCounts> for ReadCountsReply {
    fn from(ReadCounts { lines, queries, unreadable, truncated }: ReadCounts) -> ReadCountsReply {
        ReadCountsReply { lines, queries, unreadable, truncated }
    }
}

fn read(shared: &Shared, _: NoArguments) -> Result<ReadCountsReply> {
    Ok(shared.lock().workload.read().into())
}

reply! {
    /// The queries that differ only in their values, and what they cost in all.
    struct ShapeReply {
        namespace: String,
        description: String,
        count: u64,
        millis: u64,
        keys_examined: u64,
        docs_examined: u64,
        returned: u64,
    }
}

impl From<&Shape> for ShapeReply {
    fn from(shape: &Shape) -> ShapeReply {
        ShapeReply {
            namespace: shape.namespace.to_string(),
            description: shape.description.clone(),
            count: shape.count,
            millis: shape.millis,
            keys_examined: shape.keys_examined,
            docs_examined: shape.docs_examined,
            returned: shape.returned,
        }
    }
}

reply! {
    /// The keys and documents that are examined over all runs, now and after a change.
    struct ReadsReply {
        before: u64,
        after: u64,
    }
}

impl From<Reads> for ReadsReply {
    fn from(Reads { before, after }: Reads) -> ReadsReply {
        ReadsReply { before, after }
    }
}

reply! {
    /// What one shape reads now and after a change, and the indexes that it then uses.
    struct ShapeReadsReply {
        namespace: String,
        shape: String,
        runs: u64,
        before: u64,
        after: u64,
        indexes: Vec<String>,
        /// What it could read, where the budget has no room for its indexes.
        possible: Option<u64>,
    }
}

impl From<ShapeReads> for ShapeReadsReply {
    fn from(reads: ShapeReads) -> ShapeReadsReply {
        let ShapeReads { namespace, shape, runs, before, after, indexes, possible } = reads;
        ShapeReadsReply {
            namespace: namespace.to_string(),
            shape,
            runs,
            before,
            after,
            indexes,
            possible,
        }
    }
}

fn shapes(shared: &Shared, _: NoArguments) -> Result<Vec<ShapeReply>> {
    Ok(shared.lock().workload.shapes().iter().map(ShapeReply::from).collect())
}

fn text(shared: &Shared, _: NoArguments) -> Result<String> {
    Ok(shared.lock().workload.to_string())
}

request! {
    struct ParseQuery {
        /// A call as text, or a command, a filter or a pipeline as data.
        query: Bson,
    }
}

reply! {
    /// The command that a call would send, and the parts of it that decide its plan.
    struct CallReply {
        database: Option<String>,
        collection: Option<String>,
        operation: String,
        filter: Document,
        sort: Option<Document>,
        projection: Option<Document>,
        limit: Option<u64>,
        skip: u64,
        hint: Bson,
        collation: Option<Document>,
        pipeline: Option<Vec<Document>>,
        command: Document,
    }
}

fn parse_query(request: ParseQuery) -> Result<CallReply> {
    let call = Call::from_value(request.query)?;
    Ok(CallReply {
        database: call.database().map(str::to_owned),
        collection: call.collection().map(str::to_owned),
        operation: call.operation().to_owned(),
        filter: call.filter(),
        sort: call.sort().cloned(),
        projection: call.projection().cloned(),
        limit: call.limit(),
        skip: call.skip(),
        hint: call.hint().cloned().unwrap_or(Bson::Null),
        collation: call.collation().cloned(),
        pipeline: call.pipeline(),
        command: call.command,
    })
}

request! {
    struct PrintCall {
        database: Option<String>,
        command: Document,
    }
}

fn print_call(request: PrintCall) -> Result<String> {
    Ok(Call { database: request.database, ..Call::from_command(request.command)? }.to_string())
}
