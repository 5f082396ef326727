//! Says in a sentence why the first key beats the second.

use super::{ShardKeyCandidate, score::Scored};
use crate::{
    finding::{Finding, Severity},
    report::percent,
    syntax::print_document,
};

/// A smaller gain in a cost, or a smaller gap between two shares, is not given as a reason.
const LEAST_GAIN: f64 = 0.02;
const LEAST_GAP: f64 = 0.03;
/// A key that only a unique index rules out is named if it would cost this much less.
const WORTH_AN_INDEX: f64 = 0.1;

/// The keys are in order.
pub(super) fn reason(ranked: &[Scored]) -> String {
    let (first, second) = match ranked {
        [] => return String::new(),
        [first, ..] if let Some(refusal) = first.score.refusals.first() => {
            return format!(
                "No key here can be used as the collection stands, not even the best, {}: {}.",
                shown(first),
                refusal.message
            );
        }
        [only] => return format!("{} is the only key that was judged.", shown(only)),
        [first, second, ..] => (first, second),
    };
    let why = match advantage(first, second).or_else(|| convenience(first, second)) {
        Some(words) => format!("because {words}"),
        None => "only narrowly, so either would do".into(),
    };
    let is_better = |other: &&Scored| {
        !other.score.is_impossible() && other.score.sum() + WORTH_AN_INDEX < first.score.sum()
    };
    let ruled_out = match ranked.iter().find(is_better) {
        Some(better) if second.score.refusals.is_empty() => {
            format!("; {} would beat both, but for a unique index", shown(better))
        }
        _ => String::new(),
    };
    format!("{} beats {} {why}{ruled_out}.", shown(first), shown(second))
}

fn shown(scored: &Scored) -> String {
    print_document(&scored.candidate.key)
}

/// The cost in which the first gains most over the second, in words.
fn advantage(first: &Scored, second: &Scored) -> Option<String> {
    if let Some(refusal) = second.score.refusals.first() {
        return Some(format!("the server refuses the second: {}", refusal.message));
    }
    let (ours, theirs) = (&first.candidate, &second.candidate);
    // In `words`, a `#` stands for the first's share.
    let lower = |words: &str, share: fn(&ShardKeyCandidate) -> Option<f64>| {
        let (ours, theirs) = (share(ours)?, share(theirs)?);
        (theirs - ours >= LEAST_GAP).then(|| against(words, ours, theirs))
    };
    let unjudged = |words: &str| ours.largest_shard.is_none().then(|| words.to_owned());
    let routing = if ours.single_shard - theirs.single_shard >= LEAST_GAP {
        let words = "it sends # of the operations to one shard";
        Some(against(words, ours.single_shard, theirs.single_shard))
    } else {
        lower("it sends # of the operations to every shard", |key| Some(key.all_shards))
    };
    let load = lower("its busiest shard does # of the work", |key| key.busiest_shard);
    let data = lower("its largest shard holds # of the data", |key| key.largest_shard)
        .or(unjudged("the log's operations spread over more of its values"));
    let inserts = lower("at most # of the inserts go to one shard", |key| key.hottest_inserts)
        .or(unjudged("the second starts with what looks like a time or a counter"));
    let is_new =
        |finding: &&Finding| !ours.findings.iter().any(|own| own.message == finding.message);
    let harm = theirs.findings.iter().find(is_new).filter(|found| found.severity != Severity::Info);
    let (a, b) = (&first.score, &second.score);
    let gains = [
        (b.routing - a.routing, routing),
        (b.load - a.load, load),
        (b.data - a.data, data),
        (b.inserts - a.inserts, inserts),
        (b.breakage - a.breakage, harm.map(|harm| format!("under the second, {}", harm.message))),
    ];
    let worded = gains.into_iter().filter(|(gain, words)| *gain > LEAST_GAIN && words.is_some());
    worded.max_by(|(a, _), (b, _)| a.total_cmp(b))?.1
}

fn against(words: &str, ours: f64, theirs: f64) -> String {
    format!("{}, against {}", words.replace('#', &percent(ours)), percent(theirs))
}

/// What breaks a tie.
fn convenience(first: &Scored, second: &Scored) -> Option<String> {
    let words = if first.candidate.is_current {
        "it does about as well, and needs no resharding"
    } else if first.candidate.key.len() < second.candidate.key.len() {
        "it does about as well with fewer fields"
    } else if !first.score.needs_index && second.score.needs_index {
        "it does about as well, and has its index already"
    } else {
        return None;
    };
    Some(words.into())
}
