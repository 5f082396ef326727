//! A ranking of shard keys as text.

use std::fmt;

use super::{ShardKeyCandidate, ShardKeyRanking};
use crate::{
    code::Code,
    finding::{Severity, counted, thousands},
    report::{MAX_LISTED, clipped, findings, more, one_line, percent, sections, table},
    syntax::print_document,
    workload::report::MAX_DESCRIPTION_CHARS,
};

const ROUTING: [&str; 5] = [">#", "key", ">one shard", ">several", ">all"];
/// These need a sample.
const BALANCE: [&str; 3] = [">largest shard", ">hottest inserts", ">busiest shard"];
/// Keys that the server would refuse come last, and a unique index can rule out dozens.
const REFUSED_KEYS_LISTED: usize = 5;
/// The findings of this many keys are written out. The table has the codes of all.
const KEYS_IN_FULL: usize = 3;
const SCATTERED_SHAPES_LISTED: usize = 5;

impl ShardKeyCandidate {
    fn title(&self) -> String {
        format!("{}{}", print_document(&self.key), if self.is_current { " (current)" } else { "" })
    }

    fn has_error(&self, code: Code) -> bool {
        self.findings.iter().any(|found| found.severity == Severity::Error && found.code == code)
    }

    fn is_refused(&self) -> bool {
        self.has_error(Code::ArrayKey) || self.has_error(Code::UniqueNotShardable)
    }

    fn row(&self, position: usize, with_balance: bool) -> Vec<String> {
        let mut shares = [self.single_shard, self.multi_shard, self.all_shards].map(Some).to_vec();
        if with_balance {
            shares.extend([self.largest_shard, self.hottest_inserts, self.busiest_shard]);
        }
        // A document with an array has no place under the key, so its figures would mislead.
        let has_places = !self.has_error(Code::ArrayKey);
        let shown = |share: Option<f64>| share.filter(|_| has_places).map_or("?".into(), percent);
        let mut row = vec![(position + 1).to_string(), self.title()];
        row.extend(shares.into_iter().map(shown));
        row.push(self.summary());
        row
    }

    /// The codes of its warnings and errors, each once.
    fn summary(&self) -> String {
        let mut codes = Vec::new();
        for finding in self.findings.iter().filter(|finding| finding.severity != Severity::Info) {
            if !codes.contains(&finding.code.as_str()) {
                codes.push(finding.code.as_str());
            }
        }
        format!("{}{}", if self.is_refused() { "refused: " } else { "" }, codes.join(", "))
    }

    fn findings_in_full(&self, position: usize) -> String {
        if self.findings.is_empty() {
            return String::new();
        }
        format!("Key {}, {}:\n{}", position + 1, self.title(), findings(&self.findings))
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
        let breaks = self.findings.iter().any(|finding| finding.severity == Severity::Error);
        let condition = if breaks { ", once its errors are dealt with" } else { "" };
        let title = self.title();
        format!("To shard by {title}{condition}:\n\n{commands}\n\nOr in a model file:\n\n{model}")
    }
}

impl ShardKeyRanking {
    fn table_of_keys(&self) -> String {
        let usable = self.candidates.iter().filter(|key| !key.is_refused()).count();
        let most = MAX_LISTED.min(usable + REFUSED_KEYS_LISTED);
        let with_balance = self.candidates.iter().any(|key| key.largest_shard.is_some());
        let balance: &[&str] = if with_balance { &BALANCE } else { &[] };
        let rows: Vec<_> =
            self.first(most).map(|(position, key)| key.row(position, with_balance)).collect();
        let rest = more(self.candidates.len(), rows.len(), "key");
        table(&[&ROUTING, balance, &["findings"]].concat(), rows) + &rest
    }

    /// The best keys and the current one, with their positions.
    fn first(&self, count: usize) -> impl Iterator<Item = (usize, &ShardKeyCandidate)> {
        let ranked = self.candidates.iter().enumerate();
        ranked.filter(move |(position, key)| *position < count || key.is_current)
    }
}

/// The verdict, a table of the keys, what was not judged, the findings of the best, and the commands.
impl fmt::Display for ShardKeyRanking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operations = counted(self.operations, "operation");
        let opening = format!(
            "Routed {operations} on {} over {} shards.\n{}",
            one_line(&self.namespace.to_string()),
            self.shards,
            one_line(&self.reason)
        );
        let mut parts = vec![opening, self.table_of_keys(), findings(&self.findings)];
        parts
            .extend(self.first(KEYS_IN_FULL).map(|(position, key)| key.findings_in_full(position)));
        if let Some(best) = self.candidates.first() {
            parts.extend([best.scattered_shapes(), best.steps()]);
        }
        f.write_str(&sections(parts))
    }
}
