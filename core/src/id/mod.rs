//! Instants to and from the ids that begin with one: ObjectIds, UUIDv7s and ULIDs.
//!
//! An id's time is unsigned, so ObjectIds run from 1970 to 2106. A range bound outside an id's
//! span clamps to its end and never wraps.

mod duration;
mod expression;
mod kind;
mod stray;
mod text_order;
mod when;
mod zone;

use bson::{Bson, DateTime, Document, doc};

use crate::{
    error::{Result, error},
    syntax::print,
};

pub(crate) use duration::{describe_duration, millis};
pub use kind::IdKind;
pub(crate) use text_order::{all_ids_if_collated, between_by_bytes, keeps_id_order};
pub(crate) use when::{Rounding, When};

/// The least id of the second (ObjectId) or millisecond (UUIDv7, ULID) that holds `when`.
///
/// Fails with [`Code::TimeOutOfRange`](crate::Code::TimeOutOfRange) if no id holds that time.
///
/// ```
/// use keywise::{IdKind, bson::DateTime};
/// let day = DateTime::parse_rfc3339_str("2013-06-21T00:00:00Z").unwrap();
/// let id = keywise::min_id(day, IdKind::ObjectId)?;
/// assert_eq!(id.as_object_id().unwrap().to_hex(), "51c397800000000000000000");
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn min_id(when: DateTime, kind: IdKind) -> Result<Bson> {
    let tick = kind.tick(when.timestamp_millis());
    if !(0..=kind.last_tick()).contains(&tick) {
        let last_year = if kind == IdKind::ObjectId { 2106 } else { 10889 };
        return Err(error!(TimeOutOfRange, "no {kind} holds {}", print(&when.into())).with_hint(
            format!("they run from 1970 to {last_year}; id_range clamps a bound to that"),
        ));
    }
    Ok(kind.least(tick))
}

/// The time in an ObjectId, a UUIDv7 or a ULID, given as a value or as text.
///
/// Fails with [`Code::BadId`](crate::Code::BadId) for anything else, such as a random UUID.
///
/// ```
/// let time = keywise::id_time(&"83aa7e800000000000000000".into())?;
/// assert_eq!(time.try_to_rfc3339_string().unwrap(), "2040-01-01T00:00:00Z");
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn id_time(id: &Bson) -> Result<DateTime> {
    id_time_of(id, &IdKind::ALL)
}

/// Like [`id_time`], for an id that must be of one of these kinds.
pub(crate) fn id_time_of(id: &Bson, kinds: &[IdKind]) -> Result<DateTime> {
    if let Some(millis) = kinds.iter().find_map(|kind| kind.read_loosely(id)) {
        return Ok(DateTime::from_millis(millis));
    }
    let wanted = match kinds {
        [kind] => format!("a valid {kind}"),
        _ => "an id that holds a time".into(),
    };
    Err(error!(BadId, "{} is not {wanted}", print(id)).with_hint(
        "an ObjectId has 24 hex digits, a ULID 26 characters, and a UUID must be version 7",
    ))
}

/// The condition on `_id` for ids made from `start` up to, but not at, `end`.
///
/// The range is rounded outward to whole ticks of the id. It selects by the id's own time: to
/// select by a date field, use [`TimeKey`](crate::TimeKey). Fails with
/// [`Code::BadRange`](crate::Code::BadRange) if `end` is before `start`.
///
/// ```
/// use keywise::{IdKind, bson::DateTime};
/// let range = keywise::id_range(Some(DateTime::from_millis(1500)), None, IdKind::ObjectId)?;
/// assert_eq!(keywise::print(&range.into()), r#"{ $gte: ObjectId("000000010000000000000000") }"#);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn id_range(start: Option<DateTime>, end: Option<DateTime>, kind: IdKind) -> Result<Document> {
    if let (Some(start), Some(end)) = (start, end)
        && end < start
    {
        let (start, end) = (print(&start.into()), print(&end.into()));
        return Err(error!(BadRange, "the range ends at {end}, before its start at {start}"));
    }
    let millis = |bound: Option<DateTime>| bound.map(|bound| bound.timestamp_millis());
    Ok(ids_between(millis(start), millis(end), kind))
}

/// [`id_range`] on milliseconds, where a backward range is simply empty.
pub(crate) fn ids_between(start: Option<i64>, end: Option<i64>, kind: IdKind) -> Document {
    let mut range = Document::new();
    // An empty condition would be an equality with `{}`, so there is always one bound.
    if let Some(start) = start.or(end.is_none().then_some(0)) {
        let tick = kind.tick(start).max(0);
        range.insert(
            "$gte",
            if tick > kind.last_tick() { kind.greatest() } else { kind.least(tick) },
        );
    }
    if let Some(end) = end {
        range.extend(match kind.tick(end.saturating_add(kind.tick_millis() - 1)).max(0) {
            tick if tick > kind.last_tick() => doc! { "$lte": kind.greatest() },
            tick => doc! { "$lt": kind.least(tick) },
        });
    }
    range
}
