//! Where each key value would live once the balancer had done all that it can.
//!
//! A chunk can end between any two values, but never inside one. Many layouts are about equally even,
//! so the one with the fewest chunks is taken: that is what a new collection starts with, or what an
//! operator splits it into.

use std::{
    cmp::{Ordering, Reverse},
    collections::BTreeSet,
};

use bson::Bson;

use super::key::{self, Place};
use crate::{index::Index, query::Edge};

/// A simpler layout is taken if its largest shard has at most this much more of the data.
const SLACK: f64 = 0.01;
/// A value is placed by itself if it fills over one in this many parts of a shard.
const HEAVY_PARTS: usize = 50;

/// The sampled rows that share one value of the key.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub place: &'a [Bson],
    pub rows: usize,
}

pub(super) struct Layout {
    /// Where each chunk but the first starts.
    cuts: Vec<Place>,
    /// The shard of each chunk.
    owners: Vec<usize>,
    shards: usize,
}

impl Layout {
    /// Equal ranges of a first field's hashes, which need no knowledge of the data.
    pub(super) fn of_hashes(key: &Index, shards: usize) -> Layout {
        let cut = |shard: usize| {
            let hash = i128::from(i64::MIN) + (1 << 64) * shard as i128 / shards as i128;
            let mut place = vec![Bson::MinKey; key.fields.len()];
            place[0] = Bson::Int64(hash as i64);
            place
        };
        Layout { cuts: (1..shards).map(cut).collect(), owners: (0..shards).collect(), shards }
    }

    /// `groups` are in the order of the key.
    pub(super) fn balanced(key: &Index, groups: &[Group], shards: usize) -> Layout {
        let packed = Layout::dealt(groups, &packed(groups, shards), shards);
        let allowed = packed.largest(groups) + SLACK;
        let hashes = key::starts_hashed(key).then(|| Layout::of_hashes(key, shards));
        let ranges = Layout::dealt(groups, &in_order(groups, shards), shards);
        let mut simpler = hashes.into_iter().chain([ranges]);
        simpler.find(|layout| layout.largest(groups) <= allowed).unwrap_or(packed)
    }

    /// `homes` has the shard of each group.
    fn dealt(groups: &[Group], homes: &[usize], shards: usize) -> Layout {
        let first = homes.first().copied().unwrap_or(0);
        let mut layout = Layout { cuts: Vec::new(), owners: vec![first], shards };
        for (group, home) in groups.iter().zip(homes) {
            if layout.owners.last() != Some(home) {
                layout.cuts.push(group.place.to_vec());
                layout.owners.push(*home);
            }
        }
        layout
    }

    /// The shard of each chunk from the one that holds `first` to the one that holds `last`.
    pub(super) fn owners_between(&self, first: &[Edge], last: &[Edge]) -> &[usize] {
        let chunk_of = |edges: &[Edge]| {
            self.cuts.partition_point(|cut| {
                let mut by_field = edges.iter().zip(cut).map(|(edge, value)| edge.compare(value));
                by_field.find(|order| order.is_ne()).is_none_or(Ordering::is_gt)
            })
        };
        self.owners.get(chunk_of(first)..=chunk_of(last)).unwrap_or_default()
    }

    /// A key of few values leaves some shards with no chunk, and a mongos never asks those.
    pub(super) fn shards_in_use(&self) -> usize {
        BTreeSet::from_iter(&self.owners).len()
    }

    /// Each shard's share of the rows.
    pub(super) fn shares(&self, groups: &[Group]) -> Vec<f64> {
        let (mut shares, total) = (vec![0.0; self.shards], rows_in(groups) as f64);
        for group in groups {
            let chunk = self.cuts.partition_point(|cut| key::compare(cut, group.place).is_le());
            shares[self.owners[chunk]] += group.rows as f64 / total;
        }
        shares
    }

    pub(super) fn largest(&self, groups: &[Group]) -> f64 {
        self.shares(groups).into_iter().fold(0.0, f64::max).min(1.0)
    }
}

fn rows_in(groups: &[Group]) -> usize {
    groups.iter().map(|group| group.rows).sum()
}

/// One range for each shard. A value goes where its middle row would.
fn in_order(groups: &[Group], shards: usize) -> Vec<usize> {
    let (total, mut before) = (rows_in(groups), 0);
    let mut homes = Vec::new();
    for group in groups {
        homes.push((2 * before + group.rows) * shards / (2 * total));
        before += group.rows;
    }
    homes
}

/// The heavy values go first, each to the emptiest shard. The rest then fill the shards to one level.
fn packed(groups: &[Group], shards: usize) -> Vec<usize> {
    let total = rows_in(groups);
    let is_heavy = |position: &usize| groups[*position].rows * shards * HEAVY_PARTS > total;
    let (mut heavy, light): (Vec<usize>, Vec<usize>) = (0..groups.len()).partition(is_heavy);
    heavy.sort_by_key(|position| Reverse(groups[*position].rows));
    let (mut homes, mut loads) = (vec![0; groups.len()], vec![0; shards]);
    for position in heavy {
        let emptiest = (0..shards).min_by_key(|shard| loads[*shard]).unwrap_or(0);
        homes[position] = emptiest;
        loads[emptiest] += groups[position].rows;
    }
    let (level, mut filling) = (level_of(&loads, total), 0);
    for position in light {
        while loads[filling] >= level && filling + 1 < shards {
            filling += 1;
        }
        homes[position] = filling;
        loads[filling] += groups[position].rows;
    }
    homes
}

/// The rows that each shard ends with, of those that do not hold more already.
fn level_of(loads: &[usize], total: usize) -> usize {
    let mut fullest_first = loads.to_vec();
    fullest_first.sort_by_key(|load| Reverse(*load));
    let (mut rows, mut shards) = (total, loads.len());
    for load in fullest_first {
        if load * shards <= rows {
            break;
        }
        rows -= load;
        shards -= 1;
    }
    rows.div_ceil(shards)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::index::Kind;

    fn largest(counts: &[usize], shards: usize) -> f64 {
        let places: Vec<Place> = (0..counts.len() as i32).map(|at| vec![at.into()]).collect();
        let groups: Vec<Group> =
            places.iter().zip(counts).map(|(place, rows)| Group { place, rows: *rows }).collect();
        let key = Index::on(vec![("k".into(), Kind::Ascending)]);
        Layout::balanced(&key, &groups, shards).largest(&groups)
    }

    #[test]
    fn heavy_values_that_are_neighbours_go_to_different_shards() {
        assert_eq!(largest(&[3, 3, 1, 1], 2), 0.5);
        assert_eq!(largest(&[6, 1, 1, 1, 1], 4), 0.6);
    }

    /// The least that the largest shard can hold, by trying every assignment.
    fn optimum(counts: &[usize], loads: &mut [usize]) -> usize {
        let Some((rows, rest)) = counts.split_first() else { return *loads.iter().max().unwrap() };
        let with_it_on = |shard: usize| {
            loads[shard] += rows;
            let largest = optimum(rest, loads);
            loads[shard] -= rows;
            largest
        };
        (0..3).map(with_it_on).min().unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_layout_is_near_the_best_of_all(counts in vec(1..500usize, 1..8)) {
            let best = optimum(&counts, &mut [0; 3]) as f64 / counts.iter().sum::<usize>() as f64;
            let found = largest(&counts, 3);
            prop_assert!(best - 1e-9 <= found && found <= best + 0.06, "{found} against {best}");
        }
    }
}
