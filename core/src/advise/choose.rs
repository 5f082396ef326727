//! Chooses the new indexes of one collection.

use std::{cell::RefCell, collections::HashMap};

use bson::Document;

use super::{Facts, demand::Demand, share};
use crate::{
    index::{Collation, Index, same_collation},
    plan::Need,
    value,
    workload::Shape,
};

/// Only this many of a collection's costliest needs shape its indexes. The rest use what fits.
const MAX_NEEDS: usize = 300;
/// How much more than ideal a collection's queries may read, if that saves whole indexes.
const TOLERANCE: f64 = 0.1;

/// A new index, and the positions of the demands that it serves.
pub(super) struct Choice {
    pub index: Index,
    pub demands: Vec<usize>,
}

pub(super) struct Chooser<'a> {
    facts: &'a Facts,
    demands: &'a [Demand<'a>],
    /// How many documents match one value of these paths, where the log shows it.
    logged: Vec<(Vec<String>, f64)>,
    rows: RefCell<HashMap<Vec<String>, Option<f64>>>,
}

impl<'a> Chooser<'a> {
    /// `demands` are in order of importance.
    pub(super) fn new(
        facts: &'a Facts,
        shapes: &[&Shape],
        demands: &'a [Demand<'a>],
    ) -> Chooser<'a> {
        let observed = |shape: &&Shape| {
            let query = &shape.example;
            let is_plain =
                query.filter.keys().all(|it| crate::query::pinned(&query.filter, it).is_some());
            let is_uncut = query
                .limit
                .is_none_or(|limit| shape.returned < limit.saturating_mul(shape.count) / 2);
            let mut paths: Vec<String> = query.filter.keys().cloned().collect();
            paths.sort();
            (is_plain
                && is_uncut
                && shape.returns_matches()
                && shape.returned > 0
                && !paths.is_empty())
            .then(|| (paths, shape.returned as f64 / shape.count as f64))
        };
        Chooser {
            facts,
            demands,
            logged: shapes.iter().filter_map(observed).take(MAX_NEEDS).collect(),
            rows: RefCell::default(),
        }
    }

    /// At most how many documents match one value of these paths.
    fn rows<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Option<f64> {
        let mut paths: Vec<String> = paths.map(str::to_owned).collect();
        paths.sort();
        *self.rows.borrow_mut().entry(paths).or_insert_with_key(|paths| {
            let sampled = self
                .facts
                .share_equal(&Vec::from_iter(paths.iter().map(String::as_str)))
                .zip(self.facts.count);
            let logged = self
                .logged
                .iter()
                .filter(|(known, _)| known.iter().all(|it| paths.contains(it)))
                .map(|it| it.1)
                .reduce(f64::min);
            sampled
                .map(|(share, count)| share * count as f64)
                .into_iter()
                .chain(logged)
                .reduce(f64::max)
        })
    }

    /// What the demand's runs would read through an index of their own.
    fn ideal(&self, demand: &Demand) -> f64 {
        demand.shape.returned.max(demand.shape.count) as f64
    }

    /// How much more they would read through `index`, or `None` if that is unknown or it is no use.
    fn excess(&self, demand: &Demand, index: &Index) -> Option<f64> {
        let (Demand { need, shape, .. }, facts) = (demand, self.facts);
        let inherited = facts.collation();
        let wanted = demand.collation.as_ref().or(inherited).and_then(Collation::unless_simple);
        let is_new = !facts.indexes.iter().any(|it| std::ptr::eq(it, index));
        let collation =
            if is_new && index.options.collation.is_none() { inherited } else { index.collation() };
        let is_array = |path: &str| value::within_any(path, &facts.array_paths);
        let multiplies =
            index.paths().any(|path| is_array(path) && !need.paths().any(|it| it == path));
        if !index.is_whole()
            || !index.is_plain()
            || multiplies
            || !same_collation(collation, wanted)
        {
            return None;
        }
        let (equal, sorts, _) = need.followed_by(index);
        if need.is_met_by(index) {
            return Some(0.0);
        }
        if equal == 0
            || index.paths().take(equal).any(|path| need.listed.iter().any(|it| it == path))
        {
            return None;
        }
        let rows = self.rows(index.paths().take(equal))?;
        let stops_early =
            shape.fills_limit() && sorts && need.range.is_empty() && need.listed.is_empty();
        let wanted = self
            .rows(need.equal.iter().map(String::as_str))
            .filter(|_| stops_early && facts.count.is_some());
        let all = rows * shape.count as f64;
        let read = wanted.map_or(all, |wanted| all.min(self.ideal(demand) * rows / wanted));
        let seen = if shape.used_indexes().any(|it| it.fields == index.fields) {
            shape.wasted() as f64
        } else {
            0.0
        };
        (sorts || rows <= 2.0).then(|| (read - self.ideal(demand)).max(seen))
    }

    fn best<'i>(
        &self,
        demand: &Demand,
        indexes: impl Iterator<Item = (usize, &'i Index)>,
    ) -> Option<(usize, f64)> {
        indexes
            .filter_map(|(at, index)| Some((at, self.excess(demand, index)?)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn packed(&self) -> Vec<Index> {
        let mut by_collation: Vec<(Option<&Document>, Vec<&Need>)> = Vec::new();
        let mut uses: HashMap<&str, f64> = HashMap::new();
        for demand in self.demands {
            demand.need.equal.iter().for_each(|path| *uses.entry(path).or_default() += 1.0);
            if by_collation.iter().map(|it| it.1.len()).sum::<usize>() == MAX_NEEDS {
                continue;
            }
            let collation = demand.collation.as_ref();
            match by_collation.iter_mut().find(|it| same_collation(it.0, collation)) {
                Some((_, needs)) if needs.contains(&&demand.need) => {}
                Some((_, needs)) => needs.push(&demand.need),
                None => by_collation.push((collation, vec![&demand.need])),
            }
        }
        // The field that more shapes test comes first, as it is the likelier to serve the next one.
        let rank = |path: &str| {
            -uses.get(path).copied().unwrap_or(0.0)
                + self.facts.share_equal(&[path]).unwrap_or(1.0) / 2.0
        };
        let pack = |(collation, needs): &(Option<&Document>, Vec<&Need>)| -> Vec<Index> {
            let indexes = share::pack(needs, &self.facts.array_paths, rank).into_iter();
            indexes
                .map(|index| match collation {
                    Some(stated) => index.with_collation(Collation::of((*stated).clone())),
                    None => index,
                })
                .collect()
        };
        by_collation.iter().flat_map(pack).collect()
    }

    /// The indexes that serve the demands, less any whose work the others can take on cheaply.
    pub(super) fn choose(&self) -> Vec<Choice> {
        let mut choices: Vec<Choice> =
            self.packed().into_iter().map(|index| Choice { index, demands: Vec::new() }).collect();
        for (at, demand) in self.demands.iter().enumerate() {
            let fits = |it: &&mut Choice| {
                demand.need.is_met_by(&it.index) && self.excess(demand, &it.index).is_some()
            };
            choices.iter_mut().find(fits).into_iter().for_each(|choice| choice.demands.push(at));
        }
        let mut allowance = TOLERANCE * self.demands.iter().map(|it| self.ideal(it)).sum::<f64>();
        choices.sort_by_key(|choice| choice.demands.first().copied().unwrap_or(usize::MAX));
        choices.truncate(Index::MAX_COUNT);
        let mut spent = vec![0.0; self.demands.len()];
        loop {
            let moves = |spare: usize| {
                let others = choices
                    .iter()
                    .map(|it| &it.index)
                    .chain(&self.facts.indexes)
                    .enumerate()
                    .filter(move |it| it.0 != spare);
                let moved = choices[spare].demands.iter().map(|at| {
                    self.best(&self.demands[*at], others.clone())
                        .map(|(to, excess)| (*at, to, excess))
                });
                let moved: Vec<(usize, usize, f64)> = moved.collect::<Option<_>>()?;
                Some((moved.iter().map(|it| it.2 - spent[it.0]).sum::<f64>(), spare, moved))
            };
            let cheapest = (0..choices.len()).filter_map(moves).min_by(|a, b| a.0.total_cmp(&b.0));
            let Some((cost, spare, moved)) = cheapest.filter(|it| it.0 <= allowance) else {
                return choices;
            };
            allowance -= cost;
            for (at, to, excess) in moved {
                spent[at] = excess;
                choices.get_mut(to).into_iter().for_each(|choice| choice.demands.push(at));
            }
            choices.remove(spare);
        }
    }
}
