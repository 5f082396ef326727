//! The index that a query wants: its equalities in any order, then its sort, then its ranges.

use bson::Bson;

use super::access::MAX_MERGED_SCANS;
use crate::{
    index::{Index, Kind},
    query::{Conjunction, Leaf, Sort, Test},
    syntax::print_document,
    value,
};

/// The most branches of an `$or` that get an index each.
const MAX_BRANCHES: usize = 16;

/// The fields of the index for one query, or for one branch of its `$or`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Need {
    pub equal: Vec<String>,
    /// Those of `equal` that take one of several values.
    pub listed: Vec<String>,
    pub sort: Vec<(String, i32)>,
    /// The narrowest first.
    pub range: Vec<String>,
}

impl Need {
    /// One need for each index scan that the query would make. None if no index could help.
    pub(crate) fn of(filter: &Conjunction, sort: &Sort, array_paths: &[String]) -> Vec<Need> {
        let is_narrowed =
            |leaves: &Vec<&Leaf>| leaves.iter().any(|leaf| rank(leaf, true).is_some());
        let of_leaves = |leaves: &Vec<&Leaf>| Need::of_leaves(leaves, sort, array_paths);
        let mut needs: Vec<Need> = Vec::new();
        for need in branches(filter, &[])
            .iter()
            .filter(|it| is_narrowed(it) || filter.is_empty())
            .map(of_leaves)
        {
            let is_new = needs.len() < MAX_BRANCHES && !needs.contains(&need);
            needs.extend((is_new && need.paths().next().is_some()).then_some(need));
        }
        needs
    }

    fn of_leaves(leaves: &[&Leaf], sort: &Sort, array_paths: &[String]) -> Need {
        let is_sorted = !sort.0.is_empty();
        let mut ranked: Vec<(u8, &Leaf)> =
            leaves.iter().filter_map(|it| Some((rank(it, is_sorted)?, *it))).collect();
        let is_two_sided =
            |leaf: &Leaf| leaves.iter().filter(|it| it.path == leaf.path).count() > 1;
        ranked.sort_by_key(|(rank, leaf)| (*rank, *rank > 1 && !is_two_sided(leaf)));
        // An index cannot hold two arrays of one document.
        let array_of = |path: &str| array_paths.iter().find(|it| value::within(path, it));
        let array = ranked.iter().find_map(|(_, leaf)| array_of(&leaf.path));
        let mut need = Need::default();
        for (rank, leaf) in
            ranked.iter().filter(|(_, it)| array_of(&it.path).is_none_or(|it| Some(it) == array))
        {
            let path = leaf.path.to_string();
            match rank {
                _ if need.paths().any(|it| it == path) || value::check_path(&path).is_err() => {}
                0 => need.equal.push(path),
                1 if !sort.has(&path) => {
                    need.listed.push(path.clone());
                    need.equal.push(path);
                }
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

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.equal
            .iter()
            .chain(self.sort.iter().map(|it| &it.0))
            .chain(&self.range)
            .map(String::as_str)
    }

    pub(crate) fn index(&self) -> Index {
        let direction = |path: &str| self.sort.iter().find(|it| it.0 == path).map_or(1, |it| it.1);
        Index::on(
            self.paths()
                .take(Index::MAX_FIELDS)
                .map(|it| (it.to_owned(), Kind::ordered(direction(it))))
                .collect(),
        )
    }

    /// How far `index` follows the need: its leading equalities, whether the sort comes next, and
    /// how many of the ranges come after that.
    pub(crate) fn followed_by(&self, index: &Index) -> (usize, bool, usize) {
        let equal = index.paths().take_while(|it| self.equal.iter().any(|path| path == it)).count();
        let rest = &index.fields[equal..];
        let runs = |way: i32| {
            rest.len() >= self.sort.len()
                && rest
                    .iter()
                    .zip(&self.sort)
                    .all(|(a, b)| a.0 == b.0 && a.1.direction() == Some(b.1 * way))
        };
        let sorts = runs(1) || runs(-1);
        let after = if sorts { &rest[self.sort.len()..] } else { rest };
        (
            equal,
            sorts,
            after
                .iter()
                .take_while(|(path, kind)| self.range.contains(path) && *kind != Kind::Hashed)
                .count(),
        )
    }

    /// Whether a scan of `index`, if the server may use it, reads no more than one of our own would.
    pub(crate) fn is_met_by(&self, index: &Index) -> bool {
        let finds_one = (index.options.unique || index.is_id())
            && index.paths().all(|path| self.equal.iter().any(|it| it == path));
        finds_one || self.followed_by(index) == (self.equal.len(), true, self.range.len())
    }

    /// What would make this query fast, in words.
    pub(crate) fn remedy(
        filter: &Conjunction,
        sort: &Sort,
        indexes: &[Index],
        array_paths: &[String],
    ) -> Option<String> {
        if let Some((path, index)) = whole_subdocument(filter, indexes) {
            return Some(format!(
                "{} holds parts of `{path}`, so filter on those dotted paths, or let a model's `rewrite` do it",
                index.name
            ));
        }
        let keys: Vec<String> = Need::of(filter, sort, array_paths)
            .iter()
            .map(|it| print_document(&it.index().key()))
            .collect();
        match keys.as_slice() {
            [] => obstacle(filter).map(|(_, remedy)| remedy.to_owned()),
            [key] => Some(format!("an index on {key} would serve it")),
            keys => Some(format!(
                "indexes on {} would serve the branches of its $or",
                keys.join(" and ")
            )),
        }
    }
}

/// 0 for an equality, 1 for a list, 2 for a range, 3 for a test that excludes little.
fn rank(leaf: &Leaf, is_sorted: bool) -> Option<u8> {
    match &leaf.test {
        Test::Never | Test::Mod | Test::Regex { anchored: false } => None,
        Test::Regex { .. } | Test::Type(_) if leaf.negated => None,
        Test::Exists if leaf.negated => Some(0),
        _ if leaf.negated => Some(3),
        Test::In(values) if values.len() == 1 => Some(0),
        Test::In(values) if values.len() <= MAX_MERGED_SCANS || !is_sorted => Some(1),
        Test::Exists => None,
        _ => Some(2),
    }
}

/// The conditions of each scan. An `$or` is split only if an index can narrow all its branches.
fn branches<'a>(filter: &'a Conjunction<'a>, outer: &[&'a Leaf<'a>]) -> Vec<Vec<&'a Leaf<'a>>> {
    fn is_indexable(branch: &Conjunction) -> bool {
        branch.leaves.iter().any(|it| rank(it, false).is_some())
            || branch.ors.iter().any(|or| or.iter().all(is_indexable))
    }
    let leaves: Vec<&Leaf> = outer.iter().copied().chain(&filter.leaves).collect();
    match filter.ors.iter().find(|or| or.iter().all(is_indexable)) {
        Some(or) => or.iter().flat_map(|branch| branches(branch, &leaves)).collect(),
        None => vec![leaves],
    }
}

/// A path that is compared as a whole, and the index that holds only its parts.
pub(crate) fn whole_subdocument<'a>(
    filter: &Conjunction,
    indexes: &'a [Index],
) -> Option<(String, &'a Index)> {
    let wholes = filter
        .all_leaves()
        .into_iter()
        .filter(|it| it.operands().iter().any(|it| matches!(it, Bson::Document(_))));
    wholes.filter(|leaf| !indexes.iter().any(|it| it.paths().any(|it| it == leaf.path))).find_map(
        |leaf| {
            let index = indexes.iter().find(|it| {
                it.is_plain() && it.paths().any(|it| value::below(it, &leaf.path).is_some())
            })?;
            Some((leaf.path.to_string(), index))
        },
    )
}

/// What keeps any index from narrowing a filter, and the way round it.
pub(crate) fn obstacle(filter: &Conjunction) -> Option<(&'static str, &'static str)> {
    let is_computed =
        |it: &Conjunction| it.opaque.iter().any(|it| matches!(*it, "$where" | "$expr"));
    let has = |wanted: fn(&Test) -> bool| filter.all_leaves().iter().any(|it| wanted(&it.test));
    Some(match () {
        () if filter.is_empty() => return None,
        () if has(|it| matches!(it, Test::Regex { .. })) => (
            "its pattern is unanchored, negated or ignores case",
            "anchor the pattern with ^ and drop the i flag, or use a collation, a derived `lower` field or a text index",
        ),
        () if is_computed(filter)
            || filter.ors.iter().flatten().any(is_computed)
            || has(|it| matches!(it, Test::Mod)) =>
        {
            (
                "it computes on every document",
                "store the computed value in a field and index that; to share work among workers, use `hash_parts`",
            )
        }
        () if has(|it| matches!(it, Test::Exists)) => (
            "it only asks whether a field exists",
            "a sparse index on the field holds just those documents",
        ),
        () => {
            ("no index can answer its operators", "add an equality or a range on an indexed field")
        }
    })
}
