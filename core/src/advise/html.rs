//! Advice as a page to hand to a colleague.

use maud::{Markup, html};

use super::{Advice, report::takeover};
use crate::{
    finding::{bytes, thousands},
    report::{
        chart::{chart, reads_left},
        page::{
            Column::{Code, Figure, Text},
            Total, change, commands, findings, page, table,
        },
    },
    syntax::print_document,
};

impl Advice {
    /// One HTML page that needs no other file: a chart of the reads, the shapes before and after, and
    /// the commands with their undo. It holds no value from a query.
    ///
    /// ```
    /// let advice = keywise::advise(&keywise::Workload::new(), &keywise::Catalog::default())?;
    /// assert!(advice.to_html().starts_with("<!DOCTYPE html>"));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_html(&self) -> String {
        let savings = self.create.iter().map(|create| create.saves);
        let body = html! {
            (chart(&reads_left(self.reads.before, savings), &[]))
            (self.table_to_build())
            (commands("Build them", self.create.iter().map(|create| (&*create.command, &*create.undo))))
            (self.table_to_drop())
            (commands("Hide them first", self.drop.iter().map(|drop| (&*drop.hide, &*drop.unhide))))
            (commands("Drop what nothing misses after a full cycle of your work", self.drop.iter().map(|drop| (&*drop.command, &*drop.undo))))
            (self.table_of_shapes())
            (findings(&self.findings))
        };
        page("Index advice", &self.opening(), &self.totals(), body)
    }

    fn totals(&self) -> [Total; 4] {
        let size = |sum: Option<u64>| {
            sum.filter(|sum| *sum > 0)
                .map(|sum| format!("about {}", bytes(sum)))
                .unwrap_or_default()
        };
        let added = self.create.iter().map(|create| create.bytes).sum();
        let freed = self.drop.iter().map(|drop| drop.bytes).sum();
        let (before, after) = (self.reads.before, self.reads.after);
        let is_guess = self.create.iter().any(|create| create.is_guess);
        let basis = if is_guess { "partly a guess" } else { "estimated" };
        [
            Total::new("Reads now", before, "estimated"),
            Total::new("Reads after", after, format!("{}, {basis}", change(before, after))),
            Total::new("Indexes to build", self.create.len() as u64, size(Some(added))),
            Total::new("Indexes that can go", self.drop.len() as u64, size(freed)),
        ]
    }

    fn table_to_build(&self) -> Markup {
        let rows = self.create.iter().enumerate().map(|(rank, create)| {
            let kind = if create.index.is_whole() { "" } else { " (partial)" };
            [
                (rank + 1).to_string(),
                create.namespace.to_string(),
                print_document(&create.index.key()) + kind,
                thousands(create.saves) + if create.is_guess { " (a guess)" } else { "" },
                bytes(create.bytes),
                thousands(create.writes),
            ]
        });
        let columns = [
            Figure("#"),
            Text("Collection"),
            Code("Index"),
            Figure("Reads saved"),
            Figure("Size"),
            Figure("Writes slowed"),
        ];
        table("Indexes to build, in this order", columns, rows)
    }

    fn table_to_drop(&self) -> Markup {
        let rows = self.drop.iter().map(|drop| {
            let takeovers: Vec<String> = drop.takeovers.iter().map(takeover).collect();
            [
                drop.namespace.to_string(),
                drop.name.clone(),
                drop.bytes.map(bytes).unwrap_or_default(),
                drop.reason.clone(),
                takeovers.join("; "),
            ]
        });
        let columns = [
            Text("Collection"),
            Code("Index"),
            Figure("Size"),
            Text("Why"),
            Text("What takes over"),
        ];
        table("Indexes that can go", columns, rows)
    }

    fn table_of_shapes(&self) -> Markup {
        let rows = self.shapes.iter().map(|shape| {
            [
                shape.namespace.to_string(),
                shape.shape.clone(),
                thousands(shape.runs),
                thousands(shape.before),
                thousands(shape.after),
                change(shape.before, shape.after),
                shape.indexes.join(", "),
            ]
        });
        let columns = [
            Text("Collection"),
            Code("Shape"),
            Figure("Runs"),
            Figure("Before"),
            Figure("After"),
            Figure("Change"),
            Code("Then uses"),
        ];
        table("Reads of each shape", columns, rows)
    }
}
