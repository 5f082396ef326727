//! The indexes that a collection could do without.

use bson::{Bson, DateTime};

use super::{DropIndex, Facts, shell};
use crate::{
    code::Code,
    finding::{Finding, counted, finding},
    index::{Index, Needs, redundant_among},
    syntax::iso,
    target::Namespace,
    value,
    workload::Shape,
};

const DAY_MILLIS: i64 = 86_400_000;
/// The operators that a text or geo index serves. No prediction covers those indexes.
const TEXT_AND_GEO: [&str; 7] =
    ["$text", "$geoWithin", "$within", "$geoIntersects", "$geoNear", "$near", "$nearSphere"];

/// The existing indexes that are redundant once `created` exist, or that nothing uses.
pub(super) fn drops(
    namespace: &Namespace,
    facts: &Facts,
    shapes: &[&Shape],
    created: &[Index],
    now: Option<DateTime>,
) -> Vec<DropIndex> {
    let names = |hint: &Bson, index: &Index| {
        hint.as_str() == Some(&index.name) || value::equal(hint, &index.key().into())
    };
    let hints: Vec<&Bson> = shapes.iter().filter_map(|it| it.example.hint.as_ref()).collect();
    let hinted: Vec<String> = facts
        .indexes
        .iter()
        .filter(|it| hints.iter().any(|hint| names(hint, it)))
        .map(|it| it.name.clone())
        .collect();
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
    for shape in shapes {
        if !idle.is_empty() {
            let usable = shape.usable(&facts.indexes, &facts.array_paths);
            let is_special = shape.uses_any(&TEXT_AND_GEO);
            idle.retain(|(index, _)| {
                !usable.iter().any(|it| it.name == index.name) && (index.is_plain() || !is_special)
            });
        }
    }
    // An index that is to go cannot stand in for another.
    let staying: Vec<Index> = facts
        .indexes
        .iter()
        .filter(|it| !idle.iter().any(|(idle, _)| idle.name == it.name))
        .chain(created)
        .cloned()
        .collect();
    let needs = Needs {
        shard_key: facts.shard_key.as_ref(),
        array_paths: &facts.array_paths,
        hinted: &hinted,
    };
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

/// The finding for an index that holds nothing but a date which `_id` may follow.
pub(super) fn time_index(
    index: &Index,
    time_paths: &[String],
    facts: &Facts,
    namespace: &Namespace,
) -> Option<Finding> {
    let [(path, _)] = index.fields.as_slice() else { return None };
    if !time_paths.contains(path) || !index.options.is_empty() {
        return None;
    }
    let gap = |document: &bson::Document| {
        let made = crate::id::id_time(document.get("_id")?).ok()?;
        Some(
            made.timestamp_millis()
                .abs_diff(value::at(document, path)?.as_datetime()?.timestamp_millis()),
        )
    };
    let close =
        facts.sample.iter().filter(|it| gap(it).is_some_and(|gap| gap < DAY_MILLIS as u64)).count();
    let is_other_time = ["updat", "modif", "expir", "due", "birth", "last"]
        .iter()
        .any(|it| path.to_lowercase().contains(it));
    let may_follow =
        if facts.sample.is_empty() { !is_other_time } else { close * 10 >= facts.sample.len() * 9 };
    may_follow.then(|| {
        finding!(
            Info,
            TimeIndexCandidate,
            "if `{path}` is the time of insertion, `_id` could do the work of {}",
            index.name
        )
        .with_hint(format!("only an audit can tell: keywise time audit {namespace} {path}"))
        .on_index(&index.name)
    })
}
