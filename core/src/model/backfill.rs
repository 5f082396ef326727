//! Brings derived fields up to date in stored documents, a batch at a time.

use std::time::Duration;

use bson::{Bson, bson, doc};

use super::{Collection, Model, restamp::Restamper};
use crate::{
    error::{Error, Result, error},
    finding::{Finding, counted, finding},
    job::{Conn, Job, Storage},
    partition::{Fitted, Position, Reader},
    syntax::Tokens,
    target::{Namespace, Topology},
    value::Fields,
};

const DEFAULT_BATCH: u64 = 1000;
/// A larger batch is no quicker, and makes the checkpoints rare.
const MAX_BATCH: u64 = 10_000;

/// What a backfill did.
///
/// ```
/// assert_eq!(keywise::Backfilled::default().to_string(), "Read 0 documents and updated 0.");
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Backfilled {
    /// The documents read.
    pub examined: u64,
    /// The documents changed.
    pub updated: u64,
    /// The documents that could not be stamped.
    pub skipped: u64,
    /// Why those could not.
    pub findings: Vec<Finding>,
}

/// Writes a model's derived fields wherever they are missing or stale. It is safe to run again.
///
/// Before it writes, the job fails with [`Code::BadModel`](crate::Code::BadModel) if there is no
/// derived field, and with [`Code::UnfitCollection`](crate::Code::UnfitCollection) on a view, a
/// time series, or a database that has none of the collections. Later it fails with
/// [`Code::Unconfirmed`](crate::Code::Unconfirmed) if a batch may or may not have been written.
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let model = keywise::Model::parse(r#"
///     version = 1
///     collections.users.derived = [{ field = "email_lower", lower = "email" }]
/// "#)?;
/// println!("{}", keywise::backfill("shop", &model).job().run(&client).await?);
/// # Ok(()) }
/// ```
pub fn backfill(database: &str, model: &Model) -> Backfill {
    Backfill {
        database: database.to_owned(),
        model: model.clone(),
        only: None,
        batch: DEFAULT_BATCH,
        rate: None,
        resume: None,
    }
}

/// The options of [`backfill`].
///
/// ```
/// # let rule = "derived = [{ field = 'lower', lower = 'email' }]";
/// # let model = keywise::Model::parse(&format!("version = 1\n[collections.users]\n{rule}"))?;
/// let options: keywise::Backfill = keywise::backfill("shop", &model).batch(500).rate(2000);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Backfill {
    database: String,
    model: Model,
    only: Option<String>,
    batch: u64,
    rate: Option<u64>,
    resume: Option<String>,
}

impl Backfill {
    /// Only this collection of the model.
    ///
    /// The job fails with [`Code::UnknownCollection`](crate::Code::UnknownCollection) if the model
    /// lacks it.
    ///
    /// ```
    /// # let rule = "derived = [{ field = 'lower', lower = 'email' }]";
    /// # let model = keywise::Model::parse(&format!("version = 1\n[collections.users]\n{rule}"))?;
    /// let mut job = keywise::backfill("shop", &model).collection("user").job();
    /// assert_eq!(job.step(None).unwrap_err().code(), keywise::Code::UnknownCollection);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collection(self, name: &str) -> Backfill {
        Backfill { only: Some(name.to_owned()), ..self }
    }

    /// The documents in one round: 1,000 by default, and at most 10,000.
    ///
    /// The job fails with [`Code::BadArgument`](crate::Code::BadArgument) on 0.
    ///
    /// ```
    /// # let rule = "derived = [{ field = 'lower', lower = 'email' }]";
    /// # let model = keywise::Model::parse(&format!("version = 1\n[collections.users]\n{rule}"))?;
    /// let job = keywise::backfill("shop", &model).batch(500).job();
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn batch(self, batch: u64) -> Backfill {
        Backfill { batch, ..self }
    }

    /// Reads at most this many documents a second.
    ///
    /// The job fails with [`Code::BadArgument`](crate::Code::BadArgument) on 0.
    ///
    /// ```
    /// # let rule = "derived = [{ field = 'lower', lower = 'email' }]";
    /// # let model = keywise::Model::parse(&format!("version = 1\n[collections.users]\n{rule}"))?;
    /// let mut job = keywise::backfill("shop", &model).rate(0).job();
    /// assert_eq!(job.step(None).unwrap_err().code(), keywise::Code::BadArgument);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn rate(self, rate: u64) -> Backfill {
        Backfill { rate: Some(rate), ..self }
    }

    /// Goes on from a [`Job::checkpoint`] of an earlier run.
    ///
    /// The job fails with [`Code::BadToken`](crate::Code::BadToken) if that run was for another
    /// database or model.
    ///
    /// ```
    /// # let rule = "derived = [{ field = 'lower', lower = 'email' }]";
    /// # let model = keywise::Model::parse(&format!("version = 1\n[collections.users]\n{rule}"))?;
    /// let mut job = keywise::backfill("shop", &model).resume("other").job();
    /// assert_eq!(job.step(None).unwrap_err().code(), keywise::Code::BadToken);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn resume(self, token: &str) -> Backfill {
        Backfill { resume: Some(token.to_owned()), ..self }
    }

    /// The job that writes.
    ///
    /// [`backfill`] says how it can fail.
    ///
    /// ```
    /// # let rule = "derived = [{ field = 'lower', lower = 'email' }]";
    /// # let model = keywise::Model::parse(&format!("version = 1\n[collections.users]\n{rule}"))?;
    /// let mut job = keywise::backfill("shop", &model).job();
    /// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn job(self) -> Job<Backfilled> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<Backfilled> {
        let conn = &conn.for_writing("backfill")?;
        let collections = self.collections()?;
        let tokens = self.tokens(&collections)?;
        let mut checkpoint = match &self.resume {
            Some(token) => tokens.read(token, &Checkpoint::FIELDS, Checkpoint::read)?,
            None => Checkpoint::default(),
        };
        let mut outcome = Backfilled::default();
        let total = self.survey(conn, &collections, &mut outcome.findings).await?;
        // A checkpoint must not outlive its writes. A replica set journals by default.
        let journals = conn.hello().await?.topology == Topology::Standalone;
        let mut restamper = Restamper::new(conn, journals);
        let size = self.batch.min(MAX_BATCH).min(self.rate.unwrap_or(MAX_BATCH));
        while let Some(collection) = collections.get(checkpoint.collection) {
            let namespace = Namespace::new(&self.database, collection.name());
            let everything = Fitted::everything(conn, &namespace).await?;
            let reader =
                Reader::new(conn, &namespace, everything, size, collection.stamped_fields())?;
            loop {
                let rows = reader.next(&mut checkpoint.position).await?;
                if rows.is_empty() {
                    break;
                }
                let read = rows.len() as u64;
                if let Err(cause) = restamper.restamp(&namespace, collection, rows).await {
                    return Err(after_progress(cause, checkpoint.done));
                }
                outcome.examined += read;
                checkpoint.done = checkpoint.done.saturating_add(read);
                conn.report(checkpoint.done, total);
                conn.reach_checkpoint(checkpoint.write(&tokens)?);
                if let Some(rate) = self.rate {
                    conn.pause(Duration::from_secs_f64(read as f64 / rate as f64));
                }
            }
            checkpoint.collection += 1;
            checkpoint.position = Position::default();
        }
        outcome.updated = restamper.updated;
        outcome.skipped = restamper.skipped;
        outcome.findings.extend(restamper.into_finding());
        Ok(outcome)
    }

    /// The collections that have something to backfill.
    fn collections(&self) -> Result<Vec<&Collection>> {
        let mut collections: Vec<&Collection> = match &self.only {
            Some(name) => vec![self.model.collection(name)?],
            None => self.model.collections().iter().collect(),
        };
        collections.retain(|collection| !collection.derived.is_empty());
        if collections.is_empty() {
            return Err(error!(BadModel, "there are no `derived` fields to backfill"));
        }
        if self.rate == Some(0) {
            return Err(error!(BadArgument, "a rate is at least 1 document a second"));
        }
        Ok(collections)
    }

    fn tokens(&self, collections: &[&Collection]) -> Result<Tokens> {
        let mut rules: Vec<Bson> = Vec::new();
        for collection in collections {
            for derived in &collection.derived {
                let buckets = derived.buckets.map(|buckets| buckets as i64);
                rules.push(bson!([&collection.name, &derived.field, &derived.source, buckets]));
            }
        }
        Tokens::of(doc! { "backfill": &self.database, "rules": rules }, "database or model")
    }

    /// The documents to read. Before anything is written, it refuses what cannot be backfilled,
    /// and a database that has none of the collections, whose name is then probably misspelt.
    async fn survey(
        &self,
        conn: &Conn,
        collections: &[&Collection],
        findings: &mut Vec<Finding>,
    ) -> Result<u64> {
        let mut total = 0;
        for collection in collections {
            let namespace = Namespace::new(&self.database, collection.name());
            match conn.list_indexes(&namespace).await?.storage {
                Storage::Collection => total += conn.estimated_count(&namespace).await?,
                Storage::Missing => findings.push(
                    finding!(Warning, UnfitCollection, "there is no such collection to backfill")
                        .with_hint("check the names of the database and the collection")
                        .in_namespace(namespace),
                ),
                Storage::View => {
                    return Err(error!(
                        UnfitCollection,
                        "{namespace} is a view, which cannot be updated"
                    )
                    .with_hint("model the collection that it reads"));
                }
                Storage::TimeSeries => {
                    return Err(error!(
                        UnfitCollection,
                        "{namespace} is a time series, whose measurements cannot be updated"
                    )
                    .with_hint("copy it into a new one, and stamp each document on the way"));
                }
            }
        }
        if findings.len() == collections.len() {
            return Err(findings.remove(0).into_error());
        }
        Ok(total)
    }
}

fn after_progress(cause: Error, done: u64) -> Error {
    let code = cause.code();
    cause
        .recoded(code, format_args!("the backfill stopped with {} done", counted(done, "document")))
}

#[derive(Default)]
struct Checkpoint {
    /// The position in the list of collections.
    collection: usize,
    /// The documents read, in this run and earlier ones.
    done: u64,
    position: Position,
}

impl Checkpoint {
    const FIELDS: [&str; 3] = ["collection", "done", "position"];

    fn read(mut fields: Fields) -> Result<Checkpoint> {
        Ok(Checkpoint {
            collection: fields.required("collection")?,
            done: fields.required("done")?,
            position: Position::read(Fields::new(fields.value("position"), &Position::FIELDS)?)?,
        })
    }

    fn write(&self, tokens: &Tokens) -> Result<String> {
        tokens.write(&doc! {
            "collection": self.collection as i32,
            "done": self.done as i64,
            "position": self.position.to_document(),
        })
    }
}
