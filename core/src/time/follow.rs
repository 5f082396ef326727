//! The newest documents, and the ones that are still arriving.

use std::time::Duration;

use bson::{Bson, DateTime, Document, doc};

use crate::{
    error::{Result, error},
    id,
    job::{Batch, Conn, Job, first},
    query,
    syntax::Tokens,
    target::Namespace,
    time::{TimeKey, date},
    value,
};

/// Writers' clocks can differ without any skew showing, when each stamps both id and field.
const LEAST_LAG_MILLIS: i64 = 5000;

impl TimeKey {
    /// The `count` documents that match and have the latest dates in the field, newest first.
    ///
    /// The exceptions that an audit found are taken to keep the dates that it saw.
    pub fn latest(
        &self,
        namespace: &Namespace,
        count: u64,
        filter: Document,
    ) -> Job<Vec<Document>> {
        let (key, namespace) = (self.clone(), namespace.clone());
        Job::new(|conn| async move {
            value::check_depth(&filter)?;
            if count == 0 {
                return Ok(Vec::new());
            }
            let field = key.field.as_str();
            let window = match key.cutoff(&conn, &namespace, count, &filter).await? {
                Some(cutoff) => {
                    // A recent backfill has the newest ids, and none of the newest dates.
                    let older =
                        key.exceptions.iter().filter(|it| it.count == 1 && it.latest < cutoff);
                    let older: Bson = older.map(|it| &it.first).collect();
                    key.rewrite(
                        &doc! { field: { "$gte": date(cutoff) }, "_id": { "$nin": older } },
                    )?
                }
                None => doc! { field: { "$type": "date" } },
            };
            conn.read(
                &namespace,
                first(query::and(filter, window), doc! { field: -1, "_id": -1 }, count),
            )
            .await
        })
    }

    /// A date that at least `count` matching documents reach. Any `count` of them give one, and
    /// the newest ids that are no exceptions give the latest.
    async fn cutoff(
        &self,
        conn: &Conn,
        namespace: &Namespace,
        count: u64,
        filter: &Document,
    ) -> Result<Option<i64>> {
        let (field, least) = (self.field.as_str(), self.kind.least(0));
        let runs =
            self.exceptions.iter().filter(|it| it.count > 1 && it.id_times(self.kind).is_some());
        let singles = self.exceptions.iter().filter(|it| it.count == 1).map(|it| &it.first);
        let singles: Vec<&Bson> = singles.collect();
        let mut stretches = vec![doc! { "$gte": &least }];
        for run in runs {
            stretches.last_mut().map(|below| below.insert("$lt", &run.first));
            stretches.push(doc! { "$gt": &run.last });
        }
        let mut dates = Vec::new();
        for mut ids in stretches.into_iter().rev().filter(|_| self.follows()) {
            ids.insert("$nin", &singles);
            let dated = doc! { "_id": ids, field: { "$type": "date" } };
            let mut pipeline = first(
                query::and(filter.clone(), dated),
                doc! { "_id": -1 },
                count - dates.len() as u64,
            );
            pipeline.push(doc! { "$project": { "at": format!("${field}") } });
            let found = conn.read(namespace, pipeline).await?;
            dates.extend(found.iter().filter_map(|row| row.get_datetime("at").ok().copied()));
            if dates.len() as u64 >= count {
                return Ok(dates.iter().map(|date| date.timestamp_millis()).min());
            }
        }
        Ok(None)
    }

    /// One poll for inserts. Pass its token to the next, and nothing is missed or repeated while
    /// writers' ids arrive out of order by no more than the lag.
    pub fn tail(&self, namespace: &Namespace) -> Tail {
        Tail {
            key: self.clone(),
            namespace: namespace.clone(),
            after: None,
            since: None,
            filter: Document::new(),
            limit: 1000,
            lag: (self.behind + self.ahead).max(LEAST_LAG_MILLIS),
        }
    }
}

/// The options of [`TimeKey::tail`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Tail {
    key: TimeKey,
    namespace: Namespace,
    after: Option<String>,
    since: Option<DateTime>,
    filter: Document,
    limit: u64,
    lag: i64,
}

impl Tail {
    /// Goes on after the poll that gave this token.
    pub fn after(self, token: &str) -> Tail {
        Tail { after: Some(token.to_owned()), ..self }
    }

    /// With no token, starts at the ids of this time and not at the first.
    pub fn since(self, time: DateTime) -> Tail {
        Tail { since: Some(time), ..self }
    }

    /// Only the documents that match.
    pub fn filter(self, filter: Document) -> Tail {
        Tail { filter, ..self }
    }

    /// The most documents in one poll: 1,000 by default.
    pub fn limit(self, limit: u64) -> Tail {
        Tail { limit, ..self }
    }

    /// How late an id may arrive: by default the skew in both directions, and at least 5 s.
    pub fn lag(self, lag: Duration) -> Tail {
        Tail { lag: id::millis(lag), ..self }
    }

    /// The job that polls.
    pub fn job(self) -> Job<Batch> {
        Job::new(|conn| async move { self.poll(&conn).await })
    }

    /// The position is a floor, below which no id can still arrive, and the ids seen from it on.
    async fn poll(self, conn: &Conn) -> Result<Batch> {
        let (kind, namespace) = (self.key.kind, &self.namespace);
        self.key.require_following()?;
        if self.limit == 0 {
            return Err(error!(BadArgument, "a poll needs a limit of at least 1"));
        }
        let tokens =
            Tokens::of(doc! { "tail": &self.key.field, "where": &self.filter }, "tail or filter")?;
        let is_id = |id: &Bson| value::Class::of(id) == value::Class::of(&kind.greatest());
        let (mut floor, mut seen): (Bson, Vec<Bson>) = match &self.after {
            Some(token) => tokens.read(token, &["floor", "seen"], |mut it| {
                Ok((it.value("floor"), it.required("seen")?))
            })?,
            None => {
                (kind.least_at(self.since.map_or(0, |since| since.timestamp_millis())), Vec::new())
            }
        };
        if !is_id(&floor) || !seen.iter().all(is_id) {
            return Err(tokens.refusal());
        }
        // Both clocks are read first: whatever lies a lag behind them is there for the read below.
        let now = conn.hello().await?.now.map_or(i64::MAX, |now| now.timestamp_millis());
        let mut ids = doc! { "$gte": &floor, "$lte": kind.greatest() };
        let mut present = ids.clone();
        present.insert("$lte", kind.least_at(now.saturating_add(self.lag)));
        let newest = conn.nth_id(namespace, doc! { "_id": present }, -1, 0).await?;
        let newest = newest.and_then(|id| kind.read(&id)).unwrap_or(0);
        let mut settled = kind.least_at(newest.min(now) - self.lag - kind.tick_millis());

        ids.insert("$nin", &seen);
        let filter = query::and(self.filter, doc! { "_id": ids });
        let documents = conn.read(namespace, first(filter, doc! { "_id": 1 }, self.limit)).await?;
        seen.extend(documents.iter().filter_map(|document| document.get("_id").cloned()));
        if let Some(last) = seen.last().filter(|_| documents.len() as u64 == self.limit) {
            settled = std::cmp::min_by(settled, last.clone(), value::compare);
        }
        floor = std::cmp::max_by(floor, settled, value::compare);
        seen.retain(|id| value::compare(id, &floor).is_ge());
        Ok(Batch { documents, token: tokens.write(&doc! { "floor": floor, "seen": seen })? })
    }
}

impl TimeKey {
    pub(crate) fn require_following(&self) -> Result<()> {
        self.follows().then_some(()).ok_or_else(|| {
            error!(IdsDoNotFollow, "the audit found that _id does not follow `{}`", self.field)
                .with_hint("keep an index on the field; to follow inserts, use a change stream")
        })
    }
}
