//! Parts as text.

use std::fmt;

use bson::Bson;

use crate::{
    finding::thousands,
    partition::{Part, Parts, Span},
    report::{bar, findings, sections, table},
    syntax::{print, print_document},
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

/// A part's two ends.
fn ends(part: &Part) -> [String; 2] {
    match &part.span {
        Span::Hash(hashes) => {
            [hashes.start.to_string(), hashes.end.map_or("end".into(), |end| end.to_string())]
        }
        Span::Range(range) => {
            let key = |key: &Vec<Bson>| key.iter().map(print).collect::<Vec<_>>().join(", ");
            [
                range.start.as_ref().map_or("start".into(), key),
                range.end.as_ref().map_or("end".into(), key),
            ]
        }
    }
}

pub(crate) fn part(part: &Part) -> String {
    let [start, end] = ends(part);
    format!("{} from {start} to {end}", print_document(&part.index.key()))
}

/// The parts, with a bar each if their sizes are known.
pub(crate) fn parts(Parts { parts, sizes, findings: found }: &Parts) -> String {
    let largest = sizes.iter().copied().max().unwrap_or(0);
    let row = |(number, part): (usize, &Part)| {
        let size = sizes.get(number).map(|size| vec![thousands(*size), bar(*size, largest)]);
        [
            vec![number.to_string()],
            ends(part).map(|end| crate::report::clipped(end, 44)).into(),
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
