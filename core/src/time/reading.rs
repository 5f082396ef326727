//! One document's id and date, and what a sample of them shows.

use bson::{Bson, Document, doc};

use super::{Bin, Segment, Tally, TimeKey, tally::WIDEST_SKEW};
use crate::{id::IdKind, value::count_at};

/// A steady distance below this is skew. It is also how near to it most dates must lie.
const LEAST_OFFSET: u64 = 60_000;
/// Every time zone is a multiple of this from UTC.
pub(super) const QUARTER_HOUR: i64 = 900_000;
/// The rate of inserts is the median over this many stretches of a sample.
const RATE_STRETCHES: usize = 20;

/// A document, or a run of them, reduced to what an audit needs.
pub(super) struct Reading {
    pub id: Bson,
    /// The field's `$type`.
    pub field_type: String,
    /// The field's least and greatest value, where those are dates.
    pub earliest: Option<i64>,
    pub latest: Option<i64>,
}

impl Reading {
    /// The stage that gives what [`Reading::of`] takes.
    pub(super) fn stage(field: &str) -> Document {
        let field = format!("${field}");
        let is_dated = doc! { "$in": [{ "$type": &field }, ["date", "array"]] };
        let end = |operator: &str| doc! { "$cond": [&is_dated, { operator: &field }, null] };
        doc! { "$project": { "type": { "$type": &field }, "earliest": end("$min"), "latest": end("$max") } }
    }

    pub(super) fn of(row: &Document) -> Reading {
        let millis = |name| row.get_datetime(name).ok().map(|date| date.timestamp_millis());
        Reading {
            id: row.get("_id").cloned().unwrap_or(Bson::Null),
            field_type: row.get_str("type").unwrap_or_default().to_owned(),
            earliest: millis("earliest"),
            latest: millis("latest"),
        }
    }

    /// The date minus the id's time, if there are both.
    fn distance(&self, kind: IdKind) -> Option<i64> {
        let date = self.earliest.filter(|_| self.field_type == "date")?;
        Some(date.saturating_sub(kind.read(&self.id)?))
    }

    /// An array that holds more than dates may hide any date, in an array of its own.
    fn to_segment(&self) -> Segment {
        let (earliest, latest) = self.earliest.zip(self.latest).unwrap_or((i64::MIN, i64::MAX));
        Segment { first: self.id.clone(), last: self.id.clone(), earliest, latest, count: 1 }
    }
}

/// The segment for a group of readings that the server has merged.
pub(super) fn segment_of_group(group: &Document) -> Segment {
    let end = |name| group.get(name).cloned().unwrap_or(Bson::Null);
    Segment {
        first: end("first"),
        last: end("last"),
        count: count_at(group, "count").unwrap_or(1),
        ..Reading::of(group).to_segment()
    }
}

/// The kind that most of the ids are. A tie goes to the kind that is listed first.
pub(super) fn commonest_kind(sample: &[Reading]) -> IdKind {
    let held =
        |kind: &IdKind| sample.iter().filter(|reading| kind.read(&reading.id).is_some()).count();
    IdKind::ALL.into_iter().rev().max_by_key(held).unwrap_or_default()
}

/// The distance that over a third of the sample shares, when it is too large to be mere skew. A
/// time zone is preferred to the bare median.
pub(super) fn shared_offset(kind: IdKind, sample: &[Reading]) -> i64 {
    let mut distances: Vec<i64> =
        sample.iter().filter_map(|reading| reading.distance(kind)).collect();
    distances.sort_unstable();
    let median = distances.get(distances.len() / 2).copied().unwrap_or(0);
    if !(LEAST_OFFSET..=WIDEST_SKEW as u64).contains(&median.unsigned_abs()) {
        return 0;
    }
    let nearest_zone = (median + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR) * QUARTER_HOUR;
    let whole_seconds = median / 1000 * 1000;
    let is_shared = |centre: &i64| {
        let near = distances.iter().filter(|distance| distance.abs_diff(*centre) < LEAST_OFFSET);
        near.count() * 3 > distances.len()
    };
    [nearest_zone, whole_seconds].into_iter().find(is_shared).unwrap_or(0)
}

/// The usual number of documents a millisecond, from a sample in the order of `_id`. It is a
/// median, so that long pauses do not count.
pub(super) fn insert_rate(kind: IdKind, sample: &[Reading], total: u64) -> f64 {
    let times: Vec<i64> = sample.iter().filter_map(|reading| kind.read(&reading.id)).collect();
    let stride = times.len() / RATE_STRETCHES + 1;
    let mut spans: Vec<i64> = times.windows(stride + 1).map(|run| run[stride] - run[0]).collect();
    spans.sort_unstable();
    let usual_span = spans.get(spans.len() / 2).copied().unwrap_or(0).max(kind.tick_millis());
    let documents_per_reading = (total as f64 / sample.len().max(1) as f64).max(1.0);
    documents_per_reading * stride as f64 / usual_span as f64
}

impl TimeKey {
    pub(super) fn tally(&self, readings: &[Reading]) -> Tally {
        let mut tally = Tally::default();
        for reading in readings {
            match reading.distance(self.kind).map(|distance| distance.saturating_sub(self.offset)) {
                Some(distance) => tally.add_bin(Bin { count: 1, least: distance, most: distance }),
                None => tally.add_type(&reading.field_type, 1),
            }
        }
        tally
    }

    /// A segment for each dated document that lies outside the usual skew.
    pub(super) fn exceptions_among(&self, readings: &[Reading]) -> Vec<Segment> {
        let usual = self.band();
        let is_exception = |reading: &&Reading| {
            let is_dated = matches!(reading.field_type.as_str(), "date" | "array");
            is_dated
                && !reading.distance(self.kind).is_some_and(|distance| usual.contains(&distance))
        };
        readings.iter().filter(is_exception).map(Reading::to_segment).collect()
    }

    /// At most this many of the tallied dates lie outside the usual skew.
    pub(super) fn unusual_in(&self, tally: &Tally) -> u64 {
        let usual = self.band();
        tally.outside(usual.start() - self.offset, usual.end() - self.offset)
    }

    /// Sets the skew from the audit's tallies, at `rate` documents a millisecond. It never
    /// narrows, because old exceptions are not read again.
    pub(super) fn settle_skew(&mut self, rate: f64) {
        let tally = self.audit.get_or_insert_default().tally();
        let skew = tally.usual_skew(self.kind.tick_millis(), rate);
        self.behind = self.behind.max(skew.behind);
        self.ahead = self.ahead.max(skew.ahead);
        let most_are_usual = self.unusual_in(&tally) * 2 < tally.dated();
        self.audit.get_or_insert_default().follows |= most_are_usual;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const HOUR: i64 = 3_600_000;

    /// A document every ten seconds, whose date is `distance(n)` past its id.
    fn sample(distance: impl Fn(i64) -> i64) -> Vec<Reading> {
        let reading = |n: i64| {
            let made = 1_700_000_000_000 + n * 10_000;
            let date = Some(made + distance(n));
            let id = IdKind::ObjectId.least_at(made);
            Reading { id, field_type: "date".into(), earliest: date, latest: date }
        };
        (0..100).map(reading).collect()
    }

    #[test]
    fn an_offset_is_a_zone_where_one_is_near() {
        let offset = |distance: fn(i64) -> i64| shared_offset(IdKind::ObjectId, &sample(distance));
        assert_eq!(offset(|n| -5 * HOUR + n * 100), -5 * HOUR);
        assert_eq!(offset(|_| 420_500), 420_000);
        assert_eq!(offset(|_| 59_000), 0, "mere skew");
        assert_eq!(offset(|_| 27 * HOUR), 0, "farther than any zone");
        assert_eq!(offset(|n| n * 600_000), 0, "shared by too few");
    }

    #[test]
    fn the_rate_scales_the_sample_and_ignores_a_pause() {
        let mut readings = sample(|_| 0);
        readings[0].id = IdKind::ObjectId.least_at(0);
        assert_eq!(insert_rate(IdKind::ObjectId, &readings, 1000), 10.0 / 10_000.0);
    }

    #[test]
    fn an_exception_lies_beyond_the_skew_and_the_ids_own_second() {
        let key = TimeKey::new("at", Duration::from_secs(2)).unwrap();
        let distances = [-2001, -2000, 2999, 3000];
        let readings = sample(|n| distances.get(n as usize).copied().unwrap_or(0));
        let exceptions = key.exceptions_among(&readings);
        let ids: Vec<&Bson> = exceptions.iter().map(|segment| &segment.first).collect();
        assert_eq!(ids, [&readings[0].id, &readings[3].id]);
    }
}
