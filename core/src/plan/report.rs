//! Plans as text.

use std::fmt;

use crate::{
    finding::thousands,
    plan::{Explain, Prediction, Scan, Stage},
    report::{findings, one_line, sections},
    syntax::print_document,
};

pub(crate) fn explain(explain: &Explain) -> String {
    let mut lines = Vec::new();
    draw(&explain.tree, "", "", &mut lines);
    let route = match explain.scan {
        Scan::Collection => "Collection scan".into(),
        Scan::Index => format!("Index scan on {}", one_line(&explain.indexes.join(", "))),
        Scan::None => "Nothing to scan".into(),
        Scan::Unknown => "A plan that keywise does not know".into(),
    };
    let cost = match counts(explain.keys_examined, explain.docs_examined, explain.returned) {
        cost if cost.is_empty() => "not run; explain(\"executionStats\") adds the counts".into(),
        cost => cost,
    };
    let verdict = match explain.findings.is_empty() && explain.scan != Scan::Unknown {
        true => "Nothing is wrong with this plan.".into(),
        false => findings(&explain.findings),
    };
    sections([format!("{route}: {cost}"), lines.join("\n"), verdict])
}

pub(crate) fn prediction(it: &Prediction) -> String {
    let route = match it.scan {
        Scan::Collection => "Collection scan".into(),
        Scan::Index => format!(
            "{} {}",
            if it.bounded { "Bounded scan of" } else { "Walk of all of" },
            one_line(&it.indexes.join(" or "))
        ),
        Scan::None => "Nothing to scan, because nothing can match".into(),
        Scan::Unknown => "Unknown".into(),
    };
    let sort = if it.blocking_sort { ", with a sort in memory" } else { "" };
    sections([
        [route.as_str(), sort, if it.covered { ", covered" } else { "" }, "."].concat(),
        findings(&it.findings),
    ])
}

fn counts(keys: Option<u64>, documents: Option<u64>, returned: Option<u64>) -> String {
    let counts = [(keys, "keys"), (documents, "documents"), (returned, "returned")];
    let known = counts
        .into_iter()
        .filter_map(|(count, what)| Some(format!("{} {what}", thousands(count?))));
    known.collect::<Vec<_>>().join(", ")
}

/// A stage's own line.
pub(crate) fn describe(stage: &Stage) -> String {
    let clipped = |text: String| crate::report::clipped(text, 70);
    let cost = counts(stage.keys_examined, stage.docs_examined, stage.returned);
    let words = [
        Some(stage.name.clone()),
        stage.subject.clone(),
        stage.index.clone(),
        stage.sort.as_ref().map(|sort| format!("by {}", clipped(print_document(sort)))),
        stage.filter.as_ref().map(|filter| format!("filter {}", clipped(print_document(filter)))),
        (!cost.is_empty()).then(|| format!(" ({cost})")),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn draw(stage: &Stage, first: &str, margin: &str, lines: &mut Vec<String>) {
    lines.push(format!("{first}{}", one_line(&describe(stage))));
    for (at, input) in stage.inputs.iter().enumerate() {
        let (branch, trunk) =
            if at + 1 == stage.inputs.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        draw(input, &format!("{margin}{branch}"), &format!("{margin}{trunk}"), lines);
    }
}

/// How it scans and what that cost, the tree of stages, and the findings.
impl fmt::Display for Explain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&explain(self))
    }
}

/// How it would scan, and the findings.
impl fmt::Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&prediction(self))
    }
}
