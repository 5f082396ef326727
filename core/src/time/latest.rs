//! The documents with the latest dates, found through `_id` in two small reads.

use bson::{Bson, Document, doc};

use super::{Segment, TimeKey, date};
use crate::{
    error::Result,
    job::{Conn, Job, Row, first},
    query,
    target::Namespace,
    value,
};

impl TimeKey {
    /// The `count` documents that match and have the latest dates in the field, newest first.
    ///
    /// The exceptions that an audit found are taken to keep the dates that it saw.
    ///
    /// The job fails with [`Code::ServerRefused`](crate::Code::ServerRefused) if the server does
    /// not take the filter.
    ///
    /// ```no_run
    /// # #[cfg(feature = "driver")]
    /// # async fn example(client: mongodb::Client, key: keywise::TimeKey) -> Result<(), Box<dyn std::error::Error>> {
    /// let warnings = keywise::bson::doc! { "level": "warn" };
    /// let newest = key.latest(&"shop.logs".parse()?, 10, warnings).run(&client).await?;
    /// # Ok(()) }
    /// ```
    pub fn latest(
        &self,
        namespace: &Namespace,
        count: u64,
        filter: Document,
    ) -> Job<Vec<Document>> {
        self.latest_rows(namespace, count, filter).then(|rows| Row::decode_all(&rows))
    }

    pub(crate) fn latest_rows(
        &self,
        namespace: &Namespace,
        count: u64,
        filter: Document,
    ) -> Job<Vec<Row>> {
        let key = self.clone();
        let namespace = namespace.clone();
        Job::new(|conn| async move {
            value::check_depth(&filter)?;
            if count == 0 {
                return Ok(Vec::new());
            }
            let latest_in = |window| {
                let filter = query::and(filter.clone(), window);
                conn.rows(&namespace, first(filter, doc! { &key.field: -1, "_id": -1 }, count))
            };
            if let Some(cutoff) = key.cutoff(&conn, &namespace, count, &filter).await? {
                let rows = latest_in(key.window_from(cutoff)?).await?;
                // There are fewer if some were deleted meanwhile, or another member answered.
                if rows.len() as u64 == count {
                    return Ok(rows);
                }
            }
            latest_in(doc! { &key.field: { "$type": "date" } }).await
        })
    }

    fn window_from(&self, cutoff: i64) -> Result<Document> {
        // A recent backfill has the newest ids, and none of the newest dates.
        let is_older = |segment: &&Segment| segment.count == 1 && segment.latest < cutoff;
        let older: Bson =
            self.exceptions.iter().filter(is_older).map(|segment| &segment.first).collect();
        self.rewrite(&doc! { &self.field: { "$gte": date(cutoff) }, "_id": { "$nin": older } })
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
        if !self.follows() {
            return Ok(None);
        }
        let mut dates: Vec<i64> = Vec::new();
        for ids in self.usual_stretches().into_iter().rev() {
            let dated = doc! { "_id": ids, &self.field: { "$type": "date" } };
            let wanted = count - dates.len() as u64;
            let mut pipeline = first(query::and(filter.clone(), dated), doc! { "_id": -1 }, wanted);
            pipeline.push(doc! { "$project": { "_id": 0, "at": format!("${}", self.field) } });
            for row in conn.read(namespace, pipeline).await? {
                if let Ok(date) = row.get_datetime("at") {
                    dates.push(date.timestamp_millis());
                }
            }
            if dates.len() as u64 >= count {
                return Ok(dates.into_iter().min());
            }
        }
        Ok(None)
    }

    /// Conditions on `_id` for the stretches between the exceptions, oldest first.
    fn usual_stretches(&self) -> Vec<Document> {
        let singles = self.exceptions.iter().filter(|segment| segment.count == 1);
        let singles: Vec<&Bson> = singles.map(|segment| &segment.first).collect();
        let is_run =
            |segment: &&Segment| segment.count > 1 && segment.id_times(self.kind).is_some();
        let mut stretches = Vec::new();
        let mut open = doc! { "$gte": self.kind.least(0), "$nin": &singles };
        for run in self.exceptions.iter().filter(is_run) {
            open.insert("$lt", &run.first);
            stretches.push(open);
            open = doc! { "$gt": &run.last, "$nin": &singles };
        }
        stretches.push(open);
        stretches
    }
}
