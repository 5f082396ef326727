//! Sets of a sample's rows.

const WORD_BITS: usize = u64::BITS as usize;
/// An odd number with no pattern in its bits, which spreads a small number over a whole word.
pub(super) const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// Some of a sample's rows, by position.
#[derive(Clone)]
pub(super) struct RowSet {
    words: Vec<u64>,
    len: usize,
}

impl RowSet {
    pub(super) fn of(size: usize, mut holds: impl FnMut(usize) -> bool) -> RowSet {
        RowSet::of_positions(size, (0..size).filter(|row| holds(*row)))
    }

    /// A position may come more than once.
    pub(super) fn of_positions(size: usize, rows: impl IntoIterator<Item = usize>) -> RowSet {
        let mut words = vec![0; size.div_ceil(WORD_BITS)];
        rows.into_iter().for_each(|row| words[row / WORD_BITS] |= 1 << (row % WORD_BITS));
        RowSet::of_words(words)
    }

    fn of_words(words: Vec<u64>) -> RowSet {
        let len = words.iter().map(|word| word.count_ones() as usize).sum();
        RowSet { words, len }
    }

    pub(super) fn has(&self, row: usize) -> bool {
        self.words[row / WORD_BITS] & (1 << (row % WORD_BITS)) != 0
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        self.words.iter().enumerate().flat_map(|(position, word)| {
            let mut left = *word;
            std::iter::from_fn(move || {
                let lowest = (left != 0).then(|| left.trailing_zeros() as usize)?;
                left &= left - 1;
                Some(position * WORD_BITS + lowest)
            })
        })
    }

    /// A number that two different sets all but never share.
    pub(super) fn print(&self) -> u64 {
        self.words.iter().fold(0, |print, word| (print ^ word).wrapping_mul(SPREAD).rotate_left(29))
    }

    fn joined(&self, other: &RowSet, join: impl Fn(u64, u64) -> u64) -> RowSet {
        let pairs = self.words.iter().zip(&other.words);
        RowSet::of_words(pairs.map(|(ours, theirs)| join(*ours, *theirs)).collect())
    }

    pub(super) fn and(&self, other: &RowSet) -> RowSet {
        self.joined(other, |ours, theirs| ours & theirs)
    }

    pub(super) fn or(&self, other: &RowSet) -> RowSet {
        self.joined(other, |ours, theirs| ours | theirs)
    }

    pub(super) fn without(&self, other: &RowSet) -> RowSet {
        self.joined(other, |ours, theirs| ours & !theirs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_join_across_words() {
        let even = RowSet::of(130, |row| row % 2 == 0);
        let some = RowSet::of_positions(130, [129, 0, 64, 63, 64]);
        assert_eq!((even.len(), some.len()), (65, 4));
        assert_eq!(Vec::from_iter(some.and(&even).iter()), [0, 64]);
        assert_eq!(Vec::from_iter(some.without(&even).iter()), [63, 129]);
        assert_eq!(some.or(&even).len(), 67);
    }
}
