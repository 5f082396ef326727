//! Packs needs into as few indexes as their field orders allow.
//!
//! A need is a chain of sets: its equalities, those and its first sort field, and so on. Needs can
//! share an index when all their sets nest, and their sorts agree on direction.

use std::collections::{BTreeSet, HashMap};

use crate::{
    index::{Index, Kind},
    plan::Need,
    value,
};

type Fields<'a> = BTreeSet<&'a str>;

struct Member<'a> {
    need: &'a Need,
    /// The sets that must each be a prefix of the index.
    prefixes: Vec<Fields<'a>>,
    holds_array: bool,
}

impl<'a> Member<'a> {
    fn of(need: &'a Need, array_paths: &[String]) -> Member<'a> {
        let paths: Vec<&str> = need.paths().take(Index::MAX_FIELDS).collect();
        let sorted = need.equal.len() + need.sort.len();
        let mut cuts: Vec<usize> = (need.equal.len().max(1)..=sorted + 1)
            .chain([paths.len()])
            .map(|it| it.min(paths.len()))
            .collect();
        cuts.dedup();
        let holds_array = paths.iter().any(|path| value::within_any(path, array_paths));
        Member {
            need,
            prefixes: cuts.into_iter().map(|cut| paths[..cut].iter().copied().collect()).collect(),
            holds_array,
        }
    }

    fn len(&self) -> usize {
        self.prefixes.last().map_or(0, BTreeSet::len)
    }

    /// A query that tests no array would read a key for each element of another's.
    fn gets_on_with(&self, other: &Member) -> bool {
        let nests = |a: &Fields| other.prefixes.iter().all(|b| a.is_subset(b) || b.is_subset(a));
        self.holds_array == other.holds_array && self.prefixes.iter().all(nests)
    }
}

struct Packer<'a> {
    members: Vec<Member<'a>>,
    groups: Vec<Vec<usize>>,
}

/// The indexes that meet all these needs, which come in order of importance. Where the order of
/// fields is free, `rank` decides it.
pub(super) fn pack(
    needs: &[&Need],
    array_paths: &[String],
    rank: impl Fn(&str) -> f64,
) -> Vec<Index> {
    let members: Vec<Member> = needs.iter().map(|need| Member::of(need, array_paths)).collect();
    let mut order: Vec<usize> = (0..members.len()).collect();
    order.sort_by_key(|at| std::cmp::Reverse((members[*at].len(), members[*at].prefixes.len())));
    let mut packer = Packer { members, groups: Vec::new() };
    for member in order {
        if !packer.place(member, &mut vec![false; packer.groups.len()]) {
            packer.groups.push(vec![member]);
        }
    }
    packer.groups.iter().map(|group| packer.index(group, &rank)).collect()
}

impl<'a> Packer<'a> {
    /// Puts a need into a group, if need be by moving the one member that is in its way.
    fn place(&mut self, member: usize, tried: &mut [bool]) -> bool {
        let in_the_way = |group: &Vec<usize>| -> Vec<usize> {
            group
                .iter()
                .copied()
                .filter(|it| !self.members[*it].gets_on_with(&self.members[member]))
                .take(2)
                .collect()
        };
        let mut options: Vec<(Vec<usize>, usize)> = self
            .groups
            .iter()
            .map(in_the_way)
            .zip(0..)
            .filter(|(way, at)| way.len() < 2 && !tried[*at])
            .collect();
        options.sort_by_key(|(way, _)| way.len());
        for (way, at) in options {
            let joined: Vec<usize> = self.groups[at]
                .iter()
                .copied()
                .filter(|it| !way.contains(it))
                .chain([member])
                .collect();
            if tried[at]
                || (joined.len() == 1 && !way.is_empty())
                || self.directions(&joined).is_none()
            {
                continue;
            }
            tried[at] = true;
            if way.iter().all(|other| self.place(*other, tried)) {
                self.groups[at] = joined;
                return true;
            }
        }
        false
    }

    /// The direction of each sorted field, if one choice suits every member, read forwards or back.
    fn directions(&self, group: &[usize]) -> Option<HashMap<&'a str, i32>> {
        let mut needs: Vec<&Need> = group.iter().map(|it| self.members[*it].need).collect();
        needs.sort_by_key(|need| need.equal.len());
        let mut chosen: HashMap<&str, i32> = HashMap::new();
        for need in needs {
            let way = need
                .sort
                .iter()
                .find_map(|(path, it)| Some(chosen.get(path.as_str())? * it))
                .unwrap_or(1);
            for (path, direction) in &need.sort {
                (*chosen.entry(path).or_insert(direction * way) == direction * way).then_some(())?;
            }
        }
        Some(chosen)
    }

    fn index(&self, group: &[usize], rank: impl Fn(&str) -> f64) -> Index {
        let mut prefixes: Vec<&Fields> =
            group.iter().flat_map(|it| &self.members[*it].prefixes).collect();
        prefixes.sort_by_key(|it| it.len());
        let mut paths: Vec<&str> = Vec::new();
        for prefix in prefixes {
            let mut free: Vec<(f64, &str)> =
                prefix.iter().filter(|it| !paths.contains(it)).map(|it| (rank(it), *it)).collect();
            free.sort_by(|a, b| a.0.total_cmp(&b.0));
            paths.extend(free.into_iter().map(|it| it.1));
        }
        let directions = self.directions(group).unwrap_or_default();
        Index::on(
            paths
                .into_iter()
                .map(|it| (it.to_owned(), Kind::ordered(*directions.get(it).unwrap_or(&1))))
                .collect(),
        )
    }
}
