//! Takes back a file that fails, so that the workload is as if it had never been given.
//!
//! Only what the file touches is saved, since a caller may add thousands of small files.

use std::collections::BTreeMap;

use super::{ReadCounts, Shape, Timeline, Workload, Writes, gaps::Gaps, tally::Times};

/// The workload before the open file.
#[derive(Clone, Debug)]
pub(super) struct Undo {
    read: ReadCounts,
    blind_writes: u64,
    gaps: Gaps,
    times: Times,
    timeline: Option<Timeline>,
    shape_count: usize,
    shapes: BTreeMap<usize, Box<Shape>>,
    writes: BTreeMap<String, Option<Writes>>,
}

impl Workload {
    /// Starts a file, unless one is open.
    pub(super) fn open_file(&mut self) {
        self.undo.get_or_insert_with(|| Undo {
            read: self.read,
            blind_writes: self.blind_writes,
            gaps: self.gaps.clone(),
            times: self.times,
            timeline: self.timeline.clone(),
            shape_count: self.shapes.len(),
            shapes: BTreeMap::new(),
            writes: BTreeMap::new(),
        });
    }

    pub(super) fn keep_file(&mut self) {
        self.undo = None;
        self.file = Default::default();
        self.copies.keep_current();
        self.settle();
    }

    /// Takes back all that the open file has added.
    pub(crate) fn drop_file(&mut self) {
        let Some(undo) = self.undo.take() else { return };
        self.read = undo.read;
        self.blind_writes = undo.blind_writes;
        self.gaps = undo.gaps;
        self.times = undo.times;
        self.timeline = undo.timeline;
        self.shapes.truncate(undo.shape_count);
        self.by_description.retain(|_, at| *at < undo.shape_count);
        for (at, mut shape) in undo.shapes {
            shape.example.filter = std::mem::take(&mut self.shapes[at].example.filter);
            self.shapes[at] = *shape;
        }
        for (namespace, writes) in undo.writes {
            match writes {
                Some(writes) => self.writes.insert(namespace, writes),
                None => self.writes.remove(&namespace),
            };
        }
        self.file = Default::default();
        self.seen = Default::default();
        self.copies.drop_current();
    }

    pub(super) fn shape_mut(&mut self, at: usize) -> &mut Shape {
        if let Some(undo) = self.undo.as_mut().filter(|undo| at < undo.shape_count) {
            undo.shapes.entry(at).or_insert_with(|| saved(&mut self.shapes[at]));
        }
        &mut self.shapes[at]
    }

    /// This takes a closure because `entry` would copy the name for every line.
    pub(super) fn change_writes(&mut self, namespace: &str, change: impl FnOnce(&mut Writes)) {
        if let Some(undo) = self.undo.as_mut().filter(|undo| !undo.writes.contains_key(namespace)) {
            undo.writes.insert(namespace.to_owned(), self.writes.get(namespace).cloned());
        }
        match self.writes.get_mut(namespace) {
            Some(writes) => change(writes),
            None => change(self.writes.entry(namespace.to_owned()).or_default()),
        }
    }
}

/// A copy without the example's filter, which is most of a shape and changes only when a file ends.
fn saved(shape: &mut Shape) -> Box<Shape> {
    let filter = std::mem::take(&mut shape.example.filter);
    let saved = Box::new(shape.clone());
    shape.example.filter = filter;
    saved
}
