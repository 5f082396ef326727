//! The indexes that a collection could do without.

use bson::DateTime;

use super::{DropIndex, ledger::Ledger, shell};
use crate::{
    code::Code,
    finding::counted,
    index::{Index, Needs, redundant_among},
    syntax::iso,
    target::Namespace,
};

const DAY_MILLIS: i64 = 86_400_000;
/// The operators that a text or geo index serves. No prediction covers those indexes.
const TEXT_AND_GEO: [&str; 7] =
    ["$text", "$geoWithin", "$within", "$geoIntersects", "$geoNear", "$near", "$nearSphere"];

/// The existing indexes that are redundant once `created` exist, or that nothing uses.
pub(super) fn drops(
    namespace: &Namespace,
    ledger: &Ledger,
    created: &[Index],
    now: Option<DateTime>,
) -> Vec<DropIndex> {
    let facts = ledger.pool.facts;
    let hinted = &facts.hinted;
    let is_needed = |index: &Index| {
        index.is_id()
            || index.options.unique
            || index.options.prepare_unique
            || index.ttl().is_some()
            || hinted.contains(&index.name)
            || facts.shard_key.as_ref().is_some_and(|key| index.supports(key))
    };
    let mut idle: Vec<(&Index, DateTime)> = (facts.unused.iter())
        .filter_map(|(name, since)| {
            Some((facts.indexes.iter().find(|it| it.name == *name && !is_needed(it))?, *since))
        })
        .collect();
    for line in &ledger.lines {
        let is_special = line.demand().uses_any(&TEXT_AND_GEO);
        let is_used = |index: &Index| {
            line.before.indexes.iter().any(|id| ledger.pool[*id].index.name == index.name)
        };
        idle.retain(|(index, _)| !is_used(index) && (index.is_plain() || !is_special));
    }
    // An index that is to go cannot stand in for another.
    let staying: Vec<Index> = facts
        .indexes
        .iter()
        .filter(|it| !idle.iter().any(|(idle, _)| idle.name == it.name))
        .chain(created)
        .cloned()
        .collect();
    let needs =
        Needs { shard_key: facts.shard_key.as_ref(), array_paths: &facts.array_paths, hinted };
    let is_new = |index: &Index| created.iter().any(|it| it.name == index.name);
    let advice = |index: &Index, code, reason| DropIndex {
        namespace: namespace.clone(),
        name: index.name.clone(),
        code,
        reason,
        bytes: facts.sizes.get(&index.name).copied(),
        hide: shell::by_name(namespace, "hideIndex", index),
        command: shell::by_name(namespace, "dropIndex", index),
    };
    let redundant = redundant_among(&staying, &needs)
        .into_iter()
        .filter(|(short, long)| !is_new(short) && !facts.unsure.contains(&long.name))
        .map(|(short, long)| {
            advice(
                short,
                Code::RedundantIndex,
                format!(
                    "{}{} does all that it does",
                    long.name,
                    if is_new(long) { ", once built," } else { "" }
                ),
            )
        });
    let unused = idle
        .iter()
        .map(|(index, since)| advice(index, Code::UnusedIndex, unused_since(*since, now)));
    redundant.chain(unused).collect()
}

fn unused_since(since: DateTime, now: Option<DateTime>) -> String {
    let millis =
        now.map_or(0, |now| now.timestamp_millis().saturating_sub(since.timestamp_millis()).max(0));
    let units = [(DAY_MILLIS, "day"), (3_600_000, "hour"), (60_000, "minute")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| millis >= *size).unwrap_or((1000, "second"));
    let caution =
        if millis < 7 * DAY_MILLIS { ", which is too short a time to be sure" } else { "" };
    format!(
        "unused on this server for {}, since {}{caution}",
        counted((millis / size) as u64, unit),
        iso(since).unwrap_or_default()
    )
}
