//! A rehearsal as a page to hand to a colleague.

use maud::{Markup, html};

use super::{Rehearsal, RehearsedShape};
use crate::finding::Severity;
use crate::{
    finding::{bytes, thousands},
    report::{
        chart::{Point, chart, reads_left},
        elapsed,
        page::{
            Column::{Code, Figure, Text},
            Row, Total, change, commands, findings, page, table,
        },
    },
};

impl Rehearsal {
    /// One HTML page that needs no other file: a chart of the reads, the shapes before and after, and
    /// the commands with their undo. It holds no value from a query.
    ///
    /// ```
    /// fn save(rehearsal: &keywise::Rehearsal) -> std::io::Result<()> {
    ///     std::fs::write("rehearsal.html", rehearsal.to_html())
    /// }
    /// ```
    pub fn to_html(&self) -> String {
        let has_errors = self.findings.iter().any(|found| found.severity == Severity::Error);
        let does_harm = has_errors || !self.regressions.is_empty();
        let measured = [
            Point { indexes: 0, reads: self.reads.before },
            Point { indexes: self.create.len(), reads: self.reads.after },
        ];
        let body = html! {
            (findings(&self.findings))
            (chart(&self.estimated_line(), &measured))
            @if !self.create.is_empty() && !self.drop.is_empty() {
                p { small { "The line starts with the old indexes already dropped, and the first ring is from before that." } }
            }
            (self.table_of_indexes())
            (self.table_of_shapes())
            @if does_harm {
                p.caution { "The commands below make the change as it was rehearsed, which did harm or is not proved. Read the findings first." }
            }
            (commands("Build the new indexes", self.create.iter().map(|built| (&*built.command, &*built.undo))))
            (commands("Drop the old ones", self.drop.iter().map(|old| (&*old.command, &*old.undo))))
            (self.table_of_copies())
        };
        page("Index rehearsal", &self.opening(), &self.totals(), body)
    }

    /// Each saving is estimated with the drops already made, and is zero for an index that does harm.
    fn estimated_line(&self) -> Vec<Point> {
        let savings = || self.create.iter().map(|built| built.estimated_saves);
        let start = if self.drop.is_empty() {
            self.estimated.before
        } else {
            savings().fold(self.estimated.after, u64::saturating_add)
        };
        let mut line = reads_left(start, savings());
        line[self.create.len()].reads = self.estimated.after;
        line
    }

    fn totals(&self) -> [Total; 5] {
        let estimate = |reads: u64| format!("estimate: {}", thousands(reads));
        [
            Total::new("Reads before", self.reads.before, estimate(self.estimated.before)),
            Total::new("Reads after", self.reads.after, estimate(self.estimated.after)),
            Total::of_faults("Shapes that read more", self.regressions.len()),
            Total::of_faults("Shapes that fail", self.failures.len()),
            Total::of_faults("Unused indexes", self.unused.len()),
        ]
    }

    fn table_of_indexes(&self) -> Markup {
        let rows = self.create.iter().map(|built| {
            let name = built.index.name();
            let is_unused = self
                .unused
                .iter()
                .any(|unused| unused.namespace == built.namespace && unused.name == name);
            let cells = [
                built.namespace.to_string(),
                name.to_owned(),
                if is_unused { "no" } else { "yes" }.to_owned(),
                built.bytes.map(bytes).unwrap_or_default(),
                built.estimated_bytes.map(bytes).unwrap_or_default(),
                elapsed(built.build_millis),
            ];
            Row { cells, is_bad: is_unused }
        });
        let columns = [
            Text("Collection"),
            Code("Index"),
            Figure("Used"),
            Figure("Size"),
            Figure("Estimated size"),
            Figure("Build time"),
        ];
        table("Indexes built on the copy", columns, rows)
    }

    /// Those that fail or read more come first, so that a long table does not lose them.
    fn table_of_shapes(&self) -> Markup {
        let mut rows: Vec<_> = self
            .shapes
            .iter()
            .map(|shape| {
                let RehearsedShape { measured, estimated, .. } = shape;
                let is_it = |other: &RehearsedShape| {
                    other.measured.namespace == measured.namespace
                        && other.measured.shape == measured.shape
                };
                let fails = self.failures.iter().any(is_it);
                let cells = [
                    measured.namespace.to_string(),
                    measured.shape.clone(),
                    thousands(measured.runs),
                    thousands(measured.before),
                    if fails { String::new() } else { thousands(measured.after) },
                    if fails { "fails".into() } else { change(measured.before, measured.after) },
                    estimated
                        .map(|reads| {
                            format!("{} → {}", thousands(reads.before), thousands(reads.after))
                        })
                        .unwrap_or_default(),
                ];
                Row { cells, is_bad: fails || self.regressions.iter().any(is_it) }
            })
            .collect();
        rows.sort_by_key(|row| !row.is_bad);
        let columns = [
            Text("Collection"),
            Code("Shape"),
            Figure("Runs"),
            Figure("Before"),
            Figure("After"),
            Figure("Change"),
            Figure("Estimated"),
        ];
        table("Reads of each shape", columns, rows.into_iter())
    }

    fn table_of_copies(&self) -> Markup {
        let rows = self.copied.iter().map(|copy| {
            [copy.namespace.to_string(), thousands(copy.documents), thousands(copy.copied)]
        });
        table("What was copied", [Text("Collection"), Figure("Documents"), Figure("Copied")], rows)
    }
}
