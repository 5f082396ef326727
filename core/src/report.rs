//! What the text reports of all features share: tables, bars and lists of findings.

use comfy_table::{CellAlignment, Table, presets};

use crate::finding::Finding;

/// Columns under a header. A heading that starts with `>` aligns its column to the right.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(header.iter().map(|title| title.trim_start_matches('>')));
    table.add_rows(
        rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()),
    );
    for (column, title) in table.column_iter_mut().zip(header) {
        column.set_padding((0, 2));
        if title.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Names come from users' data, and a control character in one must not steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    if !text.chars().any(|c| c.is_control() && c != '\n') {
        return text.to_owned();
    }
    let safe = |c: char| {
        if c.is_control() && c != '\n' { c.escape_debug().to_string() } else { c.to_string() }
    };
    text.chars().map(safe).collect()
}

/// A bar in proportion to the largest. Anything above zero shows.
pub(crate) fn bar(count: u64, largest: u64) -> String {
    match (count as f64 / largest.max(1) as f64 * 30.0).round() as usize {
        0 if count > 0 => "▏".into(),
        width => "█".repeat(width),
    }
}

pub(crate) fn findings(findings: &[Finding]) -> String {
    let describe = |finding: &Finding| {
        let place = finding.namespace.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let hint = finding.hint.as_ref().map(|hint| format!("\n    {hint}")).unwrap_or_default();
        format!("{} [{}] {place}{}{hint}", finding.severity.as_str(), finding.code, finding.message)
    };
    findings.iter().map(describe).collect::<Vec<_>>().join("\n")
}

/// The sections that have any text, with a blank line between them.
pub(crate) fn sections(sections: impl IntoIterator<Item = String>) -> String {
    let sections: Vec<String> =
        sections.into_iter().filter(|section| !section.is_empty()).collect();
    printable(&sections.join("\n\n"))
}

pub(crate) fn clipped(text: String, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text,
    }
}
