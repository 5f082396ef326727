//! Work that needs a server, for any driver to carry.
//!
//! The core opens no socket. A [`Job`] hands out one [`Request`] at a time and is fed the
//! [`Reply`]. Inside, it is an `async fn` over a one-slot mailbox, polled with no runtime.
//! Every job reads a bounded amount at each step, and is safe to run again if interrupted.

mod batch;
mod catalogue;
mod conn;
mod indexes;
mod inspect;
mod members;
mod projection;
mod read;
pub(crate) mod refusal;
mod request;
mod row;
mod server;
#[cfg(feature = "wire")]
pub(crate) mod wire;

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use crate::error::{Result, error};

pub use batch::Batch;
pub(crate) use batch::RawBatch;
pub(crate) use catalogue::{Listed, Sharding, Storage};
pub(crate) use conn::{Answer, Conn, Found};
pub(crate) use indexes::{CheckedIndexes, IndexList, Probe, still_building};
pub use inspect::{Inspection, inspect};
pub(crate) use members::{IndexUses, Members};
pub(crate) use projection::Projection;
pub(crate) use read::{Find, Tied, first};
pub(crate) use refusal::{optional, unless};
pub use request::{Reply, Request, Route};
pub(crate) use request::{Settings, WHOLE_BATCH};
pub(crate) use row::Row;
pub(crate) use server::Hello;

/// Where a job stands after a step.
///
/// ```
/// match keywise::inspect(&"shop.orders".parse()?).step(None)? {
///     keywise::Step::Request(request) => println!("send {request:?}"),
///     keywise::Step::Done(inspection) => println!("{inspection}"),
/// }
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "callers match on it, and one lives for a round trip")]
pub enum Step<T> {
    /// It needs this sent.
    Request(Request),
    /// It has finished.
    Done(T),
}

/// How far a long job has come.
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let audit = keywise::audit_time(&"shop.logs".parse()?, "at").job();
/// let show = |job: &keywise::Job<_>| {
///     if let Some(progress) = job.progress() {
///         println!("{} of about {}", progress.done, progress.total);
///     }
/// };
/// audit.run_watched(&client, show).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The units of work done so far.
    pub done: u64,
    /// An estimate of the units in all.
    pub total: u64,
}

/// A conversation with a server that ends in a `T`.
///
/// With the `driver` feature, `Job::run` holds it on the official driver.
///
/// ```
/// let mut job = keywise::inspect(&"shop.orders".parse()?);
/// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
/// # Ok::<(), keywise::Error>(())
/// ```
#[must_use = "a job does nothing until it is run"]
pub struct Job<T> {
    work: Option<Work<T>>,
    conn: Conn,
}

type Work<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;

impl<T: 'static> Job<T> {
    pub(crate) fn new<F>(work: impl FnOnce(Conn) -> F) -> Job<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let conn = Conn::default();
        Job { work: Some(Box::pin(work(conn.clone()))), conn }
    }

    /// Advances the job: first with `None`, then with the reply to each request.
    ///
    /// Fails with the job's own error, which is [`Code::ServerRefused`](crate::Code::ServerRefused)
    /// for a refusal that it cannot do without. Fails with
    /// [`Code::BadArgument`](crate::Code::BadArgument) if a reply is missing or of the wrong kind,
    /// or if the job has ended.
    ///
    /// ```
    /// use keywise::{Reply, Step, bson::doc};
    /// let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// let mut job = key.enforce(&"shop.logs".parse()?).remove(true).job();
    /// assert!(matches!(job.step(None)?, Step::Request(_)));
    /// let collections = Reply::Documents(vec![doc! { "name": "logs" }]);
    /// assert!(matches!(job.step(Some(collections))?, Step::Done(_)));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn step(&mut self, reply: Option<Reply>) -> Result<Step<T>> {
        self.advance(reply.map(Answer::of).transpose()?)
    }

    /// Tells the job of its client and session, before the first step.
    pub(crate) fn configure(&mut self, settings: Settings) {
        self.conn.mailbox().settings = settings;
    }

    pub(crate) fn advance(&mut self, answer: Option<Answer>) -> Result<Step<T>> {
        let misuse =
            || error!(BadArgument, "a job takes one reply for each request, until it is done");
        let mut work = self.work.take().ok_or_else(misuse)?;
        self.conn.mailbox().answer = answer;
        match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => outcome.map(Step::Done),
            Poll::Pending => {
                self.work = Some(work);
                self.conn.mailbox().request.take().map(Step::Request).ok_or_else(misuse)
            }
        }
    }

    /// How far it has come, if it is a job that can tell.
    ///
    /// ```
    /// let job = keywise::audit_time(&"shop.logs".parse()?, "at").job();
    /// assert_eq!(job.progress(), None, "it has read nothing yet");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn progress(&self) -> Option<Progress> {
        self.conn.mailbox().progress
    }

    /// The token from which a job that can be resumed would go on.
    ///
    /// ```
    /// let job = keywise::inspect(&"shop.orders".parse()?);
    /// assert_eq!(job.checkpoint(), None, "this job can only start again");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn checkpoint(&self) -> Option<String> {
        self.conn.mailbox().checkpoint.clone()
    }

    /// How long to wait before sending the current request, for a job with a rate limit.
    ///
    /// ```
    /// let mut job = keywise::inspect(&"shop.orders".parse()?);
    /// job.step(None)?;
    /// if let Some(length) = job.pause() {
    ///     std::thread::sleep(length);
    /// }
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn pause(&self) -> Option<std::time::Duration> {
        self.conn.mailbox().pause
    }

    /// The same conversation with its result converted.
    pub(crate) fn then<U: 'static>(
        self,
        convert: impl FnOnce(T) -> Result<U> + Send + 'static,
    ) -> Job<U> {
        let converted =
            |work: Work<T>| -> Work<U> { Box::pin(async move { convert(work.await?) }) };
        Job { work: self.work.map(converted), conn: self.conn }
    }
}

impl Answer {
    fn of(reply: Reply) -> Result<Answer> {
        Ok(match reply {
            Reply::Command(reply) => Answer::Command(reply),
            Reply::Documents(documents) => {
                Answer::Rows(documents.iter().map(Row::encode).collect::<Result<_>>()?)
            }
            Reply::Refused { code, message } => Answer::Refused { code, message },
        })
    }
}
