//! Rehearsals, for Python and JavaScript.

use bson::{Bson, Document};

use super::{BuiltIndex, CopiedCollection, DroppedIndex, Rehearsal, RehearsedShape, UnusedIndex};
use crate::{
    advise::Proposal,
    error::{Result, error},
    job::Job,
    model::Model,
    operation::{FindingReply, findings, operations, reply, request},
    value::{ByteSize, FromValue},
    workload::wire::{ReadsReply, Shared},
};

operations! {
    "rehearse.check" => check,
    "rehearse.run" => run,
    "rehearse.clean_up" => clean_up,
}

request! {
    struct CheckAdvice {
        advice: Bson,
    }
}

/// Reads advice by itself, so that a host can name the file that is at fault.
fn check(request: CheckAdvice) -> Result<()> {
    Proposal::from_value(request.advice).map(drop)
}

request! {
    /// The change is advice, as its JSON or its data, or else a model's text.
    struct RunRehearsal {
        database: String,
        advice: Option<Bson>,
        model: Option<String>,
        max_documents: Option<u64>,
        max_bytes: Option<ByteSize>,
        /// Whether to rehearse on each database in the workload, and not only on this one.
        everywhere: Option<bool>,
    }
}

fn run(shared: &Shared, request: RunRehearsal) -> Result<Job<RehearsalReply>> {
    let proposal = match (request.advice, request.model) {
        (Some(advice), None) => Proposal::from_value(advice)?,
        (None, Some(model)) => Proposal::of_model(&Model::parse(&model)?),
        _ => return Err(error!(BadArgument, "give either advice or a model to rehearse")),
    };
    let mut rehearsal = super::rehearse(&shared.lock().workload, proposal);
    if request.everywhere != Some(true) {
        rehearsal = rehearsal.database(&request.database);
    }
    if let Some(documents) = request.max_documents {
        rehearsal = rehearsal.max_documents(documents);
    }
    if let Some(ByteSize(bytes)) = request.max_bytes {
        rehearsal = rehearsal.max_bytes(bytes);
    }
    Ok(rehearsal.job().replying(RehearsalReply::from))
}

request! {
    struct CleanUp {
        /// Any database of the scratch server, which a host names for every job.
        database: String,
        checkpoint: String,
    }
}

fn clean_up(CleanUp { database, checkpoint }: CleanUp) -> Result<Job<()>> {
    drop(database);
    Ok(super::clean_up_rehearsal(&checkpoint))
}

reply! {
    /// What one shape read before and after the change, and the indexes that it then used.
    struct RehearsedShapeReply {
        namespace: String,
        shape: String,
        runs: u64,
        before: u64,
        after: u64,
        indexes: Vec<String>,
        estimated: Option<ReadsReply>,
        /// How many of its runs were replayed.
        replayed: u64,
    }
}

reply! {
    struct UnusedIndexReply {
        namespace: String,
        name: String,
    }
}

reply! {
    /// An index that was built on the copy. Its size and time are scaled to all the data.
    struct BuiltIndexReply {
        namespace: String,
        key: Document,
        name: String,
        options: Document,
        bytes: Option<u64>,
        estimated_bytes: Option<u64>,
        build_millis: u64,
        estimated_saves: u64,
        command: String,
        undo: String,
    }
}

reply! {
    struct DroppedIndexReply {
        namespace: String,
        name: String,
        command: String,
        undo: String,
    }
}

reply! {
    struct CopiedCollectionReply {
        namespace: String,
        documents: u64,
        copied: u64,
    }
}

reply! {
    /// What a change did on a copy of the data.
    struct RehearsalReply {
        reads: ReadsReply,
        estimated: ReadsReply,
        shapes: Vec<RehearsedShapeReply>,
        regressions: Vec<RehearsedShapeReply>,
        failures: Vec<RehearsedShapeReply>,
        unused: Vec<UnusedIndexReply>,
        create: Vec<BuiltIndexReply>,
        drop: Vec<DroppedIndexReply>,
        copied: Vec<CopiedCollectionReply>,
        findings: Vec<FindingReply>,
        text: String,
        /// The page. A host keeps it out of the report's data.
        html: String,
    }
}

fn shapes(shapes: Vec<RehearsedShape>) -> Vec<RehearsedShapeReply> {
    let shape = |RehearsedShape { measured, estimated, replayed }| RehearsedShapeReply {
        namespace: measured.namespace.to_string(),
        shape: measured.shape,
        runs: measured.runs,
        before: measured.before,
        after: measured.after,
        indexes: measured.indexes,
        estimated: estimated.map(ReadsReply::from),
        replayed,
    };
    shapes.into_iter().map(shape).collect()
}

fn built(built: BuiltIndex) -> BuiltIndexReply {
    BuiltIndexReply {
        namespace: built.namespace.to_string(),
        key: built.index.key(),
        name: built.index.name().to_owned(),
        options: built.index.options.to_document(),
        bytes: built.bytes,
        estimated_bytes: built.estimated_bytes,
        build_millis: built.build_millis,
        estimated_saves: built.estimated_saves,
        command: built.command,
        undo: built.undo,
    }
}

impl From<Rehearsal> for RehearsalReply {
    fn from(rehearsal: Rehearsal) -> RehearsalReply {
        let unused = |UnusedIndex { namespace, name }| UnusedIndexReply {
            namespace: namespace.to_string(),
            name,
        };
        let dropped = |DroppedIndex { namespace, name, command, undo }| DroppedIndexReply {
            namespace: namespace.to_string(),
            name,
            command,
            undo,
        };
        let copied = |CopiedCollection { namespace, documents, copied }| CopiedCollectionReply {
            namespace: namespace.to_string(),
            documents,
            copied,
        };
        RehearsalReply {
            text: rehearsal.to_string(),
            html: rehearsal.to_html(),
            reads: rehearsal.reads.into(),
            estimated: rehearsal.estimated.into(),
            shapes: shapes(rehearsal.shapes),
            regressions: shapes(rehearsal.regressions),
            failures: shapes(rehearsal.failures),
            unused: rehearsal.unused.into_iter().map(unused).collect(),
            create: rehearsal.create.into_iter().map(built).collect(),
            drop: rehearsal.drop.into_iter().map(dropped).collect(),
            copied: rehearsal.copied.into_iter().map(copied).collect(),
            findings: findings(rehearsal.findings),
        }
    }
}
