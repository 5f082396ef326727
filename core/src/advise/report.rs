//! Advice as text.

use std::fmt;

use crate::{
    advise::{Advice, CreateIndex, DropIndex},
    finding::{bytes, counted, thousands},
    report::{MAX_LISTED, elapsed, findings, more, one_line, sections, table},
    syntax::print_document,
    workload::report::shapes,
};

fn created((rank, it): (usize, &CreateIndex)) -> String {
    let body = shapes(&Vec::from_iter(&it.shapes), 5, false).replace('\n', "\n    ");
    format!("{:>2}. {}\n    {body}", rank + 1, it.command)
}

fn dropped(it: &DropIndex) -> String {
    let size = it.bytes.map(|size| format!(" ({})", bytes(size))).unwrap_or_default();
    let heading = one_line(&format!("{} {}{size}: {}", it.namespace, it.name, it.reason));
    format!("\n  {heading}\n    {}", it.hide)
}

pub(crate) fn advice(advice: &Advice) -> String {
    let row = |(rank, it): (usize, &CreateIndex)| {
        vec![
            (rank + 1).to_string(),
            it.namespace.to_string(),
            print_document(&it.index.key()),
            it.shapes.len().to_string(),
            thousands(it.wasted),
            elapsed(it.millis),
        ]
    };
    let ranked = || advice.create.iter().enumerate().take(MAX_LISTED);
    let create = match advice.create.len() {
        0 => "No new index is advised.".into(),
        count => {
            let table = table(
                &[">#", "collection", "index", ">shapes", ">wasted reads", ">time"],
                ranked().map(row),
            );
            format!(
                "Create {}:\n\n{table}{}",
                counted(count as u64, "index"),
                more(count, MAX_LISTED, "index")
            )
        }
    };
    let drop = match advice.drop.len() {
        0 => String::new(),
        count => format!(
            "Hide {} first, and drop what nothing misses after a full cycle of your work:\n{}",
            counted(count as u64, "index"),
            advice.drop.iter().map(dropped).collect::<String>()
        ),
    };
    let noticed = findings(&advice.findings[..advice.findings.len().min(MAX_LISTED)])
        + &more(advice.findings.len(), MAX_LISTED, "finding");
    sections(
        [format!("Read {}.", advice.read), create]
            .into_iter()
            .chain(ranked().map(created))
            .chain([drop, noticed]),
    )
}

/// The indexes to create and to hide, each with its command, and the findings.
impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&advice(self))
    }
}
