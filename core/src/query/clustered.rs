//! Keeps an `$or` exact on a clustered collection.
//!
//! There the server may read a branch by a scan of the cluster key, drop the branch's bounds on
//! `_id` from its filter, and scan them both inclusively, so that `{_id: {$lt: 1}}` matches 1
//! (MongoDB 8.0). It keeps a test that no bound can stand for.

use bson::{Bson, Document};

use super::operators;

/// The same branches, each also ruling out the values at which its range of `_id` is open.
pub(crate) fn for_clustered(mut branches: Vec<Document>) -> Vec<Document> {
    for branch in &mut branches {
        let Some(tests) = branch.get("_id").and_then(operators) else { continue };
        let open_ends = ["$gt", "$lt"].into_iter().filter_map(|operator| tests.get(operator));
        let mut ruled_out: Vec<Bson> = open_ends.cloned().collect();
        let Ok(tests) = branch.get_document_mut("_id") else { continue };
        if let Ok(listed) = tests.get_array_mut("$nin") {
            listed.append(&mut ruled_out);
        } else if !ruled_out.is_empty() {
            tests.insert("$nin", ruled_out);
        }
    }
    branches
}

#[cfg(test)]
mod tests {
    use bson::doc;

    use super::*;

    #[test]
    fn only_open_ends_are_ruled_out() {
        let branches = vec![doc! { "k": null, "_id": { "$gte": 1, "$lt": 9 } }, doc! { "_id": 5 }];
        assert_eq!(
            for_clustered(branches),
            [doc! { "k": null, "_id": { "$gte": 1, "$lt": 9, "$nin": [9] } }, doc! { "_id": 5 }]
        );
    }
}
