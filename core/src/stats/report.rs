//! Statistics as text. Nothing here shows a sampled value.

use std::fmt;

use super::{Absence, LeftOut, Sample, Shortfall, Stats};
use crate::{
    finding::{Finding, bytes, counted, finding, thousands},
    job::still_building,
    report,
    target::Namespace,
};

pub(super) fn findings(stats: &Stats) -> Vec<Finding> {
    let namespace = |name: &str| Namespace::new(&stats.database, name);
    let mut found = Vec::from_iter(holds_values(stats));
    for sample in &stats.samples {
        let short = sample.shortfalls.iter().map(|shortfall| falls_short(sample, *shortfall));
        let building = sample.indexes.iter().filter(|index| index.is_building).map(still_building);
        for finding in short.chain(building) {
            found.push(finding.in_namespace(namespace(&sample.collection)));
        }
    }
    for absent in &stats.left_out {
        found.push(left_out(absent).in_namespace(namespace(&absent.name)));
    }
    found
}

fn holds_values(stats: &Stats) -> Option<Finding> {
    if stats.sample_size() == 0 {
        return None;
    }
    let documents = counted(stats.sample_size(), "document");
    let finding = finding!(Info, HoldsValues, "these statistics hold values from {documents}");
    let keeps_every_path = stats.samples.iter().any(|sample| sample.kept_paths.is_none());
    Some(finding.with_hint(if keeps_every_path {
        "guard a saved copy as you guard the data, or give a workload or paths to keep fewer fields"
    } else {
        "guard a saved copy as you guard the data"
    }))
}

fn falls_short(sample: &Sample, shortfall: Shortfall) -> Finding {
    let documents = counted(sample.rows.len() as u64, "document");
    match shortfall {
        Shortfall::Bytes => {
            finding!(Warning, PartialSample, "the sample ran out of bytes after {documents}")
                .with_hint("give a workload or paths, so that less of each document is read")
        }
        Shortfall::Repeats => finding!(
            Warning,
            PartialSample,
            "the sample ends at {documents}, because the server kept drawing the same ones"
        )
        .with_hint("run it again, or ask for a twentieth of the collection, which is drawn evenly"),
        Shortfall::FirstRows => finding!(
            Warning,
            PartialSample,
            "only the first {} of this view or time series were counted and sampled",
            counted(sample.count, "row")
        )
        .with_hint("ask for a larger sample, or analyze the collection that a view reads"),
    }
}

fn left_out(absent: &LeftOut) -> Finding {
    match absent.reason {
        Absence::View => finding!(Info, LeftOut, "it is a view, so it was not sampled"),
        Absence::Missing => finding!(Warning, LeftOut, "it does not exist, so it was not sampled"),
        Absence::Withheld => finding!(Warning, LeftOut, "this user may not read it")
            .with_hint("log in as a user with the read role on this database"),
    }
}

fn row(sample: &Sample) -> Vec<String> {
    let or_more = if sample.shortfalls.contains(&Shortfall::FirstRows) { "+" } else { "" };
    vec![
        sample.collection.clone(),
        thousands(sample.count) + or_more,
        thousands(sample.rows.len() as u64),
        bytes(sample.mean_document_bytes),
        sample.indexes.len().to_string(),
        sample.kept_paths.as_ref().map_or("all".into(), |paths| paths.join(", ")),
    ]
}

/// A table of the collections, and then the findings.
impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header =
            ["collection", ">documents", ">sampled", ">mean size", ">indexes", "paths kept"];
        let rows = self.samples.iter().take(report::MAX_LISTED).map(|sample| row(sample));
        let table = report::table(&header, rows)
            + &report::more(self.samples.len(), report::MAX_LISTED, "collection");
        f.write_str(&report::sections([table, report::findings(&self.findings())]))
    }
}

/// Leaves the rows out, so that a log line cannot give their values away.
impl fmt::Debug for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stats")
            .field("database", &self.database)
            .field("collections", &self.collections())
            .finish_non_exhaustive()
    }
}
