//! Runs jobs on the official `mongodb` crate.

mod collation;
mod send;

use std::fmt;

use mongodb::{
    Client, ClientSession, Collection, Database,
    options::{ReadConcern, SelectionCriteria, WriteConcern},
};

use crate::{
    code::Code,
    error::Error,
    job::{Answer, Job, Request, Settings, Step, refusal::CONNECTION_LOST},
    rehearse::clean_up_rehearsal,
};

use send::{Failure, send};

/// Why a job did not finish on the driver.
///
/// ```no_run
/// # async fn example(client: mongodb::Client) {
/// match keywise::pull("shop").run(&client).await {
///     Ok(model) => println!("{model}"),
///     Err(keywise::RunError::Keywise(error)) => eprintln!("[{}] {error}", error.code()),
///     Err(other) => eprintln!("{other}"),
/// }
/// # }
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum RunError {
    /// keywise or the server refused, or a write is [unconfirmed](Code::Unconfirmed).
    Keywise(Error),
    /// The driver failed, for example because the server could not be reached.
    Driver(mongodb::error::Error),
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RunError::Keywise(error) => error.fmt(f),
            RunError::Driver(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for RunError {}

/// A client, database or collection, whose read preference and concerns a job takes.
///
/// ```no_run
/// # async fn example(shop: mongodb::Database) -> Result<(), keywise::RunError> {
/// let target = keywise::Target::from(&shop);
/// let model = keywise::pull(shop.name()).on(target).run().await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Target {
    client: Client,
    selection: Option<SelectionCriteria>,
    read_concern: Option<ReadConcern>,
    write_concern: Option<WriteConcern>,
}

macro_rules! target_of {
    ($source:expr, $client:expr) => {
        Target {
            client: $client.clone(),
            selection: $source.selection_criteria().cloned(),
            read_concern: $source.read_concern().cloned(),
            write_concern: $source.write_concern().cloned(),
        }
    };
}

impl From<&Client> for Target {
    fn from(client: &Client) -> Target {
        target_of!(client, client)
    }
}

impl From<&Database> for Target {
    fn from(database: &Database) -> Target {
        target_of!(database, database.client())
    }
}

impl<D: Send + Sync> From<&Collection<D>> for Target {
    fn from(collection: &Collection<D>) -> Target {
        target_of!(collection, collection.client())
    }
}

/// A job with all that it needs to run, which [`Job::on`] makes.
///
/// ```no_run
/// # async fn example(shop: mongodb::Database) -> Result<(), Box<dyn std::error::Error>> {
/// let runner: keywise::Runner<keywise::Model> = keywise::pull(shop.name()).on(&shop);
/// let model = tokio::spawn(runner.run()).await??;
/// # Ok(()) }
/// ```
#[must_use = "a job does nothing until it is run"]
pub struct Runner<'a, T> {
    job: Job<T>,
    target: Target,
    scratch: Option<Target>,
    session: Option<&'a mut ClientSession>,
    in_transaction: bool,
}

impl<T: 'static> Job<T> {
    /// Runs the job to its end, with the client's read preference and concerns.
    ///
    /// ```no_run
    /// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
    /// let orders = keywise::inspect(&"shop.orders".parse()?).run(&client).await?;
    /// println!("{} indexes on MongoDB {}", orders.indexes.len(), orders.version);
    /// # Ok(()) }
    /// ```
    pub async fn run(self, client: &Client) -> Result<T, RunError> {
        self.on(client).run().await
    }

    /// Like [`Job::run`], and calls `watch` before each request, to read progress and checkpoints.
    ///
    /// ```no_run
    /// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
    /// let audit = keywise::audit_time(&"shop.orders".parse()?, "placed").job();
    /// let key = audit.run_watched(&client, |job| println!("{:?}", job.progress())).await?;
    /// # Ok(()) }
    /// ```
    pub async fn run_watched(
        self,
        client: &Client,
        watch: impl FnMut(&Job<T>),
    ) -> Result<T, RunError> {
        self.on(client).run_watched(watch).await
    }

    /// Prepares to run with the options of a client, database or collection, and perhaps a session.
    ///
    /// ```no_run
    /// # async fn example(orders: mongodb::Collection<keywise::bson::Document>) -> Result<(), Box<dyn std::error::Error>> {
    /// let mut session = orders.client().start_session().await?;
    /// let first = keywise::page(&"shop.orders".parse()?, keywise::Sort::ascending("placed")?).job();
    /// let page = first.on(&orders).session(&mut session).run().await?;
    /// # Ok(()) }
    /// ```
    pub fn on<'a>(self, target: impl Into<Target>) -> Runner<'a, T> {
        Runner {
            job: self,
            target: target.into(),
            scratch: None,
            session: None,
            in_transaction: false,
        }
    }
}

impl<'a, T: 'static> Runner<'a, T> {
    /// Gives a [`rehearse`](crate::rehearse) job its scratch server. If the driver fails, the copy is
    /// removed from there before the error is returned.
    ///
    /// ```no_run
    /// # async fn example(job: keywise::Job<keywise::Rehearsal>, client: mongodb::Client, scratch: mongodb::Client) {
    /// let rehearsal = job.on(&client).scratch(&scratch).run().await;
    /// # }
    /// ```
    pub fn scratch(self, scratch: &Client) -> Runner<'a, T> {
        Runner { scratch: Some(scratch.into()), ..self }
    }

    /// Reads and writes documents in this session.
    ///
    /// ```no_run
    /// # async fn example(shop: mongodb::Database) -> Result<(), Box<dyn std::error::Error>> {
    /// let mut session = shop.client().start_session().await?;
    /// let split = keywise::split(&"shop.orders".parse()?, 4).job();
    /// let parts = split.on(&shop).session(&mut session).run().await?;
    /// # Ok(()) }
    /// ```
    pub fn session(self, session: &'a mut ClientSession) -> Runner<'a, T> {
        Runner { session: Some(session), in_transaction: false, ..self }
    }

    /// Reads documents in this session's transaction or snapshot. The driver does not tell that a
    /// session has one, so say it here. A job that writes then fails with [`Code::InTransaction`].
    ///
    /// A failure after which the transaction can be run again is a [`RunError::Driver`], with the
    /// driver's label for that.
    ///
    /// ```no_run
    /// # async fn example(shop: mongodb::Database) -> Result<(), Box<dyn std::error::Error>> {
    /// let mut session = shop.client().start_session().await?;
    /// session.start_transaction().await?;
    /// let first = keywise::page(&"shop.orders".parse()?, keywise::Sort::ascending("placed")?).job();
    /// let page = first.on(&shop).transaction(&mut session).run().await?;
    /// session.commit_transaction().await?;
    /// # Ok(()) }
    /// ```
    pub fn transaction(self, session: &'a mut ClientSession) -> Runner<'a, T> {
        Runner { session: Some(session), in_transaction: true, ..self }
    }

    /// Runs the job to its end.
    ///
    /// ```no_run
    /// # async fn example(shop: mongodb::Database) -> Result<(), keywise::RunError> {
    /// println!("{}", keywise::pull(shop.name()).on(&shop).run().await?);
    /// # Ok(()) }
    /// ```
    pub async fn run(self) -> Result<T, RunError> {
        self.run_watched(|_| {}).await
    }

    /// Like [`Runner::run`], and calls `watch` before each request.
    ///
    /// ```no_run
    /// # async fn example(shop: mongodb::Database, model: keywise::Model) {
    /// let mut token = None;
    /// let backfill = keywise::backfill(shop.name(), &model).job().on(&shop);
    /// if let Err(error) = backfill.run_watched(|job| token = job.checkpoint()).await {
    ///     eprintln!("{error}; resume from {token:?}");
    /// }
    /// # }
    /// ```
    pub async fn run_watched(mut self, watch: impl FnMut(&Job<T>)) -> Result<T, RunError> {
        let error = match self.converse(watch).await {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        if let (Some(scratch), Some(checkpoint)) = (self.scratch, self.job.checkpoint()) {
            // What cannot be removed now, the next rehearsal on that server removes.
            clean_up_rehearsal(&checkpoint).on(scratch).converse(|_| {}).await.ok();
        }
        Err(error)
    }

    async fn converse(&mut self, mut watch: impl FnMut(&Job<T>)) -> Result<T, RunError> {
        let Runner { job, target, scratch, session, in_transaction } = self;
        let in_transaction = *in_transaction;
        let level = target
            .read_concern
            .as_ref()
            .and_then(|concern| bson::serialize_to_bson(&concern.level).ok());
        let read_concern = level.and_then(|level| level.as_str().map(str::to_owned));
        job.configure(Settings { in_transaction, read_concern, ..Settings::default() });
        let mut answer = None;
        let mut lost = None;
        loop {
            let request = match job.advance(answer) {
                Ok(Step::Done(result)) => return Ok(result),
                Ok(Step::Request(request)) => request,
                Err(error) => return Err(blame(error, lost)),
            };
            watch(job);
            if let Some(pause) = job.pause() {
                tokio::time::sleep(pause).await;
            }
            let (Request::Command { route, .. } | Request::Aggregate { route, .. }) = &request;
            let sent = match scratch.as_ref().filter(|_| route.scratch) {
                Some(scratch) => send(scratch, None, request).await,
                None => send(target, session.as_deref_mut(), request).await,
            };
            answer = Some(match sent {
                Ok(answer) => answer,
                Err(Failure::Final(error)) => return Err(RunError::Driver(error)),
                Err(Failure::Invalid(error)) => return Err(RunError::Keywise(error)),
                Err(Failure::Lost(error)) => {
                    let message = error.kind.to_string();
                    lost = Some(error);
                    Answer::Refused { code: CONNECTION_LOST, message }
                }
            });
        }
    }
}

/// A read that gave up on a lost connection fails with the driver's own error.
fn blame(error: Error, lost: Option<mongodb::error::Error>) -> RunError {
    let gave_up = error.server_code() == Some(CONNECTION_LOST) && error.code() != Code::Unconfirmed;
    match lost {
        Some(cause) if gave_up => RunError::Driver(cause),
        _ => RunError::Keywise(error),
    }
}
