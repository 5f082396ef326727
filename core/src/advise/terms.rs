//! What a shape asks of an index: the fields that it tests, sorts by and wants back.

use std::collections::BTreeSet;

use super::design::{Condition, Key};
use crate::{
    query::{Conjunction, Leaf, Test},
    value,
    workload::{Query, Shape, Wanted},
};

/// The most branches of an `$or` that get an index each. Those that test the same fields are one.
pub(super) const MAX_BRANCHES: usize = 16;
/// The most fields of one role that are tried as keys.
const MAX_FIELDS: usize = 8;

#[derive(Default)]
pub(super) struct Terms {
    /// The conditions outside any `$or`.
    pub own: Tests,
    /// The branches of each `$or` that an index could serve, each with only its own conditions.
    pub ors: Vec<Vec<Tests>>,
    /// Whether some `$or` is left out of those for having too many.
    pub has_wide_or: bool,
    pub sort: Vec<(String, bool)>,
    /// The other fields that an index must hold to spare the documents, if any could.
    pub wanted: Vec<String>,
    /// The keys with which an index can be of use to it.
    pub leads: BTreeSet<String>,
    /// Those and every other key that can change what it reads.
    pub mentioned: BTreeSet<String>,
}

/// The fields of some conditions that all hold, each in the best role that it has.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tests {
    /// Those that have one value or a list of them.
    pub equal: Vec<String>,
    pub ranges: Vec<String>,
    /// Those that narrow a scan little, but spare it the documents that fail.
    pub sifters: Vec<String>,
    /// Those that must exist, each with whether that is all that is asked of it.
    pub present: Vec<(String, bool)>,
    /// The booleans that are the same in every run.
    pub flags: Vec<(String, bool)>,
}

/// What a key for a test does, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Equality,
    List,
    Range,
    Sifter,
}

fn role_of(leaf: &Leaf) -> Option<Role> {
    match &leaf.test {
        _ if leaf.is_special() => None,
        Test::Never { .. } => None,
        Test::Regex { .. } | Test::Mod(_) | Test::Type(_) if leaf.negated => None,
        Test::Exists if leaf.negated => Some(Role::Equality),
        Test::Exists | Test::Mod(_) | Test::Regex { anchored: false, .. } => Some(Role::Sifter),
        _ if leaf.negated => Some(Role::Sifter),
        Test::In(values) if values.len() == 1 => Some(Role::Equality),
        Test::In(_) => Some(Role::List),
        _ => Some(Role::Range),
    }
}

/// The key that serves a path: a wildcard, if the path is under a root whose keys are data.
fn key_for(path: &str, shape: &Shape) -> Option<String> {
    match shape.data_root_of(path) {
        Some(root) => Some(format!("{root}.$**")),
        None => value::check_path(without_reference_part(path)).is_ok().then(|| path.to_owned()),
    }
}

/// The DBRef of which `path` names a part, or else `path`. No other name with a `$` can be a key.
pub(super) fn without_reference_part(path: &str) -> &str {
    [".$id", ".$ref", ".$db"].iter().find_map(|part| path.strip_suffix(part)).unwrap_or(path)
}

impl Tests {
    fn of(leaves: &[Leaf], shape: &Shape) -> Tests {
        let mut ranked: Vec<(Role, String)> = leaves
            .iter()
            .filter_map(|leaf| role_of(leaf).zip(key_for(&leaf.path, shape)))
            .collect();
        ranked.sort();
        let (mut tests, mut placed) = (Tests::default(), BTreeSet::new());
        for (role, path) in ranked {
            let fields = match role {
                Role::Equality | Role::List => &mut tests.equal,
                Role::Range => &mut tests.ranges,
                Role::Sifter => &mut tests.sifters,
            };
            if fields.len() < MAX_FIELDS && placed.insert(path.clone()) {
                fields.push(path);
            }
        }
        for leaf in leaves.iter().filter(|leaf| leaf.implies_presence()) {
            if placed.remove(&*leaf.path) {
                let only_exists = matches!(leaf.test, Test::Exists) || leaf.negated;
                tests.present.push((leaf.path.to_string(), only_exists));
            }
        }
        tests.present.sort();
        tests
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.equal.iter().chain(&self.ranges).chain(&self.sifters).map(String::as_str)
    }

    /// The partial filters that these tests imply.
    pub(super) fn conditions(&self) -> impl Iterator<Item = Condition<'_>> {
        let flags = self.flags.iter().map(|(path, flag)| Condition { path, flag: Some(*flag) });
        flags.chain(self.present.iter().map(|(path, _)| Condition { path, flag: None }))
    }
}

impl Terms {
    /// `queries` are runs of the shape. They test the same fields, and may want others back.
    pub(super) fn of(shape: &Shape, queries: &[&Query]) -> Terms {
        let Some((first, Ok(filter))) =
            queries.first().map(|first| (first, Conjunction::of(&first.filter)))
        else {
            return Terms::default();
        };
        let mut terms = Terms { own: Tests::of(&filter.leaves, shape), ..Terms::default() };
        let is_ordinary = |path: &str| key_for(path, shape).is_some_and(|key| key == path);
        terms.own.flags = shape.constant_flags().to_vec();
        terms.own.flags.retain(|(path, _)| is_ordinary(path));
        for or in &filter.ors {
            let branches = or.iter().flat_map(|branch| branches_of(branch, shape));
            let mut branches: Vec<Tests> = branches.collect();
            if branches.iter().any(|tests| tests.paths().next().is_none()) {
                continue;
            }
            branches.sort_by(|a, b| a.paths().cmp(b.paths()).then_with(|| a.cmp(b)));
            branches.dedup();
            if branches.len() <= MAX_BRANCHES {
                terms.ors.push(branches);
            } else {
                terms.has_wide_or = true;
            }
        }
        if first.sort.paths().all(is_ordinary) {
            terms.sort = first.sort.0.iter().map(|(path, way)| (path.clone(), *way < 0)).collect();
        }
        let tested = filter.all_leaves().into_iter().filter_map(|leaf| key_for(&leaf.path, shape));
        terms.leads = tested.chain(terms.sort.iter().map(|(path, _)| path.clone())).collect();
        let mut wanted = BTreeSet::new();
        for query in queries {
            match &query.wanted {
                Wanted::Documents => {}
                Wanted::Fields(paths) => wanted.extend(paths),
                Wanted::Distinct { path, beside } => {
                    terms.leads.extend(key_for(path, shape));
                    wanted.extend(beside.iter().chain([path]));
                }
            }
        }
        let can_be_key = |path: &&String| is_ordinary(path) && !shape.may_be_data(path);
        if wanted.len() <= MAX_FIELDS && wanted.iter().all(can_be_key) {
            terms.wanted = wanted.into_iter().cloned().collect();
        }
        terms.mentioned = terms.leads.iter().chain(&terms.wanted).cloned().collect();
        terms
    }

    pub(super) fn sort_keys(&self) -> impl Iterator<Item = Key<'_>> + Clone {
        self.sort.iter().map(|(path, descends)| Key { path, descends: *descends })
    }

    /// Every key that it could use outside an `$or`, the most useful first.
    pub(super) fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        let Tests { equal, ranges, sifters, .. } = &self.own;
        let rest = ranges.iter().chain(sifters).chain(&self.wanted);
        ascending(equal).chain(self.sort_keys()).chain(rest.map(|path| Key::ascending(path)))
    }
}

pub(super) fn ascending(paths: &[String]) -> impl Iterator<Item = Key<'_>> + Clone {
    paths.iter().map(|path| Key::ascending(path))
}

/// A branch that is nothing but another `$or` and some open tests stands for that one's branches.
fn branches_of(branch: &Conjunction, shape: &Shape) -> Vec<Tests> {
    let own = Tests::of(&branch.leaves, shape);
    match branch.ors.first() {
        Some(inner) if own.equal.is_empty() && own.ranges.is_empty() => {
            inner.iter().flat_map(|branch| branches_of(branch, shape)).collect()
        }
        _ => vec![own],
    }
}
