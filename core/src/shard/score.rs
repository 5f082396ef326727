//! Puts the keys in order.
//!
//! A key that the server refuses comes after all that it takes. Among the rest, the least sum of a
//! few costs wins. Each is a share from 0 to 1, times its weight.

use super::{
    ShardKeyCandidate, hazards, joins::Joins, key, subject::Subject, traffic::Trial,
    writes::Trouble,
};
use crate::{
    code::Code,
    finding::{Finding, Severity},
    model::looks_like_a_time_or_counter,
};

/// A cluster is as large as its largest shard allows, and no index or query can make up for that.
const DATA_WEIGHT: f64 = 2.0;
/// Inserts also count as operations. This is for the chunks that must then keep moving.
const INSERTS_WEIGHT: f64 = 0.5;
/// The newest rows are few, so a shard may seem to get this much over its share of them by chance.
const INSERTS_BY_CHANCE: f64 = 0.05;
/// For the data in values that can be neither split nor moved. It only gets worse as they grow.
const UNSPLITTABLE_WEIGHT: f64 = 0.5;
/// Once one unique index must go, the application has to check uniqueness, and a second adds little.
const COST_OF_A_REFUSAL: f64 = 0.05;
/// Any failing write or pipeline means a change to the application, however rare it is.
const COST_OF_A_FAILURE: f64 = 0.5;
/// For each kind of warning about writes, joins or values that cannot be split.
const COST_OF_A_WARNING: f64 = 0.05;
/// These only break ties, in favour of a short key, and of one that needs no index or resharding.
const COST_OF_A_FIELD: f64 = 0.03;
const COST_OF_AN_INDEX: f64 = 0.02;
const COST_OF_RESHARDING: f64 = 0.05;

pub(super) struct Score {
    pub refusals: Vec<Finding>,
    /// The mean share of the shards that an operation reaches.
    pub routing: f64,
    /// The share of the operations that the busiest shard takes part in.
    pub load: f64,
    pub data: f64,
    pub inserts: f64,
    pub breakage: f64,
    pub needs_index: bool,
    effort: f64,
}

impl Score {
    pub(super) fn of(
        trial: &Trial,
        findings: &[Finding],
        subject: &Subject,
        joins: &Joins,
    ) -> Score {
        let (key, operations) = (&trial.key, subject.operations() as f64);
        let even = 1.0 / subject.shards as f64;
        let visits = trial.visits.iter().copied();
        let on_one_value = trial.most_on_one_value() / operations;
        let grows = !key::starts_hashed(key) && looks_like_a_time_or_counter(&key.fields[0].0);
        let hottest = trial.balance.as_ref().and_then(|balance| balance.hottest_inserts());
        // With no sample, a value that most operations name is likely to hold most documents too.
        let largest =
            trial.balance.as_ref().map_or(on_one_value.max(even), |balance| balance.largest_shard);
        let hottest = hottest.unwrap_or(if grows { 1.0 } else { even });
        let unsplittable = trial.balance.as_ref().map_or(0.0, |balance| balance.unsplittable_share);
        let is_resharded = subject.current_key.is_some() && !subject.is_sharded_by(key);
        let needs_index = !subject.has_index_for(key);
        let joined: f64 = joins.scattered(key).iter().map(|shape| shape.count as f64).sum();
        Score {
            refusals: hazards::refusals(key, subject),
            routing: visits.clone().sum::<f64>() * even / operations,
            load: visits.fold(0.0, f64::max) / operations,
            data: DATA_WEIGHT * largest,
            inserts: INSERTS_WEIGHT * (hottest - even - INSERTS_BY_CHANCE).max(0.0),
            breakage: breakage(trial, findings, operations)
                + joined / (joined + operations)
                + UNSPLITTABLE_WEIGHT * unsplittable,
            needs_index,
            effort: COST_OF_A_FIELD * key.fields.len() as f64
                + COST_OF_AN_INDEX * f64::from(needs_index)
                + COST_OF_RESHARDING * f64::from(is_resharded),
        }
    }

    pub(super) fn sum(&self) -> f64 {
        self.routing + self.load + self.data + self.inserts + self.breakage + self.effort
    }

    /// An index can be dropped, but arrays in a field of the key are there to stay.
    pub(super) fn is_impossible(&self) -> bool {
        self.refusals.iter().any(|refusal| refusal.code == Code::ArrayKey)
    }

    pub(super) fn compare(&self, other: &Score) -> std::cmp::Ordering {
        let standing = |score: &Score| (score.is_impossible(), !score.refusals.is_empty());
        standing(self).cmp(&standing(other)).then(self.sum().total_cmp(&other.sum()))
    }
}

fn breakage(trial: &Trial, findings: &[Finding], operations: f64) -> f64 {
    let cost_of = |finding: &Finding| match finding.severity {
        Severity::Error if finding.code == Code::UniqueNotShardable => COST_OF_A_REFUSAL,
        Severity::Error => COST_OF_A_FAILURE,
        Severity::Warning => COST_OF_A_WARNING,
        _ => 0.0,
    };
    // What it costs to look on several shards is in the routing.
    let troubled =
        trial.troubles.iter().filter(|(trouble, _)| **trouble != Trouble::LooksEverywhere);
    let troubled: f64 = troubled.flat_map(|(_, shapes)| shapes.values()).sum();
    findings.iter().map(cost_of).sum::<f64>() + troubled / operations
}

/// A candidate with its score.
pub(super) struct Scored {
    pub candidate: ShardKeyCandidate,
    pub score: Score,
}
