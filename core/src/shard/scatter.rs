//! What a gate asks about a shard key.

use bson::Document;

use super::{
    bounds::Routable,
    key,
    route::{Reach, route},
};
use crate::{
    error::Result, index::Index, plan::CollectionFacts, query::Conjunction, workload::Query,
};

/// Fails if no server takes the pattern as a shard key.
pub(crate) fn checked_key(pattern: &Document) -> Result<Index> {
    let key = Index::of_pattern(pattern.into())?;
    key::check(&key).map(|()| key)
}

/// Whether a mongos sends the query to every shard, wherever the chunks lie.
pub(crate) fn reaches_every_shard(
    query: &Query,
    filter: &Conjunction,
    key: &Index,
    collection: &CollectionFacts,
) -> bool {
    let is_collated = Index::default_collation(collection.indexes).is_some();
    let routable = Routable::of(filter, query, is_collated, collection.version);
    route(Some(&routable), key, None).reach == Reach::All
}
