//! Parts as ranges of an ordinary index.

use std::{cmp::Ordering, time::Duration};

use bson::{Bson, DateTime, Document};

use super::{MAX_PARTS, Part, Span, check_count};
use crate::{
    error::{Result, error},
    id::{self, IdKind},
    index::Index,
    query::{self, Sort},
};

/// The keys from `start` up to, but not at, `end`, in the order of `key`. `None` is an open end.
#[derive(Clone, Debug)]
pub(crate) struct RangeSpan {
    pub key: Sort,
    pub start: Option<Vec<Bson>>,
    pub end: Option<Vec<Bson>>,
    /// Whether the ends are ids stored as text, which compare by their bytes under any collation.
    pub by_bytes: bool,
}

impl RangeSpan {
    /// Every key.
    pub(super) fn all(key: Sort) -> RangeSpan {
        RangeSpan { key, start: None, end: None, by_bytes: false }
    }

    pub(super) fn text_ids(&self) -> Option<[&str; 2]> {
        match (self.start.as_deref()?, self.end.as_deref()?) {
            ([Bson::String(start)], [Bson::String(end)]) if self.by_bytes => Some([start, end]),
            _ => None,
        }
    }

    pub(super) fn contains(&self, document: &Document, collated: bool) -> Result<bool> {
        let key = self.key.key_of(document)?;
        let collated = collated && !self.by_bytes;
        let order = |end: &Vec<Bson>| -> Result<Ordering> {
            for ((a, b), (_, direction)) in key.iter().zip(end).zip(&self.key.0) {
                match query::compare_collated(a, b, collated)? {
                    Ordering::Equal => {}
                    order => return Ok(if *direction < 0 { order.reverse() } else { order }),
                }
            }
            Ok(Ordering::Equal)
        };
        let [start, end] = [&self.start, &self.end].map(|end| end.as_ref().map(order).transpose());
        Ok(start?.is_none_or(Ordering::is_ge) && end?.is_none_or(Ordering::is_lt))
    }
}

/// How many fields stand before `key` in `index`, if they are ordered and `filter` fixes them all.
pub(crate) fn key_position(key: &Sort, index: &Index, filter: &Document) -> Option<usize> {
    let at = index.paths().position(|path| Some(path) == key.paths().next())?;
    let fields = index.fields.get(..at + key.0.len())?;
    let fits = fields.iter().all(|(_, kind)| kind.direction().is_some())
        && index.paths().skip(at).zip(key.paths()).all(|(a, b)| a == b)
        && index.paths().take(at).all(|path| query::pinned(filter, path).is_some());
    fits.then_some(at)
}

/// Windows of `_id`, each `every` long, that together hold the ids of [`id_range`](crate::id_range).
///
/// Unlike other parts they have closed ends, and select by the id's own time.
///
/// Fails with [`Code::BadTime`](crate::Code::BadTime) if `every` is shorter than the ids can tell,
/// and with [`Code::BadPartCount`](crate::Code::BadPartCount) for more than 100,000 windows.
///
/// ```
/// use keywise::{IdKind, bson::DateTime};
/// let (start, end) = (DateTime::from_millis(0), DateTime::from_millis(86_400_000));
/// let hour = std::time::Duration::from_secs(3600);
/// assert_eq!(keywise::time_parts(start, end, hour, IdKind::ObjectId)?.len(), 24);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn time_parts(
    start: DateTime,
    end: DateTime,
    every: Duration,
    kind: IdKind,
) -> Result<Vec<Part>> {
    crate::id::id_range(Some(start), Some(end), kind)?;
    let (tick, every) = (kind.tick_millis(), id::millis(every));
    if every < tick {
        let tick = id::describe_duration(tick);
        return Err(error!(BadTime, "a window of {kind}s is at least {tick} long"));
    }
    let [start, end] =
        [start, end].map(|time| time.timestamp_millis().clamp(0, kind.last_tick() * tick));
    let count = check_count((((end - start + every - 1) / every).max(1)).into(), MAX_PARTS)?;
    let starts = (0..count as i64).map(|number| start + number * every);
    let mut edges: Vec<Bson> = starts.chain([end + tick - 1]).map(|at| kind.least_at(at)).collect();
    edges.dedup();
    let key = Sort::ascending("_id")?;
    let part = |pair: &[Bson]| {
        let span = RangeSpan {
            key: key.clone(),
            start: Some(pair[..1].into()),
            end: Some(pair[1..].into()),
            by_bytes: kind.is_text(),
        };
        Part::new(Span::Range(span), Document::new(), Index::of_sort(&key))
    };
    edges.windows(2).map(part).collect()
}
