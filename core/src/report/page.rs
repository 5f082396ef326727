//! A report as one HTML page that needs no other file, and runs no script.
//!
//! `maud` escapes every piece of text, so a name from a user's data stays text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{one_line, printable};
use crate::finding::{Finding, thousands};

/// A page lists this many of anything. The report's data has them all.
const MAX_ROWS: usize = 200;
/// Even if some text were let through as markup, it could load and run nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// `opening` is that of the text report. Its first line says what was read, and the totals say the rest.
pub(crate) fn page(title: &str, opening: &str, totals: &[Total], body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main {
                    h1 { (title) }
                    p { (opening.lines().next().unwrap_or_default()) }
                    dl.totals { @for total in totals { div.bad[total.is_bad] {
                        dt { (total.label) }
                        dd { b { (thousands(total.figure)) } small { (total.note) } }
                    } } }
                    (body)
                }
                footer {
                    "A read is one index key or one document that the server examines. "
                    "A shape is all the queries that differ only in their values. Made by keywise."
                }
            }
        }
    };
    page.into_string() + "\n"
}

/// One of the figures at the top of a page.
pub(crate) struct Total {
    label: &'static str,
    figure: u64,
    note: String,
    is_bad: bool,
}

impl Total {
    pub(crate) fn new(label: &'static str, figure: u64, note: impl Into<String>) -> Total {
        Total { label, figure, note: note.into(), is_bad: false }
    }

    /// A count that stands out unless it is zero.
    pub(crate) fn of_faults(label: &'static str, count: usize) -> Total {
        Total { is_bad: count > 0, ..Total::new(label, count as u64, "") }
    }
}

/// How `after` compares with `before`.
pub(crate) fn change(before: u64, after: u64) -> String {
    if before == after {
        return "the same".into();
    }
    let (less, more) = (before.min(after), before.max(after));
    let word = if after < before { "fewer" } else { "more" };
    let percent = 100.0 * (more - less) as f64 / before as f64;
    match more.checked_div(less) {
        None if after == 0 => "none left".into(),
        None => word.into(),
        Some(10..) => format!("{}× {word}", thousands((more as f64 / less as f64).round() as u64)),
        Some(_) if percent < 0.5 => "about the same".into(),
        Some(_) => format!("{percent:.0}% {word}"),
    }
}

/// A column, with its heading.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    Text(&'static str),
    Code(&'static str),
    Figure(&'static str),
}

impl Column {
    fn heading(self) -> &'static str {
        let (Column::Text(heading) | Column::Code(heading) | Column::Figure(heading)) = self;
        heading
    }

    /// A long name then breaks between its parts, and not in the middle of one.
    fn cell(self, text: &str) -> Markup {
        let text = one_line(text);
        match self {
            Column::Figure(_) => html! { (text) },
            _ => html! { @for (at, part) in text.split_inclusive(['.', '_']).enumerate() {
                @if at > 0 { wbr; } (part)
            } },
        }
    }

    fn class(self) -> Option<&'static str> {
        match self {
            Column::Text(_) => None,
            Column::Code(_) => Some("code"),
            Column::Figure(_) => Some("figure"),
        }
    }
}

pub(crate) struct Row<const WIDTH: usize> {
    pub cells: [String; WIDTH],
    /// Whether it stands out. One of its cells must say why.
    pub is_bad: bool,
}

impl<const WIDTH: usize> From<[String; WIDTH]> for Row<WIDTH> {
    fn from(cells: [String; WIDTH]) -> Row<WIDTH> {
        Row { cells, is_bad: false }
    }
}

/// A section with a table, if there are rows. An empty column is left out.
pub(crate) fn table<const WIDTH: usize>(
    title: &str,
    columns: [Column; WIDTH],
    rows: impl Iterator<Item = impl Into<Row<WIDTH>>>,
) -> Markup {
    let rows: Vec<Row<WIDTH>> = rows.map(Into::into).collect();
    let is_filled = |at: &usize| rows.iter().any(|row| !row.cells[*at].is_empty());
    let shown: Vec<(usize, Column)> =
        columns.into_iter().enumerate().filter(|(at, _)| is_filled(at)).collect();
    html! {
        @if !rows.is_empty() {
            h2 { (title) }
            table {
                thead { tr { @for (_, column) in &shown { th class=[column.class()] { (column.heading()) } } } }
                tbody { @for row in rows.iter().take(MAX_ROWS) {
                    tr class=[row.is_bad.then_some("bad")] { @for (at, column) in &shown {
                        td class=[column.class()] data-heading=(column.heading()) { (column.cell(&row.cells[*at])) }
                    } }
                } }
            }
            (more(rows.len()))
        }
    }
}

fn more(count: usize) -> Markup {
    html! { @if count > MAX_ROWS { p { "… and " (thousands((count - MAX_ROWS) as u64)) " more" } } }
}

/// Commands to paste, and those that undo them, in the opposite order.
pub(crate) fn commands<'a>(title: &str, pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Markup {
    let (commands, mut undoing): (Vec<&str>, Vec<&str>) = pairs.unzip();
    undoing.reverse();
    let lines = |commands: &[&str]| html! { @for command in commands { code { (printable(command)) "\n" } } };
    html! {
        @if !commands.is_empty() {
            h2 { (title) }
            pre { (lines(&commands)) }
            p { "To undo that:" }
            pre.undo { (lines(&undoing)) }
        }
    }
}

pub(crate) fn findings(findings: &[Finding]) -> Markup {
    html! {
        @if !findings.is_empty() {
            h2 { "Findings" }
            ul.findings { @for finding in findings.iter().take(MAX_ROWS) { li class=(finding.severity) {
                small {
                    b { (finding.severity) } " · " (finding.code)
                    @if let Some(namespace) = &finding.namespace { " · " (one_line(namespace)) }
                }
                (one_line(&finding.message))
                @if let Some(hint) = &finding.hint { small { (one_line(hint)) } }
            } } }
            (more(findings.len()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::change;

    #[test]
    fn a_change_is_a_percentage_until_it_is_tenfold() {
        let pairs =
            [(0, 0), (0, 5), (5, 0), (1000, 999), (100, 40), (100, 250), (5000, 2), (2, 39)];
        assert_eq!(
            pairs.map(|(before, after)| change(before, after)).join(", "),
            "the same, more, none left, about the same, 60% fewer, 150% more, 2,500× fewer, 20× more"
        );
    }
}
