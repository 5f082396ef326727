//! Parts as text.

use super::{sections, table};
use crate::{Part, partition::Span, syntax::print_document};

/// A part's two ends.
fn ends(part: &Part) -> [String; 2] {
    match &part.span {
        Span::Hash(hashes) => {
            [hashes.start.to_string(), hashes.end.map_or("end".into(), |end| end.to_string())]
        }
    }
}

pub(crate) fn part(part: &Part) -> String {
    let [start, end] = ends(part);
    format!("{} from {start} to {end}", print_document(&part.index.key()))
}

pub(crate) fn parts(parts: &[Part]) -> String {
    let row =
        |(number, part): (usize, &Part)| [vec![number.to_string()], ends(part).into()].concat();
    let usage = parts.first().map(|first| {
        let options: String = first
            .find_options()
            .iter()
            .map(|(name, value)| format!("\n  .{name}({})", crate::print(value)))
            .collect();
        format!("Part 0 in a shell:\ncollection.find({}){options}", print_document(&first.filter()))
    });
    sections([
        table(&[">part", "from", "up to"], parts.iter().enumerate().map(row)),
        usage.unwrap_or_default(),
    ])
}
