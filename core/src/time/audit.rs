//! Measures how a date field follows `_id`.
//!
//! A sample gives the kind of id, the offset and the rate of inserts. Then `_id` is walked in
//! steps, once to tally the distances, and again where a step holds exceptions. The server does
//! the sums for ObjectIds. It cannot read every other kind, so there ids and dates come to us.

use std::time::Duration;

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    id::IdKind,
    job::{Conn, Job},
    query::{self, Bound},
    target::Namespace,
    time::{Audit, Bin, FieldIndex, Segment, Tally, TimeKey, compact},
    value::{self, count_at},
};

const SAMPLE: u64 = 1000;
const MAX_SAMPLE: u64 = 1_000_000;
const SERVER_STEP: u64 = 100_000;
const CLIENT_STEP: u64 = 20_000;
/// A step with more exceptions than this reports them in runs of up to 256 ids.
const MAX_SINGLES: u64 = 5000;
/// Writers with slow clocks may still add ids this far behind the newest.
const SETTLING_MILLIS: i64 = 60_000;

/// Measures how the date in `field` follows `_id`, over the whole collection.
pub fn audit_time(namespace: &Namespace, field: &str) -> AuditTime {
    AuditTime { namespace: namespace.clone(), field: field.to_owned(), kind: None, sample: None }
}

/// The options of [`audit_time`].
#[derive(Clone, Debug)]
#[must_use]
pub struct AuditTime {
    namespace: Namespace,
    field: String,
    kind: Option<IdKind>,
    sample: Option<u64>,
}

impl AuditTime {
    /// The kind of id. By default it is the commonest in the collection.
    pub fn kind(self, kind: IdKind) -> AuditTime {
        AuditTime { kind: Some(kind), ..self }
    }

    /// Reads only this many random documents, for a quick estimate.
    pub fn sample(self, size: u64) -> AuditTime {
        AuditTime { sample: Some(size), ..self }
    }

    /// The job that measures.
    pub fn job(self) -> Job<TimeKey> {
        Job::new(|conn| async move { self.run(&conn, None).await })
    }

    async fn run(self, conn: &Conn, earlier: Option<TimeKey>) -> Result<TimeKey> {
        let namespace = &self.namespace;
        let mut key = TimeKey::new(&self.field, Duration::ZERO)?;
        let size = self.sample.unwrap_or(SAMPLE);
        if !(1..=MAX_SAMPLE).contains(&size) {
            return Err(error!(
                BadArgument,
                "a sample holds 1 to {MAX_SAMPLE} documents, not {size}"
            ));
        }
        let total = conn.estimated_count(namespace).await?;
        let hello = conn.hello().await?;
        let mut sample = Vec::new();
        if earlier.is_none() {
            sample = conn
                .read(namespace, vec![doc! { "$sample": { "size": size as i64 } }, rows(&key)])
                .await?;
            sample.sort_by(|a, b| value::compare(id_of(a), id_of(b)));
            let held =
                |kind: &IdKind| sample.iter().filter(|row| kind.read(id_of(row)).is_some()).count();
            key.kind =
                self.kind.or(IdKind::ALL.into_iter().rev().max_by_key(held)).unwrap_or_default();
            key.offset = offset(&key, &sample);
        }
        let mut key = earlier.clone().unwrap_or(key);
        let rate = rate(key.kind, &sample, total);
        let mut walk = Walk { conn, namespace, rate, done: 0, total };
        if self.sample.is_some() {
            let unsettled = tally_rows(&key, &sample);
            key.audit = Some(Audit { estimate: true, unsettled, ..Audit::default() });
            settle(&mut key, rate);
            key.exceptions = exceptions_among(&key, &sample);
            compact(&mut key.exceptions, key.kind, rate);
        } else {
            walk.all(&mut key, hello.now.map_or(i64::MAX, |now| now.timestamp_millis())).await?;
        }
        let indexes = conn.indexes(namespace).await?;
        // A collation may order text ids otherwise than their times.
        let is_collated = indexes
            .iter()
            .any(|index| index.is_id() && index.collation().is_some_and(reorders_digits));
        let (sizes, sharding) =
            (conn.index_sizes(namespace).await?, conn.sharding(namespace, hello.topology).await?);
        let audit = key.audit.get_or_insert_default();
        audit.follows &= !(is_collated && key.kind.names().1 == "text");
        audit.indexes = (indexes
            .into_iter()
            .filter(|index| index.paths().any(|path| path == key.field)))
        .map(|index| FieldIndex {
            bytes: sizes.as_ref().map(|sizes| sizes.of(&index)),
            is_shard_key: sharding.key().is_some_and(|key| index.fields.starts_with(&key.fields)),
            index,
        })
        .collect();
        Ok(key)
    }
}

/// English keeps digits and letters in order unless asked not to. Other locales may not.
fn reorders_digits(collation: &Document) -> bool {
    collation.get("numericOrdering").is_some_and(value::truthy)
        || !collation.get_str("locale").is_ok_and(|locale| locale.starts_with("en"))
}

impl TimeKey {
    /// The key brought up to date, by reading the ids made since its audit and any that are of
    /// another kind. A key with no full audit behind it gets one.
    pub fn refresh(&self, namespace: &Namespace) -> Job<TimeKey> {
        let is_complete = self.audit.as_ref().is_some_and(|audit| audit.follows && !audit.estimate);
        let (audit, earlier) =
            (audit_time(namespace, &self.field).kind(self.kind), is_complete.then(|| self.clone()));
        Job::new(|conn| async move { audit.run(&conn, earlier).await })
    }
}

/// Reduces a document to its id, the field's type, and the field's least and greatest value.
fn rows(key: &TimeKey) -> Document {
    let field = format!("${}", key.field);
    let end = |operator: &str| {
        doc! { "$cond": [{ "$in": [{ "$type": &field }, ["date", "array"]] }, { operator: &field }, null] }
    };
    doc! { "$project": { "type": { "$type": &field }, "earliest": end("$min"), "latest": end("$max") } }
}

fn id_of(row: &Document) -> &Bson {
    row.get("_id").unwrap_or(&Bson::Null)
}

fn millis_at(row: &Document, name: &str) -> Option<i64> {
    row.get_datetime(name).ok().map(|date| date.timestamp_millis())
}

fn type_of(row: &Document) -> &str {
    row.get_str("type").unwrap_or_default()
}

fn distance(key: &TimeKey, row: &Document) -> Option<i64> {
    let date = millis_at(row, "earliest").filter(|_| type_of(row) == "date")?;
    Some(date.saturating_sub(key.kind.read(id_of(row))?))
}

/// The distance that most of the sample shares, when it is too large to be mere skew.
fn offset(key: &TimeKey, sample: &[Document]) -> i64 {
    const QUARTER_HOUR: i64 = 900_000;
    let mut distances: Vec<i64> = sample.iter().filter_map(|row| distance(key, row)).collect();
    distances.sort_unstable();
    let quantile =
        |tenths: usize| distances.get(distances.len() * tenths / 10).copied().unwrap_or(0);
    let median = quantile(5);
    if !(60_000..=26 * 3_600_000).contains(&median.unsigned_abs()) {
        return 0;
    }
    let zone = (median + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR) * QUARTER_HOUR;
    let is_near = |centre: i64| {
        distances.iter().filter(|it| it.abs_diff(centre) < 60_000).count() * 3 > distances.len()
    };
    [zone, median / 1000 * 1000].into_iter().find(|centre| is_near(*centre)).unwrap_or(0)
}

/// The usual number of documents a millisecond. A median, so that long pauses do not count.
fn rate(kind: IdKind, sample: &[Document], total: u64) -> f64 {
    let times: Vec<i64> = sample.iter().filter_map(|row| kind.read(id_of(row))).collect();
    let stride = times.len() / 20 + 1;
    let mut spans: Vec<i64> = times.windows(stride + 1).map(|run| run[stride] - run[0]).collect();
    spans.sort_unstable();
    let span = spans.get(spans.len() / 2).copied().unwrap_or(0).max(kind.tick_millis());
    (total as f64 / sample.len().max(1) as f64).max(1.0) * stride as f64 / span as f64
}

fn tally_rows(key: &TimeKey, rows: &[Document]) -> Tally {
    let mut tally = Tally::default();
    for row in rows {
        match distance(key, row).map(|distance| distance.saturating_sub(key.offset)) {
            Some(distance) => tally.add_bin(Bin { count: 1, least: distance, most: distance }),
            None => tally.add_type(type_of(row), 1),
        }
    }
    tally
}

/// Sets the skew from the tallies. It never narrows, because old exceptions are not read again.
fn settle(key: &mut TimeKey, rate: f64) {
    let tally = key.audit.as_ref().map(Audit::tally).unwrap_or_default();
    let (behind, ahead) = tally.usual_skew(key.kind.tick_millis(), rate);
    (key.behind, key.ahead) = (key.behind.max(behind), key.ahead.max(ahead));
    let follows = outside(key, &tally) * 2 < tally.dated();
    key.audit.get_or_insert_default().follows |= follows;
}

fn outside(key: &TimeKey, tally: &Tally) -> u64 {
    let (least, most) = key.band();
    tally.outside(least - key.offset, most - key.offset)
}

fn exceptions_among(key: &TimeKey, rows: &[Document]) -> Vec<Segment> {
    let (least, most) = key.band();
    let is_usual =
        |row: &Document| distance(key, row).is_some_and(|it| (least..=most).contains(&it));
    let dated = rows.iter().filter(|row| matches!(type_of(row), "date" | "array"));
    dated.filter(|row| !is_usual(row)).map(segment).collect()
}

/// An array that holds more than dates may hide any date, in an array of its own.
fn segment(row: &Document) -> Segment {
    let dates = millis_at(row, "earliest").zip(millis_at(row, "latest"));
    let (earliest, latest) = dates.unwrap_or((i64::MIN, i64::MAX));
    let end = |name| row.get(name).unwrap_or(id_of(row)).clone();
    Segment {
        first: end("first"),
        last: end("last"),
        earliest,
        latest,
        count: count_at(row, "count").unwrap_or(1),
    }
}

struct Walk<'a> {
    conn: &'a Conn,
    namespace: &'a Namespace,
    rate: f64,
    done: u64,
    total: u64,
}

struct Step {
    filter: Document,
    on_server: bool,
    tally: Tally,
}

impl Walk<'_> {
    async fn all(&mut self, key: &mut TimeKey, now: i64) -> Result<()> {
        let (kind, is_refresh) = (key.kind, key.audit.is_some());
        let mut audit = key.audit.take().unwrap_or_default();
        let (least, greatest, resume) =
            (kind.least(0), kind.greatest(), kind.least_at(audit.through));
        let own = doc! { "_id": { "$gte": &least, "$lte": &greatest } };
        let newest = self.conn.nth_id(self.namespace, own, -1, 0).await?;
        let newest = newest.and_then(|id| kind.read(&id)).unwrap_or(0);
        audit.through = audit.through.max(newest.min(now) - SETTLING_MILLIS);
        audit.unsettled = Tally::default();
        if is_refresh {
            self.done = audit.settled.documents();
        }
        let through = kind.least_at(audit.through);
        let stretches = [
            (None, Bound::excluding(&least)),
            (Bound::including(&resume), Bound::excluding(&through)),
            (Bound::including(&through), Bound::including(&greatest)),
            (Bound::excluding(&greatest), None),
        ];
        let mut steps = Vec::new();
        for (at, (lower, upper)) in stretches.into_iter().enumerate() {
            let on_server = kind == IdKind::ObjectId && lower.and(upper).is_some();
            for step in self.tally(key, lower, upper, on_server).await? {
                if at == 1 { &mut audit.settled } else { &mut audit.unsettled }.add(&step.tally);
                steps.push(step);
            }
        }
        key.audit = Some(audit);
        // A refresh has no sample to take a rate from, so it widens by ordinary skew alone.
        settle(key, if is_refresh { f64::MAX.sqrt() } else { self.rate });

        let is_before = |segment: &Segment, id: &Bson| value::compare(&segment.first, id).is_lt();
        key.exceptions
            .retain(|it| value::compare(&it.last, &least).is_ge() && is_before(it, &resume));
        let mut found = Vec::new();
        for step in steps.iter().filter(|step| key.follows() && outside(key, &step.tally) > 0) {
            found.extend(self.exceptions(key, step).await?);
            compact(&mut found, kind, self.rate);
        }
        let below = found.iter().take_while(|it| is_before(it, &least)).count();
        found.splice(below..below, key.exceptions.drain(..));
        compact(&mut found, kind, self.rate);
        key.exceptions = found;
        Ok(())
    }

    /// Tallies a stretch of `_id`, in steps that meet without a gap.
    async fn tally(
        &mut self,
        key: &TimeKey,
        lower: Option<Bound<'_>>,
        upper: Option<Bound<'_>>,
        on_server: bool,
    ) -> Result<Vec<Step>> {
        let (mut steps, mut start) = (Vec::new(), None::<Bson>);
        loop {
            let lower = start.as_ref().map_or(lower, Bound::including);
            let ids = |upper| query::or(query::range("_id", lower, upper));
            let size = if on_server { SERVER_STEP } else { CLIENT_STEP };
            let end = self.conn.nth_id(self.namespace, ids(upper), 1, size).await?;
            let filter = ids(end.as_ref().map_or(upper, Bound::excluding));
            let tally = match on_server {
                true => self.tally_on_server(key, &filter).await?,
                false => tally_rows(key, &self.rows(key, &filter).await?),
            };
            self.done += tally.documents();
            self.conn.report(self.done, self.total);
            steps.push(Step { filter, on_server, tally });
            if end.is_none() {
                return Ok(steps);
            }
            start = end;
        }
    }

    async fn rows(&self, key: &TimeKey, filter: &Document) -> Result<Vec<Document>> {
        let pipeline = vec![doc! { "$match": filter }, doc! { "$sort": { "_id": 1 } }, rows(key)];
        self.conn.read(self.namespace, pipeline).await
    }

    async fn tally_on_server(&self, key: &TimeKey, filter: &Document) -> Result<Tally> {
        let seconds = doc! { "$floor": { "$divide": [{ "$abs": { "$toDouble": "$d" } }, 1000] } };
        let size = doc! { "$floor": { "$log": [{ "$add": [seconds, 0.5] }, 2] } };
        let pipeline = vec![
            doc! { "$match": filter },
            doc! { "$project": { "_id": 0, "type": { "$type": format!("${}", key.field) }, "d": { "$subtract": [key.distance(), key.offset] } } },
            doc! { "$group": {
                "_id": { "type": "$type", "early": { "$lt": ["$d", 0] }, "size": size },
                "count": { "$sum": 1 },
                "least": { "$min": "$d" },
                "most": { "$max": "$d" },
            } },
        ];
        let mut tally = Tally::default();
        for group in self.conn.read(self.namespace, pipeline).await? {
            let count = count_at(&group, "count").unwrap_or(0);
            let end = |name| group.get(name).and_then(value::number).map(|millis| millis as i64);
            match end("least").zip(end("most")) {
                Some((least, most)) => tally.add_bin(Bin { count, least, most }),
                None => tally.add_type(group.get_document("_id").map_or("", type_of), count),
            }
        }
        Ok(tally)
    }

    async fn exceptions(&self, key: &TimeKey, step: &Step) -> Result<Vec<Segment>> {
        if !step.on_server {
            return Ok(exceptions_among(key, &self.rows(key, &step.filter).await?));
        }
        let (least, most) = key.band();
        let is_unusual = doc! { "$let": {
            "vars": { "d": { "$ifNull": [key.distance(), least] } },
            "in": { "$or": [{ "$lt": ["$$d", least] }, { "$gt": ["$$d", most] }, { "$isArray": format!("${}", key.field) }] },
        } };
        let digits = if outside(key, &step.tally) > MAX_SINGLES { 22 } else { 24 };
        let pipeline = vec![
            doc! { "$match": query::and(step.filter.clone(), doc! { "$expr": is_unusual }) },
            rows(key),
            doc! { "$group": {
                "_id": { "$substrBytes": [{ "$toString": "$_id" }, 0, digits] },
                "first": { "$min": "$_id" },
                "last": { "$max": "$_id" },
                "earliest": { "$min": "$earliest" },
                "latest": { "$max": "$latest" },
                "count": { "$sum": 1 },
            } },
            doc! { "$sort": { "_id": 1 } },
        ];
        let options = doc! { "collation": crate::index::Collation::simple().into_document(), "allowDiskUse": true };
        Ok(self
            .conn
            .aggregate(self.namespace, pipeline, options)
            .await?
            .iter()
            .map(segment)
            .collect())
    }
}
