//! A time series stores its rows in buckets, and its indexes hold buckets.

use super::design::{Design, Holds};
use crate::{
    index::{Index, Kind},
    value,
    workload::TimeSeries,
};

/// Whether the server builds this index on a time series, and reads fewer buckets through it.
///
/// All rows of a bucket have the same metadata, so those fields work as they do in a collection.
/// Of the time a bucket holds only the range, which narrows a scan once the metadata is given. A
/// range of the time alone needs no index, since buckets are stored in that order.
pub(super) fn suits(series: &TimeSeries, design: &Design) -> bool {
    let is_meta =
        |path: &str| series.meta_field.as_ref().is_some_and(|meta| value::within(path, meta));
    let meta = design.keys.iter().take_while(|key| is_meta(key.path)).count();
    let ends_well = match design.keys[meta..] {
        [] => true,
        [last] => last.path == series.time_field,
        _ => false,
    };
    meta > 0 && ends_well && design.holds == Holds::Every && !design.is_wildcard()
}

/// An index of a logged plan, which names the fields of the buckets, as its user created it.
pub(super) fn in_own_names(series: &TimeSeries, index: Index) -> Index {
    let mut fields: Vec<(String, Kind)> = Vec::new();
    for (path, kind) in index.fields {
        let bounded =
            ["control.min.", "control.max."].iter().find_map(|bound| path.strip_prefix(bound));
        let own = match (bounded, &series.meta_field) {
            (Some(measurement), _) => measurement.to_owned(),
            (None, Some(meta)) if value::within(&path, "meta") => path.replacen("meta", meta, 1),
            _ => path,
        };
        if !fields.iter().any(|(known, _)| *known == own) {
            fields.push((own, kind));
        }
    }
    Index::on(fields)
}
