//! Queries on a time series, in the names that its user knows.
//!
//! The server keeps measurements in buckets, in `system.buckets.<name>`, and what a line says was
//! examined is buckets. Most lines show the user's own command. A `getMore`, and any read of a
//! sharded time series, shows the pipeline on the buckets that it became.

use bson::{Bson, Document, doc};

use crate::{
    query::{self, Logic},
    value::{self, documents_at},
};

const BUCKETS_PREFIX: &str = "system.buckets.";
const UNPACK: &str = "$_internalUnpackBucket";
/// Where a bucket holds the value of the user's `metaField`.
const META: &str = "meta";

/// The fields that a time series was created with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimeSeries {
    pub time_field: String,
    pub meta_field: Option<String>,
}

/// A pipeline on a collection of buckets, as its user would have written it.
pub(super) struct Unpacked {
    pub collection: String,
    pub series: TimeSeries,
    pub pipeline: Vec<Document>,
}

impl Unpacked {
    /// `None` unless the pipeline unpacks buckets. The server's own reads of them do not.
    pub(super) fn of<'a>(
        collection: &str,
        pipeline: impl IntoIterator<Item = &'a Document>,
    ) -> Option<Unpacked> {
        let collection = collection.strip_prefix(BUCKETS_PREFIX)?.to_owned();
        let pipeline: Vec<Document> = pipeline.into_iter().cloned().collect();
        let at = pipeline.iter().position(|stage| stage.contains_key(UNPACK))?;
        let unpack = pipeline[at].get_document(UNPACK).ok()?;
        let series = TimeSeries {
            time_field: unpack.get_str("timeField").ok()?.to_owned(),
            meta_field: unpack.get_str("metaField").ok().map(str::to_owned),
        };
        let mut stages: Vec<Document> =
            pipeline[..at].iter().filter_map(|stage| series.stage_on_meta(stage)).collect();
        if let Ok(filter) = unpack.get_document("eventFilter") {
            let filter = conditions(filter).into_iter().fold(Document::new(), query::and);
            stages.push(doc! { "$match": filter });
        }
        stages.extend_from_slice(&pipeline[at + 1..]);
        Some(Unpacked { collection, series, pipeline: stages })
    }
}

impl TimeSeries {
    /// What a stage on buckets asks of the meta field. The server derived the rest, on `control`
    /// and `_id`, from conditions that it tests again on each measurement.
    fn stage_on_meta(&self, stage: &Document) -> Option<Document> {
        if let Ok(sort) = stage.get_document("$sort") {
            return Some(doc! { "$sort": self.renamed(sort)? });
        }
        let conditions = conditions(stage.get_document("$match").ok()?);
        let on_meta = conditions.iter().filter_map(|condition| self.renamed(condition));
        Some(doc! { "$match": on_meta.fold(Document::new(), query::and) })
    }

    /// A filter or a sort with the user's name for `meta`. `None` if it has any other path.
    fn renamed(&self, filter: &Document) -> Option<Document> {
        let mut renamed = Document::new();
        for (name, condition) in filter {
            if Logic::named(name).is_some() {
                let clauses = documents_at(filter, name).map(|clause| self.renamed(clause));
                renamed.insert(name, Bson::from(clauses.collect::<Option<Vec<_>>>()?));
            } else if value::within(name, META) {
                renamed.insert(name.replacen(META, self.meta_field.as_ref()?, 1), condition);
            } else {
                return None;
            }
        }
        Some(renamed)
    }
}

/// Each condition of a filter on its own, out of the `$and` that the server has put it in.
fn conditions(filter: &Document) -> Vec<Document> {
    let and = Logic::And.name();
    let own =
        filter.iter().filter(|(name, _)| *name != and).map(|(name, test)| doc! { name: test });
    own.chain(documents_at(filter, and).flat_map(conditions)).collect()
}
