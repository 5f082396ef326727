//! The share of documents that a condition lets through, when there is no sample.
//!
//! Each kind of condition starts at a usual share. A log then says what some conditions let through
//! together, and each such count moves their shares until their product meets it. A share moves the
//! more, the less is known of it: an equality may pass one document or half of them, while a `$ne`
//! nearly always passes most.

use std::collections::{BTreeMap, HashMap};

use bson::Bson;

use crate::query::{Conjunction, Leaf, Test};

/// Each pass leaves a fraction of what the counts still disagree by.
const PASSES: usize = 20;
/// The largest share that an equality is ever taken to pass.
const MOST_EQUAL: f64 = 0.6;

pub(crate) struct Guesses {
    documents: f64,
    /// The logarithm of how far each share has moved from the usual one, in all queries.
    shared: HashMap<String, HashMap<Kind, f64>>,
    /// And how much further in one query, whose values may be its own.
    own: HashMap<usize, HashMap<String, f64>>,
}

/// What a log shows of some conditions together.
pub(crate) struct Observation<'a> {
    /// A number for the query that has them.
    pub query: usize,
    pub leaves: Vec<&'a Leaf<'a>>,
    /// The `$or`s beside the leaves. They are counted, but nothing is learnt of them.
    pub ors: &'a [Vec<Conjunction<'a>>],
    pub share: f64,
    pub trust: Trust,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    Exact,
    /// The true share is no larger.
    AtMost,
    /// The true share is no smaller.
    AtLeast,
    /// It only suggests the share, and gives way to any count.
    Hint,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Value,
    Flag(bool),
    Missing,
    Present,
    Exclusion,
    Above,
    Below,
    Between,
    Prefix,
    Other,
}

/// What is believed of a kind of condition before any count is seen.
struct Belief {
    share: f64,
    /// The variance of the share's logarithm from one field to another.
    by_field: f64,
    /// And from one query to another on the same field.
    by_query: f64,
}

impl Kind {
    /// `leaves` are all on one path.
    fn of(leaves: &[&Leaf]) -> Kind {
        let kinds = || leaves.iter().map(|leaf| Kind::of_leaf(leaf));
        if kinds().any(|kind| kind == Kind::Above) && kinds().any(|kind| kind == Kind::Below) {
            return Kind::Between;
        }
        let narrowest = kinds().min_by(|a, b| a.belief().share.total_cmp(&b.belief().share));
        narrowest.unwrap_or(Kind::Other)
    }

    fn of_leaf(leaf: &Leaf) -> Kind {
        match &leaf.test {
            Test::Exists if leaf.negated => Kind::Missing,
            Test::Exists => Kind::Present,
            Test::In(_) if leaf.negated && leaf.names_null() => Kind::Present,
            _ if leaf.negated => Kind::Exclusion,
            Test::In(_)
                if leaf.names_null()
                    || leaf.keys_of_arrays().any(|key| *key == Bson::Undefined) =>
            {
                Kind::Missing
            }
            Test::In(values) if let [Bson::Boolean(flag)] = values[..] => Kind::Flag(flag),
            Test::In(_) => Kind::Value,
            Test::Compare { above: true, .. } => Kind::Above,
            Test::Compare { .. } => Kind::Below,
            Test::Regex { anchored: true, .. } | Test::Text(_) | Test::Geo(_) => Kind::Prefix,
            _ => Kind::Other,
        }
    }

    /// An equality that passes nearly everything in one query may pass little with other values.
    fn most(self) -> f64 {
        if matches!(self, Kind::Value | Kind::Flag(_)) { MOST_EQUAL } else { 1.0 }
    }

    fn belief(self) -> Belief {
        let (share, by_field, by_query) = match self {
            Kind::Value => (0.02, 9.0, 0.5),
            Kind::Flag(true) => (0.15, 3.0, 0.1),
            Kind::Flag(false) => (0.5, 1.0, 0.1),
            Kind::Missing => (0.7, 0.3, 0.1),
            Kind::Present => (0.1, 4.0, 0.1),
            Kind::Exclusion => (0.85, 0.05, 0.05),
            // What is above a bound is mostly the latest, and what is below one the rest.
            Kind::Above => (0.15, 0.5, 3.0),
            Kind::Below => (0.6, 0.2, 1.0),
            Kind::Between => (0.05, 0.5, 3.0),
            Kind::Prefix => (0.02, 1.0, 2.0),
            Kind::Other => (0.2, 0.5, 2.0),
        };
        Belief { share, by_field, by_query }
    }
}

fn by_path<'l, 'a>(
    leaves: impl Iterator<Item = &'l Leaf<'a>>,
) -> BTreeMap<&'l str, Vec<&'l Leaf<'a>>> {
    let mut groups: BTreeMap<&str, Vec<&Leaf>> = BTreeMap::new();
    leaves.for_each(|leaf| groups.entry(&leaf.path).or_default().push(leaf));
    groups
}

impl Guesses {
    pub(crate) fn fit(documents: f64, observations: &[Observation]) -> Guesses {
        let mut guesses = Guesses { documents, shared: HashMap::new(), own: HashMap::new() };
        let (hints, counts): (Vec<_>, Vec<_>) =
            observations.iter().partition(|observation| observation.trust == Trust::Hint);
        hints.into_iter().for_each(|hint| guesses.meet(hint));
        for _ in 0..PASSES {
            counts.iter().for_each(|count| guesses.meet(count));
        }
        guesses
    }

    pub(super) fn documents(&self) -> f64 {
        self.documents
    }

    /// The share of documents that pass some leaves on one path.
    pub(super) fn share(&self, query: usize, leaves: &[&Leaf]) -> f64 {
        self.unbounded_share(query, leaves).min(Kind::of(leaves).most())
    }

    /// The share that has one typical value at `path`.
    pub(super) fn share_of_value(&self, path: &str) -> f64 {
        (self.usual_share(path, Kind::Value) * self.moved(path, Kind::Value).exp()).min(1.0)
    }

    /// The share that has any value at `path`.
    pub(super) fn share_present(&self, query: usize, path: &str) -> f64 {
        let moved = self.moved(path, Kind::Present) + self.moved_in(query, path);
        (Kind::Present.belief().share * moved.exp()).min(1.0)
    }

    fn moved_in(&self, query: usize, path: &str) -> f64 {
        self.own.get(&query).and_then(|paths| paths.get(path)).copied().unwrap_or(0.0)
    }

    fn usual_share(&self, path: &str, kind: Kind) -> f64 {
        if path == "_id" && kind == Kind::Value {
            1.0 / self.documents
        } else {
            kind.belief().share
        }
    }

    fn moved(&self, path: &str, kind: Kind) -> f64 {
        self.shared.get(path).and_then(|kinds| kinds.get(&kind)).copied().unwrap_or(0.0)
    }

    fn unbounded_share(&self, query: usize, leaves: &[&Leaf]) -> f64 {
        let Some(first) = leaves.first() else { return 1.0 };
        let (path, kind) = (&*first.path, Kind::of(leaves));
        let own = self.moved_in(query, path);
        let listed = leaves.iter().filter(|leaf| Kind::of_leaf(leaf) == Kind::Value);
        let values = listed.map(|leaf| leaf.operands().len()).min().unwrap_or(1);
        self.usual_share(path, kind) * (self.moved(path, kind) + own).exp() * values as f64
    }

    fn share_of_ors(&self, query: usize, ors: &[Vec<Conjunction>]) -> f64 {
        let share_of_branch = |branch: &Conjunction| {
            let groups = by_path(branch.leaves.iter());
            let leaves: f64 = groups.values().map(|leaves| self.share(query, leaves)).product();
            leaves * self.share_of_ors(query, &branch.ors)
        };
        let share_of_or = |or: &Vec<Conjunction>| {
            1.0 - or.iter().map(|branch| 1.0 - share_of_branch(branch)).product::<f64>()
        };
        ors.iter().map(share_of_or).product()
    }

    /// Moves the shares of an observation's conditions, each by its variance, until they meet it.
    fn meet(&mut self, observation: &Observation) {
        let Observation { query, ors, trust, .. } = *observation;
        let groups = by_path(observation.leaves.iter().copied());
        let guessed: f64 = groups.values().map(|leaves| self.share(query, leaves).ln()).sum();
        let error = observation.share.min(1.0).ln() - guessed - self.share_of_ors(query, ors).ln();
        let is_met = match trust {
            Trust::AtMost => error >= 0.0,
            Trust::AtLeast => error <= 0.0,
            Trust::Exact | Trust::Hint => false,
        };
        if is_met || !error.is_finite() {
            return;
        }
        // A share that is at its most can rise no further, and an `_id` is known to be unique.
        let can_move = |(path, leaves): &(&&str, &Vec<&Leaf>)| {
            let is_one_id = **path == "_id" && Kind::of(leaves) == Kind::Value;
            !is_one_id
                && (error < 0.0 || self.unbounded_share(query, leaves) < Kind::of(leaves).most())
        };
        let movable: Vec<(&str, Kind)> = groups
            .iter()
            .filter(can_move)
            .map(|(path, leaves)| (*path, Kind::of(leaves)))
            .collect();
        let variance: f64 =
            movable.iter().map(|(_, kind)| kind.belief().by_field + kind.belief().by_query).sum();
        for (path, kind) in movable {
            let (belief, step) = (kind.belief(), error / variance);
            let shared = self.shared.entry(path.to_owned()).or_default();
            *shared.entry(kind).or_default() += step * belief.by_field;
            let own = self.own.entry(query).or_default();
            *own.entry(path.to_owned()).or_default() += step * belief.by_query;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    /// The share of each leaf of the last filter, after a log has shown the share of each filter.
    fn fitted(shown: &[(&str, f64, Trust)]) -> Vec<f64> {
        let filters: Vec<_> = shown.iter().map(|(filter, ..)| document(filter)).collect();
        let filters: Vec<_> =
            filters.iter().map(|filter| Conjunction::of(filter).unwrap()).collect();
        let observations: Vec<Observation> = (0..shown.len())
            .map(|query| Observation {
                query,
                leaves: filters[query].leaves.iter().collect(),
                ors: &filters[query].ors,
                share: shown[query].1,
                trust: shown[query].2,
            })
            .collect();
        let (guesses, last) = (Guesses::fit(1e6, &observations), shown.len() - 1);
        filters[last].leaves.iter().map(|leaf| guesses.share(last, &[leaf])).collect()
    }

    fn is_near(found: f64, wanted: f64) -> bool {
        (found / wanted).ln().abs() < 0.5
    }

    #[test]
    fn what_one_query_shows_of_a_field_leaves_the_rest_to_the_other() {
        let shares =
            fitted(&[("{ a: 1 }", 0.5, Trust::Exact), ("{ a: 1, b: 1 }", 0.0005, Trust::Exact)]);
        assert!(is_near(shares[0], 0.5) && is_near(shares[1], 0.001), "{shares:?}");
    }

    #[test]
    fn an_exclusion_is_seldom_what_narrows_a_query() {
        let shares = fitted(&[("{ a: { $ne: 1 }, b: { $exists: true } }", 0.005, Trust::Exact)]);
        assert!(shares[0] > 0.7 && is_near(shares[0] * shares[1], 0.005), "{shares:?}");
    }

    #[test]
    fn a_bound_moves_a_share_only_if_it_is_broken() {
        assert_eq!(
            fitted(&[("{ a: 1 }", 0.5, Trust::AtMost)]),
            fitted(&[("{ a: 1 }", 1e-6, Trust::AtLeast)])
        );
        assert!(is_near(fitted(&[("{ a: 1 }", 0.5, Trust::AtLeast)])[0], 0.5));
    }
}
