//! One whole way to run a query. Its bounds, filter, order and cover all belong together, so no
//! verdict can join the best halves of two.

use std::rc::Rc;

use super::{
    Question,
    scan::{IndexScan, MAX_MERGED_SCANS, Service},
};
use crate::{
    query::{Conjunction, Leaf},
    workload::Wanted,
};

#[derive(Clone, Default)]
pub(super) struct Candidate<'a> {
    /// One for each branch of an `$or`. A scan of the collection has none.
    pub legs: Vec<Leg<'a>>,
    /// The tests that are left for the documents that the legs find.
    pub residual: Vec<&'a Leaf<'a>>,
    /// How many `$or`s and other conditions, which are not leaves, are left for them too.
    pub other_tests: usize,
    /// The field of the one index whose distinct values it hops between.
    pub hops_at: Option<usize>,
    /// Whether it is the short cut for one `_id`, which never sorts and always fetches.
    pub is_id_lookup: bool,
}

#[derive(Clone)]
pub(super) struct Leg<'a> {
    pub scan: Rc<IndexScan<'a>>,
    /// The branch of an `$or` that it must test on each document, before it joins the others.
    pub tests: Option<&'a Conjunction<'a>>,
}

/// How many conditions of a filter are not leaves.
pub(super) fn other_tests(filter: &Conjunction) -> usize {
    filter.ors.len() + filter.opaque.len() + usize::from(filter.unmodelled.is_some())
}

impl<'a> Candidate<'a> {
    pub(super) fn collection_scan(filter: &'a Conjunction<'a>) -> Candidate<'a> {
        let residual = filter.leaves.iter().collect();
        Candidate { residual, other_tests: other_tests(filter), ..Candidate::default() }
    }

    /// `scan` was made for the filter's own leaves, and then perhaps for others.
    pub(super) fn of_scan(scan: IndexScan<'a>, filter: &'a Conjunction<'a>) -> Candidate<'a> {
        let outcomes = filter.leaves.iter().zip(&scan.outcomes);
        let residual =
            outcomes.filter(|(_, outcome)| !outcome.is_settled).map(|(leaf, _)| leaf).collect();
        let legs = vec![Leg { scan: Rc::new(scan), tests: None }];
        Candidate { legs, residual, other_tests: other_tests(filter), ..Candidate::default() }
    }

    /// Joins a plan for each branch of one of the filter's `$or`s. Each of their scans was made for
    /// its own leaves, then the filter's, and then `outer` more.
    pub(super) fn union<'p>(
        branches: impl Iterator<Item = (&'a Conjunction<'a>, &'p Candidate<'a>)>,
        filter: &'a Conjunction<'a>,
        outer: usize,
    ) -> Candidate<'a>
    where
        'a: 'p,
    {
        let mut legs = Vec::new();
        for (branch, plan) in branches {
            let tests = (!plan.is_settled()).then_some(branch);
            legs.extend(
                plan.legs
                    .iter()
                    .map(|leg| Leg { scan: leg.scan.clone(), tests: leg.tests.or(tests) }),
            );
        }
        let from_end = filter.leaves.len() + outer;
        let is_settled = |position: usize| {
            legs.iter().all(|leg| {
                let outcomes = &leg.scan.outcomes;
                outcomes[outcomes.len() - from_end + position].is_settled
            })
        };
        let unsettled =
            filter.leaves.iter().enumerate().filter(|(position, _)| !is_settled(*position));
        let residual = unsettled.map(|(_, leaf)| leaf).collect();
        Candidate { legs, residual, other_tests: other_tests(filter) - 1, ..Candidate::default() }
    }

    pub(super) fn scans(&self) -> impl Iterator<Item = &IndexScan<'a>> {
        self.legs.iter().map(|leg| &*leg.scan)
    }

    pub(super) fn only_scan(&self) -> Option<&IndexScan<'a>> {
        match self.legs.as_slice() {
            [leg] => Some(&leg.scan),
            _ => None,
        }
    }

    pub(super) fn field_count(&self) -> usize {
        self.scans().map(|scan| scan.fields.len()).sum()
    }

    fn every_scan(&self, test: impl Fn(&IndexScan) -> bool) -> bool {
        !self.legs.is_empty() && self.scans().all(test)
    }

    pub(super) fn tests_documents(&self) -> bool {
        !self.residual.is_empty() || self.other_tests > 0
    }

    /// Whether the keys alone decide which documents match.
    pub(super) fn is_settled(&self) -> bool {
        !self.legs.is_empty()
            && !self.tests_documents()
            && self.legs.iter().all(|leg| leg.tests.is_none())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.every_scan(|scan| scan.is_empty())
    }

    pub(super) fn is_bounded(&self) -> bool {
        self.every_scan(|scan| scan.is_bounded)
    }

    /// Whether it reads an index from end to end while other tests wait for the documents, as
    /// `{_id: {$ne: 1}, a: 2}` does on `_id`.
    pub(super) fn walks(&self) -> bool {
        let leaves_work = |leg: &Leg| leg.tests.is_some() || self.tests_documents();
        self.legs
            .iter()
            .any(|leg| !leg.scan.is_bounded || (leg.scan.spans_index() && leaves_work(leg)))
    }

    /// Whether each scan is in the query's order as it stands.
    pub(super) fn follows_sort(&self, question: &Question) -> bool {
        self.every_scan(|scan| scan.sorts(question.sort))
    }

    /// How many scans of single values it would merge to keep the order.
    pub(super) fn merged_scans(&self, question: &Question) -> Option<usize> {
        let mut total = 0usize;
        for scan in self.scans() {
            total = total.saturating_add(scan.merged_scans(question.sort)?);
        }
        (1..=MAX_MERGED_SCANS).contains(&total).then_some(total)
    }

    pub(super) fn sorts_in_memory(&self, question: &Question) -> bool {
        if self.is_id_lookup {
            return false;
        }
        if question.sorts_after_reading() {
            return true;
        }
        !question.sort.0.is_empty()
            && !self.follows_sort(question)
            && self.merged_scans(question).is_none()
    }

    /// Whether it can sort its keys, and then fetch only the documents that it returns.
    pub(super) fn holds_sort(&self, question: &Question) -> bool {
        self.is_settled()
            && question.other_order.is_none()
            && self.every_scan(|scan| question.sort.paths().all(|path| scan.holds(path)))
    }

    pub(super) fn is_covered(&self, question: &Question) -> bool {
        let holds = |path: &String| self.every_scan(|scan| scan.holds(path));
        let holds_wanted = match question.wanted {
            Wanted::Documents => false,
            Wanted::Fields(paths) => paths.iter().all(holds),
            Wanted::Distinct { path, beside } => {
                (self.hops_at.is_some() || holds(path)) && beside.iter().all(holds)
            }
        };
        holds_wanted
            && !self.is_id_lookup
            && self.is_settled()
            && (!self.sorts_in_memory(question) || self.holds_sort(question))
    }

    /// How poorly its worst scan serves the filter, for comparing plans when there are no
    /// statistics. It is 0 if every key that it reads is a match.
    pub(super) fn slack(&self) -> usize {
        let unserved = Service::None as usize;
        let of_scan =
            |scan: &IndexScan| scan.outcomes.iter().map(|outcome| outcome.service as usize).sum();
        // Reading every document is worse than any scan that is left with the same tests.
        let of_collection = unserved * self.residual.len() + 1;
        self.scans().map(of_scan).max().unwrap_or(of_collection) + unserved * self.other_tests
    }
}
