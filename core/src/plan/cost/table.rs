//! A collection's data as the cost model knows it, with what is worth working out only once.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use bson::{Bson, Document};

use super::{Estimator, Guesses, column::Column, rows::RowSet, selection::Selection};
use crate::{index::Index, query::Conjunction, stats::Sample};

/// Every query on one collection can share this.
pub(crate) struct Table<'a> {
    source: Source<'a>,
    /// How many documents the collection holds.
    pub(super) total: f64,
    pub(super) all_rows: RowSet,
    columns: RefCell<HashMap<String, Rc<Column<'a>>>>,
    /// How many documents share a rare combination of values, by the paths.
    pub(super) rare_values: RefCell<HashMap<String, f64>>,
    /// What each partial filter selects.
    partial_filters: RefCell<Vec<(Document, Vec<Rc<Selection>>)>>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Sample(&'a Sample),
    Guesses(&'a Guesses),
}

impl<'a> Table<'a> {
    pub(crate) fn of_sample(sample: &'a Sample) -> Table<'a> {
        let total = (sample.count as f64).max(sample.rows.len() as f64);
        Table::new(Source::Sample(sample), total, sample.rows.len())
    }

    /// A table with no rows, where every condition's share is a guess.
    pub(crate) fn of_guesses(guesses: &'a Guesses) -> Table<'a> {
        Table::new(Source::Guesses(guesses), guesses.documents(), 0)
    }

    fn new(source: Source<'a>, total: f64, size: usize) -> Table<'a> {
        Table {
            source,
            total,
            all_rows: RowSet::of(size, |_| true),
            columns: RefCell::default(),
            rare_values: RefCell::default(),
            partial_filters: RefCell::default(),
        }
    }

    pub(crate) fn documents(&self) -> f64 {
        self.total
    }

    pub(super) fn guesses(&self) -> Option<&'a Guesses> {
        match self.source {
            Source::Sample(_) => None,
            Source::Guesses(guesses) => Some(guesses),
        }
    }

    pub(super) fn rows(&self) -> &'a [Document] {
        match self.source {
            Source::Sample(sample) => &sample.rows,
            Source::Guesses(_) => &[],
        }
    }

    /// Whether the rows hold what the collection does at `path`.
    pub(super) fn knows(&self, path: &str) -> bool {
        matches!(self.source, Source::Sample(sample) if sample.knows(path))
    }

    pub(super) fn holds_arrays_at(&self, path: &str) -> bool {
        matches!(self.source, Source::Sample(sample) if sample.array_paths.iter().any(|array| array == path))
    }

    pub(super) fn column(&self, path: &str) -> Rc<Column<'a>> {
        if let Some(known) = self.columns.borrow().get(path) {
            return known.clone();
        }
        let column = Rc::new(Column::of(self.rows(), path));
        self.columns.borrow_mut().insert(path.to_owned(), column.clone());
        column
    }

    /// A selection for each condition of an index's partial filter.
    pub(super) fn parts_of_partial(&'a self, index: &Index) -> Vec<Rc<Selection>> {
        let Some(filter) = index.partial() else { return Vec::new() };
        if let Some((_, parts)) =
            self.partial_filters.borrow().iter().find(|(known, _)| known == filter)
        {
            return parts.clone();
        }
        let parts =
            Estimator::of_table(self).parts_of(&Conjunction::of(filter).unwrap_or_default());
        self.partial_filters.borrow_mut().push((filter.clone(), parts.clone()));
        parts
    }

    /// How many documents a filter matches. `None` if the server would refuse it.
    pub(crate) fn count_matching(&'a self, filter: &Document) -> Option<f64> {
        Some(Estimator::of_table(self).matching(filter, &Conjunction::of(filter).ok()?).count)
    }

    /// How many sampled rows have a value at `path`.
    pub(crate) fn rows_with(&self, path: &str) -> usize {
        if self.knows(path) { self.column(path).present.len() } else { 0 }
    }

    pub(crate) fn has_rows(&self) -> bool {
        !self.rows().is_empty()
    }

    /// The value at `path` of the `nth` of `count` rows, spread evenly over the rows that have one.
    pub(crate) fn value_at(&self, path: &str, nth: usize, count: usize) -> Option<&'a Bson> {
        let column = self.column(path);
        let row = column.present.iter().nth((2 * nth + 1) * column.present.len() / (2 * count))?;
        Some(column.value(column.first_rank(row)))
    }
}
