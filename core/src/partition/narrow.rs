//! What the planner says of a `where`: whether some index finds its documents without a scan.
//!
//! Parts that are read along `_id` pass over the whole collection between them, however few of its
//! documents match. So where another index serves the `where`, they must be able to use that one.

use bson::Document;

use crate::{
    error::Result,
    index::Index,
    plan::predict,
    query::{self, Sort},
};

/// The indexes through which a plan reads only a part of the collection.
pub(super) fn serving<'a>(filter: &Document, indexes: &'a [Index]) -> Result<Vec<&'a Index>> {
    let plans = match predict(indexes, filter).plan() {
        Ok(prediction) => prediction.plans,
        // The server has the last word on a filter that the planner cannot read.
        Err(error) if error.code() == crate::code::Code::BadFilter => Vec::new(),
        Err(error) => return Err(error),
    };
    let mut narrow = Vec::from_iter(plans.iter().filter(|plan| plan.is_narrow()));
    narrow.sort_by_key(|plan| plan.filter.len());
    let names = narrow.into_iter().flat_map(|plan| &plan.indexes);
    Ok(names.filter_map(|name| indexes.iter().find(|index| index.name == *name)).collect())
}

/// The fields of an index after those that the filter fixes. Each range of them is one stretch of it.
pub(super) fn key_along(index: &Index, filter: &Document) -> Option<Sort> {
    let tested = query::paths(filter);
    let is_bounded = index.paths().next().is_some_and(|first| tested.contains(&first));
    if !is_bounded || !index.is_plain() || !index.is_whole() || filter.contains_key("$or") {
        return None;
    }
    let free = index.paths().skip_while(|path| query::pinned(filter, path).is_some());
    // One field is enough for even parts unless it has few values, and `_id` then breaks the ties.
    let mut key: Vec<(String, i32)> = free.take(2).map(|path| (path.to_owned(), 1)).collect();
    if key.get(1).is_some_and(|(path, _)| path != "_id") {
        key.pop();
    }
    (!key.is_empty()).then_some(Sort(key))
}
