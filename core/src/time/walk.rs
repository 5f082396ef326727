//! The full audit. `_id` is walked in steps, once to tally the distances, and again where a step
//! holds exceptions.
//!
//! The server does the sums for ObjectIds. It cannot read every other kind, so there the ids and
//! dates come to us.

use bson::{Bson, Document, doc};

use super::{
    Bin, Segment, Tally, TimeKey, compact,
    reading::{Reading, segment_of_group},
};
use crate::{
    error::Result,
    id::IdKind,
    job::{Conn, Find},
    query::{self, Bound},
    target::Namespace,
    value::{self, count_at},
};

/// The documents in one step: about a second's work for the server, or a few megabytes for us.
const SERVER_STEP: u64 = 100_000;
const CLIENT_STEP: u64 = 20_000;
/// A step with more exceptions than this reports them in runs of up to 256 ids.
const MAX_SINGLES: u64 = 5000;
/// The hex digits of an ObjectId, and those that a run of 256 shares.
const ID_DIGITS: i32 = 24;
const RUN_DIGITS: i32 = 22;
/// Writers with slow clocks may still add ids this far behind the newest.
const SETTLING_MILLIS: i64 = 60_000;
/// A refresh has no sample to take a rate from. At this one, only ordinary skew is worth widening.
const PROHIBITIVE_RATE: f64 = 1e100;

pub(super) struct Walk<'a> {
    pub conn: &'a Conn,
    pub namespace: &'a Namespace,
    /// In documents a millisecond.
    pub rate: f64,
    pub done: u64,
    pub total: u64,
}

struct Stretch<'a> {
    lower: Option<Bound<'a>>,
    upper: Option<Bound<'a>>,
    /// Whether no more ids are expected in it, so that a refresh need not read it again.
    is_settled: bool,
}

struct Step {
    filter: Document,
    on_server: bool,
    tally: Tally,
}

impl Walk<'_> {
    /// Measures all that the key's audit has not settled, up to the server's clock `now`.
    pub(super) async fn measure(&mut self, key: &mut TimeKey, now: i64) -> Result<()> {
        let kind = key.kind;
        let is_refresh = key.audit.is_some();
        let mut audit = key.audit.take().unwrap_or_default();
        let least = kind.least(0);
        let greatest = kind.greatest();
        let resume = kind.least_at(audit.through);
        let own = doc! { "_id": { "$gte": &least, "$lte": &greatest } };
        let newest = self.conn.nth_id(self.namespace, own, -1, 0).await?;
        let newest = newest.and_then(|id| kind.read(&id)).unwrap_or(0);
        audit.through = audit.through.max(newest.min(now) - SETTLING_MILLIS);
        audit.unsettled = Tally::default();
        self.done = audit.settled.documents();

        let through = kind.least_at(audit.through);
        let open = |lower, upper| Stretch { lower, upper, is_settled: false };
        let stretches = [
            open(None, Bound::excluding(&least)),
            Stretch {
                is_settled: true,
                ..open(Bound::including(&resume), Bound::excluding(&through))
            },
            open(Bound::including(&through), Bound::including(&greatest)),
            open(Bound::excluding(&greatest), None),
        ];
        let mut steps = Vec::new();
        for stretch in stretches {
            let tally = if stretch.is_settled { &mut audit.settled } else { &mut audit.unsettled };
            for step in self.tally(key, &stretch).await? {
                tally.add(&step.tally);
                steps.push(step);
            }
        }
        key.audit = Some(audit);
        key.settle_skew(if is_refresh { PROHIBITIVE_RATE } else { self.rate });
        self.renew_exceptions(key, &steps, &resume).await
    }

    /// Keeps the exceptions among the ids that were settled before, and finds the others again.
    async fn renew_exceptions(
        &self,
        key: &mut TimeKey,
        steps: &[Step],
        resume: &Bson,
    ) -> Result<()> {
        let least = key.kind.least(0);
        let starts_before =
            |segment: &Segment, id: &Bson| value::compare(&segment.first, id).is_lt();
        key.exceptions.retain(|segment| {
            value::compare(&segment.last, &least).is_ge() && starts_before(segment, resume)
        });
        let mut found = Vec::new();
        for step in steps.iter().filter(|step| key.follows() && key.unusual_in(&step.tally) > 0) {
            found.extend(self.exceptions(key, step).await?);
            compact(&mut found, key.kind, self.rate);
        }
        let below = found.iter().take_while(|segment| starts_before(segment, &least)).count();
        found.splice(below..below, key.exceptions.drain(..));
        compact(&mut found, key.kind, self.rate);
        key.exceptions = found;
        Ok(())
    }

    /// Tallies a stretch of `_id`, in steps that meet without a gap.
    async fn tally(&mut self, key: &TimeKey, stretch: &Stretch<'_>) -> Result<Vec<Step>> {
        let holds_only_ids = stretch.lower.is_some() && stretch.upper.is_some();
        let on_server = key.kind == IdKind::ObjectId && holds_only_ids;
        let size = if on_server { SERVER_STEP } else { CLIENT_STEP };
        let mut steps = Vec::new();
        let mut start: Option<Bson> = None;
        loop {
            let lower = start.as_ref().map_or(stretch.lower, Bound::including);
            let ids = |upper| query::or(query::range("_id", lower, upper));
            let mut end = self.conn.nth_id(self.namespace, ids(stretch.upper), 1, size).await?;
            // The rows of a view can share an id, and then it is no place to stop.
            if let Some(stuck) = start.as_ref().filter(|start| end.as_ref() == Some(start)) {
                let later = query::or(query::range("_id", Bound::excluding(stuck), stretch.upper));
                end = self.conn.nth_id(self.namespace, later, 1, 0).await?;
            }
            let filter = ids(end.as_ref().map_or(stretch.upper, Bound::excluding));
            let tally = if on_server {
                self.tally_on_server(key, &filter).await?
            } else {
                key.tally(&self.readings(key, &filter).await?)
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

    async fn readings(&self, key: &TimeKey, filter: &Document) -> Result<Vec<Reading>> {
        let pipeline = vec![
            doc! { "$match": filter },
            doc! { "$sort": { "_id": 1 } },
            Reading::stage(&key.field),
        ];
        Ok(self.conn.read(self.namespace, pipeline).await?.iter().map(Reading::of).collect())
    }

    /// Groups the distances as [`Tally::add_bin`] does: by their sign and their power of two.
    async fn tally_on_server(&self, key: &TimeKey, filter: &Document) -> Result<Tally> {
        let seconds = doc! { "$floor": { "$divide": [{ "$abs": { "$toDouble": "$d" } }, 1000] } };
        let power = doc! { "$floor": { "$log": [{ "$add": [seconds, 0.5] }, 2] } };
        let pipeline = vec![
            doc! { "$match": filter },
            doc! { "$project": {
                "_id": 0,
                "type": { "$type": format!("${}", key.field) },
                "d": { "$subtract": [key.distance(), key.offset] },
            } },
            doc! { "$group": {
                "_id": { "type": "$type", "early": { "$lt": ["$d", 0] }, "power": power },
                "count": { "$sum": 1 },
                "least": { "$min": "$d" },
                "most": { "$max": "$d" },
            } },
        ];
        let mut tally = Tally::default();
        for group in self.conn.read(self.namespace, pipeline).await? {
            let count = count_at(&group, "count").unwrap_or(0);
            let end = |name| group.get(name).and_then(value::number).map(|millis| millis as i64);
            let field_type = value::at(&group, "_id.type").and_then(Bson::as_str);
            match end("least").zip(end("most")) {
                Some((least, most)) => tally.add_bin(Bin { count, least, most }),
                None => tally.add_type(field_type.unwrap_or_default(), count),
            }
        }
        Ok(tally)
    }

    async fn exceptions(&self, key: &TimeKey, step: &Step) -> Result<Vec<Segment>> {
        if !step.on_server {
            return Ok(key.exceptions_among(&self.readings(key, &step.filter).await?));
        }
        let (least, most) = key.band().into_inner();
        let is_array = doc! { "$isArray": format!("${}", key.field) };
        let is_unusual = doc! { "$let": {
            "vars": { "d": { "$ifNull": [key.distance(), least] } },
            "in": { "$or": [{ "$lt": ["$$d", least] }, { "$gt": ["$$d", most] }, is_array] },
        } };
        let digits = if key.unusual_in(&step.tally) > MAX_SINGLES { RUN_DIGITS } else { ID_DIGITS };
        let pipeline = vec![
            doc! { "$match": query::and(step.filter.clone(), doc! { "$expr": is_unusual }) },
            Reading::stage(&key.field),
            doc! { "$group": {
                "_id": { "$substrBytes": [{ "$toString": "$_id" }, 0, digits] },
                "first": { "$min": "$_id" },
                "last": { "$max": "$_id" },
                "earliest": { "$min": "$earliest" },
                "latest": { "$max": "$latest" },
                "count": { "$sum": 1 },
            } },
            // By the ids themselves: a view's collation cannot be set aside, and might reorder digits.
            doc! { "$sort": { "first": 1 } },
        ];
        let groups = self.conn.read(self.namespace, pipeline).await?;
        Ok(groups.iter().map(segment_of_group).collect())
    }
}

/// Whether an id of another kind has come to lie among the settled ones, with a date that no known
/// exception covers. A text UUID sorts among ULIDs, and a random UUID among those of version 7.
pub(super) async fn has_new_stray(
    conn: &Conn,
    namespace: &Namespace,
    key: &TimeKey,
) -> Result<bool> {
    let (Some(audit), Some(is_stray)) = (&key.audit, key.kind.stray_filter()) else {
        return Ok(false);
    };
    let settled =
        doc! { "_id": { "$gte": key.kind.least(0), "$lt": key.kind.least_at(audit.through) } };
    let mut filter = query::and(settled, is_stray);
    filter.insert(&key.field, doc! { "$type": "date" });
    if !key.exceptions.is_empty() {
        filter.insert("$nor", key.known_exceptions());
    }
    Ok(conn.find_one(namespace, Find::one(filter)).await?.is_some())
}
