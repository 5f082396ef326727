//! A workload as text.

use std::{cmp::Reverse, fmt};

use super::{ReadCounts, Shape, Workload};
use crate::{
    finding::{counted, thousands},
    report::{MAX_LISTED, clipped, elapsed, more, one_line, sections, table},
};

/// A longer description is cut, so that a row stays readable in a wide terminal.
pub(crate) const MAX_DESCRIPTION_CHARS: usize = 110;

/// A table of the first `most` shapes.
pub(crate) fn shapes(shapes: &[&Shape], most: usize, with_namespace: bool) -> String {
    let row = |shape: &&Shape| {
        let place = if with_namespace { format!("{}: ", shape.namespace) } else { String::new() };
        vec![
            thousands(shape.count),
            elapsed(shape.millis),
            thousands(shape.examined()),
            thousands(shape.returned),
            place + &clipped(shape.description.clone(), MAX_DESCRIPTION_CHARS),
        ]
    };
    let header = [">runs", ">time", ">examined", ">returned", "shape"];
    table(&header, shapes.iter().take(most).map(row)) + &more(shapes.len(), most, "shape")
}

/// How much was read, and a table of the shapes that took longest.
impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut all: Vec<&Shape> = self.shapes().iter().collect();
        all.sort_by_key(|&shape| {
            (Reverse((shape.millis, shape.wasted())), &shape.namespace, &shape.description)
        });
        let table = if all.is_empty() { String::new() } else { shapes(&all, MAX_LISTED, true) };
        let gaps: Vec<String> = self.input_findings().iter().map(ToString::to_string).collect();
        f.write_str(&sections([format!("Read {}.", self.read()), table, gaps.join("\n")]))
    }
}

/// Its collection and its description.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_line(&format!("{}: {}", self.namespace, self.description)))
    }
}

/// `3 lines with 2 queries`.
impl fmt::Display for ReadCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with {}", counted(self.lines, "line"), counted(self.queries, "query"))
    }
}
