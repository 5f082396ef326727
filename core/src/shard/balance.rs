//! How evenly a key spreads the data and the inserts, told from a sample.

use bson::Bson;

use super::{
    key::{self, Place},
    layout::{Group, Layout},
};
use crate::{index::Index, plan::distinct_values, stats::Sample};

/// The server's default since 6.0. It neither splits nor moves one value that is much larger.
pub(super) const CHUNK_BYTES: f64 = 128.0 * 1024.0 * 1024.0;
/// A value that the sample met less often may be no larger than any other.
const LEAST_ROWS_OF_A_LARGE_VALUE: usize = 5;
/// This share of the rows, the newest, stands for the inserts to come.
const NEWEST: f64 = 0.15;
/// With fewer rows than this, the newest say nothing.
const LEAST_ROWS_FOR_A_TREND: usize = 40;
/// The correlation with the stored order from which `analyzeShardKey` calls a key monotonic.
const MONOTONIC: f64 = 0.7;

pub(super) struct Balance {
    pub layout: Layout,
    pub largest_shard: f64,
    pub distinct_values: u64,
    /// The share of the documents that hold the most common value, or 0 if none stands out.
    pub most_common: f64,
    /// The values that outgrow a chunk, or a shard's even share of the data.
    pub unsplittable_values: u64,
    /// The share of the documents that hold one of those.
    pub unsplittable_share: f64,
    /// `None` if the order in which the documents came is not known.
    pub trend: Option<Trend>,
}

pub(super) struct Trend {
    /// Each shard's share of new documents.
    pub inserts: Vec<f64>,
    pub is_monotonic: bool,
}

/// A row's key, and how many rows are older.
struct Placed {
    place: Place,
    age: usize,
}

impl Balance {
    /// `ages` has, for each row of the sample, how many others were inserted before it.
    pub(super) fn of(
        key: &Index,
        sample: &Sample,
        ages: Option<&[usize]>,
        shards: usize,
    ) -> Balance {
        let placed = |(position, row)| Placed {
            place: key::place_of(key, row),
            age: ages.map_or(0, |ages: &[usize]| ages[position]),
        };
        let mut rows: Vec<Placed> = sample.rows.iter().enumerate().map(placed).collect();
        // An index holds equal keys in their stored order.
        rows.sort_by(|a, b| key::compare(&a.place, &b.place).then(a.age.cmp(&b.age)));
        let groups = grouped(rows.iter());
        let layout = Layout::balanced(key, &groups, shards);
        let scale = sample.count as f64 / rows.len() as f64;
        let is_unsplittable = |group: &&Group| {
            let bytes = group.rows as f64 * scale * sample.mean_document_bytes as f64;
            let is_large = bytes > CHUNK_BYTES || group.rows * shards > rows.len();
            is_large && group.rows >= LEAST_ROWS_OF_A_LARGE_VALUE
        };
        let unsplittable: Vec<usize> =
            groups.iter().filter(is_unsplittable).map(|group| group.rows).collect();
        let most_rows = groups.iter().map(|group| group.rows).max().unwrap_or(0);
        let has_trend = ages.is_some() && rows.len() >= LEAST_ROWS_FOR_A_TREND;
        Balance {
            largest_shard: layout.largest(&groups),
            layout,
            distinct_values: distinct_values(groups.iter().map(|group| group.rows), scale) as u64,
            most_common: match most_rows {
                1 => 1.0 / sample.count as f64,
                _ => most_rows as f64 / rows.len() as f64,
            },
            unsplittable_values: unsplittable.len() as u64,
            unsplittable_share: unsplittable.iter().sum::<usize>() as f64 / rows.len() as f64,
            trend: has_trend.then(|| Trend::of(key, &rows, shards)),
        }
    }

    pub(super) fn hottest_inserts(&self) -> Option<f64> {
        Some(self.trend.as_ref()?.inserts.iter().copied().fold(0.0, f64::max).min(1.0))
    }
}

impl Trend {
    /// The older rows are balanced, and the newest are then inserted among them. That also catches
    /// a key that only drifts, or that grows within each tenant.
    fn of(key: &Index, rows: &[Placed], shards: usize) -> Trend {
        let first_new = ((1.0 - NEWEST) * rows.len() as f64) as usize;
        let older = grouped(rows.iter().filter(|row| row.age < first_new));
        let newest = grouped(rows.iter().filter(|row| row.age >= first_new));
        Trend {
            inserts: Layout::balanced(key, &older, shards).shares(&newest),
            is_monotonic: !key::starts_hashed(key) && rank_correlation(rows).abs() >= MONOTONIC,
        }
    }
}

fn grouped<'a>(rows: impl Iterator<Item = &'a Placed>) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for row in rows {
        let place: &[Bson] = &row.place;
        match groups.last_mut() {
            Some(last) if key::compare(last.place, place).is_eq() => last.rows += 1,
            _ => groups.push(Group { place, rows: 1 }),
        }
    }
    groups
}

/// Spearman's coefficient between the order of the key and that of the inserts.
fn rank_correlation(rows: &[Placed]) -> f64 {
    let gap = |(position, row): (usize, &Placed)| (position as f64 - row.age as f64).powi(2);
    let count = rows.len() as f64;
    1.0 - 6.0 * rows.iter().enumerate().map(gap).sum::<f64>() / (count * (count * count - 1.0))
}
