//! A rehearsal as text.

use std::fmt;

use super::{BuiltIndex, Rehearsal, RehearsedShape};
use crate::{
    code::Code,
    finding::{bytes, counted, thousands},
    report::{MAX_LISTED, clipped, elapsed, findings, more, sections, table},
    workload::report::MAX_DESCRIPTION_CHARS,
};

pub(super) const SHAPE_HEADER: [&str; 6] =
    [">runs", ">before", ">(estimated)", ">after", ">(estimated)", "shape"];
pub(super) const INDEX_HEADER: [&str; 5] =
    ["collection", "index", ">size", ">(estimated)", ">build time"];

impl Rehearsal {
    pub(super) fn opening(&self) -> String {
        let copied: u64 = self.copied.iter().map(|copy| copy.copied).sum();
        let documents: u64 = self.copied.iter().map(|copy| copy.documents).sum();
        let copy = if copied < documents {
            format!("{} of the {}", thousands(copied), counted(documents, "document"))
        } else {
            format!("all {}", counted(documents, "document"))
        };
        let [before, after, estimated_before, estimated_after] =
            [self.reads.before, self.reads.after, self.estimated.before, self.estimated.after]
                .map(thousands);
        let gaps = self.findings.iter().filter(|finding| finding.code == Code::NotReplayed).count();
        let unproved = if gaps == 0 { String::new() } else { format!(" Not proved: {gaps}.") };
        format!(
            "Replayed {} on a copy of {copy}.\n\
             They read {before} keys and documents before the change, and {after} after it.\n\
             The estimates were {estimated_before} and {estimated_after}.\n\
             Shapes that read more: {}. Shapes that fail: {}. Unused indexes: {}.{unproved}",
            counted(self.shapes.len() as u64, "shape"),
            self.regressions.len(),
            self.failures.len(),
            self.unused.len()
        )
    }

    pub(super) fn shape_row(&self, shape: &RehearsedShape) -> Vec<String> {
        let RehearsedShape { measured, estimated, .. } = shape;
        let is_it = |other: &RehearsedShape| {
            other.measured.namespace == measured.namespace && other.measured.shape == measured.shape
        };
        let after = if self.failures.iter().any(is_it) {
            "fails".to_owned()
        } else if self.regressions.iter().any(is_it) {
            format!("worse: {}", thousands(measured.after))
        } else {
            thousands(measured.after)
        };
        vec![
            thousands(measured.runs),
            thousands(measured.before),
            estimated.map(|reads| thousands(reads.before)).unwrap_or_default(),
            after,
            estimated.map(|reads| thousands(reads.after)).unwrap_or_default(),
            format!("{}: {}", measured.namespace, measured.shape),
        ]
    }
}

pub(super) fn index_row(built: &BuiltIndex) -> Vec<String> {
    vec![
        built.namespace.to_string(),
        built.index.name().to_owned(),
        built.bytes.map(bytes).unwrap_or_default(),
        built.estimated_bytes.map(bytes).unwrap_or_default(),
        elapsed(built.build_millis),
    ]
}

/// The totals, what went wrong, the indexes that were built and dropped, and each shape's reads.
impl fmt::Display for Rehearsal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Every regression and failure is shown, however many there are.
        let mut parts = vec![self.opening(), findings(&self.findings)];
        if !self.create.is_empty() {
            parts.push(format!(
                "Built:\n\n{}",
                table(&INDEX_HEADER, self.create.iter().map(index_row))
            ));
        }
        if !self.drop.is_empty() {
            let rows =
                self.drop.iter().map(|old| vec![old.namespace.to_string(), old.name.clone()]);
            parts.push(format!("Dropped:\n\n{}", table(&["collection", "index"], rows)));
        }
        let rows = self.shapes.iter().take(MAX_LISTED).map(|shape| {
            self.shape_row(shape)
                .into_iter()
                .map(|cell| clipped(cell, MAX_DESCRIPTION_CHARS))
                .collect()
        });
        parts.push(table(&SHAPE_HEADER, rows) + &more(self.shapes.len(), MAX_LISTED, "shape"));
        f.write_str(&sections(parts))
    }
}
