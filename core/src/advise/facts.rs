//! What is known of one collection apart from its queries, and what its queries add to that.

use std::{collections::HashMap, sync::Arc};

use bson::{Bson, Document};

use super::{arrays::tested_as_arrays, demand::Demand, design::Design, series, terms::ascending};
use crate::{
    index::{Collation, Index, same_collation},
    job::IndexUses,
    stats::Sample,
    target::Version,
    value,
    workload::{TimeSeries, Writes},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub indexes: Vec<Index>,
    /// Whether `indexes` is the whole list, and not just those that a log happened to name.
    pub is_complete: bool,
    pub shard_key: Option<Index>,
    pub version: Version,
    pub array_paths: Vec<String>,
    /// The paths at which a server has found no array in any document.
    pub paths_without_arrays: Vec<String>,
    pub sample: Option<Arc<Sample>>,
    pub sizes: HashMap<String, u64>,
    /// It is empty unless a server has counted them.
    pub uses: IndexUses,
    /// The names of the indexes that may be unfinished, and so must replace no other.
    pub unsure: Vec<String>,
    /// The names of the indexes that the workload hints.
    pub hinted: Vec<String>,
    /// By the server's own count, since it started.
    pub writes_per_second: Option<f64>,
    pub is_view: bool,
    pub time_series: Option<TimeSeries>,
    /// Whether the default collation is only what a shard's log suggests.
    pub is_collation_inferred: bool,
}

impl Facts {
    pub(crate) fn of(indexes: Vec<Index>) -> Facts {
        Facts { indexes, is_complete: true, ..Facts::default() }
    }

    /// The collection's default collation.
    pub(crate) fn collation(&self) -> Option<&Document> {
        Index::default_collation(&self.indexes)
    }

    pub(super) fn add_sample(&mut self, sample: Arc<Sample>) {
        if !self.is_complete {
            (self.indexes, self.is_complete) = (sample.indexes.clone(), true);
        }
        self.version = sample.version;
        self.shard_key = self.shard_key.take().or(sample.shard_key.clone());
        self.array_paths.extend_from_slice(&sample.array_paths);
        self.sample = Some(sample);
    }

    pub(super) fn learn_from(&mut self, demands: &[Demand], writes: Option<&Writes>) {
        self.array_paths.extend(tested_as_arrays(demands));
        self.array_paths
            .extend(writes.into_iter().flat_map(|writes| writes.array_paths.iter().cloned()));
        self.array_paths.sort();
        self.array_paths.dedup();
        if self.time_series.is_none() {
            self.time_series = demands.iter().find_map(|demand| demand.shape.time_series.clone());
        }
        if !self.indexes.iter().any(Index::is_id) {
            let collation = collation_added_by_mongos(demands).filter(|_| !self.is_complete);
            self.is_collation_inferred = collation.is_some();
            self.indexes.push(collation.into_iter().fold(Index::id(), Index::with_collation));
        }
        if !self.is_complete {
            self.add_indexes_in_use(demands);
        }
        let hints: Vec<&Bson> =
            demands.iter().filter_map(|demand| demand.runs[0].query.hint.as_ref()).collect();
        let is_hinted = |index: &&Index| {
            hints.iter().any(|hint| {
                hint.as_str() == Some(&index.name) || value::equal(hint, &index.key().into())
            })
        };
        self.hinted =
            self.indexes.iter().filter(is_hinted).map(|index| index.name.clone()).collect();
    }

    fn add_indexes_in_use(&mut self, demands: &[Demand]) {
        for demand in demands {
            let mut used: Vec<Index> =
                demand.runs.iter().flat_map(|run| run.used_indexes(demand.shape)).collect();
            used.extend(index_behind_join(demand));
            for mut index in used {
                if let Some(series) = &self.time_series {
                    index = series::in_own_names(series, index);
                }
                // The log shows only the keys. An index that served a collated query has its collation.
                let collation = demand.runs[0].query.collation.as_ref().or(self.collation());
                index.options.collation =
                    collation.and_then(Collation::unless_simple).cloned().map(Collation::of);
                let is_known = self
                    .indexes
                    .iter()
                    .any(|known| known.holds_same(&index) || known.is_id() && index.is_id());
                if !is_known && self.indexes.len() < Index::MAX_COUNT {
                    let index = index.named_apart(self.indexes.iter());
                    self.indexes.push(index);
                }
            }
        }
    }
}

/// A log names no index of a join, but keys that the pipeline's own plan cannot have read show one.
fn index_behind_join(demand: &Demand) -> Option<Index> {
    let equal = &demand.terms.own.equal;
    let is_indexed = demand
        .runs
        .iter()
        .all(|run| run.keys > 0 && (run.plan == "COLLSCAN" || run.documents <= run.keys));
    (demand.is_joined() && is_indexed && !equal.is_empty())
        .then(|| Design::on(ascending(equal), None).index(&[]))
}

/// A mongos writes a collection's default collation into each aggregation that states none, and
/// leaves a `find` as it is. So one that all aggregations have, and nothing else, is the default.
fn collation_added_by_mongos(demands: &[Demand]) -> Option<Collation> {
    let mut found: Option<&Document> = None;
    for demand in demands.iter().filter(|demand| demand.shape.is_from_shard && !demand.is_joined())
    {
        let query = &demand.runs[0].query;
        let stated = query.collation.as_ref().and_then(Collation::unless_simple);
        if query.operation == "aggregate" {
            if found.is_some() && !same_collation(found, stated) {
                return None;
            }
            found = Some(stated?);
        } else if stated.is_some() {
            return None;
        }
    }
    let mut collation = found?.clone();
    collation.remove("version");
    Some(Collation::of(collation))
}
