//! Draws one collection's rows, at a cost that depends on the sample and not on the collection.
//!
//! `$sample` has two forms. As a first stage that asks for under 5% of a collection, it jumps to
//! random places in the storage. That is quick, but it can repeat a document, and it favours those
//! on sparse pages. Otherwise it reads everything and sorts it at random, which is fair.
//!
//! - A small collection gets the fair form. Only its ids are sorted, so no document is too large.
//! - A large one gets the quick form, until there are enough different documents.
//! - A view or a time series has no quick form to rely on, so only its first rows are drawn from.
//!
//! Rows come in batches and are cut as they come. Each batch is random, so a sample that runs out
//! of bytes is smaller and still fair.

use std::collections::HashSet;

use bson::{Bson, Document, doc};

use super::{Shortfall, cut::cut_row, shortened};
use crate::{
    error::Result,
    job::{Conn, Found, Row, Storage, refusal, unless},
    syntax,
    target::Namespace,
    value::{self, count_at},
};

/// A collection of up to this many samples is small. It is the server's own 5%.
const SMALL_IN_SAMPLES: u64 = 20;
/// One collection's documents are read up to this many bytes, before they are cut.
const MAX_READ_BYTES: u64 = 500_000_000;
/// The bytes that a batch aims at, which leaves room for documents well over the mean size.
const BATCH_BYTES: u64 = 8_000_000;
/// A reply ends here, whatever the batch holds. Two of the largest documents fit.
const MAX_REPLY_BYTES: usize = 34_000_000;
/// The first batch is small, because it shows how large the documents are.
const FIRST_BATCH: u64 = 20;
/// This keeps a list of ids short, and lets a progress bar move.
const MAX_BATCH: u64 = 2500;
/// Under 5% of a fair draw are repeats, so after this many draws a row more will not help.
const MAX_DRAWS_PER_ROW: u64 = 4;
/// Where a projected row carries the size of its whole document.
const SIZE_FIELD: &str = "_keywise_bytes";

/// What to draw from one collection.
pub(super) struct Draw<'a> {
    pub conn: &'a Conn,
    pub namespace: &'a Namespace,
    pub size: u64,
    pub kept_paths: Option<&'a [String]>,
    /// The bytes of BSON that the cut rows may fill.
    pub room_bytes: u64,
    /// The work that earlier collections stand for, and that all do, in rows.
    pub progress_before: u64,
    pub progress_total: u64,
}

/// The rows so far, and what they have cost.
#[derive(Default)]
pub(super) struct Drawn {
    pub rows: Vec<Document>,
    /// How many documents the collection holds.
    pub count: u64,
    pub shortfalls: Vec<Shortfall>,
    /// The size of the rows, now that they are cut.
    pub kept_bytes: u64,
    /// The size of their documents on the server.
    pub stored_bytes: u64,
    /// The size that they had in the replies.
    read_bytes: u64,
}

impl Drawn {
    fn add(&mut self, row: &Row) -> Result<()> {
        let read_bytes = row.as_bytes().len() as u64;
        let mut document = row.decode_lossy()?;
        let stored_bytes = document.remove(SIZE_FIELD).as_ref().and_then(value::integer);
        cut_row(&mut document);
        self.read_bytes += read_bytes;
        self.stored_bytes += stored_bytes.map_or(read_bytes, i64::unsigned_abs);
        self.kept_bytes += Row::encode(&document)?.as_bytes().len() as u64;
        self.rows.push(document);
        Ok(())
    }

    fn len(&self) -> u64 {
        self.rows.len() as u64
    }
}

impl Draw<'_> {
    pub(super) async fn run(&self, storage: Storage) -> Result<Drawn> {
        let mut drawn = if storage.is_computed() {
            self.among_first_rows().await?
        } else {
            let count = self.conn.estimated_count(self.namespace).await?;
            if count <= self.size * SMALL_IN_SAMPLES {
                self.by_shuffled_ids(count).await?
            } else {
                self.by_random_jumps(count).await?
            }
        };
        drawn.count = drawn.count.max(drawn.len());
        drawn.rows.sort_by(compare_ids);
        Ok(drawn)
    }

    async fn by_shuffled_ids(&self, count: u64) -> Result<Drawn> {
        // One more than the sample shows whether that is all, which an estimated count cannot.
        let shuffle = vec![doc! { "$project": { "_id": 1 } }, sample_stage(self.size + 1)];
        let listed = self.read(shuffle).await?;
        let is_whole = !listed.cut_short && listed.rows.len() as u64 <= self.size;
        let mut seen = HashSet::new();
        let mut ids = Vec::new();
        for row in listed.rows.iter().take(self.size as usize) {
            // Two shards may hold the same id, and one read of it gives both documents.
            if seen.insert(row.as_bytes()) {
                ids.extend(row.decode_lossy()?.remove("_id"));
            }
        }
        let mut drawn = Drawn { count, ..Drawn::default() };
        let has_all = self.fetch(&ids, &mut drawn).await?;
        if !has_all || listed.cut_short {
            drawn.shortfalls.push(Shortfall::Bytes);
        }
        if is_whole {
            drawn.count = if has_all { drawn.len() } else { listed.rows.len() as u64 };
        }
        Ok(drawn)
    }

    /// Adds the documents with these ids, and tells whether there was room for them all.
    async fn fetch(&self, mut ids: &[Bson], drawn: &mut Drawn) -> Result<bool> {
        let mut batch = self.next_batch(drawn);
        while !ids.is_empty() && batch > 0 {
            let (asked, later) = ids.split_at(ids.len().min(batch as usize));
            let stages = self.projected(vec![doc! { "$match": { "_id": { "$in": asked } } }]);
            let found = self.read(stages).await?;
            // A reply that is cut short holds the lowest ids, which are not random ones.
            if found.cut_short && asked.len() > 1 {
                batch = (found.rows.len().min(asked.len()) as u64).div_ceil(2);
                continue;
            }
            for row in &found.rows {
                drawn.add(row)?;
            }
            ids = later;
            batch = self.next_batch(drawn);
        }
        Ok(ids.is_empty())
    }

    async fn by_random_jumps(&self, count: u64) -> Result<Drawn> {
        let mut drawn = Drawn { count, ..Drawn::default() };
        let mut seen = HashSet::new();
        let mut draws_left = self.size * MAX_DRAWS_PER_ROW + FIRST_BATCH;
        while drawn.len() < self.size {
            let batch = self.next_batch(&drawn).min(self.size - drawn.len());
            if batch == 0 || draws_left == 0 {
                drawn.shortfalls.push(if batch == 0 {
                    Shortfall::Bytes
                } else {
                    Shortfall::Repeats
                });
                break;
            }
            draws_left = draws_left.saturating_sub(batch);
            let found = self.read(self.projected(vec![sample_stage(batch)])).await;
            for row in unless(&[refusal::SAMPLE_REPEATS], found)?.unwrap_or_default().rows {
                // An id that is not UTF-8 cannot be compared, and its row is left out.
                if row.id().is_ok_and(|id| seen.insert(syntax::print(&shortened(&id)))) {
                    drawn.add(&row)?;
                }
            }
        }
        Ok(drawn)
    }

    async fn among_first_rows(&self) -> Result<Drawn> {
        let first = self.size * SMALL_IN_SAMPLES;
        let counting = vec![doc! { "$limit": first as i32 + 1 }, doc! { "$count": "n" }];
        let counted = self.conn.read(self.namespace, counting).await?;
        let count = counted.first().and_then(|total| count_at(total, "n")).unwrap_or(0);
        let mut drawn = Drawn { count: count.min(first), ..Drawn::default() };
        if count > first {
            drawn.shortfalls.push(Shortfall::FirstRows);
        }
        // Rows may have no id to tell them apart, so they must all come from one shuffle.
        let mut stages = self.projected(vec![doc! { "$limit": first as i32 }]);
        stages.push(sample_stage(self.size));
        let found = self.read(stages).await?;
        for row in &found.rows {
            if drawn.kept_bytes > self.room_bytes {
                break;
            }
            drawn.add(row)?;
        }
        if found.cut_short || drawn.rows.len() < found.rows.len() {
            drawn.shortfalls.push(Shortfall::Bytes);
        }
        Ok(drawn)
    }

    /// How many rows to read next, going by the size of those so far. It is 0 once bytes run out.
    fn next_batch(&self, drawn: &Drawn) -> u64 {
        self.conn.report(self.progress_before + drawn.len(), self.progress_total);
        if drawn.rows.is_empty() {
            return FIRST_BATCH;
        }
        let mean_read = drawn.read_bytes.div_ceil(drawn.len());
        let mean_kept = drawn.kept_bytes.div_ceil(drawn.len());
        let may_read = MAX_READ_BYTES.saturating_sub(drawn.read_bytes) / mean_read;
        let may_keep = self.room_bytes.saturating_sub(drawn.kept_bytes) / mean_kept;
        (BATCH_BYTES / mean_read).clamp(1, MAX_BATCH).min(may_read).min(may_keep)
    }

    /// The stages, and then one that leaves on the server all that the sample does not keep.
    fn projected(&self, mut stages: Vec<Document>) -> Vec<Document> {
        if let Some(paths) = self.kept_paths {
            let mut projection: Document =
                paths.iter().map(|path| (path.clone(), 1.into())).collect();
            projection.insert(SIZE_FIELD, doc! { "$bsonSize": "$$ROOT" });
            stages.push(doc! { "$project": projection });
        }
        stages
    }

    /// A shuffle is a sort, and fails past 100 MB unless it may use the disk.
    async fn read(&self, stages: Vec<Document>) -> Result<Found> {
        let options = doc! { "allowDiskUse": true };
        self.conn.up_to(MAX_REPLY_BYTES).pipeline(self.namespace, stages, options).await
    }
}

fn sample_stage(size: u64) -> Document {
    doc! { "$sample": { "size": size as i32 } }
}

fn compare_ids(a: &Document, b: &Document) -> std::cmp::Ordering {
    value::compare(a.get("_id").unwrap_or(&Bson::Null), b.get("_id").unwrap_or(&Bson::Null))
}
