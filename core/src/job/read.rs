//! Reads of a collection's documents. They have the caller's read concern and session.

use bson::{Bson, Document, doc};

use super::{Conn, Found, Row};
use crate::{error::Result, query::Sort, target::Namespace, value::count_at};

/// A page or a batch ends here. It is just over the largest document, so one always fits.
const MAX_BYTES: usize = (16 << 20) + (16 << 10);
/// The largest limit that every driver can send, with room for the batch size to be one more.
const MAX_LIMIT: u64 = i32::MAX as u64 - 1;

/// One `find`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Find {
    pub filter: Document,
    pub sort: Sort,
    pub projection: Document,
    pub collation: Option<Document>,
    /// An index's name or key pattern.
    pub hint: Option<Bson>,
    pub min: Option<Document>,
    pub max: Option<Document>,
    pub skip: u64,
    /// At least 1.
    pub limit: u64,
}

impl Find {
    /// The first document that matches.
    pub(crate) fn one(filter: Document) -> Find {
        Find { filter, limit: 1, ..Find::default() }
    }

    /// `hint`, `min` and `max`, where they are set.
    pub(crate) fn index_options(&self) -> Document {
        let mut options = Document::new();
        if let Some(hint) = &self.hint {
            options.insert("hint", hint);
        }
        if let Some(min) = &self.min {
            options.insert("min", min);
        }
        if let Some(max) = &self.max {
            options.insert("max", max);
        }
        options
    }

    fn into_command(self, collection: &str) -> Document {
        let mut command = doc! { "find": collection };
        command.extend(self.index_options());
        command.insert("filter", self.filter);
        if !self.sort.0.is_empty() {
            command.insert("sort", self.sort.to_document());
        }
        if !self.projection.is_empty() {
            command.insert("projection", self.projection);
        }
        if let Some(collation) = self.collation {
            command.insert("collation", collation);
        }
        if self.skip > 0 {
            command.insert("skip", whole_number(self.skip));
        }
        // A batch that is larger than the limit lets the server close the cursor at once.
        let limit = self.limit.clamp(1, MAX_LIMIT) as i32;
        command.extend(doc! { "limit": limit, "batchSize": limit + 1 });
        command
    }
}

/// A count that JavaScript's drivers take, which a 64-bit integer is not.
fn whole_number(count: u64) -> Bson {
    i32::try_from(count).map_or(Bson::Double(count as f64), Bson::Int32)
}

/// The stages of a sorted and limited find. As a pipeline, its result may pass 16 MB.
pub(crate) fn first(filter: Document, sort: Document, limit: u64) -> Vec<Document> {
    let limit = limit.min(MAX_LIMIT) as i64;
    vec![doc! { "$match": filter }, doc! { "$sort": sort }, doc! { "$limit": limit }]
}

/// Documents that no key tells apart: the rows that a view unwinds from one document, the
/// measurements of a time series, or one `_id` on several shards.
///
/// The server may give them in any order, so they are sorted by all that they hold, and then by its
/// hash, which tells apart the strings that a collation does not. Those that are still equal are
/// interchangeable, which makes a count a safe position among them.
pub(crate) struct Tied {
    pub filter: Document,
    pub projection: Document,
    pub collation: Option<Document>,
    pub backwards: bool,
}

impl Conn {
    /// The documents of a `find`, up to 16 MB.
    pub(crate) async fn find(&self, namespace: &Namespace, find: Find) -> Result<Found> {
        let command = find.into_command(namespace.collection());
        self.up_to(MAX_BYTES).cursor(namespace.database(), command).await
    }

    pub(crate) async fn find_one(&self, namespace: &Namespace, find: Find) -> Result<Option<Row>> {
        Ok(self.find(namespace, Find { limit: 1, ..find }).await?.rows.pop())
    }

    /// All that a pipeline returns, undecoded.
    pub(crate) async fn rows(
        &self,
        namespace: &Namespace,
        pipeline: Vec<Document>,
    ) -> Result<Vec<Row>> {
        Ok(self.pipeline(namespace, pipeline, Document::new()).await?.rows)
    }

    pub(crate) async fn read(
        &self,
        namespace: &Namespace,
        pipeline: Vec<Document>,
    ) -> Result<Vec<Document>> {
        self.aggregate(namespace, pipeline, Document::new()).await
    }

    pub(crate) async fn aggregate(
        &self,
        namespace: &Namespace,
        pipeline: Vec<Document>,
        options: Document,
    ) -> Result<Vec<Document>> {
        Row::decode_all(&self.pipeline(namespace, pipeline, options).await?.rows)
    }

    /// How many documents a `find` would return if it had no limit.
    pub(crate) async fn count(&self, namespace: &Namespace, find: Find) -> Result<u64> {
        let mut options = options_with(find.collation);
        if let Some(hint) = find.hint {
            options.insert("hint", hint);
        }
        let pipeline = vec![doc! { "$match": find.filter }, doc! { "$count": "n" }];
        let counted = self.aggregate(namespace, pipeline, options).await?;
        Ok(counted.first().and_then(|total| count_at(total, "n")).unwrap_or(0))
    }

    /// The number of documents, from the collection's metadata.
    pub(crate) async fn estimated_count(&self, namespace: &Namespace) -> Result<u64> {
        let mut count = doc! { "count": namespace.collection() };
        // A view has no such number, so the server counts, and then the read concern matters.
        if self.reads_committed() {
            count.insert("readConcern", doc! { "level": "majority" });
        }
        let reply = self.command(namespace.database(), count).await?;
        Ok(count_at(&reply, "n").unwrap_or(0))
    }

    /// The id that stands after `skip` others that match, in this direction.
    pub(crate) async fn nth_id(
        &self,
        namespace: &Namespace,
        filter: Document,
        direction: i32,
        skip: u64,
    ) -> Result<Option<Bson>> {
        let sort = Sort(vec![("_id".into(), direction)]);
        let find = Find { projection: sort.projection(), sort, skip, ..Find::one(filter) };
        self.find_one(namespace, find).await?.as_ref().map(Row::id).transpose()
    }

    /// At most `limit` of the tied documents, after the first `skip`, and up to 16 MB.
    pub(crate) async fn tied(
        &self,
        namespace: &Namespace,
        tied: Tied,
        skip: u64,
        limit: u64,
    ) -> Result<Found> {
        let direction = if tied.backwards { -1 } else { 1 };
        let mut pipeline = vec![
            doc! { "$match": tied.filter },
            doc! { "$replaceWith": { "row": "$$ROOT", "hash": { "$toHashedIndexKey": "$$ROOT" } } },
            doc! { "$sort": { "row": direction, "hash": direction } },
            doc! { "$skip": whole_number(skip) },
            doc! { "$limit": whole_number(limit.min(MAX_LIMIT)) },
            doc! { "$replaceWith": "$row" },
        ];
        if !tied.projection.is_empty() {
            pipeline.push(doc! { "$project": tied.projection });
        }
        self.up_to(MAX_BYTES).pipeline(namespace, pipeline, options_with(tied.collation)).await
    }
}

fn options_with(collation: Option<Document>) -> Document {
    collation.map(|collation| doc! { "collation": collation }).unwrap_or_default()
}
