//! Advice, for Python and JavaScript.

use bson::{Bson, DateTime, Document, doc};

use super::{Advice, Advisor, Catalog, CreateIndex, DropIndex, Proposal, into_model};
use crate::{
    error::Result,
    index::Index,
    job::Job,
    model::Model,
    operation::{FindingReply, choice, findings, operations, reply, request},
    stats::Stats,
    value::{ByteSize, Fields, FromValue},
    workload::{
        Workload,
        wire::{ReadCountsReply, ReadsReply, ShapeReadsReply, ShapeReply, Shared},
    },
};

operations! {
    "advise.check" => check,
    "advise.offline" => offline,
    "advise.on_server" => on_server,
    "advise.to_model" => to_model,
}

request! {
    /// One source of existing indexes: a model's text, or a list in any of its forms.
    struct Existing {
        model: Option<String>,
        indexes: Option<Bson>,
        /// Whose indexes they are, where the list does not say.
        collection: Option<String>,
    }
}

pub(crate) fn catalog_of(sources: Vec<Existing>) -> Result<Catalog> {
    let mut catalog = Catalog::default();
    for source in sources {
        if let Some(model) = source.model {
            catalog.add_model(&Model::parse(&model)?);
        } else {
            catalog.add_value(source.collection.as_deref(), source.indexes.unwrap_or_default())?;
        }
    }
    Ok(catalog)
}

/// Reads one source by itself, so that a host can name the file that is at fault.
fn check(source: Existing) -> Result<()> {
    catalog_of(vec![source]).map(drop)
}

request! {
    struct Options {
        existing: Vec<Existing>,
        max_indexes: Option<u64>,
        max_bytes: Option<ByteSize>,
    }
}

fn advisor<'a>(workload: &'a Workload, stats: &[Stats], options: Options) -> Result<Advisor<'a>> {
    let advisor = Advisor::new(workload).existing(catalog_of(options.existing)?);
    let mut advisor = stats.iter().fold(advisor, Advisor::stats);
    if let Some(indexes) = options.max_indexes {
        advisor = advisor.max_indexes(indexes);
    }
    if let Some(ByteSize(bytes)) = options.max_bytes {
        advisor = advisor.max_bytes(bytes);
    }
    Ok(advisor)
}

fn offline(shared: &Shared, options: Options) -> Result<AdviceReply> {
    advisor(&shared.lock().workload, &shared.stats, options)?.advise().map(advice)
}

request! {
    struct OnServer {
        database: String,
        existing: Vec<Existing>,
        max_indexes: Option<u64>,
        max_bytes: Option<ByteSize>,
        /// Whether to advise on each database in the workload, and not only on this one.
        everywhere: Option<bool>,
    }
}

fn on_server(shared: &Shared, request: OnServer) -> Result<Job<AdviceReply>> {
    let OnServer { database, existing, max_indexes, max_bytes, everywhere } = request;
    let only = Some(database.as_str()).filter(|_| everywhere != Some(true));
    let options = Options { existing, max_indexes, max_bytes };
    Ok(advisor(&shared.lock().workload, &shared.stats, options)?.on_server(only).replying(advice))
}

reply! {
    /// An index to build, what it saves beyond those before it, and what it costs.
    struct CreateIndexReply {
        namespace: String,
        key: Document,
        name: String,
        options: Document,
        shapes: Vec<ShapeReply>,
        saves: u64,
        bytes: u64,
        writes: u64,
        is_guess: bool,
        wasted: u64,
        millis: u64,
        command: String,
        undo: String,
    }
}

choice!(DropCode: "redundant_index" | "unused_index");

reply! {
    /// An index to hide with `hide`, and later to drop with `command`.
    struct DropIndexReply {
        namespace: String,
        name: String,
        code: DropCode,
        reason: String,
        bytes: Option<u64>,
        /// On all members and shards together, since `since`.
        uses: Option<u64>,
        since: Option<DateTime>,
        /// The shapes that would use it, with it and without.
        takeovers: Vec<ShapeReadsReply>,
        hide: String,
        unhide: String,
        command: String,
        undo: String,
    }
}

reply! {
    /// What to build, in order; what can then go; and why other queries get nothing.
    struct AdviceReply {
        create: Vec<CreateIndexReply>,
        drop: Vec<DropIndexReply>,
        findings: Vec<FindingReply>,
        read: ReadCountsReply,
        reads: ReadsReply,
        shapes: Vec<ShapeReadsReply>,
        text: String,
        /// The page. A host keeps it, and `existing`, out of the report's data.
        html: String,
        /// For `advise.to_model`.
        existing: Vec<Document>,
    }
}

fn advice(advice: Advice) -> AdviceReply {
    let create = |create: CreateIndex| CreateIndexReply {
        namespace: create.namespace.to_string(),
        key: create.index.key(),
        name: create.index.name().to_owned(),
        options: create.index.options.to_document(),
        shapes: create.shapes.iter().map(ShapeReply::from).collect(),
        saves: create.saves,
        bytes: create.bytes,
        writes: create.writes,
        is_guess: create.is_guess,
        wasted: create.wasted,
        millis: create.millis,
        command: create.command,
        undo: create.undo,
    };
    let drop = |drop: DropIndex| DropIndexReply {
        namespace: drop.namespace.to_string(),
        name: drop.name,
        code: DropCode(drop.code.as_str()),
        reason: drop.reason,
        bytes: drop.bytes,
        uses: drop.uses,
        since: drop.since,
        takeovers: drop.takeovers.into_iter().map(ShapeReadsReply::from).collect(),
        hide: drop.hide,
        unhide: drop.unhide,
        command: drop.command,
        undo: drop.undo,
    };
    AdviceReply {
        text: advice.to_string(),
        html: advice.to_html(),
        existing: advice.existing.iter().map(written).collect(),
        create: advice.create.into_iter().map(create).collect(),
        drop: advice.drop.into_iter().map(drop).collect(),
        findings: findings(advice.findings),
        read: advice.read.into(),
        reads: advice.reads.into(),
        shapes: advice.shapes.into_iter().map(ShapeReadsReply::from).collect(),
    }
}

fn written(existing: &into_model::Existing) -> Document {
    doc! {
        "namespace": existing.namespace.to_string(),
        "indexes": existing.indexes.iter().map(Index::to_document).collect::<Vec<_>>(),
        "shard_key": existing.shard_key.as_ref().map(Index::key),
    }
}

fn read(existing: Document) -> Result<into_model::Existing> {
    let mut fields = Fields::new(existing, &["namespace", "indexes", "shard_key"])?;
    Ok(into_model::Existing {
        namespace: fields.required("namespace")?,
        indexes: fields.required("indexes")?,
        shard_key: fields.optional("shard_key")?.map(Index::of_pattern).transpose()?,
    })
}

request! {
    struct ToModel {
        advice: Bson,
        existing: Vec<Document>,
        model: Option<String>,
    }
}

fn to_model(request: ToModel) -> Result<String> {
    let model = request.model.as_deref().map(Model::parse).transpose()?;
    let existing = request.existing.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    let amended =
        into_model::into_model(&Proposal::from_value(request.advice)?, &existing, model.as_ref())?;
    Ok(amended.to_toml().to_owned())
}
