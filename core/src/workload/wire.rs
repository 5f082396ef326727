//! Workloads, for Python and JavaScript.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bson::{Bson, DateTime};

use super::{ReadCounts, Shape, Workload};
use crate::{
    error::{Error, Result},
    id::When,
    job::Job,
    operation::{Handle, NoArguments, operations, reply, request},
    value::FromValue,
};

operations! {
    "workload.open" => open,
    "workload.end_file" => end_file,
    "workload.read_profiler" => read_profiler,
    "workload.read" => read,
    "workload.shapes" => shapes,
    "workload.text" => text,
}

/// A workload as a host builds it up. It is shared with the job that reads the profiler into it.
#[derive(Clone)]
pub(crate) struct Shared(Arc<Mutex<State>>);

pub(crate) struct State {
    pub workload: Workload,
    /// What stopped [`Shared::feed`], which has no envelope to say it in.
    failure: Option<Error>,
}

impl Shared {
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
    for pattern in &patterns {
        workload = workload.namespace(pattern);
    }
    Ok(Handle(Shared(Arc::new(Mutex::new(State { workload, failure: None })))))
}

fn end_file(shared: &Shared, _: NoArguments) -> Result<()> {
    let mut state = shared.lock();
    let ended = state.workload.end_file();
    state.failure.take().map_or(ended, Err)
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

fn shapes(shared: &Shared, _: NoArguments) -> Result<Vec<ShapeReply>> {
    Ok(shared.lock().workload.shapes().iter().map(ShapeReply::from).collect())
}

fn text(shared: &Shared, _: NoArguments) -> Result<String> {
    Ok(shared.lock().workload.to_string())
}
