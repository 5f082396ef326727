//! Advice as a page to hand to a colleague.

use maud::html;

use super::{Advice, report::takeover};
use crate::{
    finding::{bytes, thousands},
    report::page::{chart, commands, findings, page, reads_left, table},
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
        let created = self.create.iter().map(|create| {
            let guess = if create.is_guess { " (a guess)" } else { "" };
            vec![
                create.namespace.to_string(),
                create.index.to_string(),
                thousands(create.saves) + guess,
                bytes(create.bytes),
                thousands(create.writes),
            ]
        });
        let dropped = self.drop.iter().map(|drop| {
            let takeovers: Vec<String> = drop.takeovers.iter().map(takeover).collect();
            vec![
                drop.namespace.to_string(),
                drop.name.clone(),
                drop.bytes.map(bytes).unwrap_or_default(),
                drop.reason.clone(),
                takeovers.join("; "),
            ]
        });
        let shapes = self.shapes.iter().map(|shape| {
            let figures = [shape.runs, shape.before, shape.after].map(thousands);
            [
                &[shape.namespace.to_string(), shape.shape.clone()][..],
                &figures,
                &[shape.indexes.join(", ")],
            ]
            .concat()
        });
        let body = html! {
            (chart(&reads_left(self.reads.before, self.create.iter().map(|create| create.saves)), &[]))
            (table("Indexes to build, in this order", &["Collection", "Index", ">Saves", ">Size", ">Writes slowed"], created))
            (commands("Build them", self.create.iter().map(|create| (&*create.command, &*create.undo))))
            (table("Indexes that can go", &["Collection", "Index", ">Size", "Why", "What takes over"], dropped))
            (commands("Hide them first", self.drop.iter().map(|drop| (&*drop.hide, &*drop.unhide))))
            (commands("Drop what nothing misses", self.drop.iter().map(|drop| (&*drop.command, &*drop.undo))))
            (table("Shapes", &["Collection", "Shape", ">Runs", ">Before", ">After", "Indexes"], shapes))
            (findings(&self.findings))
        };
        page("Index advice", &self.opening(), body)
    }
}
