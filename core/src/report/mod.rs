//! What the text reports of all features share: tables, bars and lists of findings.

pub(crate) mod chart;
pub(crate) mod page;

use comfy_table::{CellAlignment, Table, presets};

use crate::finding::{Finding, counted, thousands};

/// A report lists this many of anything, which is about a screen. Its data has them all.
pub(crate) const MAX_LISTED: usize = 30;
/// The longest bar, which leaves room in 80 columns for its label and its count.
const BAR_WIDTH: f64 = 30.0;

/// Columns under a header. A heading that starts with `>` aligns its column to the right.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(header.iter().map(|title| title.trim_start_matches('>')));
    table.add_rows(
        rows.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect::<Vec<_>>()),
    );
    for (column, title) in table.column_iter_mut().zip(header) {
        column.set_padding((0, 2));
        if title.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// A share from 0 to 1. Only nothing is 0%, and only all is 100%.
pub(crate) fn percent(share: f64) -> String {
    match (100.0 * share).round() as u64 {
        0 if share > 1e-9 => "<1%".into(),
        100 if share < 1.0 - 1e-9 => ">99%".into(),
        rounded => format!("{rounded}%"),
    }
}

/// Text from users' data, such as a name. A control character in it must not steer a terminal,
/// nor a newline pass for the start of one of our own lines.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_debug());
        } else {
            line.push(character);
        }
    }
    line
}

/// Several lines of our own, with every other control character escaped.
pub(crate) fn printable(text: &str) -> String {
    text.split('\n').map(one_line).collect::<Vec<_>>().join("\n")
}

/// A bar in proportion to the largest. Anything above zero shows.
pub(crate) fn bar(count: u64, largest: u64) -> String {
    match (count as f64 / largest.max(1) as f64 * BAR_WIDTH).round() as usize {
        0 if count > 0 => "▏".into(),
        width => "█".repeat(width),
    }
}

pub(crate) fn findings(findings: &[Finding]) -> String {
    let escaped = |finding: &Finding| Finding {
        message: one_line(&finding.message),
        hint: finding.hint.as_deref().map(one_line),
        namespace: finding.namespace.as_deref().map(one_line),
        ..finding.clone()
    };
    findings.iter().map(|finding| escaped(finding).to_string()).collect::<Vec<_>>().join("\n")
}

/// The sections that have any text, with a blank line between them.
pub(crate) fn sections(sections: impl IntoIterator<Item = String>) -> String {
    let sections: Vec<String> =
        sections.into_iter().filter(|section| !section.is_empty()).collect();
    printable(&sections.join("\n\n"))
}

/// The line that ends a list of which only `shown` are shown, if any are left.
pub(crate) fn more(count: usize, shown: usize, noun: &str) -> String {
    match count.saturating_sub(shown) {
        0 => String::new(),
        left => format!("\n… and {}", counted(left as u64, &format!("more {noun}"))),
    }
}

/// A time that something took, in the unit that keeps it short.
pub(crate) fn elapsed(millis: u64) -> String {
    const SECOND: u64 = 1000;
    const MINUTE: u64 = 60 * SECOND;
    const TEN_MINUTES: u64 = 10 * MINUTE;
    match millis {
        ..SECOND => format!("{millis} ms"),
        SECOND..TEN_MINUTES => format!("{:.1} s", millis as f64 / SECOND as f64),
        _ => format!("{} min", thousands(millis / MINUTE)),
    }
}

/// The first `width` characters, with an ellipsis if there are more.
pub(crate) fn clipped(text: String, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text,
    }
}
