//! Advice, for Python and JavaScript.

use bson::{Bson, Document};

use super::{Advice, Catalog, CreateIndex, DropIndex, report};
use crate::{
    error::Result,
    job::Job,
    model::Model,
    operation::{FindingReply, choice, findings, operations, reply, request},
    workload::wire::{ReadCountsReply, ShapeReply, Shared},
};

operations! {
    "advise.check" => check,
    "advise.offline" => offline,
    "advise.on_server" => on_server,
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

fn catalog_of(sources: Vec<Existing>) -> Result<Catalog> {
    let mut catalog = Catalog::default();
    for source in sources {
        match source.model {
            Some(model) => catalog.add_model(&Model::parse(&model)?),
            None => catalog
                .add_value(source.collection.as_deref(), source.indexes.unwrap_or_default())?,
        }
    }
    Ok(catalog)
}

/// Reads one source by itself, so that a host can name the file that is at fault.
fn check(source: Existing) -> Result<()> {
    catalog_of(vec![source]).map(drop)
}

request! {
    struct Offline {
        existing: Vec<Existing>,
    }
}

fn offline(shared: &Shared, request: Offline) -> Result<AdviceReply> {
    super::advise(&shared.lock().workload, &catalog_of(request.existing)?).map(advice)
}

request! {
    struct OnServer {
        database: String,
        existing: Vec<Existing>,
        /// Whether to advise on each database in the workload, and not only on this one.
        everywhere: Option<bool>,
    }
}

fn on_server(shared: &Shared, request: OnServer) -> Result<Job<AdviceReply>> {
    let only = Some(request.database.as_str()).filter(|_| request.everywhere != Some(true));
    Ok(shared.lock().workload.advise_on(only, catalog_of(request.existing)?).replying(advice))
}

reply! {
    /// An index to build, the shapes that it serves, and what they waste and take now.
    struct CreateIndexReply {
        namespace: String,
        key: Document,
        name: String,
        options: Document,
        shapes: Vec<ShapeReply>,
        wasted: u64,
        millis: u64,
        command: String,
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
        hide: String,
        command: String,
    }
}

reply! {
    /// What to build, the most useful first; what can then go; and why other queries get nothing.
    struct AdviceReply {
        create: Vec<CreateIndexReply>,
        drop: Vec<DropIndexReply>,
        findings: Vec<FindingReply>,
        read: ReadCountsReply,
        text: String,
    }
}

fn advice(advice: Advice) -> AdviceReply {
    let create = |create: CreateIndex| CreateIndexReply {
        namespace: create.namespace.to_string(),
        key: create.index.key(),
        name: create.index.name().to_owned(),
        options: create.index.options.to_document(),
        shapes: create.shapes.iter().map(ShapeReply::from).collect(),
        wasted: create.wasted,
        millis: create.millis,
        command: create.command,
    };
    let drop = |drop: DropIndex| DropIndexReply {
        namespace: drop.namespace.to_string(),
        name: drop.name,
        code: DropCode(drop.code.as_str()),
        reason: drop.reason,
        bytes: drop.bytes,
        hide: drop.hide,
        command: drop.command,
    };
    AdviceReply {
        text: report::advice(&advice),
        create: advice.create.into_iter().map(create).collect(),
        drop: advice.drop.into_iter().map(drop).collect(),
        findings: findings(advice.findings),
        read: advice.read.into(),
    }
}
