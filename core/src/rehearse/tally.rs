//! Compares what was measured before and after the change.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    CopiedCollection, Rehearsal, RehearsedShape, UnusedIndex,
    build::{Made, Originals},
    replay::Measured,
    script::Script,
};
use crate::{
    advise::Estimate,
    finding::{Finding, counted, finding, thousands},
    target::Namespace,
    workload::{Reads, ShapeReads},
};

/// How the server refuses a hint that names no index, and a query that needs an index to run at all.
const BAD_VALUE: i32 = 2;
const NEEDS_AN_INDEX: [i32; 2] = [27, 291];

pub(super) struct Replayed<'a> {
    pub script: &'a Script<'a>,
    pub before: Measured,
    pub after: Measured,
}

pub(super) fn tally(
    replays: &[Replayed],
    made: Made,
    copied: Vec<CopiedCollection>,
    originals: &Originals,
    estimate: &Estimate,
) -> Rehearsal {
    let mut rehearsal = Rehearsal {
        reads: Reads::default(),
        estimated: Reads::default(),
        shapes: Vec::new(),
        regressions: Vec::new(),
        failures: Vec::new(),
        unused: Vec::new(),
        create: Vec::new(),
        drop: made.dropped,
        copied,
        findings: made.findings,
    };
    for (position, mut built) in made.built {
        let estimated = estimate.created.get(position).copied().unwrap_or_default();
        built.estimated_bytes = estimated.bytes.map(|bytes| bytes as u64);
        built.estimated_saves = estimated.saves.max(0.0) as u64;
        rehearsal.create.push(built);
    }
    replays.iter().for_each(|replayed| rehearsal.add_shape(replayed, estimate));
    for list in [&mut rehearsal.shapes, &mut rehearsal.regressions, &mut rehearsal.failures] {
        list.sort_by_key(|shape| Reverse(shape.measured.before));
    }
    rehearsal.reads = Reads::of_all(rehearsal.shapes.iter().map(|shape| &shape.measured));
    for estimated in rehearsal.shapes.iter().filter_map(|shape| shape.estimated) {
        rehearsal.estimated.before = rehearsal.estimated.before.saturating_add(estimated.before);
        rehearsal.estimated.after = rehearsal.estimated.after.saturating_add(estimated.after);
    }
    rehearsal.add_unused(replays, originals);
    rehearsal.findings.extend(rehearsal.copied.iter().filter_map(scaled));
    rehearsal
}

impl Rehearsal {
    fn add_shape(&mut self, replayed: &Replayed, estimate: &Estimate) {
        let Replayed { script: Script { shape, .. }, before, after } = replayed;
        let Some(mean_before) = before.mean() else { return };
        let runs = shape.count as f64;
        let failure = after.new_refusal(before);
        let mean_after = after.mean().filter(|_| failure.is_none()).unwrap_or(mean_before);
        let mut measured = ShapeReads::of(shape, mean_before * runs, mean_after * runs);
        measured.indexes = after.indexes.iter().map(|(_, name)| name.clone()).collect();
        let estimated = estimate.shapes.get(&(shape.namespace.clone(), shape.description.clone()));
        let rehearsed = RehearsedShape {
            estimated: estimated.map(|(before, after)| Reads {
                before: before.round() as u64,
                after: after.round() as u64,
            }),
            replayed: after.replayed() as u64,
            measured,
        };
        // More runs may have been replayed after the change, and a regression must not be their doing.
        let same_runs = ShapeReads::of(
            shape,
            mean_before * runs,
            after.beside(before).mean().unwrap_or(0.0) * runs,
        );
        if let Some(code) = failure {
            self.findings.push(fails(&rehearsed.measured, code));
            self.failures.push(rehearsed.clone());
        } else if same_runs.is_worse() && rehearsed.measured.after > rehearsed.measured.before {
            self.findings.push(regression(&rehearsed.measured));
            self.regressions.push(rehearsed.clone());
        }
        self.shapes.push(rehearsed);
    }

    fn add_unused(&mut self, replays: &[Replayed], originals: &Originals) {
        let used_in = |moment: for<'r> fn(&'r Replayed) -> &'r Measured| {
            let mut used = BTreeSet::new();
            for replayed in replays {
                let database = replayed.script.shape.namespace.database();
                let index = |(collection, name): &(String, String)| UnusedIndex {
                    namespace: Namespace::new(database, collection),
                    name: name.clone(),
                };
                used.extend(moment(replayed).indexes.iter().map(index));
            }
            used
        };
        let (before, after) =
            (used_in(|replayed| &replayed.before), used_in(|replayed| &replayed.after));
        let new = self.create.iter().map(|built| (&built.namespace, &built.index));
        let old = originals.iter().flat_map(|(namespace, original)| {
            original.indexes.iter().map(move |index| (namespace, index))
        });
        let is_dropped = |unused: &UnusedIndex| {
            self.drop.iter().any(|old| old.namespace == unused.namespace && old.name == unused.name)
        };
        for (position, (namespace, index)) in new.chain(old).enumerate() {
            let unused = UnusedIndex { namespace: namespace.clone(), name: index.name.clone() };
            let is_new = position < self.create.len();
            let enforces = index.is_id() || index.options.unique || index.ttl().is_some();
            if after.contains(&unused)
                || enforces
                || !(is_new || before.contains(&unused) && !is_dropped(&unused))
            {
                continue;
            }
            let finding = if is_new {
                finding!(
                    Warning,
                    UnusedIndex,
                    "no replayed query used the new index {}",
                    index.name
                )
                .with_hint("leave it out, unless it is for queries that the log lacks")
            } else {
                finding!(Info, UnusedIndex, "no replayed query uses {} any more", index.name)
            };
            self.findings.push(finding.on_index(&index.name).in_namespace(namespace));
            self.unused.push(unused);
        }
    }
}

fn regression(shape: &ShapeReads) -> Finding {
    let plan = if shape.indexes.is_empty() {
        "with no index".to_owned()
    } else {
        format!("through {}", shape.indexes.join(" and "))
    };
    let (before, after) = (thousands(shape.before), thousands(shape.after));
    let finding =
        finding!(Warning, Regression, "{} reads {after} in place of {before}, {plan}", shape.shape);
    Finding { index: shape.indexes.first().cloned(), ..finding.in_namespace(&shape.namespace) }
}

/// The server's own words can quote the query's values, so they are left out.
fn fails(shape: &ShapeReads, code: i32) -> Finding {
    let why = match code {
        BAD_VALUE => "its hint names an index that is gone".to_owned(),
        _ if NEEDS_AN_INDEX.contains(&code) => {
            "it needs a text or geo index that is gone".to_owned()
        }
        _ => format!("the server's error {code}"),
    };
    finding!(Error, QueryFails, "{} now fails: {why}", shape.shape).in_namespace(&shape.namespace)
}

fn scaled(copy: &CopiedCollection) -> Option<Finding> {
    let (copied, documents, factor) =
        (thousands(copy.copied), counted(copy.documents, "document"), 1.0 / copy.share());
    let finding = finding!(
        Info,
        Scaled,
        "{copied} of its {documents} were copied, so reads, sizes and build times are multiplied by {factor:.1}. \
         The reads that a limit ends, and those of rows that were copied for their queries, are not"
    );
    (copy.copied < copy.documents).then(|| {
        finding.with_hint("allow a larger copy for exact figures").in_namespace(&copy.namespace)
    })
}
