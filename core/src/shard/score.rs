//! Puts the keys in order, and says why the first beats the second.
//!
//! A key that the server refuses comes after all that it takes. Among the rest, the least sum of a
//! few costs wins. Each is a share from 0 to 1, times its weight.

use super::{
    ShardKeyCandidate, hazards, joins::Joins, key, subject::Subject, traffic::Trial,
    writes::Trouble,
};
use crate::{
    finding::{Finding, Severity},
    model::looks_like_a_time_or_counter,
    report::percent,
};

/// A cluster is as large as its largest shard allows, and no index or query can make up for that.
const DATA_WEIGHT: f64 = 2.0;
/// Inserts also count as operations. This is for the chunks that must then keep moving.
const INSERTS_WEIGHT: f64 = 0.5;
/// Any failing write or pipeline means a change to the application, however rare it is.
const COST_OF_A_FAILURE: f64 = 0.5;
/// For each kind of warning about writes, joins or values that cannot be split.
const COST_OF_A_WARNING: f64 = 0.05;
/// These only break ties, in favour of a short key, and of the one that needs no resharding.
const COST_OF_A_FIELD: f64 = 0.02;
const COST_OF_RESHARDING: f64 = 0.05;

pub(super) struct Score {
    pub refusals: Vec<Finding>,
    /// The mean share of the shards that an operation reaches, and the busiest one's of the operations.
    routing: f64,
    load: f64,
    data: f64,
    inserts: f64,
    breakage: f64,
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
        let is_resharded = subject.current_key.as_ref().is_some_and(|now| now.fields != key.fields);
        let joined: f64 = joins.scattered(key).iter().map(|shape| shape.count as f64).sum();
        Score {
            refusals: hazards::refusals(key, subject),
            routing: visits.clone().sum::<f64>() * even / operations,
            load: visits.fold(0.0, f64::max) / operations,
            data: DATA_WEIGHT * largest,
            inserts: INSERTS_WEIGHT * hottest.unwrap_or(if grows { 1.0 } else { even }),
            breakage: breakage(trial, findings, operations) + joined / (joined + operations),
            effort: COST_OF_A_FIELD * key.fields.len() as f64
                + COST_OF_RESHARDING * f64::from(is_resharded),
        }
    }

    fn sum(&self) -> f64 {
        self.routing + self.load + self.data + self.inserts + self.breakage + self.effort
    }

    pub(super) fn compare(&self, other: &Score) -> std::cmp::Ordering {
        let by_refusals = self.refusals.len().cmp(&other.refusals.len());
        by_refusals.then(self.sum().total_cmp(&other.sum()))
    }
}

fn breakage(trial: &Trial, findings: &[Finding], operations: f64) -> f64 {
    let cost_of = |finding: &Finding| match finding.severity {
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

/// One sentence on the best of the keys, which are in order.
pub(super) fn reason(ranked: &[Scored]) -> String {
    let shown = |scored: &Scored| crate::syntax::print_document(&scored.candidate.key);
    match ranked {
        [] => String::new(),
        [first, ..] if let Some(refusal) = first.score.refusals.first() => {
            format!(
                "No key here can be used as the collection stands. Under {}, the nearest, {}.",
                shown(first),
                refusal.message
            )
        }
        [only] => format!("{} is the only key that was judged.", shown(only)),
        [first, second, ..] => format!(
            "{} beats {} because {}.",
            shown(first),
            shown(second),
            advantage(first, second)
        ),
    }
}

/// The cost in which the first gains most over the second, in words.
fn advantage(first: &Scored, second: &Scored) -> String {
    if let Some(refusal) = second.score.refusals.first() {
        return format!("the server refuses the second: {}", refusal.message);
    }
    let (ours, theirs) = (&first.candidate, &second.candidate);
    let against = |what: &str, share: fn(&ShardKeyCandidate) -> Option<f64>| {
        let (ours, theirs) = (percent(share(ours)?), percent(share(theirs)?));
        (ours != theirs).then(|| format!("{}, against {theirs}", what.replace('#', &ours)))
    };
    let is_new =
        |finding: &&Finding| !ours.findings.iter().any(|own| own.message == finding.message);
    let harm = theirs.findings.iter().find(is_new).filter(|found| found.severity != Severity::Info);
    let routing = if ours.single_shard > theirs.single_shard {
        against("it sends # of the operations to one shard", |key| Some(key.single_shard))
    } else {
        against("it sends # of the operations to every shard", |key| Some(key.all_shards))
    };
    let unjudged = |what: &str| ours.largest_shard.is_none().then(|| what.to_owned());
    let (a, b) = (&first.score, &second.score);
    let gains = [
        (b.routing - a.routing, routing),
        (
            b.load - a.load,
            against("its busiest shard does # of the work", |key| key.busiest_shard)
                .filter(|_| ours.busiest_shard < theirs.busiest_shard),
        ),
        (
            b.data - a.data,
            against("its largest shard holds # of the data", |key| key.largest_shard)
                .or(unjudged("the log's operations spread over more of its values")),
        ),
        (
            b.inserts - a.inserts,
            against("at most # of the inserts go to one shard", |key| key.hottest_inserts)
                .or(unjudged("the second starts with what looks like a time or a counter")),
        ),
        (
            b.breakage - a.breakage,
            harm.map(|finding| format!("under the second, {}", finding.message)),
        ),
    ];
    let worded = gains.into_iter().filter(|(gain, _)| *gain > COST_OF_A_FIELD);
    let largest =
        worded.filter_map(|(gain, words)| Some((gain, words?))).max_by(|a, b| a.0.total_cmp(&b.0));
    match largest {
        Some((_, words)) => words,
        None if ours.is_current => "it does about as well, and needs no resharding".into(),
        None if ours.key.len() < theirs.key.len() => {
            "it does about as well with fewer fields".into()
        }
        None => "of small differences only, so either would do".into(),
    }
}
