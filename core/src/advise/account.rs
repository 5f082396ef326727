//! What one shape reads under any set of indexes.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use super::{
    demand::Demand,
    design::Holds,
    pool::{IndexId, PathId, Pool},
    terms::Tests,
    typical::{Typical, typical_runs},
};
use crate::{
    index::Index,
    plan::{CollectionFacts, Offer, Price, accepted},
    query::Conjunction,
};

/// Sorting a row in memory takes about this share of the time of reading it.
const READS_PER_ROW_SORTED: f64 = 0.1;
/// Pricing a plan takes about as long as comparing this many offers.
pub(super) const EFFORT_OF_A_PLAN: usize = 100;

/// The offers of an index, or of a group of them, for each run.
type Offers = Rc<Vec<Vec<Offer>>>;

pub(super) struct Account<'a> {
    pub demand: &'a Demand<'a>,
    runs: Vec<Typical<'a>>,
    /// The keys with which a new index can be of use to it, and all that can change what it reads.
    leads: Vec<PathId>,
    mentioned: Vec<PathId>,
    /// The existing indexes that bear on it.
    existing: Vec<IndexId>,
    /// Whether no index changes its plan by itself, so that a whole set must always be planned.
    is_irregular: bool,
    offers: BTreeMap<IndexId, Offers>,
    joint_offers: HashMap<Vec<IndexId>, Offers>,
    planned: HashMap<Vec<IndexId>, Option<Bill>>,
    /// The work that it has done, in comparisons of offers.
    pub effort: usize,
}

/// What all of a shape's runs take.
#[derive(Clone, Default)]
pub(super) struct Bill {
    pub reads: f64,
    sorted: f64,
    /// The matches that they need.
    pub found: f64,
    pub is_guess: bool,
    /// The indexes that some run scans, each as the shape sees it.
    pub indexes: Vec<IndexId>,
}

impl Bill {
    /// What the search minimises.
    pub(super) fn cost(&self) -> f64 {
        self.reads + READS_PER_ROW_SORTED * self.sorted
    }

    fn add(&mut self, price: Price, times: f64) {
        self.reads += price.reads * times;
        self.sorted += price.sorted * times;
        self.found += price.found * times;
        self.is_guess |= price.is_guess;
    }

    fn note(&mut self, index: IndexId) {
        if !self.indexes.contains(&index) {
            self.indexes.push(index);
        }
    }
}

impl<'a> Account<'a> {
    /// `None` if the server refuses its filter. `number` is its demand's position.
    pub(super) fn open(
        demand: &'a Demand<'a>,
        number: usize,
        pool: &mut Pool<'a>,
    ) -> Option<Account<'a>> {
        let facts = pool.facts;
        let collection = CollectionFacts {
            indexes: &facts.indexes,
            array_paths: &facts.array_paths,
            version: facts.version,
            sample: None,
        };
        let runs = typical_runs(demand, number, collection, pool);
        let filter = Conjunction::of(demand.filter()).ok().filter(|_| !runs.is_empty())?;
        let bears_on_it = |index: &Index| {
            let can_start = !index.is_plain()
                || index.paths().next().is_some_and(|lead| demand.terms.leads.contains(lead));
            demand.is_hinted() || (can_start && (index.is_whole() || !demand.is_joined()))
        };
        let mut ids_of =
            |paths: &'a BTreeSet<String>| paths.iter().map(|path| pool.path_id(path)).collect();
        Some(Account {
            demand,
            leads: if demand.is_hinted() { Vec::new() } else { ids_of(&demand.terms.leads) },
            mentioned: ids_of(&demand.terms.mentioned),
            runs,
            existing: pool.existing().filter(|id| bears_on_it(&pool[*id].index)).collect(),
            is_irregular: demand.is_hinted()
                || filter.is_one_or()
                || filter.is_impossible
                || filter.special_operator().is_some(),
            offers: BTreeMap::new(),
            joint_offers: HashMap::new(),
            planned: HashMap::new(),
            effort: 0,
        })
    }

    pub(super) fn runs(&self) -> &[Typical<'a>] {
        &self.runs
    }

    /// A new index as this shape sees it: without the last keys, which it has no use for. Many
    /// indexes look the same to it, and are priced once. `None` if it cannot use the index.
    pub(super) fn view_of(&self, mut id: IndexId, pool: &Pool) -> Option<IndexId> {
        let entry = &pool[id];
        if !self.leads.contains(entry.paths.first()?) {
            return None;
        }
        let is_mentioned = |path: &str| self.demand.terms.mentioned.contains(path);
        let may_hold_its_rows = match &entry.design.as_ref()?.holds {
            Holds::Every => true,
            // A `$lookup` must be ready for a missing value, which a partial index may lack.
            _ if self.demand.is_joined() => false,
            Holds::AllOf(conditions) => conditions.iter().all(|asked| is_mentioned(asked.path)),
            Holds::AnyOf(conditions) => conditions.iter().any(|asked| is_mentioned(asked.path)),
        };
        if !may_hold_its_rows {
            return None;
        }
        for _ in entry.paths.iter().rev().take_while(|path| !self.mentioned.contains(path)) {
            let Some(shorter) = pool[id].shorter else { break };
            id = shorter;
        }
        Some(id)
    }

    /// The indexes that bear on it once `new` exist.
    fn seen_with(&self, new: &[IndexId], pool: &Pool) -> Vec<IndexId> {
        let mut indexes = self.existing.clone();
        indexes.extend(new.iter().filter_map(|id| self.view_of(*id, pool)));
        // The order decides a dead heat, and must not depend on how the search came to the set.
        indexes.sort_unstable();
        indexes.dedup();
        indexes
    }

    /// What it reads if each run gets the plan of another, drawn at random. A server caches one plan
    /// for a shape, and keeps it for any values with which it finds its first rows soon enough.
    pub(super) fn reads_with_cached_plans(&self, new: &[IndexId], pool: &Pool) -> Option<f64> {
        let indexes: Vec<&Index> =
            self.seen_with(new, pool).iter().map(|id| &pool[*id].index).collect();
        let mut weights_by_plan: BTreeMap<Vec<usize>, f64> = BTreeMap::new();
        for run in &self.runs {
            *weights_by_plan.entry(run.pricer.pick(&indexes)?.indexes).or_default() += run.weight;
        }
        let mut reads = 0.0;
        for (positions, weight) in weights_by_plan {
            let scanned: Vec<&Index> = positions.iter().map(|at| indexes[*at]).collect();
            for run in &self.runs {
                reads += run.pricer.pick(&scanned)?.price.reads * run.weight * weight;
            }
        }
        Some(reads / self.demand.asked)
    }

    /// What it takes once `new` exist beside the existing indexes. `None` if it would fail.
    pub(super) fn bill(&mut self, new: &[IndexId], pool: &Pool) -> Option<Bill> {
        let indexes = self.seen_with(new, pool);
        self.effort += new.len() / 2 + (self.runs.len() + 2) * indexes.len();
        if self.is_irregular {
            return self.planned_as_a_whole(indexes, pool);
        }
        let joinable = self.joinable(&indexes, pool);
        let groups = indexes.chunks(1).chain(joinable.as_deref());
        let offers: Vec<(&[IndexId], Offers)> =
            groups.map(|group| (group, self.offers_of(group, pool))).collect();
        let (mut bill, mut all) = (Bill::default(), Vec::new());
        for (position, run) in self.runs.iter().enumerate() {
            all.clear();
            for (group, offers) in &offers {
                all.extend(offers[position].iter().map(|offer| (*group, offer)));
            }
            match accepted(all.iter().copied()) {
                Some((group, offer)) => {
                    bill.add(offer.price(), run.weight);
                    (0..group.len())
                        .filter(|at| offer.scans(*at))
                        .for_each(|at| bill.note(group[at]));
                }
                None => bill.add(run.scan()?, run.weight * self.demand.scan_share),
            }
        }
        Some(bill)
    }

    /// Those of `new` that it would scan. Of several that look the same to it, that is the first.
    pub(super) fn new_indexes_used(&mut self, new: &[IndexId], pool: &Pool) -> Vec<IndexId> {
        let views = self.bill(new, pool).unwrap_or_default().indexes;
        let first_seen_as =
            |view| new.iter().copied().find(|id| self.view_of(*id, pool) == Some(view));
        views.into_iter().filter_map(first_seen_as).collect()
    }

    /// Those of the indexes of which one plan could scan several, for the branches of an `$or`.
    fn joinable(&self, indexes: &[IndexId], pool: &Pool) -> Option<Vec<IndexId>> {
        let serves = |id: &IndexId, branch: &Tests| {
            let index = &pool[*id].index;
            !index.is_plain() || index.paths().any(|key| branch.paths().any(|path| path == key))
        };
        let is_served =
            |or: &&Vec<Tests>| or.iter().all(|branch| indexes.iter().any(|id| serves(id, branch)));
        let branches: Vec<&Tests> =
            self.demand.terms.ors.iter().filter(is_served).flatten().collect();
        let serving =
            indexes.iter().copied().filter(|id| branches.iter().any(|branch| serves(id, branch)));
        Some(serving.take(Index::MAX_COUNT).collect::<Vec<_>>()).filter(|serving| serving.len() > 1)
    }

    fn offers_of(&mut self, group: &[IndexId], pool: &Pool) -> Offers {
        let known =
            if let [id] = group { self.offers.get(id) } else { self.joint_offers.get(group) };
        if let Some(known) = known {
            return known.clone();
        }
        self.effort += EFFORT_OF_A_PLAN * self.runs.len() * group.len();
        let indexes: Vec<&Index> = group.iter().map(|id| &pool[*id].index).collect();
        let offers: Offers =
            Rc::new(self.runs.iter().map(|run| run.pricer.offers(&indexes)).collect());
        if let [id] = group {
            self.offers.insert(*id, offers.clone());
        } else {
            self.joint_offers.insert(group.to_vec(), offers.clone());
        }
        offers
    }

    fn planned_as_a_whole(&mut self, ids: Vec<IndexId>, pool: &Pool) -> Option<Bill> {
        if let Some(known) = self.planned.get(&ids) {
            return known.clone();
        }
        self.effort += EFFORT_OF_A_PLAN * self.runs.len() * ids.len();
        let indexes: Vec<&Index> = ids.iter().map(|id| &pool[*id].index).collect();
        let picks: Option<Vec<_>> = self.runs.iter().map(|run| run.pricer.pick(&indexes)).collect();
        let bill = picks.map(|picks| {
            let mut bill = Bill::default();
            for (pick, run) in picks.into_iter().zip(&self.runs) {
                let share = if pick.indexes.is_empty() { self.demand.scan_share } else { 1.0 };
                bill.add(pick.price, run.weight * share);
                pick.indexes.into_iter().for_each(|position| bill.note(ids[position]));
            }
            bill
        });
        self.planned.insert(ids, bill.clone());
        bill
    }
}
