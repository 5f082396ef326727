//! What one path reaches in each row of a sample, kept as an index would keep it.
//!
//! Each distinct key has a rank, its place in the server's order. Rows are then compared and grouped
//! by small numbers, and a range is a search for its two ends.

use std::{cell::OnceCell, ops::Range};

use bson::{Bson, Document};

use super::rows::RowSet;
use crate::{
    query::reach_in,
    stats::may_be_cut,
    value::{self, Class},
};

/// A list for each of some positions, all in one allocation.
struct Lists<T> {
    items: Vec<T>,
    /// Where each list starts, and lastly where they end.
    starts: Vec<usize>,
}

impl<T> Lists<T> {
    fn new() -> Lists<T> {
        Lists { items: Vec::new(), starts: vec![0] }
    }

    fn end_list(&mut self) {
        self.starts.push(self.items.len());
    }

    #[inline]
    fn of(&self, positions: Range<usize>) -> &[T] {
        &self.items[self.starts[positions.start]..self.starts[positions.end]]
    }
}

pub(super) struct Column<'a> {
    /// For each row. A path through an array reaches several values, and `None` is a missing one.
    reached: Lists<Option<&'a Bson>>,
    /// For each row, the ranks of its keys.
    ranks: Lists<u32>,
    /// The distinct keys, in order.
    values: Vec<&'a Bson>,
    /// For each rank, the rows that have that key.
    holders: Lists<u32>,
    pub present: RowSet,
    /// The rows whose array is as long as one that the sample has cut.
    pub long_arrays: RowSet,
    /// And those whose text is.
    pub long_texts: RowSet,
    mean_key_bytes: OnceCell<f64>,
}

/// The rows that have some key, and how many such keys they have in all.
pub(super) struct Found {
    pub rows: RowSet,
    pub keys: usize,
}

/// One key of one row.
struct Entry<'a> {
    key: &'a Bson,
    row: u32,
    /// Its place among the keys of all rows.
    position: usize,
}

impl<'a> Column<'a> {
    pub(super) fn of(rows: &'a [Document], path: &str) -> Column<'a> {
        let reached = reached_at(rows, path);
        let (mut entries, mut ranks) = (Vec::with_capacity(rows.len()), Lists::new());
        for row in 0..rows.len() {
            for key in reached.of(row..row + 1).iter().flat_map(|reached| keys_of(*reached)) {
                entries.push(Entry { key, row: row as u32, position: ranks.items.len() });
                ranks.items.push(0);
            }
            ranks.end_list();
        }
        entries.sort_unstable_by(|a, b| value::compare(a.key, b.key));
        let (mut values, mut holders) = (Vec::new(), Lists::new());
        for equal in entries.chunk_by(|a, b| value::equal(a.key, b.key)) {
            for entry in equal {
                ranks.items[entry.position] = values.len() as u32;
                holders.items.push(entry.row);
            }
            holders.end_list();
            values.push(equal[0].key);
        }
        let rows_where = |test: fn(&Bson) -> bool| {
            RowSet::of(rows.len(), |row| {
                reached.of(row..row + 1).iter().flatten().any(|stored| test(stored))
            })
        };
        Column {
            present: rows_where(|_| true),
            long_arrays: rows_where(|stored| stored.as_array().is_some() && may_be_cut(stored)),
            long_texts: rows_where(|stored| stored.as_str().is_some() && may_be_cut(stored)),
            reached,
            ranks,
            values,
            holders,
            mean_key_bytes: OnceCell::new(),
        }
    }

    fn size(&self) -> usize {
        self.ranks.starts.len() - 1
    }

    pub(super) fn reached(&self, row: usize) -> &[Option<&'a Bson>] {
        self.reached.of(row..row + 1)
    }

    /// The ranks of the row's keys, of which it has at least one.
    pub(super) fn ranks(&self, row: usize) -> &[u32] {
        self.ranks.of(row..row + 1)
    }

    pub(super) fn first_rank(&self, row: usize) -> u32 {
        self.ranks.items[self.ranks.starts[row]]
    }

    pub(super) fn value(&self, rank: u32) -> &'a Bson {
        self.values[rank as usize]
    }

    pub(super) fn distinct_keys(&self) -> usize {
        self.values.len()
    }

    pub(super) fn has_one_key_a_row(&self) -> bool {
        self.ranks.items.len() == self.size()
    }

    /// The keys that an index has for the row: one for each element, and null for a missing value.
    pub(super) fn keys(&self, row: usize) -> impl Iterator<Item = &'a Bson> {
        self.ranks(row).iter().map(|rank| self.value(*rank))
    }

    /// The ranks of the keys that equal `operand`. If none does, it is empty, and where one would be.
    pub(super) fn ranks_of(&self, operand: &Bson) -> Range<usize> {
        let found = self.values.binary_search_by(|key| value::compare(key, operand));
        found.map_or_else(|place| place..place, |rank| rank..rank + 1)
    }

    /// The ranks at which the answer of a comparison with one of `operands` can change.
    pub(super) fn turning_points<'o>(
        &self,
        operands: impl Iterator<Item = &'o Bson>,
    ) -> Vec<usize> {
        let mut points = Vec::new();
        for operand in operands {
            let (equal, class) = (self.ranks_of(operand), Class::of(operand));
            let first = self.values.partition_point(|key| Class::of(key) < class);
            let end = self.values.partition_point(|key| Class::of(key) <= class);
            // NaN is the least number, yet no comparison but an equality matches it.
            let after_first = end.min(first + 1);
            points.extend([first, after_first, equal.start, equal.end, end]);
        }
        points
    }

    /// The rows with a key that passes. `passes` is asked once for each stretch of keys between the
    /// `turning_points`, or for each key if there are none.
    pub(super) fn find(
        &self,
        turning_points: Option<Vec<usize>>,
        passes: impl Fn(&Bson) -> bool,
    ) -> Found {
        let count = self.values.len();
        let mut points = turning_points.unwrap_or_else(|| (0..count).collect());
        points.extend([0, count]);
        points.sort_unstable();
        points.dedup();
        let passing = points.windows(2).filter(|stretch| passes(self.values[stretch[0]]));
        let holders: Vec<&[u32]> =
            passing.map(|stretch| self.holders.of(stretch[0]..stretch[1])).collect();
        let rows = holders.iter().flat_map(|rows| rows.iter().map(|row| *row as usize));
        Found {
            rows: RowSet::of_positions(self.size(), rows),
            keys: holders.iter().map(|rows| rows.len()).sum(),
        }
    }

    /// The keys within `ranks` and the `margin` on each side of them, in order, with their repeats.
    pub(super) fn keys_around(&self, ranks: Range<usize>, margin: usize) -> Vec<&'a Bson> {
        let starts = &self.holders.starts;
        let first = starts[ranks.start].saturating_sub(margin);
        let end = (starts[ranks.end.max(ranks.start)] + margin).min(self.holders.items.len());
        let key_at = |place| self.values[starts.partition_point(|start| *start <= place) - 1];
        (first..end).map(key_at).collect()
    }

    /// The mean size of a key that some row really holds.
    pub(super) fn mean_key_bytes(&self, bytes_of: impl Fn(&Bson) -> f64) -> f64 {
        *self.mean_key_bytes.get_or_init(|| {
            let sizes: Vec<f64> =
                self.present.iter().flat_map(|row| self.keys(row)).map(bytes_of).collect();
            sizes.iter().sum::<f64>() / sizes.len().max(1) as f64
        })
    }
}

fn reached_at<'a>(rows: &'a [Document], path: &str) -> Lists<Option<&'a Bson>> {
    let names: Vec<&str> = path.split('.').collect();
    let mut reached = Lists::new();
    for row in rows {
        let before = reached.items.len();
        reach_in(row, &names, &mut reached.items);
        if reached.items.len() == before {
            reached.items.push(None);
        }
        reached.end_list();
    }
    reached
}

fn keys_of(reached: Option<&Bson>) -> &[Bson] {
    match reached {
        None => std::slice::from_ref(&Bson::Null),
        Some(Bson::Array(items)) if items.is_empty() => std::slice::from_ref(&Bson::Undefined),
        Some(stored) => value::one_or_many(stored),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        query::{Check, Conjunction},
        stats::shortened,
        syntax::document,
    };

    #[test]
    fn a_row_has_a_key_for_each_element_and_null_for_none() {
        let rows =
            ["{ a: [{ b: 1 }, { b: [2, 3] }] }", "{ a: [] }", "{ a: { b: 4 } }"].map(document);
        let column = Column::of(&rows, "a.b");
        assert_eq!([0, 1, 2].map(|row| column.keys(row).count()), [3, 1, 1]);
        assert_eq!(column.keys(1).next(), Some(&Bson::Null));
    }

    #[test]
    fn asking_at_the_turning_points_finds_what_asking_every_key_does() {
        let values = ["NaN", "-1", "1", "1.0", "2.5", "null", "'a'", "'b'", "true", "[1, 'b']"];
        let rows = values.map(|stored| document(&format!("{{ a: {stored} }}")));
        let column = Column::of(&rows, "a");
        for operator in ["$eq", "$lt", "$lte", "$gt", "$gte"] {
            for operand in ["NaN", "0", "1", "9", "null", "'a'", "'ab'", "false", "MinKey"] {
                let filter = document(&format!("{{ a: {{ {operator}: {operand} }} }}"));
                let leaf = &Conjunction::of(&filter).unwrap().leaves[0];
                let check = Check::of(leaf, shortened, shortened).unwrap();
                let found = |points| {
                    Vec::from_iter(column.find(points, |key| check.accepts(key)).rows.iter())
                };
                let points = column.turning_points(leaf.operands().iter());
                assert_eq!(found(Some(points)), found(None), "{filter}");
            }
        }
    }
}
