//! The index that a query wants: its equalities in any order, then its sort, then its ranges.

use std::collections::{HashMap, HashSet};

use super::scan::MAX_MERGED_SCANS;
use crate::{
    index::{Index, Kind},
    query::{Conjunction, Leaf, Sort, Test},
    value,
};

/// The most branches of an `$or` that get an index each.
const MAX_BRANCHES: usize = 16;

/// The fields of the index for one query, or for one branch of its `$or`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Need {
    pub equal: Vec<String>,
    pub sort: Vec<(String, i32)>,
    /// The narrowest first.
    pub range: Vec<String>,
}

/// How a test narrows a scan, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Equality,
    List,
    Range,
    Exclusion,
}

impl Need {
    /// One need for each index scan that the query would make. None if no index could help.
    pub(super) fn of(filter: &Conjunction, sort: &Sort, array_paths: &[String]) -> Vec<Need> {
        let mut needs: Vec<Need> = Vec::new();
        for leaves in branches(filter, &[]) {
            let is_narrowed = leaves.iter().any(|leaf| rank(leaf, true).is_some());
            if needs.len() == MAX_BRANCHES || !(is_narrowed || filter.is_empty()) {
                continue;
            }
            let need = Need::of_leaves(&leaves, sort, array_paths);
            if need.paths().next().is_some() && !needs.contains(&need) {
                needs.push(need);
            }
        }
        needs
    }

    pub(super) fn of_leaves(leaves: &[&Leaf], sort: &Sort, array_paths: &[String]) -> Need {
        let ranked = ranked(leaves, !sort.0.is_empty());
        // An index cannot hold two arrays of one document.
        let array_of = |path: &str| array_paths.iter().find(|array| value::within(path, array));
        let array = ranked.iter().find_map(|(_, leaf)| array_of(&leaf.path));
        let mut need = Need::default();
        let mut placed = HashSet::new();
        for (rank, leaf) in &ranked {
            let is_second_array = array_of(&leaf.path).is_some_and(|own| Some(own) != array);
            if is_second_array
                || value::check_path(&leaf.path).is_err()
                || !placed.insert(&leaf.path)
            {
                continue;
            }
            let path = leaf.path.to_string();
            match rank {
                Rank::Equality => need.equal.push(path),
                Rank::List if !sort.has(&path) => need.equal.push(path),
                _ => need.range.push(path),
            }
        }
        need.sort = sort.0.iter().filter(|(path, _)| !need.equal.contains(path)).cloned().collect();
        if array.is_some() && need.sort.iter().any(|(path, _)| array_of(path).is_some()) {
            need.sort.clear();
        }
        need.range.retain(|path| !need.sort.iter().any(|(sorted, _)| sorted == path));
        need.equal.sort();
        need
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        let sorted = self.sort.iter().map(|(path, _)| path);
        self.equal.iter().chain(sorted).chain(&self.range).map(String::as_str)
    }

    pub(super) fn index(&self) -> Index {
        let field = |path: &str| {
            let sorted = self.sort.iter().find(|(sorted, _)| sorted == path);
            (path.to_owned(), Kind::ordered(sorted.map_or(1, |(_, direction)| *direction)))
        };
        Index::on(self.paths().take(Index::MAX_FIELDS).map(field).collect())
    }
}

/// The leaves that can narrow a scan, the narrowest first. A range with two ends beats one with one.
fn ranked<'l, 'a>(leaves: &[&'l Leaf<'a>], is_sorted: bool) -> Vec<(Rank, &'l Leaf<'a>)> {
    let mut tests_of: HashMap<&str, usize> = HashMap::new();
    for leaf in leaves {
        *tests_of.entry(&leaf.path).or_default() += 1;
    }
    let mut ranked: Vec<(Rank, &Leaf)> =
        leaves.iter().filter_map(|leaf| Some((rank(leaf, is_sorted)?, *leaf))).collect();
    ranked.sort_by_key(|(rank, leaf)| (*rank, *rank > Rank::List && tests_of[&*leaf.path] == 1));
    ranked
}

fn rank(leaf: &Leaf, is_sorted: bool) -> Option<Rank> {
    match &leaf.test {
        _ if leaf.is_expr_list || leaf.is_special() => None,
        Test::Never { .. } | Test::Mod(_) | Test::Regex { anchored: false, .. } => None,
        Test::Regex { .. } | Test::Type(_) if leaf.negated => None,
        // A key cannot tell these types from a missing field, or from an element.
        Test::Type(name) if matches!(name.as_str(), Some("null" | "undefined" | "array")) => None,
        Test::Exists => leaf.negated.then_some(Rank::Equality),
        _ if leaf.negated => Some(Rank::Exclusion),
        Test::In(values) if values.len() == 1 => Some(Rank::Equality),
        Test::In(values) if values.len() <= MAX_MERGED_SCANS || !is_sorted => Some(Rank::List),
        _ => Some(Rank::Range),
    }
}

/// The conditions of each scan. An `$or` is split only if an index can narrow all its branches.
fn branches<'a>(filter: &'a Conjunction<'a>, outer: &[&'a Leaf<'a>]) -> Vec<Vec<&'a Leaf<'a>>> {
    fn is_indexable(branch: &Conjunction) -> bool {
        branch.leaves.iter().any(|leaf| rank(leaf, false).is_some())
            || branch.ors.iter().any(|or| or.iter().all(is_indexable))
    }
    let leaves: Vec<&Leaf> = outer.iter().copied().chain(&filter.leaves).collect();
    match filter.ors.iter().find(|or| or.iter().all(is_indexable)) {
        Some(or) => or.iter().flat_map(|branch| branches(branch, &leaves)).collect(),
        None => vec![leaves],
    }
}
