//! The steps that write to the scratch server: copy, measure, change, and measure again.

use bson::{Document, doc};

use super::{
    CopiedCollection, Rehearsal,
    build::{Made, Original, Originals},
    copy::Copier,
    portion,
    replay::{Measured, measure},
    script::Script,
    stage::Stage,
    tally::{Replayed, tally},
    unproved::Gaps,
};
use crate::{
    advise::{Estimate, Proposal},
    error::Result,
    job::{Conn, Storage, refusal::SAMPLE_REPEATS, unless},
    target::Namespace,
    value::count_at,
};

/// The documents whose mean size stands for a collection's.
const DOCUMENTS_WEIGHED: i32 = 100;
/// Progress is counted in these, for each of the four steps.
const TICKS_PER_STEP: f64 = 1000.0;

#[derive(Clone, Copy)]
enum Step {
    Copy,
    Before,
    Change,
    After,
}

fn report(conn: &Conn, step: Step, share_done: f64) {
    let done = (step as u8 as f64 + share_done.min(1.0)) * TICKS_PER_STEP;
    conn.report(done as u64, (Step::After as u64 + 1) * TICKS_PER_STEP as u64);
}

/// The most that is copied of one collection.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub documents: u64,
    pub bytes: u64,
}

pub(super) struct Act<'a> {
    pub limits: Limits,
    pub source: &'a Conn,
    pub stage: &'a Stage,
    pub originals: &'a Originals,
}

impl Act<'_> {
    pub(super) async fn perform(
        &self,
        scripts: &mut [Script<'_>],
        proposal: &Proposal,
        estimate: &Estimate,
    ) -> Result<Rehearsal> {
        let Act { stage, originals, .. } = self;
        let mut copied = Vec::new();
        for (position, (namespace, original)) in originals.iter().enumerate() {
            stage.mark().await?;
            stage.create(namespace, original).await?;
            if original.listed.storage != Storage::View {
                let progress = |share: f64| {
                    report(
                        &stage.conn,
                        Step::Copy,
                        (position as f64 + share) / originals.len() as f64,
                    )
                };
                copied.push(self.copy(namespace, original, scripts, &progress).await?);
                stage.copy_indexes(namespace, original).await?;
            }
        }
        let mut replays = Vec::new();
        stage.mark().await?;
        for (position, script) in scripts.iter().enumerate() {
            report(&stage.conn, Step::Before, position as f64 / scripts.len() as f64);
            let before = measure(stage, script, &copied, &Measured::default()).await?;
            replays.push(Replayed { script, before, after: Measured::default() });
        }
        let mut made = Made::default();
        stage.mark().await?;
        made.drop_and_unhide(stage, proposal, originals).await?;
        for position in 0..proposal.create.len() {
            report(&stage.conn, Step::Change, position as f64 / proposal.create.len() as f64);
            made.build(stage, proposal, position, &copied).await?;
        }
        stage.mark().await?;
        for (position, replayed) in replays.iter_mut().enumerate() {
            replayed.after = measure(stage, replayed.script, &copied, &replayed.before).await?;
            report(&stage.conn, Step::After, (position + 1) as f64 / scripts.len() as f64);
        }
        made.findings
            .extend(Gaps { replays: &replays, proposal, originals, copied: &copied }.findings());
        Ok(tally(&replays, made, copied, originals, estimate))
    }

    async fn copy(
        &self,
        namespace: &Namespace,
        original: &Original,
        scripts: &mut [Script<'_>],
        progress: &(impl Fn(f64) + Sync),
    ) -> Result<CopiedCollection> {
        let Act { source, stage, .. } = *self;
        let documents = source.estimated_count(namespace).await?;
        let fitting = self.limits.bytes / self.mean_document_bytes(namespace).await?;
        let wanted = documents.min(self.limits.documents).min(fitting.max(1));
        let filter = match original.time_field() {
            _ if wanted == documents => Document::new(),
            // Its rows have no index on `_id` by which those that queries match could be picked.
            Some(_) => doc! { "$sampleRate": wanted as f64 / documents as f64 },
            None => portion::choose(source, namespace, documents, wanted, scripts).await?,
        };
        let report = |copied: u64| progress(copied as f64 / wanted.max(1) as f64);
        let copier = Copier { source, stage, namespace, filter, report: &report };
        let copied = match original.time_field() {
            Some(time_field) => copier.of_time_series(time_field).await?,
            None => copier.of_collection(&original.listed.options).await?,
        };
        let documents = if wanted == documents { copied } else { documents.max(copied) };
        Ok(CopiedCollection { namespace: namespace.clone(), documents, copied })
    }

    async fn mean_document_bytes(&self, namespace: &Namespace) -> Result<u64> {
        let mean =
            doc! { "$group": { "_id": null, "bytes": { "$avg": { "$bsonSize": "$$ROOT" } } } };
        let weighed = self
            .source
            .read(namespace, vec![doc! { "$sample": { "size": DOCUMENTS_WEIGHED } }, mean])
            .await;
        let weighed = unless(&[SAMPLE_REPEATS], weighed)?.unwrap_or_default();
        Ok(weighed.first().and_then(|row| count_at(row, "bytes")).unwrap_or(1).max(1))
    }
}
