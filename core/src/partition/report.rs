//! Parts as text.

use std::fmt;

use bson::Bson;

use super::{Part, Parts, Position, Span, position::Run};
use crate::{
    finding::thousands,
    id::id_time,
    report::{bar, findings, sections, table},
    syntax::{iso, print, print_document},
};

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&part(self))
    }
}

impl fmt::Display for Parts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&parts(self))
    }
}

/// A key, with the time that it holds if it is an id that does.
fn shown(key: &[Bson]) -> String {
    let values = Vec::from_iter(key.iter().map(print)).join(", ");
    match key {
        [id] if let Some(time) = id_time(id).ok().and_then(iso) => format!("{values} ({time})"),
        _ => values,
    }
}

/// A part's two ends.
fn ends(part: &Part) -> [String; 2] {
    match &part.span {
        Span::Hash(hashes) => {
            [hashes.start.to_string(), hashes.end.map_or("end".into(), |end| end.to_string())]
        }
        Span::Range(range) => [
            range.start.as_deref().map_or("start".into(), shown),
            range.end.as_deref().map_or("end".into(), shown),
        ],
    }
}

fn named_key(part: &Part) -> String {
    match &part.span {
        Span::Hash(_) => print_document(&part.index.key()),
        Span::Range(range) => print_document(&range.key.to_document()),
    }
}

pub(crate) fn part(part: &Part) -> String {
    let [start, end] = ends(part);
    format!("{} from {start} to {end}", named_key(part))
}

/// The stretch of a part that one batch covers.
pub(super) fn keys_between(part: &Part, start: &Position, end: &Position) -> String {
    let place = |position: &Position, own_end: String| match (&position.key, &position.run) {
        (Some(key), Some(Run { id: Some(id), .. })) => {
            format!("{} at _id {}", shown(key), shown(id))
        }
        (Some(key), _) if position.past => format!("just past {}", shown(key)),
        (Some(key), _) => shown(key),
        (None, _) => own_end,
    };
    let [own_start, own_end] = ends(part);
    format!("{} from {} to {}", named_key(part), place(start, own_start), place(end, own_end))
}

/// The parts, with a bar each if their sizes are known.
pub(crate) fn parts(Parts { parts, sizes, findings: found }: &Parts) -> String {
    let largest = sizes.iter().copied().max().unwrap_or(0);
    let row = |(number, part): (usize, &Part)| {
        let size = sizes.get(number).map(|size| vec![thousands(*size), bar(*size, largest)]);
        [
            vec![number.to_string()],
            ends(part).map(|end| crate::report::clipped(end, 66)).into(),
            size.unwrap_or_default(),
        ]
        .concat()
    };
    let usage = parts.first().map(|first| {
        let option = |(name, value)| format!("\n  .{name}({})", print(value));
        let options: String = first.shell_find_options().iter().map(option).collect();
        format!("Part 0 in a shell:\ncollection.find({}){options}", print_document(&first.filter()))
    });
    let header =
        &[">part", "from", "up to", ">documents", ""][..if sizes.is_empty() { 3 } else { 5 }];
    sections([
        table(header, parts.iter().enumerate().map(row)),
        findings(found),
        usage.unwrap_or_default(),
    ])
}
