//! A report as one HTML page that needs no other file, and runs no script.
//!
//! `maud` escapes every piece of text, so a name from a user's data stays text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::one_line;
use crate::finding::{Finding, counted, thousands};

/// A page lists this many of anything. The report's data has them all.
const MAX_ROWS: usize = 200;
/// Even if some text were let through as markup, it could load and run nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// The chart's size, and the room around its plot, in its own units.
const WIDTH: f64 = 700.0;
const HEIGHT: f64 = 300.0;
const LEFT: f64 = 120.0;
const MARGIN: f64 = 20.0;
const BOTTOM: f64 = 50.0;
const MAX_TICKS: usize = 12;

pub(crate) fn page(title: &str, summary: &str, body: Markup) -> String {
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
            body { h1 { (title) } p { (summary) } (body) }
        }
    };
    page.into_string() + "\n"
}

/// A section with a table, if there are rows. A heading that starts with `>` is of figures.
pub(crate) fn table(
    title: &str,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Markup {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let class = |heading: &str| heading.starts_with('>').then_some("figure");
    html! {
        @if !rows.is_empty() {
            h2 { (title) }
            div.wide tabindex="0" { table {
                tr { @for heading in header { th class=[class(heading)] { (heading.trim_start_matches('>')) } } }
                @for row in rows.iter().take(MAX_ROWS) {
                    tr { @for (cell, heading) in row.iter().zip(header) { td class=[class(heading)] { (one_line(cell)) } } }
                }
            } }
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
    html! {
        @if !commands.is_empty() {
            h2 { (title) }
            pre { (commands.join("\n")) }
            p { "To undo that:" }
            pre { (undoing.join("\n")) }
        }
    }
}

pub(crate) fn findings(findings: &[Finding]) -> Markup {
    html! {
        @if !findings.is_empty() {
            h2 { "Findings" }
            ul { @for finding in findings.iter().take(MAX_ROWS) { li {
                span class=(finding.severity) { (finding.severity) } " " code { (finding.code) } " "
                @if let Some(namespace) = &finding.namespace { (one_line(namespace)) ": " }
                (one_line(&finding.message))
                @if let Some(hint) = &finding.hint { br; (one_line(hint)) }
            } } }
            (more(findings.len()))
        }
    }
}

/// Reads against the number of indexes. `estimated` starts at none. Each of `measured` is a number
/// of indexes, and the reads with them.
pub(crate) fn chart(estimated: &[u64], measured: &[(usize, u64)]) -> Markup {
    let all = || estimated.iter().copied().chain(measured.iter().map(|(_, reads)| *reads));
    let steps = measured
        .iter()
        .map(|(count, _)| *count)
        .fold(estimated.len().saturating_sub(1), usize::max);
    let (Some(least), Some(most), 1..) = (all().min(), all().max(), steps) else { return html! {} };
    // The first indexes often save a hundred times what the last do, so each line is a power of ten.
    let lowest = least.max(1).ilog10();
    let highest = most.max(1).ilog10() + 1;
    let x = |count: usize| LEFT + (WIDTH - LEFT - MARGIN) * count as f64 / steps as f64;
    let y = |reads: f64| {
        let share = (reads.max(1.0).log10() - f64::from(lowest)) / f64::from(highest - lowest);
        HEIGHT - BOTTOM - (HEIGHT - BOTTOM - MARGIN) * share
    };
    let point = |(count, reads): (usize, &u64)| format!("{:.1},{:.1}", x(count), y(*reads as f64));
    let label = |kind: &str, count: usize, reads: u64| {
        format!("{kind} with {}: {}", counted(count as u64, "index"), counted(reads, "read"))
    };
    let legend = if measured.is_empty() {
        "Estimated"
    } else {
        "The line is estimated, and the squares are measured"
    };
    html! {
        h2 { "Reads against the number of indexes" }
        svg viewBox=(format!("0 0 {WIDTH} {HEIGHT}")) role="img" aria-label="Reads against the number of new indexes" {
            @for power in lowest..=highest {
                @let height = y(10f64.powi(power as i32));
                line x1=(LEFT) x2=(WIDTH - MARGIN) y1=(height) y2=(height) {}
                text x=(LEFT - 8.0) y=(height + 4.0) text-anchor="end" { (thousands(10u64.saturating_pow(power))) }
            }
            @for count in (0..=steps).step_by(steps.div_ceil(MAX_TICKS)) {
                text x=(x(count)) y=(HEIGHT - BOTTOM + 20.0) text-anchor="middle" { (count) }
            }
            text x=((LEFT + WIDTH) / 2.0) y=(HEIGHT - 8.0) text-anchor="middle" { "New indexes. " (legend) "." }
            polyline points=(estimated.iter().enumerate().map(point).collect::<Vec<_>>().join(" ")) {}
            @for (count, reads) in estimated.iter().enumerate() {
                circle cx=(x(count)) cy=(y(*reads as f64)) r="3.5" { title { (label("Estimated", count, *reads)) } }
            }
            @for (count, reads) in measured {
                rect x=(x(*count) - 5.0) y=(y(*reads as f64) - 5.0) width="10" height="10" { title { (label("Measured", *count, *reads)) } }
            }
        }
    }
}

/// What is left of `before` after none of the savings, the first, the first two, and so on.
pub(crate) fn reads_left(before: u64, savings: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut left = vec![before];
    savings.for_each(|saves| left.push(left[left.len() - 1].saturating_sub(saves)));
    left
}
