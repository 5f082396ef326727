//! The verdict on a log as text.

use std::fmt;

use super::{BaselineEntry, Checked, Unserved};
use crate::{
    finding::counted,
    report::{findings, one_line, sections},
};

impl Unserved {
    pub(super) fn title(&self) -> String {
        one_line(&format!("{}: {} [{}]", self.namespace, self.message, self.code))
    }

    /// Where it ran, and how to fix it.
    pub(super) fn details(&self) -> Vec<String> {
        let place = self.line.map(|line| {
            format!("ran {}, first at line {line} of the log", counted(self.runs, "time"))
        });
        place
            .into_iter()
            .chain(self.hint.clone())
            .chain(self.commands())
            .map(|line| one_line(&line))
            .collect()
    }
}

impl BaselineEntry {
    pub(super) fn shown(&self) -> String {
        one_line(&format!("{}: {}", self.collection, self.shape))
    }
}

impl Checked {
    pub(super) fn summary(&self) -> String {
        let accepted = match self.accepted.len() {
            0 => String::new(),
            count => format!(" The baseline accepts {count}."),
        };
        let (queries, shapes) =
            (counted(self.read.queries, "query"), counted(self.shapes, "shape"));
        match self.unserved.len() {
            0 => format!("Checked {queries} of {shapes}, and found none to fix.{accepted}"),
            count => format!("Checked {queries} of {shapes}, and found {count} to fix.{accepted}"),
        }
    }
}

/// Each shape to fix with its index, the baseline's stale entries, and the totals.
impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |unserved: &Unserved| {
            [vec![unserved.title()], unserved.details()].concat().join("\n    ")
        };
        let mut parts: Vec<String> = self.unserved.iter().map(shown).collect();
        if !self.stale.is_empty() {
            let entries =
                Vec::from_iter(self.stale.iter().map(BaselineEntry::shown)).join("\n    ");
            parts.push(format!(
                "Stale in the baseline, as these are served now or did not run:\n    {entries}"
            ));
        }
        parts.extend([findings(&self.findings), self.summary()]);
        f.write_str(&sections(parts))
    }
}
