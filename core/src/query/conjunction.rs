//! A filter as the planner sees it: tests on single paths, and the `$or`s between them.

use std::borrow::Cow;

use super::{Leaf, TEXT, Test};

/// An `$or`'s equality looks this far for another on its path, so that a huge `$or` stays linear.
const MAX_BRANCHES_SEARCHED: usize = 64;

/// Conditions that must all hold.
#[derive(Clone, Default)]
pub(crate) struct Conjunction<'a> {
    pub leaves: Vec<Leaf<'a>>,
    pub ors: Vec<Vec<Conjunction<'a>>>,
    /// The operators that are tested on whole documents, such as `$where`.
    pub opaque: Vec<&'a str>,
    /// An operator whose planning keywise does not model.
    pub unmodelled: Option<&'a str>,
    pub is_impossible: bool,
    /// The path of an `$in` with no values, if that is why it is impossible.
    pub empty_list: Option<Cow<'a, str>>,
}

impl<'a> Conjunction<'a> {
    /// Whether it asks for nothing, so that every document passes.
    pub(crate) fn is_empty(&self) -> bool {
        !self.is_impossible
            && self.leaves.is_empty()
            && self.ors.is_empty()
            && self.opaque.is_empty()
            && self.unmodelled.is_none()
    }

    /// Every leaf, at any depth.
    pub(crate) fn all_leaves(&self) -> Vec<&Leaf<'a>> {
        let nested = self.ors.iter().flatten().flat_map(Conjunction::all_leaves);
        self.leaves.iter().chain(nested).collect()
    }

    /// An operator that only a text or geo index can answer.
    pub(crate) fn special_operator(&self) -> Option<&'a str> {
        self.all_leaves().into_iter().find_map(|leaf| match &leaf.test {
            Test::Text(_) => Some(TEXT),
            Test::Geo(geo) => Some(geo.operator),
            _ => None,
        })
    }

    /// Whether these conditions, beside `outer`, plainly imply `other`.
    pub(crate) fn implies(
        &self,
        outer: &[&Leaf],
        other: &Conjunction,
        same_collation: bool,
    ) -> bool {
        let known = || self.leaves.iter().chain(outer.iter().copied());
        let implies_leaf = |wanted| known().any(|leaf| leaf.implies(wanted, same_collation));
        let implies_a_branch = |or: &Vec<Conjunction>| {
            or.iter().any(|branch| self.implies(outer, branch, same_collation))
        };
        if other.unmodelled.is_none()
            && other.leaves.iter().all(implies_leaf)
            && other.ors.iter().all(implies_a_branch)
        {
            return true;
        }
        // One branch of each of our `$or`s holds, so it is enough that every branch implies it.
        self.ors.iter().any(|or| {
            let beside: Vec<&Leaf> = known().collect();
            or.iter().all(|branch| branch.implies(&beside, other, same_collation))
        })
    }

    /// As the server does, this flattens nested `$or`s and gathers equalities into an `$in`.
    pub(super) fn add_or(&mut self, branches: Vec<Conjunction<'a>>) {
        self.unmodelled = self.unmodelled.or(branches.iter().find_map(|branch| branch.unmodelled));
        let mut kept: Vec<Conjunction> = Vec::new();
        for mut branch in branches {
            if branch.is_empty() {
                return;
            }
            if branch.is_impossible || branch.joins_an_equality_of(&mut kept) {
                continue;
            }
            if branch.is_one_or() {
                kept.append(&mut branch.ors[0]);
            } else {
                kept.push(branch);
            }
        }
        match kept.len() {
            0 => self.is_impossible = true,
            1 => self.merge(kept.remove(0)),
            _ => self.ors.push(kept),
        }
    }

    /// Adds the opposite of `inner`. Only that of a single plain test is itself a leaf.
    pub(super) fn add_negation(&mut self, inner: Conjunction<'a>, operator: &'a str) {
        self.unmodelled = self.unmodelled.or(inner.unmodelled);
        match inner.only_leaf().filter(|leaf| leaf.can_be_negated()) {
            Some(leaf) => self.leaves.push(Leaf { negated: !leaf.negated, ..leaf.clone() }),
            None => self.opaque.push(operator),
        }
    }

    /// If this branch is an equality, adds its values to an earlier one on the same path.
    fn joins_an_equality_of(&self, earlier: &mut [Conjunction<'a>]) -> bool {
        let Some(ours) = self.only_equality() else { return false };
        for branch in earlier.iter_mut().take(MAX_BRANCHES_SEARCHED) {
            if branch.only_equality().is_some_and(|theirs| theirs.path == ours.path)
                && let Test::In(values) = &mut branch.leaves[0].test
            {
                values.to_mut().extend_from_slice(ours.operands());
                return true;
            }
        }
        false
    }

    /// Takes in the conditions of a branch that is not impossible.
    fn merge(&mut self, other: Conjunction<'a>) {
        self.leaves.extend(other.leaves);
        self.ors.extend(other.ors);
        self.opaque.extend(other.opaque);
        self.unmodelled = self.unmodelled.or(other.unmodelled);
    }

    pub(crate) fn is_one_or(&self) -> bool {
        self.leaves.is_empty() && self.opaque.is_empty() && self.ors.len() == 1
    }

    fn only_leaf(&self) -> Option<&Leaf<'a>> {
        match self.leaves.as_slice() {
            [leaf] if self.ors.is_empty() && self.opaque.is_empty() => Some(leaf),
            _ => None,
        }
    }

    fn only_equality(&self) -> Option<&Leaf<'a>> {
        self.only_leaf().filter(|leaf| leaf.is_equality())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    fn implies(query: &str, partial: &str, same_collation: bool) -> bool {
        let (query, partial) = (document(query), document(partial));
        let partial = Conjunction::of(&partial).unwrap();
        Conjunction::of(&query).unwrap().implies(&[], &partial, same_collation)
    }

    #[test]
    fn a_narrower_filter_implies_a_wider_one() {
        for (query, partial) in [
            ("{ a: 5, b: 1 }", "{ a: { $gt: 1 } }"),
            ("{ a: { $gt: 1 } }", "{ a: { $gte: 1 } }"),
            ("{ a: 1 }", "{ a: { $in: [1, 2] } }"),
            ("{ a: { $in: [2, 1] } }", "{ a: { $in: [1, 2] } }"),
            ("{ a: { $elemMatch: { b: 1 } } }", "{ a: { $exists: true } }"),
            ("{ a: { $ne: null } }", "{ a: { $exists: true } }"),
            ("{ a: { $elemMatch: { $eq: null } } }", "{ a: { $exists: true } }"),
            ("{ a: { $type: 'date' } }", "{ a: { $type: 'date' } }"),
            ("{ a: 1 }", "{ $or: [{ a: 1 }, { b: 1 }] }"),
            ("{ b: 1, $or: [{ a: 5 }, { a: { $gt: 7 } }] }", "{ a: { $gt: 1 }, b: 1 }"),
        ] {
            assert!(implies(query, partial, true), "{query} implies {partial}");
        }
    }

    #[test]
    fn a_filter_that_lets_other_documents_pass_does_not() {
        for (query, partial) in [
            ("{ a: { $gte: 1 } }", "{ a: { $gt: 1 } }"),
            ("{ b: 5 }", "{ a: { $gt: 1 } }"),
            ("{ a: 1 }", "{ a: 1, b: 1 }"),
            ("{ a: null }", "{ a: { $exists: true } }"),
            ("{ a: { $ne: 1 } }", "{ a: { $exists: true } }"),
            ("{ a: 1 }", "{ 'a.b': { $exists: true } }"),
            ("{ a: { $elemMatch: { b: 1 } } }", "{ 'a.b': { $exists: true } }"),
            ("{ a: { $type: 'date' } }", "{ a: { $type: 'string' } }"),
            ("{ a: { $not: { $type: 'date' } } }", "{ a: { $type: 'date' } }"),
            ("{ $or: [{ a: 5 }, { b: 1 }] }", "{ a: { $gt: 1 } }"),
            (
                "{ a: 1 }",
                "{ $and: [{ $or: [{ a: 1 }, { b: 1 }] }, { $or: [{ c: 1 }, { d: 1 }] }] }",
            ),
            ("{ a: 1 }", "{ a: { $ne: 1 } }"),
            ("{ a: { $type: 'date' } }", "{ a: { $not: { $type: 'date' } } }"),
            ("{ a: { $not: { $gt: null } } }", "{ a: { $exists: true } }"),
            ("{ c: 1 }", "{ $or: [{ a: 1 }, { b: 1 }] }"),
            ("{ a: 1 }", "{ a: 1, b: { $geoWithin: {} } }"),
            ("{ $expr: { $lt: ['$a', 5] } }", "{ a: { $lt: 9 } }"),
            ("{ $expr: { $lt: ['$a', 5] } }", "{ a: { $exists: true } }"),
        ] {
            assert!(!implies(query, partial, true), "{query} does not imply {partial}");
        }
    }

    #[test]
    fn strings_imply_nothing_under_another_collation() {
        assert!(implies("{ a: 'x' }", "{ a: 'x' }", true));
        assert!(!implies("{ a: 'x' }", "{ a: 'x' }", false));
        assert!(implies("{ a: 1 }", "{ a: 1 }", false));
    }

    #[test]
    fn the_server_misses_some_implications_that_are_true() {
        assert!(!implies("{ a: { $in: [1, 2] } }", "{ a: { $in: [1, 2, 3] } }", true));
        assert!(!implies("{ 'a.b': 1 }", "{ a: { $exists: true } }", true));
        assert!(!implies("{ a: { $elemMatch: { $gt: 5 } } }", "{ a: { $gt: 1 } }", true));
    }

    #[test]
    fn a_filter_with_an_unmodelled_operator_is_not_empty() {
        assert!(!Conjunction::of(&document("{ $jsonSchema: {} }")).unwrap().is_empty());
    }
}
