//! What the planner is asked: one query, on one collection.

use bson::{Bson, Document};

use crate::{
    index::{Collation, Index},
    query::Sort,
    stats::Sample,
    target::Version,
    workload::{OtherOrder, Query, Wanted},
};

/// All of a query that decides its plan.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub filter: &'a Document,
    pub sort: &'a Sort,
    pub other_order: Option<OtherOrder>,
    pub wanted: &'a Wanted,
    pub limit: Option<u64>,
    pub skip: u64,
    pub hint: Option<&'a Bson>,
    /// The one that it states. Without one it has the collection's.
    pub collation: Option<&'a Document>,
    /// Whether it is the `count` command, which needs no read to count everything.
    pub is_count_command: bool,
}

/// All that is known of the collection that it reads.
#[derive(Clone, Copy, Default)]
pub(crate) struct CollectionFacts<'a> {
    /// The index on `_id` may be left out.
    pub indexes: &'a [Index],
    pub array_paths: &'a [String],
    pub version: Version,
    pub sample: Option<&'a Sample>,
}

impl<'a> Question<'a> {
    pub(crate) fn of(query: &'a Query) -> Question<'a> {
        Question {
            filter: &query.filter,
            sort: &query.sort,
            other_order: query.other_order,
            wanted: &query.wanted,
            limit: query.limit,
            skip: query.skip,
            hint: query.hint.as_ref(),
            collation: query.collation.as_ref(),
            is_count_command: query.operation == "count",
        }
    }

    /// The collation in force, unless it is the simple one.
    pub(super) fn collation_in(&self, collection: &CollectionFacts<'a>) -> Option<&'a Document> {
        let stated = self.collation.filter(|collation| !collation.is_empty());
        stated.or(Index::default_collation(collection.indexes)).and_then(Collation::unless_simple)
    }

    pub(super) fn is_sorted(&self) -> bool {
        !self.sort.0.is_empty() || self.sorts_after_reading()
    }

    /// Whether it sorts in memory, whatever index it reads.
    pub(super) fn sorts_after_reading(&self) -> bool {
        matches!(self.other_order, Some(OtherOrder::Computed | OtherOrder::Late))
    }

    /// How many matches it must find before it can stop.
    pub(super) fn rows_needed(&self) -> f64 {
        self.limit.map_or(f64::INFINITY, |limit| limit as f64 + self.skip as f64)
    }

    /// Whether it tells the server to read the collection itself.
    pub(super) fn is_natural(&self) -> bool {
        let hints_it =
            self.hint.and_then(Bson::as_document).is_some_and(|hint| hint.contains_key("$natural"));
        hints_it || self.other_order == Some(OtherOrder::Natural)
    }

    /// The hint, if it names an index or gives a key pattern.
    pub(super) fn index_hint(&self) -> Option<&'a Bson> {
        let is_empty = |hint: &Bson| hint.as_document().is_some_and(Document::is_empty);
        self.hint.filter(|hint| !self.is_natural() && !is_empty(hint))
    }
}

impl<'a> CollectionFacts<'a> {
    pub(crate) fn of_sample(sample: &'a Sample) -> CollectionFacts<'a> {
        CollectionFacts {
            indexes: &sample.indexes,
            array_paths: &sample.array_paths,
            version: sample.version,
            sample: Some(sample),
        }
    }
}
