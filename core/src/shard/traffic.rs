//! Routes all of a workload's operations under each key, and adds up where they go.

use std::collections::BTreeMap;

use super::{
    RoutedShape,
    balance::Balance,
    bounds::Routable,
    key,
    layout::Layout,
    route::{Reach, Routed, route},
    subject::Subject,
    writes::{Trouble, Write},
};
use crate::{
    index::Index,
    query::{self, Conjunction},
    syntax::print,
    workload::{Run, Shape},
};

/// Numbers of operations, by how far they reach.
#[derive(Clone, Copy, Default)]
pub(super) struct Reaches {
    pub one: f64,
    pub several: f64,
    pub all: f64,
}

impl Reaches {
    fn add(&mut self, reach: Reach, operations: f64) {
        match reach {
            Reach::One => self.one += operations,
            Reach::Several => self.several += operations,
            Reach::All => self.all += operations,
        }
    }

    pub(super) fn shares(self) -> Reaches {
        let total = self.one + self.several + self.all;
        Reaches { one: self.one / total, several: self.several / total, all: self.all / total }
    }
}

/// One key, and what is found of it.
pub(super) struct Trial<'a> {
    pub key: Index,
    pub balance: Option<Balance>,
    /// The layout of a hashed key that has no sample.
    assumed: Option<Layout>,
    pub reaches: Reaches,
    pub shapes: Vec<RoutedShape>,
    /// The operations that each shard takes part in.
    pub visits: Vec<f64>,
    /// With no sample: the operations that name each value of the first field.
    by_first_value: BTreeMap<String, f64>,
    /// The operations of each shape that meet each trouble.
    pub troubles: BTreeMap<Trouble, BTreeMap<&'a str, f64>>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(key: Index, balance: Option<Balance>, shards: usize) -> Trial<'a> {
        Trial {
            assumed: key::starts_hashed(&key).then(|| Layout::of_hashes(&key, shards)),
            key,
            balance,
            reaches: Reaches::default(),
            shapes: Vec::new(),
            visits: vec![0.0; shards],
            by_first_value: BTreeMap::new(),
            troubles: BTreeMap::new(),
        }
    }

    fn layout(&self) -> Option<&Layout> {
        self.balance.as_ref().map(|balance| &balance.layout).or(self.assumed.as_ref())
    }

    /// The operations that name the most asked value of the first field. It is 0 with a sample.
    pub(super) fn most_on_one_value(&self) -> f64 {
        self.by_first_value.values().copied().fold(0.0, f64::max)
    }

    fn add(&mut self, operation: &Operation<'_, 'a>, subject: &Subject) -> Reach {
        let Operation { run, filter, weight, .. } = *operation;
        let mut routed = route(filter, &self.key, self.layout());
        if let (Some(write), Some(filter)) = (Write::of(run), filter) {
            if routed.reach != Reach::One && write.is_routed_by_replacement(filter, subject.version)
            {
                routed = Routed::TO_ANY_ONE;
            }
            for trouble in write.troubles(filter, &self.key, routed.reach, subject.version) {
                let shapes = self.troubles.entry(trouble).or_default();
                *shapes.entry(&operation.shape.description).or_default() += weight;
            }
        }
        // Of two shards, several are all.
        if routed.reach == Reach::Several && subject.shards == 2 {
            routed.reach = Reach::All;
        }
        self.visit(&routed, weight);
        if self.balance.is_none()
            && let Some(value) = query::pinned(&run.query.filter, &self.key.fields[0].0)
        {
            *self.by_first_value.entry(print(value)).or_default() += weight;
        }
        routed.reach
    }

    /// Shards that are not known are taken to be any, and several of them to be half.
    fn visit(&mut self, routed: &Routed, operations: f64) {
        self.reaches.add(routed.reach, operations);
        if routed.shards.is_empty() {
            let chance = match routed.reach {
                Reach::One => 1.0 / self.visits.len() as f64,
                Reach::Several => 0.5,
                Reach::All => 1.0,
            };
            self.visits.iter_mut().for_each(|visits| *visits += chance * operations);
        }
        routed.shards.iter().for_each(|shard| self.visits[*shard] += operations);
    }

    /// A log does not show the inserted documents. Each is taken to fall as the newest sampled ones do.
    fn add_inserts(&mut self, commands: u64, documents_each: f64) {
        let even = vec![1.0 / self.visits.len() as f64; self.visits.len()];
        let trend = self.balance.as_ref().and_then(|balance| balance.trend.as_ref());
        let chances = trend.map_or(even, |trend| trend.inserts.clone());
        let is_reached = |chance: &f64| 1.0 - (1.0 - chance).max(0.0).powf(documents_each);
        let on_one: f64 = chances.iter().map(|chance| chance.powf(documents_each)).sum();
        // The chances sum to 1 only nearly.
        let on_one = if documents_each <= 1.0 { 1.0 } else { on_one.min(1.0) };
        let on_all =
            if chances.len() == 2 { 1.0 } else { chances.iter().map(is_reached).product() };
        let on_all =
            if documents_each < chances.len() as f64 { 0.0 } else { on_all.min(1.0 - on_one) };
        let commands = commands as f64;
        self.reaches.one += commands * on_one;
        self.reaches.all += commands * on_all;
        self.reaches.several += commands * (1.0 - on_one - on_all).max(0.0);
        for (visits, chance) in self.visits.iter_mut().zip(&chances) {
            *visits += commands * is_reached(chance);
        }
    }
}

#[derive(Clone, Copy)]
struct Operation<'r, 'a> {
    shape: &'a Shape,
    run: &'r Run,
    filter: Option<&'r Routable<'r>>,
    /// How many operations of the log it stands for.
    weight: f64,
}

/// Each run is parsed once, and routed under every key.
pub(super) fn route_all<'a>(subject: &Subject<'a>, trials: &mut [Trial<'a>]) {
    let (queries, is_collated) = (subject.queries(), subject.has_default_collation());
    for shape in &subject.shapes {
        let (runs, weight) = subject.runs_of(shape, queries);
        let mut of_shape = vec![Reaches::default(); trials.len()];
        for run in &runs {
            let filter = Conjunction::of(&run.query.filter).ok();
            let filter = filter
                .as_ref()
                .map(|filter| Routable::of(filter, &run.query, is_collated, subject.version));
            let operation = Operation { shape, run, filter: filter.as_ref(), weight };
            for (trial, reaches) in trials.iter_mut().zip(&mut of_shape) {
                reaches.add(trial.add(&operation, subject), weight);
            }
        }
        for (trial, shares) in trials.iter_mut().zip(of_shape.into_iter().map(Reaches::shares)) {
            trial.shapes.push(RoutedShape {
                shape: shape.description.clone(),
                runs: shape.count,
                single_shard: shares.one,
                multi_shard: shares.several,
                all_shards: shares.all,
            });
        }
    }
    let writes = &subject.writes;
    for trial in trials {
        trial.add_inserts(writes.inserts - writes.batches, 1.0);
        trial.add_inserts(writes.batches, writes.batched as f64 / writes.batches.max(1) as f64);
        trial.shapes.sort_by_key(|shape| std::cmp::Reverse(shape.runs));
    }
}
