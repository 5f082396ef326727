//! The keys that are worth judging: those that the filters name, the unique indexes', and `_id`.

use std::collections::{BTreeMap, BTreeSet};

use bson::{Bson, Document};

use super::{
    balance::{Balance, CHUNK_BYTES},
    subject::Subject,
};
use crate::{
    index::{Index, Kind},
    query::{Conjunction, Leaf, Test},
    value,
};

/// How many of the most used equalities, ranges and pairs of fields each give keys.
const MOST_EQUALITIES: usize = 5;
const MOST_RANGES: usize = 2;
const MOST_PAIRS: usize = 4;
const MOST_UNIQUE_INDEXES: usize = 4;
/// A field with no more values than this is not proposed as the second of a key.
const FEW_VALUES: usize = 16;
/// A value gets a suffix once it is this share of a chunk or of a shard, since it will grow.
const NEARLY_TOO_LARGE: f64 = 0.5;

/// How many operations test each list of paths.
#[derive(Default)]
struct Tally(BTreeMap<Vec<String>, u64>);

impl Tally {
    fn add(&mut self, paths: &[&str], operations: u64) {
        let total = self.0.entry(paths.iter().map(|path| path.to_string()).collect()).or_default();
        *total = total.saturating_add(operations);
    }

    fn of(&self, path: &str) -> u64 {
        self.0.get(&[path.to_owned()][..]).copied().unwrap_or(0)
    }

    fn most_used(&self, count: usize) -> Vec<Vec<String>> {
        let mut all = Vec::from_iter(&self.0);
        all.sort_by_key(|(_, operations)| std::cmp::Reverse(**operations));
        all.into_iter().take(count).map(|(paths, _)| paths.clone()).collect()
    }
}

/// The paths by which one shape's filter could be routed.
struct Tested {
    equalities: Vec<String>,
    ranges: Vec<String>,
    operations: u64,
}

pub(super) fn sensible_keys(subject: &Subject) -> Vec<Index> {
    let tested = tested_paths(subject);
    let (mut equalities, mut ranges, mut pairs) = <(Tally, Tally, Tally)>::default();
    for shape in &tested {
        shape.equalities.iter().for_each(|path| equalities.add(&[path], shape.operations));
        shape.ranges.iter().for_each(|path| ranges.add(&[path], shape.operations));
    }
    let few_valued = few_valued(&tested, subject);
    for shape in &tested {
        // The field that more filters name goes first, so that they all meet the key's prefix.
        let by_use = |path: &&String| (equalities.of(path), std::cmp::Reverse(path.to_string()));
        let Some(first) = shape.equalities.iter().max_by_key(by_use) else { continue };
        let others = shape.equalities.iter().chain(&shape.ranges);
        for second in others.filter(|path| *path != first && !few_valued.contains(path)) {
            pairs.add(&[first, second], shape.operations);
        }
    }
    let mut either_way = vec![vec!["_id".to_owned()]];
    either_way.extend(equalities.most_used(MOST_EQUALITIES));
    either_way.extend(prefixes_of_unique_indexes(subject));
    either_way.extend(pairs.most_used(MOST_PAIRS));
    let ranged = either_way.iter().cloned().chain(ranges.most_used(MOST_RANGES));
    let ranged = ranged.map(|paths| key_on(paths, Kind::Ascending));
    ranged.chain(either_way.iter().map(|paths| key_on(paths.clone(), Kind::Hashed))).collect()
}

/// The paths that would hardly divide the values of a field before them, such as a status.
fn few_valued<'a>(tested: &'a [Tested], subject: &Subject) -> BTreeSet<&'a String> {
    let paths = tested.iter().flat_map(|shape| shape.equalities.iter().chain(&shape.ranges));
    let mut paths = BTreeSet::from_iter(paths);
    paths.retain(|path| {
        let sample = subject.sample.as_deref().filter(|sample| sample.knows(path));
        sample.is_some_and(|sample| has_few_values(&sample.rows, path))
    });
    paths
}

fn has_few_values(rows: &[Document], path: &str) -> bool {
    let mut seen: Vec<&Bson> = Vec::new();
    for found in rows.iter().filter_map(|row| value::at(row, path)) {
        if !seen.iter().any(|known| value::equal(known, found)) {
            seen.push(found);
        }
        if seen.len() > FEW_VALUES {
            return false;
        }
    }
    // A small sample has few values of any field.
    rows.len() > 2 * FEW_VALUES
}

/// A key of one field with `_id` after it, if one of its values is too large or soon will be.
pub(super) fn with_suffixes(key: &Index, balance: &Balance, subject: &Subject) -> Vec<Index> {
    let Some(sample) = subject.sample.as_deref() else { return Vec::new() };
    let bytes = balance.most_common * sample.count as f64 * sample.mean_document_bytes as f64;
    let fullness = (bytes / CHUNK_BYTES).max(balance.most_common * subject.shards as f64);
    if fullness < NEARLY_TOO_LARGE || key.is_compound() || value::within(&key.fields[0].0, "_id") {
        return Vec::new();
    }
    let kinds = [Kind::Ascending].into_iter().chain((!key.is_hashed()).then_some(Kind::Hashed));
    kinds.map(|kind| Index::on([&key.fields[..], &[("_id".to_owned(), kind)]].concat())).collect()
}

fn key_on(paths: Vec<String>, first: Kind) -> Index {
    let kinds = [first].into_iter().chain(std::iter::repeat(Kind::Ascending));
    Index::on(paths.into_iter().zip(kinds).collect())
}

fn prefixes_of_unique_indexes(subject: &Subject) -> Vec<Vec<String>> {
    let unique = subject.known_indexes().iter().filter(|index| index.options.unique);
    let mut prefixes = Vec::new();
    for index in unique.take(MOST_UNIQUE_INDEXES) {
        let paths: Vec<String> = index.paths().map(str::to_owned).collect();
        if paths.iter().all(|path| can_be_in_a_key(path, subject)) {
            prefixes.extend([paths[..1].to_vec(), paths]);
        }
    }
    prefixes
}

fn tested_paths(subject: &Subject) -> Vec<Tested> {
    let mut all = Vec::new();
    for shape in &subject.shapes {
        let Ok(filter) = Conjunction::of(&shape.example.filter) else { continue };
        let paths_where = |is_wanted: fn(&Leaf) -> bool| {
            let leaves = filter.all_leaves().into_iter().filter(|leaf| is_wanted(leaf));
            let mut paths: Vec<String> = leaves.map(|leaf| leaf.path.to_string()).collect();
            // A name that is a user's data is neither a sensible key, nor ours to print.
            paths.retain(|path| {
                can_be_in_a_key(path, subject) && !value::within_any(path, &shape.data_roots)
            });
            paths.sort();
            paths.dedup();
            paths
        };
        let is_flag = |path: &String| {
            let mut on_path = filter.all_leaves().into_iter().filter(|leaf| leaf.path == **path);
            on_path.any(|leaf| matches!(leaf.operands(), [flag] if flag.as_bool().is_some()))
        };
        let mut equalities = paths_where(|leaf| leaf.is_equality() && leaf.element.is_none());
        equalities.retain(|path| !is_flag(path));
        let ranges = paths_where(|leaf| {
            matches!(leaf.test, Test::Compare { .. }) && !leaf.negated && leaf.element.is_none()
        });
        all.push(Tested { equalities, ranges, operations: shape.count });
    }
    all
}

fn can_be_in_a_key(path: &str, subject: &Subject) -> bool {
    value::check_path(path).is_ok() && !subject.is_array(path)
}
