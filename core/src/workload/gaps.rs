//! What the input did not give: records that could not be read, and orders that a tool has lost.

use super::Workload;
use crate::finding::{Finding, counted, finding, thousands};

/// How many unreadable records are named. The rest are only counted.
const MAX_NAMED: usize = 10;

#[derive(Clone, Debug, Default)]
pub(super) struct Gaps {
    /// The files that have ended.
    pub files: u64,
    /// The queries whose sort or hint has several fields, in a log whose keys were sorted.
    pub reordered: u64,
    unreadable: Vec<Place>,
}

/// Where a record starts. Each number counts from 1.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Line { file: u64, line: u64 },
    Profiled(u64),
}

impl Workload {
    pub(super) fn count_unreadable(&mut self, place: Place) {
        self.read.unreadable += 1;
        if self.gaps.unreadable.len() < MAX_NAMED {
            self.gaps.unreadable.push(place);
        }
    }

    /// What a reader of any report on this workload should know of its input.
    pub(crate) fn input_findings(&self) -> Vec<Finding> {
        [self.empty_files(), self.unreadable(), self.reordered()].into_iter().flatten().collect()
    }

    /// One empty file among several is no fault, since a log may just have been rotated.
    pub(crate) fn empty_files(&self) -> Option<Finding> {
        (self.gaps.files > 0 && self.read.lines == 0).then(|| {
            finding!(Warning, BadLog, "this is not a MongoDB log: it is empty")
                .with_hint("give mongod's own log, or an export of the profiler")
        })
    }

    fn unreadable(&self) -> Option<Finding> {
        let name = |place: &Place| match place {
            Place::Line { file, line } if self.gaps.files > 1 => {
                format!("line {line} of file {file}")
            }
            Place::Line { line, .. } => format!("line {line}"),
            Place::Profiled(entry) => format!("entry {entry}"),
        };
        let mut places: Vec<String> = self.gaps.unreadable.iter().map(name).collect();
        let unnamed = self.read.unreadable.saturating_sub(places.len() as u64);
        if unnamed > 0 {
            places.push(format!("and {} more", thousands(unnamed)));
        }
        let (count, places) = (thousands(self.read.unreadable), places.join(", "));
        (self.read.unreadable > 0).then(|| {
            finding!(
                Info,
                UnreadableLines,
                "{count} of the lines could not be read, and are left out: {places}"
            )
        })
    }

    fn reordered(&self) -> Option<Finding> {
        let queries = counted(self.gaps.reordered, "query");
        (self.gaps.reordered > 0).then(|| {
            finding!(Warning, LeftOut, "a tool has sorted this log's keys, so the order of the fields in a sort or a hint is lost for {queries}")
                .with_hint("give the log as the server wrote it, or run jq without -S")
        })
    }
}
