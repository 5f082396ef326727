//! Makes the copy of each collection, with its options and its indexes, and changes those indexes.

use std::collections::{BTreeMap, BTreeSet};

use bson::{Document, doc};

use super::{BuiltIndex, CopiedCollection, DroppedIndex, script::add_joined, stage::Stage};
use crate::{
    advise::{Proposal, shell},
    error::{Error, Result},
    finding::{Finding, finding},
    index::Index,
    job::{Conn, Listed, Storage, optional, refusal::is_lasting},
    target::Namespace,
    value,
};

/// The options that decide how a collection is stored and read. A validator could only refuse old
/// documents, and an expiry would delete them in mid-rehearsal.
const KEPT_OPTIONS: [&str; 8] =
    ["collation", "capped", "size", "max", "clusteredIndex", "timeseries", "viewOn", "pipeline"];
pub(super) const DUPLICATE_KEY: i32 = 11000;
const PARALLEL_ARRAYS: i32 = 171;

/// A collection or view of the source.
pub(super) struct Original {
    pub listed: Listed,
    /// Those that are built.
    pub indexes: Vec<Index>,
}

pub(super) type Originals = BTreeMap<Namespace, Original>;

/// Those of `wanted` that exist, and all that their views read.
pub(super) async fn describe(source: &Conn, wanted: BTreeSet<Namespace>) -> Result<Originals> {
    let (mut originals, mut pending) = (Originals::new(), Vec::from_iter(wanted));
    while let Some(namespace) = pending.pop() {
        if originals.contains_key(&namespace) {
            continue;
        }
        let listed = source.describe(&namespace).await?;
        let mut indexes = Vec::new();
        match listed.storage {
            Storage::Missing => continue,
            Storage::View => {
                let mut names =
                    BTreeSet::from_iter(listed.options.get_str("viewOn").map(str::to_owned));
                add_joined(&listed.options, &mut names);
                pending.extend(
                    names.into_iter().map(|name| Namespace::new(namespace.database(), name)),
                );
            }
            Storage::Collection | Storage::TimeSeries => {
                indexes = source.checked_indexes(&namespace).await?.indexes
            }
        }
        indexes.retain(|index| !index.is_building);
        originals.insert(namespace, Original { listed, indexes });
    }
    Ok(originals)
}

impl Original {
    pub(super) fn time_field(&self) -> Option<&str> {
        value::at(&self.listed.options, "timeseries.timeField")?.as_str()
    }

    fn create_command(&self) -> Document {
        let mut create = doc! { "create": &self.listed.name };
        let kept =
            self.listed.options.iter().filter(|(name, _)| KEPT_OPTIONS.contains(&name.as_str()));
        create.extend(kept.map(|(name, option)| (name.clone(), option.clone())));
        // The version belongs to the server's build, and another build refuses it.
        value::remove_at(&mut create, "collation.version");
        if let Ok(series) = create.get_document_mut("timeseries") {
            // A time series lists what follows from its other options, which cannot be given beside them.
            series.remove("bucketingParametersChanged");
            if series.contains_key("granularity") {
                series.remove("bucketMaxSpanSeconds");
                series.remove("bucketRoundingSeconds");
            }
            create.remove("clusteredIndex");
        }
        create
    }
}

impl Stage {
    pub(super) async fn create(&self, namespace: &Namespace, original: &Original) -> Result<()> {
        self.conn
            .write(&self.database_for(namespace.database()), original.create_command())
            .await
            .map(drop)
    }

    async fn create_index(&self, namespace: &Namespace, index: &Index) -> Result<()> {
        let mut spec = index.to_document();
        if index.ttl().is_some() {
            // The longest that a server allows, so that no document expires from the copy.
            spec.insert("expireAfterSeconds", i32::MAX);
        }
        let create = doc! { "createIndexes": namespace.collection(), "indexes": [spec] };
        self.conn.write(&self.database_for(namespace.database()), create).await.map(drop)
    }

    pub(super) async fn copy_indexes(
        &self,
        namespace: &Namespace,
        original: &Original,
    ) -> Result<()> {
        let has_collation = original.listed.options.contains_key("collation");
        for index in original.indexes.iter().filter(|index| !index.is_id()) {
            let mut index = index.clone();
            // A listed index with no collation is simple, and a new one would inherit the collection's.
            if has_collation && index.options.collation.is_none() {
                index = index.with_collation(crate::index::Collation::simple());
            }
            match self.create_index(namespace, &index).await {
                // A source that was written to while it was copied can leave two documents with one key.
                Err(error) if error.server_code() == Some(DUPLICATE_KEY) => {
                    index.options.unique = false;
                    self.create_index(namespace, &index).await?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

/// What has been done to the copy.
#[derive(Default)]
pub(super) struct Made {
    /// Each with its position in the proposal.
    pub built: Vec<(usize, BuiltIndex)>,
    pub dropped: Vec<DroppedIndex>,
    pub findings: Vec<Finding>,
}

impl Made {
    pub(super) async fn drop_and_unhide(
        &mut self,
        stage: &Stage,
        proposal: &Proposal,
        originals: &Originals,
    ) -> Result<()> {
        for (namespace, name) in &proposal.drop {
            let drop = doc! { "dropIndexes": namespace.collection(), "index": name };
            stage.conn.write(&stage.database_for(namespace.database()), drop).await?;
            let known = originals.get(namespace).into_iter().flat_map(|original| &original.indexes);
            self.dropped.extend(known.filter(|index| index.name == *name).map(|index| {
                DroppedIndex {
                    namespace: namespace.clone(),
                    name: name.clone(),
                    command: shell::by_name(namespace, "dropIndex", index),
                    undo: shell::create(namespace, index),
                }
            }));
        }
        for (namespace, name) in &proposal.unhide {
            let unhide = doc! { "collMod": namespace.collection(), "index": { "name": name, "hidden": false } };
            stage.conn.write(&stage.database_for(namespace.database()), unhide).await?;
        }
        Ok(())
    }

    /// Builds one index. One that the server refuses is a finding, and the rest go on.
    pub(super) async fn build(
        &mut self,
        stage: &Stage,
        proposal: &Proposal,
        position: usize,
        copied: &[CopiedCollection],
    ) -> Result<()> {
        let (namespace, index) = &proposal.create[position];
        let started = stage.now_millis().await?;
        match stage.create_index(namespace, index).await {
            Err(error) if is_lasting(&error) => {
                self.findings.push(refused(index, &error).in_namespace(namespace));
                return Ok(());
            }
            outcome => outcome?,
        }
        let millis = (stage.now_millis().await? - started).max(0) as f64;
        let share = copied
            .iter()
            .find(|copy| copy.namespace == *namespace)
            .map_or(1.0, CopiedCollection::share);
        // A size is that of the last checkpoint.
        optional(stage.conn.command("admin", doc! { "fsync": 1 }).await)?;
        let sizes = stage.conn.checked_indexes(&stage.copy_of(namespace)).await?.sizes;
        let built = BuiltIndex {
            namespace: namespace.clone(),
            index: index.clone(),
            bytes: sizes.map(|sizes| scaled_bytes(sizes.of(index), share)),
            estimated_bytes: None,
            build_millis: (millis / share) as u64,
            estimated_saves: 0,
            command: shell::create(namespace, index),
            undo: shell::by_name(namespace, "dropIndex", index),
        };
        self.built.push((position, built));
        Ok(())
    }
}

/// The blocks that even an empty index takes do not grow with the data.
fn scaled_bytes(bytes: u64, share: f64) -> u64 {
    const EMPTY_INDEX_BYTES: u64 = 16_384;
    let fixed = bytes.min(EMPTY_INDEX_BYTES);
    fixed + ((bytes - fixed) as f64 / share) as u64
}

/// The server's own words can quote a document, so they are left out.
fn refused(index: &Index, error: &Error) -> Finding {
    let why = match error.server_code().unwrap_or_default() {
        DUPLICATE_KEY => "two documents have the same key".to_owned(),
        PARALLEL_ARRAYS => "a document holds arrays in two of its fields".to_owned(),
        code => format!("the server's error {code}"),
    };
    finding!(
        Error,
        IndexRefused,
        "{} could not be built, and the rehearsal went on without it: {why}",
        index.name
    )
    .on_index(&index.name)
}
