//! An index on a date that `_id` may follow.

use bson::Document;

use super::Facts;
use crate::{
    finding::{Finding, finding},
    id::id_time,
    index::Index,
    target::Namespace,
    value,
};

/// A date this close to its id's time may be the time of insertion.
const CLOSE_MILLIS: u64 = 86_400_000;
/// That must hold for this share of the sample.
const CLOSE_SHARE: f64 = 0.9;
/// With no sample, a name with one of these in it tells of another time.
const OTHER_TIMES: [&str; 6] = ["updat", "modif", "expir", "due", "birth", "last"];

/// The finding for an index that holds nothing but one of `time_paths`, if `_id` may follow that.
pub(super) fn time_index(
    index: &Index,
    time_paths: &[String],
    facts: &Facts,
    namespace: &Namespace,
) -> Option<Finding> {
    let [(path, _)] = index.fields.as_slice() else { return None };
    if !time_paths.contains(path) || !index.options.is_empty() || !may_follow_id(path, facts) {
        return None;
    }
    let name = &index.name;
    let finding = finding!(
        Info,
        TimeIndexCandidate,
        "if `{path}` is the time of insertion, `_id` could do the work of {name}"
    );
    Some(
        finding
            .with_hint(format!("only an audit can tell: keywise time audit {namespace} {path}"))
            .on_index(name),
    )
}

fn may_follow_id(path: &str, facts: &Facts) -> bool {
    let Some(sample) = facts.sample.as_ref().filter(|sample| !sample.rows.is_empty()) else {
        return !OTHER_TIMES.iter().any(|word| path.to_lowercase().contains(word));
    };
    let gap = |row: &Document| {
        let made = id_time(row.get("_id")?).ok()?.timestamp_millis();
        Some(made.abs_diff(value::at(row, path)?.as_datetime()?.timestamp_millis()))
    };
    let close = sample.rows.iter().filter_map(gap).filter(|gap| *gap < CLOSE_MILLIS).count();
    close as f64 >= CLOSE_SHARE * sample.rows.len() as f64
}
