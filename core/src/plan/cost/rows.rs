//! A sample's rows: sets of them, and their values at one path.

use std::hash::{DefaultHasher, Hash, Hasher};

use bson::{Bson, Document};

use crate::{query::reach_in, value};

/// Some of a sample's rows, by position.
#[derive(Clone)]
pub(super) struct RowSet(Vec<bool>);

impl RowSet {
    pub(super) fn of(size: usize, holds: impl FnMut(usize) -> bool) -> RowSet {
        RowSet((0..size).map(holds).collect())
    }

    pub(super) fn has(&self, row: usize) -> bool {
        self.0[row]
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().filter(|held| **held).count()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|row| self.0[*row])
    }

    pub(super) fn keep(&mut self, other: &RowSet) {
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            *ours &= theirs;
        }
    }

    pub(super) fn add(&mut self, other: &RowSet) {
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            *ours |= theirs;
        }
    }
}

/// What one path reaches in each row. A path through an array reaches several values.
pub(super) struct Column<'a> {
    /// `None` is a missing value.
    reached: Vec<Option<&'a Bson>>,
    /// Where each row's values start, and lastly where they end.
    starts: Vec<usize>,
}

impl<'a> Column<'a> {
    pub(super) fn of(rows: &'a [Document], path: &str) -> Column<'a> {
        let names: Vec<&str> = path.split('.').collect();
        let mut column = Column { reached: Vec::with_capacity(rows.len()), starts: vec![0] };
        for row in rows {
            let before = column.reached.len();
            reach_in(row, &names, &mut column.reached);
            if column.reached.len() == before {
                column.reached.push(None);
            }
            column.starts.push(column.reached.len());
        }
        column
    }

    pub(super) fn reached(&self, row: usize) -> &[Option<&'a Bson>] {
        &self.reached[self.starts[row]..self.starts[row + 1]]
    }

    pub(super) fn is_present(&self, row: usize) -> bool {
        self.reached(row).iter().any(Option::is_some)
    }

    /// The keys that an index has for the row: one for each element, and null for a missing value.
    pub(super) fn keys(&self, row: usize) -> impl Iterator<Item = &'a Bson> {
        self.reached(row).iter().flat_map(|reached| match reached {
            None => std::slice::from_ref(&Bson::Null),
            Some(Bson::Array(items)) if items.is_empty() => std::slice::from_ref(&Bson::Undefined),
            Some(stored) => value::one_or_many(stored),
        })
    }

    pub(super) fn first_key(&self, row: usize) -> &'a Bson {
        self.keys(row).next().unwrap_or(&Bson::Null)
    }
}

/// How often values repeat in a sample, which tells how many values it missed.
#[derive(Clone, Copy)]
pub(super) struct Repeats {
    pub total: f64,
    pub distinct: f64,
    /// How many values it holds just once.
    pub once: f64,
    twice: f64,
}

impl Repeats {
    /// Counts the combinations of the columns' keys in these rows.
    pub(super) fn of(columns: &[&Column], rows: impl Iterator<Item = usize>) -> Repeats {
        let mut prints = Vec::new();
        for row in rows {
            // Only one field of an index can be an array, so its elements are all the combinations.
            let count = columns.iter().map(|column| column.keys(row).count()).max().unwrap_or(1);
            for element in 0..count {
                let mut hasher = DefaultHasher::new();
                for column in columns {
                    add_to_print(
                        column.keys(row).nth(element).unwrap_or(column.first_key(row)),
                        &mut hasher,
                    );
                }
                prints.push(hasher.finish());
            }
        }
        Repeats::of_prints(prints)
    }

    pub(super) fn of_values<'v>(values: impl Iterator<Item = &'v Bson>) -> Repeats {
        let print = |value| {
            let mut hasher = DefaultHasher::new();
            add_to_print(value, &mut hasher);
            hasher.finish()
        };
        Repeats::of_prints(values.map(print).collect())
    }

    fn of_prints(mut prints: Vec<u64>) -> Repeats {
        prints.sort_unstable();
        let runs: Vec<usize> = prints.chunk_by(u64::eq).map(<[u64]>::len).collect();
        let seen = |times| runs.iter().filter(|run| **run == times).count() as f64;
        Repeats {
            total: prints.len() as f64,
            distinct: runs.len() as f64,
            once: seen(1),
            twice: seen(2),
        }
    }

    /// How many documents have a value that the sample met at most once, when each row stands for
    /// `scale`. This is the Good-Turing estimate: such values are as common as those seen twice are
    /// many beside those seen once. `None` if every value repeats.
    pub(super) fn documents_per_rare_value(&self, scale: f64) -> Option<f64> {
        (self.once > 0.0).then(|| 1.0 + (scale - 1.0) * 2.0 * self.twice / self.once)
    }

    /// The values that were seen, and as many rare ones as it takes to fill the documents that
    /// those seen once stand for.
    pub(super) fn distinct_in_all(&self, scale: f64) -> f64 {
        let unseen = |per_value: f64| self.once * (scale - 1.0) / per_value;
        self.distinct + self.documents_per_rare_value(scale).map_or(0.0, unseen)
    }
}

fn add_to_print(stored: &Bson, hasher: &mut DefaultHasher) {
    match stored {
        Bson::Null => 0u8.hash(hasher),
        Bson::Boolean(flag) => (1 + u8::from(*flag)).hash(hasher),
        Bson::String(text) => text.hash(hasher),
        Bson::ObjectId(id) => id.bytes().hash(hasher),
        Bson::DateTime(time) => time.timestamp_millis().hash(hasher),
        Bson::Int32(whole) => i64::from(*whole).hash(hasher),
        Bson::Int64(whole) => whole.hash(hasher),
        Bson::Double(number) if number.fract() != 0.0 => number.to_bits().hash(hasher),
        Bson::Double(whole) => (*whole as i64).hash(hasher),
        other => value::hash_key(other).hash(hasher),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    #[test]
    fn a_row_has_a_key_for_each_element_and_null_for_none() {
        let rows =
            ["{ a: [{ b: 1 }, { b: [2, 3] }] }", "{ a: [] }", "{ a: { b: 4 } }"].map(document);
        let column = Column::of(&rows, "a.b");
        assert_eq!([0, 1, 2].map(|row| column.keys(row).count()), [3, 1, 1]);
        assert_eq!(column.first_key(1), &Bson::Null);
    }

    fn repeats(values: impl Iterator<Item = i32>) -> Repeats {
        Repeats::of_values(values.map(Bson::Int32).collect::<Vec<_>>().iter())
    }

    #[test]
    fn values_that_never_repeat_are_taken_to_be_unique() {
        let unique = repeats(0..100);
        assert_eq!(unique.documents_per_rare_value(20.0), Some(1.0));
        assert_eq!(unique.distinct_in_all(20.0), 2000.0);
    }

    #[test]
    fn values_that_all_repeat_are_taken_to_be_all_there_are() {
        assert_eq!(repeats((0..100).map(|n| n % 4)).distinct_in_all(20.0), 4.0);
    }
}
