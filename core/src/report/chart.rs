//! The chart of reads against the number of new indexes.
//!
//! Its places are percentages, so it fits any width while its labels keep their size.

use maud::{Markup, html};

use crate::finding::counted;

const MAX_TICKS: usize = 10;

/// The reads with the first `indexes` of the new indexes.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub indexes: usize,
    pub reads: u64,
}

/// What is left of `before` after none of the savings, the first, the first two, and so on.
pub(crate) fn reads_left(before: u64, savings: impl Iterator<Item = u64>) -> Vec<Point> {
    let mut last = Point { indexes: 0, reads: before };
    let mut points = vec![last];
    for saves in savings {
        last = Point { indexes: last.indexes + 1, reads: last.reads.saturating_sub(saves) };
        points.push(last);
    }
    points
}

/// It is empty if there is no new index.
pub(crate) fn chart(estimated: &[Point], measured: &[Point]) -> Markup {
    let all = || estimated.iter().chain(measured);
    let steps = all().map(|point| point.indexes).max().unwrap_or(0);
    if steps == 0 {
        return html! {};
    }
    // The first indexes often save a hundred times what the last do, so each line is a power of ten.
    let powers = || all().map(|point| point.reads.max(1).ilog10());
    let (lowest, highest) = (powers().min().unwrap_or(0), powers().max().unwrap_or(0) + 1);
    let x = |indexes: usize| percent(indexes as f64 / steps as f64);
    let height = |power: f64| percent((f64::from(highest) - power) / f64::from(highest - lowest));
    let y = |point: &Point| height((point.reads.max(1) as f64).log10());
    let dot = |kind: &str, radius: u8, point: &Point| {
        let (reads, indexes) =
            (counted(point.reads, "read"), counted(point.indexes as u64, "new index"));
        html! { circle class=(kind) cx=(x(point.indexes)) cy=(y(point)) r=(radius) {
            title { (reads) " " (kind) " with " (indexes) }
        } }
    };
    html! {
        h2 { "Reads against the number of indexes" }
        figure {
            div.plot { svg width="100%" height="220" role="img" aria-label="Reads against the number of new indexes" {
                @for power in lowest..=highest {
                    @let level = height(power.into());
                    line x1="0" x2="100%" y1=(level) y2=(level) {}
                    text x="-14" y=(level) dy="4" text-anchor="end" { (power_of_ten(power)) }
                }
                @for indexes in (0..=steps).step_by(steps.div_ceil(MAX_TICKS)) {
                    text x=(x(indexes)) y="100%" dy="22" text-anchor="middle" { (indexes) }
                }
                text x="50%" y="100%" dy="42" text-anchor="middle" { "New indexes" }
                @for (from, to) in estimated.iter().zip(estimated.iter().skip(1)) {
                    line.estimated x1=(x(from.indexes)) y1=(y(from)) x2=(x(to.indexes)) y2=(y(to)) {}
                }
                @for point in estimated { (dot("estimated", 3, point)) }
                @for point in measured { (dot("measured", 8, point)) }
            } }
            figcaption {
                @if measured.is_empty() { "The reads are estimated." }
                @else { "The line is estimated, and the rings are measured." }
                " Each level is ten times the one below it."
            }
        }
    }
}

fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

fn power_of_ten(power: u32) -> String {
    match ["", "k", "M", "B", "T"].get(power as usize / 3) {
        Some(unit) => format!("{}{unit}", 10u32.pow(power % 3)),
        None => format!("1e{power}"),
    }
}
