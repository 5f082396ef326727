//! Workloads and advice as text.

use crate::{
    advise::{Advice, CreateIndex, DropIndex},
    finding::{bytes, counted, thousands},
    report::{clipped, findings, sections, table},
    syntax::print_document,
    workload::{ReadCounts, Shape, Workload},
};

/// A report lists this many of anything. Its data has them all.
const MOST: usize = 30;

fn time(millis: u64) -> String {
    match millis {
        ..1000 => format!("{millis} ms"),
        1000..600_000 => format!("{:.1} s", millis as f64 / 1000.0),
        _ => format!("{} min", thousands(millis / 60_000)),
    }
}

fn read(read: ReadCounts) -> String {
    format!("Read {} with {}.", counted(read.lines, "line"), counted(read.queries, "query"))
}

fn more(count: usize, shown: usize, noun: &str) -> String {
    match count.saturating_sub(shown) {
        0 => String::new(),
        left => format!("\n… and {}", counted(left as u64, &format!("more {noun}"))),
    }
}

fn shapes(shapes: &[&Shape], most: usize, with_namespace: bool) -> String {
    let row = |it: &&Shape| {
        let place = if with_namespace { format!("{}: ", it.namespace) } else { String::new() };
        let examined = thousands(it.keys_examined.max(it.docs_examined));
        vec![
            thousands(it.count),
            time(it.millis),
            examined,
            thousands(it.returned),
            place + &clipped(it.description.clone(), 110),
        ]
    };
    table(&[">runs", ">time", ">examined", ">returned", "shape"], shapes.iter().take(most).map(row))
        + &more(shapes.len(), most, "shape")
}

pub(crate) fn workload(workload: &Workload) -> String {
    let mut all: Vec<&Shape> = workload.shapes().iter().collect();
    all.sort_by_key(|it| std::cmp::Reverse((it.millis, it.wasted())));
    sections([
        read(workload.read()),
        if all.is_empty() { String::new() } else { shapes(&all, MOST, true) },
    ])
}

fn created((rank, it): (usize, &CreateIndex)) -> String {
    let body = shapes(&Vec::from_iter(&it.shapes), 5, false).replace('\n', "\n    ");
    format!("{:>2}. {}\n    {body}", rank + 1, it.command)
}

fn dropped(it: &DropIndex) -> String {
    let size = it.bytes.map(|size| format!(" ({})", bytes(size))).unwrap_or_default();
    format!("\n  {} {}{size}: {}\n    {}", it.namespace, it.name, it.reason, it.hide)
}

pub(crate) fn advice(advice: &Advice) -> String {
    let row = |(rank, it): (usize, &CreateIndex)| {
        vec![
            (rank + 1).to_string(),
            it.namespace.to_string(),
            print_document(&it.index.key()),
            it.shapes.len().to_string(),
            thousands(it.wasted),
            time(it.millis),
        ]
    };
    let ranked = || advice.create.iter().enumerate().take(MOST);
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
                more(count, MOST, "index")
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
    let noticed = findings(&advice.findings[..advice.findings.len().min(MOST)])
        + &more(advice.findings.len(), MOST, "finding");
    sections(
        [read(advice.read), create].into_iter().chain(ranked().map(created)).chain([drop, noticed]),
    )
}
