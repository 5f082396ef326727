//! Measures how a date field follows `_id`.
//!
//! A sample gives the kind of id, the offset and the rate of inserts. A walk of `_id` then gives
//! the skew and the exceptions.

use std::time::Duration;

use bson::doc;

use super::{
    Audit, FieldIndex, TimeKey, compact,
    reading::{Reading, commonest_kind, insert_rate, shared_offset},
    walk::{Walk, has_new_stray},
};
use crate::{
    error::{Result, error},
    id::{self, IdKind},
    job::{CheckedIndexes, Conn, Job},
    target::{Namespace, Topology},
    value,
};

/// The sample before a full audit, which needs only medians from it.
const SAMPLE: u64 = 1000;
const MAX_SAMPLE: u64 = 1_000_000;

/// Measures how the date in `field` follows `_id`, over the whole collection.
///
/// The job fails with [`Code::BadKey`](crate::Code::BadKey) if `field` is no path, or is `_id`. Ids
/// that do not follow the field are no failure: see [`TimeKey::follows`].
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let key = keywise::audit_time(&"shop.logs".parse()?, "at").job().run(&client).await?;
/// println!("{key}");
/// # Ok(()) }
/// ```
pub fn audit_time(namespace: &Namespace, field: &str) -> AuditTime {
    AuditTime { namespace: namespace.clone(), field: field.to_owned(), kind: None, sample: None }
}

/// The options of [`audit_time`].
///
/// ```
/// let audit = keywise::audit_time(&"shop.logs".parse()?, "at");
/// let job = audit.kind(keywise::IdKind::Ulid).sample(10_000).job();
/// # Ok::<(), keywise::Error>(())
/// ```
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
    ///
    /// ```
    /// # let audit = keywise::audit_time(&"shop.logs".parse()?, "at");
    /// let of_ulids = audit.kind(keywise::IdKind::Ulid);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn kind(self, kind: IdKind) -> AuditTime {
        AuditTime { kind: Some(kind), ..self }
    }

    /// Reads only this many random documents, for a quick estimate.
    ///
    /// The job fails with [`Code::BadArgument`](crate::Code::BadArgument) unless `size` is from 1
    /// to 1,000,000.
    ///
    /// ```
    /// # let audit = keywise::audit_time(&"shop.logs".parse()?, "at");
    /// let refusal = audit.sample(0).job().step(None).unwrap_err();
    /// assert_eq!(refusal.code(), keywise::Code::BadArgument);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn sample(self, size: u64) -> AuditTime {
        AuditTime { sample: Some(size), ..self }
    }

    /// The job that measures. [`audit_time`] says how it can fail.
    ///
    /// ```
    /// # let audit = keywise::audit_time(&"shop.logs".parse()?, "at");
    /// assert!(matches!(audit.job().step(None)?, keywise::Step::Request(_)));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn job(self) -> Job<TimeKey> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<TimeKey> {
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
        let pipeline =
            vec![doc! { "$sample": { "size": size as i64 } }, Reading::stage(&key.field)];
        let mut sample: Vec<Reading> =
            conn.read(namespace, pipeline).await?.iter().map(Reading::of).collect();
        sample.sort_by(|a, b| value::compare(&a.id, &b.id));
        key.kind = self.kind.unwrap_or_else(|| commonest_kind(&sample));
        key.offset = shared_offset(key.kind, &sample);
        let rate = insert_rate(key.kind, &sample, total);
        if self.sample.is_some() {
            key.estimate_from(&sample, rate);
        } else {
            let mut walk = Walk { conn, namespace, rate, done: 0, total };
            walk.measure(&mut key, hello.now.unwrap_or(i64::MAX)).await?;
        }
        key.note_indexes(conn, namespace, hello.topology).await?;
        Ok(key)
    }
}

impl TimeKey {
    /// The key brought up to date with its collection.
    ///
    /// It reads the ids made since its audit, and any that are of another kind. A key with no full
    /// audit behind it gets one.
    ///
    /// The job fails with [`Code::ServerRefused`](crate::Code::ServerRefused) if the user may not
    /// read the collection.
    ///
    /// ```no_run
    /// # #[cfg(feature = "driver")]
    /// # async fn example(client: mongodb::Client, key: keywise::TimeKey) -> Result<(), Box<dyn std::error::Error>> {
    /// let refreshed = key.refresh(&"shop.logs".parse()?).run(&client).await?;
    /// std::fs::write("logs.key.json", refreshed.to_json())?;
    /// # Ok(()) }
    /// ```
    pub fn refresh(&self, namespace: &Namespace) -> Job<TimeKey> {
        let mut key = self.clone();
        let namespace = namespace.clone();
        Job::new(|conn| async move {
            let is_complete =
                key.audit.as_ref().is_some_and(|audit| audit.follows && !audit.estimate);
            if !is_complete || has_new_stray(&conn, &namespace, &key).await? {
                return audit_time(&namespace, &key.field).kind(key.kind).run(&conn).await;
            }
            let total = conn.estimated_count(&namespace).await?;
            let hello = conn.hello().await?;
            let rate = insert_rate(key.kind, &[], total);
            let mut walk = Walk { conn: &conn, namespace: &namespace, rate, done: 0, total };
            walk.measure(&mut key, hello.now.unwrap_or(i64::MAX)).await?;
            key.note_indexes(&conn, &namespace, hello.topology).await?;
            Ok(key)
        })
    }

    fn estimate_from(&mut self, sample: &[Reading], rate: f64) {
        self.audit =
            Some(Audit { estimate: true, unsettled: self.tally(sample), ..Audit::default() });
        self.settle_skew(rate);
        self.exceptions = self.exceptions_among(sample);
        compact(&mut self.exceptions, self.kind, rate);
    }

    /// Records the indexes that hold the field, and what the collation does to the order of ids.
    async fn note_indexes(
        &mut self,
        conn: &Conn,
        namespace: &Namespace,
        topology: Topology,
    ) -> Result<()> {
        let CheckedIndexes { indexes, storage, sizes, .. } =
            conn.checked_indexes(namespace).await?;
        let sharding = conn.sharding(namespace, topology).await?;
        let audit = self.audit.get_or_insert_default();
        audit.collation_keeps_order = false;
        if self.kind.is_text()
            && let Some(collation) = conn.default_collation(namespace, storage, &indexes).await?
        {
            audit.collation_keeps_order = id::keeps_id_order(&collation);
            audit.follows &= audit.collation_keeps_order;
        }
        audit.indexes.clear();
        for index in indexes {
            if index.paths().any(|path| path == self.field) {
                let bytes = sizes.as_ref().map(|sizes| sizes.of(&index));
                let is_shard_key =
                    sharding.key().is_some_and(|key| index.fields.starts_with(&key.fields));
                audit.indexes.push(FieldIndex { index, bytes, is_shard_key });
            }
        }
        Ok(())
    }
}
