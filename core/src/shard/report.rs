//! A ranking of shard keys as text.

use std::fmt;

use super::{ShardKeyCandidate, ShardKeyRanking};
use crate::{
    finding::{Severity, counted, thousands},
    report::{MAX_LISTED, clipped, findings, more, percent, sections, table},
    syntax::print_document,
    workload::report::MAX_DESCRIPTION_CHARS,
};

const HEADER: [&str; 9] = [
    ">#",
    "key",
    ">one shard",
    ">several",
    ">all",
    ">largest shard",
    ">hottest inserts",
    ">busiest shard",
    "findings",
];
/// The findings of this many keys are written out. The table has the codes of all.
const KEYS_IN_FULL: usize = 3;
const SCATTERED_SHAPES_LISTED: usize = 5;

impl ShardKeyCandidate {
    fn title(&self) -> String {
        format!("{}{}", print_document(&self.key), if self.is_current { " (current)" } else { "" })
    }

    fn row(&self, position: usize) -> Vec<String> {
        let severe = self.findings.iter().filter(|finding| finding.severity != Severity::Info);
        let mut codes: Vec<&str> = severe.map(|finding| finding.code.as_str()).collect();
        codes.dedup();
        let mut row = vec![(position + 1).to_string(), self.title()];
        row.extend([self.single_shard, self.multi_shard, self.all_shards].map(percent));
        let judged = [self.largest_shard, self.hottest_inserts, self.busiest_shard];
        row.extend(judged.map(|share| share.map_or("?".into(), percent)));
        row.push(codes.join(", "));
        row
    }

    fn scattered_shapes(&self) -> String {
        let scattered: Vec<_> =
            self.shapes.iter().filter(|shape| shape.single_shard < 0.5).collect();
        if scattered.is_empty() {
            return String::new();
        }
        let rows = scattered.iter().take(SCATTERED_SHAPES_LISTED).map(|shape| {
            let described = clipped(shape.shape.clone(), MAX_DESCRIPTION_CHARS);
            vec![
                thousands(shape.runs),
                percent(shape.multi_shard),
                percent(shape.all_shards),
                described,
            ]
        });
        let listed = table(&[">runs", ">several", ">all", "shape"], rows);
        let rest = more(scattered.len(), SCATTERED_SHAPES_LISTED, "shape");
        format!("Under {}, these mostly reach more than one shard:\n\n{listed}{rest}", self.title())
    }

    fn steps(&self) -> String {
        if self.commands.is_empty() {
            return "The collection is sharded by this key already.".into();
        }
        let indented = |lines: Vec<&str>| format!("  {}", lines.join("\n  "));
        let commands = indented(self.commands.iter().map(String::as_str).collect());
        let model = indented(self.model.lines().collect());
        format!("To shard by {}:\n\n{commands}\n\nOr in a model file:\n\n{model}", self.title())
    }
}

/// The verdict, a table of the keys, the findings of the best, and the commands.
impl fmt::Display for ShardKeyRanking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operations = counted(self.operations, "operation");
        let opening = format!(
            "Routed {operations} on {} over {} shards.\n{}",
            self.namespace, self.shards, self.reason
        );
        let ranked = || self.candidates.iter().enumerate();
        let listed = ranked().filter(|(position, key)| *position < MAX_LISTED || key.is_current);
        let keys = table(&HEADER, listed.map(|(position, key)| key.row(position)));
        let mut parts = vec![opening, keys + &more(self.candidates.len(), MAX_LISTED, "key")];
        for (position, key) in
            ranked().filter(|(position, key)| *position < KEYS_IN_FULL || key.is_current)
        {
            if !key.findings.is_empty() {
                parts.push(format!(
                    "{}. {}\n{}",
                    position + 1,
                    key.title(),
                    findings(&key.findings)
                ));
            }
        }
        parts.extend(
            self.candidates
                .first()
                .into_iter()
                .flat_map(|best| [best.scattered_shapes(), best.steps()]),
        );
        parts.push(findings(&self.findings));
        f.write_str(&sections(parts))
    }
}
