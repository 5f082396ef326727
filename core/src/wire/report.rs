//! The pieces that many answers share.

use bson::{Bson, Document, doc};

use crate::{error::Error, finding::Finding, index::Index};

/// A count as its host's plain number. JavaScript would get a `Long` for an int64.
pub(super) fn count(count: impl TryInto<i64>) -> Bson {
    let count = count.try_into().unwrap_or(i64::MAX);
    match i32::try_from(count) {
        Ok(small) => small.into(),
        Err(_) if cfg!(target_arch = "wasm32") => (count as f64).into(),
        Err(_) => count.into(),
    }
}

pub(super) fn error(error: &Error) -> Document {
    doc! {
        "code": error.code().as_str(),
        "message": error.to_string(),
        "hint": error.hint(),
        "line": error.line().map(count),
        "column": error.column().map(count),
        "server_code": error.server_code(),
        "finished": error.finished(),
    }
}

pub(super) fn findings(findings: &[Finding]) -> Vec<Document> {
    let finding = |finding: &Finding| {
        doc! {
            "code": finding.code.as_str(),
            "severity": finding.severity.as_str(),
            "message": &finding.message,
            "hint": &finding.hint,
            "namespace": &finding.namespace,
            "index": &finding.index,
        }
    };
    findings.iter().map(finding).collect()
}

pub(super) fn indexes(indexes: &[Index]) -> Vec<Document> {
    indexes.iter().map(Index::to_document).collect()
}

pub(super) fn batch(batch: crate::job::RawBatch) -> Document {
    doc! { "documents": rows(batch.rows), "token": batch.token }
}

pub(super) fn rows(rows: Vec<crate::job::Row>) -> Bson {
    let bytes = rows.iter().map(crate::job::Row::as_bytes).collect::<Vec<_>>().concat();
    bson::Binary { subtype: bson::spec::BinarySubtype::Generic, bytes }.into()
}
