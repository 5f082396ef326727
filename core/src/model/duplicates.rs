//! Finds the keys that would keep an index from being unique.

use bson::{Document, doc};

use crate::{
    error::Result,
    finding::{Finding, finding, thousands},
    index::Index,
    job::Conn,
    report,
    syntax::print_document,
    target::Namespace,
    value::{self, count_at, documents_at},
};

/// The duplicated keys that a finding quotes.
const EXAMPLES: i32 = 3;
/// A stored value is quoted up to this many characters.
pub(super) const QUOTED_WIDTH: usize = 120;

/// `{k0: "$a", k1: "$b"}`, with a missing field as null, as an index has it.
pub(super) fn grouping(index: &Index) -> Document {
    let mut key = Document::new();
    for (position, path) in index.paths().enumerate() {
        key.insert(format!("k{position}"), doc! { "$ifNull": [format!("${path}"), null] });
    }
    key
}

/// The key of a group from [`grouping`], under the index's own paths.
pub(super) fn quoted_key(index: &Index, group: &Document) -> String {
    let values =
        group.get_document("_id").cloned().unwrap_or_default().into_iter().map(|(_, value)| value);
    let key: Document = index.paths().map(str::to_owned).zip(values).collect();
    report::clipped(print_document(&key), QUOTED_WIDTH)
}

/// The finding for the keys that several documents would share in this index.
pub(super) async fn duplicates(
    conn: &Conn,
    namespace: &Namespace,
    index: &Index,
) -> Result<Option<Finding>> {
    if index.paths().any(|path| value::check_path(path).is_err()) {
        return Ok(None);
    }
    let mut pipeline = entries_of(index);
    pipeline.extend([
        // A value may repeat within one document's array.
        doc! { "$group": { "_id": grouping(index), "first": { "$min": "$_id" }, "last": { "$max": "$_id" } } },
        doc! { "$match": { "$expr": { "$ne": ["$first", "$last"] } } },
        doc! { "$facet": {
            "all": [{ "$count": "n" }],
            "some": [{ "$sort": { "_id": 1 } }, { "$limit": EXAMPLES }],
        } },
    ]);
    let mut options = doc! { "allowDiskUse": true };
    if let Some(collation) = &index.options.collation {
        options.insert("collation", collation.as_document());
    }
    let found = conn.aggregate(namespace, pipeline, options).await?.pop().unwrap_or_default();
    let Some(count) = documents_at(&found, "all").find_map(|all| count_at(all, "n")) else {
        return Ok(None);
    };
    let examples: Vec<String> =
        documents_at(&found, "some").map(|group| quoted_key(index, group)).collect();
    let finding = finding!(
        Error,
        DuplicateKeys,
        "{} cannot be unique: {} of its keys have duplicates, such as {}",
        index.name,
        thousands(count),
        examples.join(", ")
    );
    let remedy = "merge or remove those documents; a missing field counts as null";
    Ok(Some(finding.with_hint(remedy).on_index(&index.name)))
}

/// The stages that give one row for each entry that the index would hold.
fn entries_of(index: &Index) -> Vec<Document> {
    let mut pipeline = Vec::new();
    if let Some(filter) = index.partial() {
        pipeline.push(doc! { "$match": filter });
    }
    if index.options.sparse {
        let present: Vec<Document> =
            index.paths().map(|path| doc! { path: { "$exists": true } }).collect();
        pipeline.push(doc! { "$match": { "$or": present } });
    }
    let mut steps: Vec<&str> = index.paths().flat_map(value::steps).collect();
    steps.sort_unstable();
    steps.dedup();
    for path in steps {
        pipeline.push(
            doc! { "$unwind": { "path": format!("${path}"), "preserveNullAndEmptyArrays": true } },
        );
    }
    pipeline
}
