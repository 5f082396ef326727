//! A rehearsal as a page to hand to a colleague.

use maud::html;

use super::{
    Rehearsal,
    report::{INDEX_HEADER, SHAPE_HEADER, index_row},
};
use crate::report::page::{chart, commands, findings, page, reads_left, table};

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
        let estimated = reads_left(
            self.estimated.before,
            self.create.iter().map(|built| built.estimated_saves),
        );
        let measured = [(0, self.reads.before), (self.create.len(), self.reads.after)];
        let body = html! {
            (findings(&self.findings))
            (chart(&estimated, &measured))
            (table("Indexes built", &INDEX_HEADER, self.create.iter().map(index_row)))
            (commands("Build them", self.create.iter().map(|built| (&*built.command, &*built.undo))))
            (commands("Drop the others", self.drop.iter().map(|old| (&*old.command, &*old.undo))))
            (table("Shapes", &SHAPE_HEADER, self.shapes.iter().map(|shape| self.shape_row(shape))))
        };
        page("Rehearsal", &self.opening(), body)
    }
}
