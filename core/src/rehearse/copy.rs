//! Copies a collection's documents to the scratch server, a few megabytes at a time.

use bson::{Bson, Document, doc};

use super::{build::DUPLICATE_KEY, stage::Stage};
use crate::{
    error::Result,
    job::{Conn, Find, Row, refusal::is_lasting, unless},
    page::page,
    query::{self, Bound, Sort},
    target::Namespace,
    value,
};

/// A batch is held several times over as it crosses the core and its host, decoded at ten times this.
const BATCH_BYTES: usize = 1 << 20;
const MAX_BATCH_DOCUMENTS: usize = 10_000;
const FIRST_BATCH_DOCUMENTS: usize = 16;
/// This many documents tell whether a collection is stored in the order of its ids.
const DOCUMENTS_PROBED: u64 = 500;
/// Writers whose clocks differ swap a few neighbours, which changes no figure.
const SHARE_IN_ORDER: f64 = 0.9;
/// Where a document carries its place in the source while it is put in order.
const PLACE: &str = "keywise_rehearsal_place";
const UNORDERED: &str = "keywise_rehearsal_unordered";

pub(super) struct Copier<'a> {
    pub source: &'a Conn,
    pub stage: &'a Stage,
    pub namespace: &'a Namespace,
    /// The documents to copy.
    pub filter: Document,
    /// It is told how many have been copied so far.
    pub report: &'a (dyn Fn(u64) + Sync),
}

/// How many documents like these fill the next batch. It at most doubles, in case they grow.
fn next_size(rows: &[Row], size: usize) -> usize {
    let bytes: usize = rows.iter().map(|row| row.as_bytes().len()).sum();
    (BATCH_BYTES * rows.len() / bytes.max(1)).clamp(1, MAX_BATCH_DOCUMENTS.min(2 * size))
}

/// A projection that adds to each document its place in the source. Only `find` can tell that.
fn with_place() -> Document {
    doc! { PLACE: { "$meta": "recordId" } }
}

impl Copier<'_> {
    /// Copies a collection, and says how many documents that was.
    ///
    /// Only `_id` lets a read go on where it stopped. But a scan that ends at its limit meets the
    /// documents in their stored order, so where that is another, the scratch server restores it.
    pub(super) async fn of_collection(&self, options: &Document) -> Result<u64> {
        let copy = self.stage.copy_of(self.namespace);
        let is_clustered = options.contains_key("clusteredIndex");
        if is_clustered || self.is_stored_by_id().await? {
            return self.by_id(&copy, is_clustered, Document::new()).await;
        }
        let unordered = Namespace::new(copy.database(), UNORDERED);
        let mut create = doc! { "create": UNORDERED };
        create.extend(
            options.get("collation").map(|collation| ("collation".to_owned(), collation.clone())),
        );
        self.stage.conn.write(copy.database(), create).await?;
        let copied = self.by_id(&unordered, false, with_place()).await?;
        let merge = doc! { "$merge": { "into": copy.collection(), "whenMatched": "fail" } };
        let pipeline = vec![doc! { "$sort": { PLACE: 1 } }, doc! { "$unset": PLACE }, merge];
        self.stage.conn.pipeline(&unordered, pipeline, doc! { "allowDiskUse": true }).await?;
        self.stage.conn.write(copy.database(), doc! { "drop": UNORDERED }).await?;
        Ok(copied)
    }

    /// True also if the server will not tell.
    async fn is_stored_by_id(&self) -> Result<bool> {
        let mut projection = doc! { "_id": 1 };
        projection.extend(with_place());
        let sort = Sort::ascending("_id")?;
        let first = Find { sort, projection, limit: DOCUMENTS_PROBED, ..Find::default() };
        let places: Vec<Option<i64>> = match self.source.find(self.namespace, first).await {
            Ok(found) => {
                let rows = Row::decode_all(&found.rows)?;
                rows.iter().map(|row| row.get(PLACE).and_then(value::integer)).collect()
            }
            Err(error) if is_lasting(&error) => return Ok(true),
            Err(error) => return Err(error),
        };
        let in_order = places.windows(2).filter(|pair| pair[0] <= pair[1]).count();
        Ok(in_order as f64 >= SHARE_IN_ORDER * places.len().saturating_sub(1) as f64)
    }

    async fn by_id(
        &self,
        into: &Namespace,
        is_clustered: bool,
        projection: Document,
    ) -> Result<u64> {
        let (mut last, mut size, mut copied): (Option<Bson>, _, _) =
            (None, FIRST_BATCH_DOCUMENTS, 0);
        loop {
            let beyond = last.as_ref().map(|value| {
                let branches = query::range("_id", Some(Bound { value, inclusive: false }), None);
                query::or(if is_clustered { query::for_clustered(branches) } else { branches })
            });
            let batch = Find {
                filter: query::and(beyond.unwrap_or_default(), self.filter.clone()),
                sort: Sort::ascending("_id")?,
                projection: projection.clone(),
                hint: (!is_clustered).then(|| "_id_".into()),
                limit: size as u64,
                ..Find::default()
            };
            let found = self.source.find(self.namespace, batch).await?;
            let Some(row) = found.rows.last() else { return Ok(copied) };
            last = Some(row.id()?);
            copied += self.insert(into, &found.rows).await?;
            (self.report)(copied);
            if found.rows.len() < size && !found.cut_short {
                return Ok(copied);
            }
            size = next_size(&found.rows, size);
        }
    }

    /// A time series has no index on `_id`, and is copied in the order of its time.
    pub(super) async fn of_time_series(&self, time_field: &str) -> Result<u64> {
        let copy = self.stage.copy_of(self.namespace);
        let first = page(self.namespace, Sort::ascending(time_field)?).filter(self.filter.clone());
        let (mut next, mut size, mut copied) = (first.clone(), FIRST_BATCH_DOCUMENTS, 0);
        loop {
            let page = next.limit(size as u64).run(self.source).await?;
            copied += self.insert(&copy, &page.rows).await?;
            (self.report)(copied);
            let Some(token) = page.next else { return Ok(copied) };
            (next, size) = (first.clone().after(&token), next_size(&page.rows, size));
        }
    }

    async fn insert(&self, into: &Namespace, rows: &[Row]) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        let documents = rows.iter().map(Row::decode_lossy).collect::<Result<Vec<Document>>>()?;
        let insert = doc! { "insert": into.collection(), "documents": documents, "ordered": false };
        // Two shards can each hold a document with one `_id`, and the copy then has the first.
        unless(&[DUPLICATE_KEY], self.stage.conn.write(into.database(), insert).await)?;
        Ok(rows.len() as u64)
    }
}
