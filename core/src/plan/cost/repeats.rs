//! How often values repeat in a sample, which tells how many values it missed.

use super::{column::Column, rows::SPREAD};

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
        let add = |print: u64, rank: u32| print.wrapping_mul(SPREAD).wrapping_add(u64::from(rank));
        if columns.iter().all(|column| column.has_one_key_a_row()) {
            let print_of =
                |row| columns.iter().fold(0, |print, column| add(print, column.first_rank(row)));
            return Repeats::of_prints(rows.map(print_of).collect());
        }
        let mut prints = Vec::new();
        for row in rows {
            // Only one field of an index can be an array, so its elements are all the combinations.
            let count = columns.iter().map(|column| column.ranks(row).len()).max().unwrap_or(1);
            for element in 0..count {
                let mut print = 0u64;
                for ranks in columns.iter().map(|column| column.ranks(row)) {
                    print = add(print, *ranks.get(element).unwrap_or(&ranks[0]));
                }
                prints.push(print);
            }
        }
        Repeats::of_prints(prints)
    }

    /// Equal values have equal prints.
    pub(super) fn of_prints(mut prints: Vec<u64>) -> Repeats {
        prints.sort_unstable();
        Repeats::of_counts(prints.chunk_by(u64::eq).map(<[u64]>::len))
    }

    /// From how often the sample holds each value.
    fn of_counts(counts: impl Iterator<Item = usize>) -> Repeats {
        let mut repeats = Repeats { total: 0.0, distinct: 0.0, once: 0.0, twice: 0.0 };
        for count in counts {
            repeats.total += count as f64;
            repeats.distinct += 1.0;
            repeats.once += f64::from(count == 1);
            repeats.twice += f64::from(count == 2);
        }
        repeats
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

/// How many values a collection holds, given how often its sample holds each, when each sampled row
/// stands for `scale` documents.
pub(crate) fn distinct_values(counts: impl Iterator<Item = usize>, scale: f64) -> f64 {
    Repeats::of_counts(counts).distinct_in_all(scale).round()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_never_repeat_are_taken_to_be_unique() {
        let unique = Repeats::of_prints((0..100).collect());
        assert_eq!(unique.documents_per_rare_value(20.0), Some(1.0));
        assert_eq!(unique.distinct_in_all(20.0), 2000.0);
    }

    #[test]
    fn values_that_all_repeat_are_taken_to_be_all_there_are() {
        assert_eq!(
            Repeats::of_prints((0..100).map(|n| n % 4).collect()).distinct_in_all(20.0),
            4.0
        );
    }
}
