//! An explain as text.

use std::fmt;

use super::{Explain, Stage, review};
use crate::{
    finding::{Severity, thousands},
    plan::Scan,
    report::{clipped, findings, one_line, sections},
    syntax::print_document,
};

/// A longer filter or sort would hide the counts beside it.
const WIDTH: usize = 70;

/// How it scans and what that cost, the tree of stages, and the findings.
impl fmt::Display for Explain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let route = match self.scan {
            Scan::Collection => "Collection scan".into(),
            Scan::Index => format!("Index scan on {}", one_line(&self.indexes.join(", "))),
            Scan::None => "Nothing to scan".into(),
            Scan::Unknown => "A plan that keywise does not know".into(),
        };
        let cost = counts(self.keys_examined, self.docs_examined, self.returned);
        let headline = format!("{route}: {}", if cost.is_empty() { "not run" } else { &cost });
        let mut lines = Vec::new();
        self.draw(&self.tree, "", "", &mut lines);
        f.write_str(&sections([
            headline,
            lines.join("\n"),
            findings(&self.findings),
            self.conclusion(),
        ]))
    }
}

impl Explain {
    /// What is not known or, if all is known and well, that it is.
    pub(in crate::plan) fn conclusion(&self) -> String {
        let mut unknowns: Vec<String> =
            review::unknowns(&self.tree).iter().map(|text| one_line(text)).collect();
        let stages = self.tree.all();
        let is_measured = stages
            .iter()
            .filter_map(|stage| stage.read.as_ref())
            .all(|read| read.waste().is_some());
        if !is_measured {
            unknowns.push("How much it wastes is not known. For the counts, give the whole output of explain(\"executionStats\").".into());
        }
        if unknowns.is_empty() && self.findings.is_empty() && self.scan != Scan::Unknown {
            return "Nothing is wrong with this plan.".into();
        }
        unknowns.join("\n")
    }

    /// Whether a warning is about this stage.
    pub(in crate::plan) fn is_costly(&self, stage: &Stage) -> bool {
        stage.fault(self.intent()).is_some_and(|fault| fault.finding.severity == Severity::Warning)
    }

    fn draw(&self, stage: &Stage, first: &str, margin: &str, lines: &mut Vec<String>) {
        let mark = if self.is_costly(stage) { "  ← costly" } else { "" };
        let line = format!("{} {}", stage.name, stage.detail());
        lines.push(format!("{first}{}{mark}", one_line(line.trim_end())));
        let below: Vec<&Stage> = stage.nested.iter().chain(&stage.inputs).collect();
        for (position, input) in below.iter().enumerate() {
            let (branch, trunk) =
                if position + 1 == below.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.draw(input, &format!("{margin}{branch}"), &format!("{margin}{trunk}"), lines);
        }
    }
}

impl Stage {
    /// What follows its name.
    pub(in crate::plan) fn detail(&self) -> String {
        let cost = counts(self.keys_examined, self.docs_examined, self.returned);
        let words = [
            self.subject.clone(),
            self.index.clone(),
            self.sort.as_ref().map(|sort| format!("by {}", clipped(print_document(sort), WIDTH))),
            self.filter
                .as_ref()
                .map(|filter| format!("filter {}", clipped(print_document(filter), WIDTH))),
            (!cost.is_empty()).then(|| format!(" ({cost})")),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

fn counts(keys: Option<u64>, documents: Option<u64>, returned: Option<u64>) -> String {
    let counts = [(keys, "keys"), (documents, "documents"), (returned, "returned")];
    let known = counts
        .into_iter()
        .filter_map(|(count, what)| Some(format!("{} {what}", thousands(count?))));
    known.collect::<Vec<_>>().join(", ")
}
