//! Time keys and their validators as text.

use std::fmt;

use bson::Bson;

use crate::{
    finding::thousands,
    id::describe_duration,
    report::{bar, findings, one_line, sections, table},
    syntax::print_wrapped,
    time::{Bin, Enforcement, TimeKey},
};

impl fmt::Display for TimeKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&time_key(self))
    }
}

impl fmt::Display for Enforcement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let command = format!("db.runCommand({})", print_wrapped(&Bson::from(&self.command)));
        f.write_str(&sections([command, findings(&self.findings)]))
    }
}

pub(crate) fn time_key(key: &TimeKey) -> String {
    let tally = key.audit.as_ref().map(|audit| audit.tally()).unwrap_or_default();
    let (least, most) = key.band().into_inner();
    let largest = tally.bins.values().map(|bin| bin.count).max().unwrap_or(0);
    // Two units say enough: "3d 4h".
    let rough = |millis: i64| {
        let text = describe_duration(millis.saturating_add(key.offset));
        text.split(' ').take(2).collect::<Vec<_>>().join(" ")
    };
    let row = |bin: &Bin| {
        let is_usual = least - key.offset <= bin.least && bin.most <= most - key.offset;
        let note = if is_usual || !key.follows() { "" } else { "  exceptions" };
        vec![
            rough(bin.least),
            rough(bin.most),
            thousands(bin.count),
            bar(bin.count, largest) + note,
        ]
    };
    let histogram = (!tally.bins.is_empty()).then(|| {
        let rows = table(&[">from", ">to", ">documents", ""], tally.bins.values().map(row));
        format!("`{}` minus the time in _id\n{rows}", one_line(&key.field))
    });
    let has_no_index = key.audit.as_ref().is_some_and(|audit| audit.indexes.is_empty());
    sections([
        histogram.unwrap_or_default(),
        format!("Assumes: {}", key.assumption()),
        findings(&key.findings()),
        if has_no_index {
            format!("No index holds `{}`.", one_line(&key.field))
        } else {
            String::new()
        },
    ])
}
