//! What a ranking could not judge, and what its input lacks.

use super::subject::Subject;
use crate::finding::{Finding, counted, finding};

/// A log whose quickest operation took this long holds only the slow ones.
const SLOW_MILLIS: u64 = 20;

pub(super) fn unknowns(subject: &Subject) -> Vec<Finding> {
    let (workload, mut findings) = (subject.workload, Vec::new());
    if subject.sample.is_none() {
        let unique = if subject.indexes.is_none() { ", unique indexes" } else { "" };
        let unjudged = finding!(
            Warning,
            LeftOut,
            "with no sample of the documents, balance, hot inserts{unique} and arrays are not judged. One value of a key's first field is taken to lie on one shard, and a range on several"
        );
        findings.push(unjudged.with_hint("give the server, or statistics from `keywise analyze`"));
    } else if subject.ages().is_none() {
        findings.push(finding!(Warning, LeftOut, "neither the statistics nor the ids tell which documents are the newest, so hot inserts are not judged"));
    }
    if workload.fastest_millis().is_some_and(|millis| millis >= SLOW_MILLIS) {
        let partial = finding!(
            Warning,
            Estimate,
            "the log holds only slow operations, and the quick ones may be routed otherwise"
        );
        findings.push(
            partial
                .with_hint("log all operations for a while, with `slowms: 0` and a `sampleRate`"),
        );
    }
    if subject.shapes.iter().any(|shape| shape.is_from_shard) {
        findings.push(finding!(Info, Estimate, "this is a shard's log, which counts an operation once on each shard that it reaches now"));
    }
    if workload.blind_writes > 0 {
        let writes = counted(workload.blind_writes, "write");
        findings.push(finding!(
            Warning,
            LeftOut,
            "a mongos logged {writes} without a filter, so they are not judged"
        ));
    }
    findings.extend(workload.input_findings());
    findings
}
