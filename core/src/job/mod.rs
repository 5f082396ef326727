//! Work that needs a server, for any driver to carry.
//!
//! The core opens no socket. A [`Job`] hands out one [`Request`] at a time and is fed the
//! [`Reply`]. Inside, it is an `async fn` over a one-slot mailbox, polled with no runtime.
//! Every job reads a bounded amount at each step, and is safe to run again if interrupted.

mod conn;
mod inspect;
mod read;

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use bson::Document;

use crate::{
    error::{Result, error},
    target::Namespace,
};

pub(crate) use conn::{Conn, Found, refusal, unless};
pub use inspect::{Inspection, inspect};
pub use read::Batch;
pub(crate) use read::{Sharding, first};

/// What a job asks its host to send. There will be no third kind.
#[derive(Clone, Debug)]
pub enum Request {
    /// Run a command, and reply with [`Reply::Command`].
    #[non_exhaustive]
    Command {
        /// The database to run it on.
        database: String,
        /// The command.
        command: Document,
        /// Whether it writes. A command inherits no write concern, so the host adds its own.
        writes: bool,
    },
    /// Run a pipeline, drain its cursor, and reply with [`Reply::Documents`].
    #[non_exhaustive]
    Aggregate {
        /// The collection to run it on.
        namespace: Namespace,
        /// The stages.
        pipeline: Vec<Document>,
        /// Further fields of the `aggregate` command, such as `hint`.
        options: Document,
    },
}

/// The server's answer to a [`Request`]. A network failure is not one: it stays the host's.
#[derive(Clone, Debug)]
pub enum Reply {
    /// A command's reply.
    Command(Document),
    /// All that a pipeline returned.
    Documents(Vec<Document>),
    /// The server refused.
    Refused {
        /// The server's error code.
        code: i32,
        /// The server's message.
        message: String,
    },
}

/// Where a job stands after a step.
#[derive(Debug)]
pub enum Step<T> {
    /// It needs this sent.
    Request(Request),
    /// It has finished.
    Done(T),
}

/// How far a long job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The units of work done so far.
    pub done: u64,
    /// An estimate of the units in all.
    pub total: u64,
}

/// A conversation with a server that ends in a `T`. With the `driver` feature, `Job::run` holds
/// it on the official driver.
///
/// ```
/// let mut job = keywise::inspect(&"shop.orders".parse()?);
/// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
/// # Ok::<(), keywise::Error>(())
/// ```
#[must_use = "a job does nothing until it is run"]
pub struct Job<T> {
    work: Option<Pin<Box<dyn Future<Output = Result<T>> + Send>>>,
    conn: Conn,
}

impl<T: 'static> Job<T> {
    pub(crate) fn new<F>(work: impl FnOnce(Conn) -> F) -> Job<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let conn = Conn::default();
        Job { work: Some(Box::pin(work(conn.clone()))), conn }
    }

    /// Advances the job: first with `None`, then with the reply to each request.
    pub fn step(&mut self, reply: Option<Reply>) -> Result<Step<T>> {
        let misuse =
            || error!(BadArgument, "a job takes one reply for each request, until it is done");
        let mut work = self.work.take().ok_or_else(misuse)?;
        self.conn.mailbox().reply = reply;
        match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => outcome.map(Step::Done),
            Poll::Pending => {
                self.work = Some(work);
                self.conn.mailbox().request.take().map(Step::Request).ok_or_else(misuse)
            }
        }
    }

    /// How far it has come, if it is a job that can tell.
    pub fn progress(&self) -> Option<Progress> {
        self.conn.mailbox().progress
    }

    /// The token from which a job that can be resumed would go on.
    pub fn checkpoint(&self) -> Option<String> {
        self.conn.mailbox().checkpoint.clone()
    }

    /// How long to wait before sending the current request, for a job with a rate limit.
    pub fn pause(&self) -> Option<std::time::Duration> {
        self.conn.mailbox().pause
    }

    /// The same conversation with its result converted.
    pub(crate) fn map<U: 'static>(self, convert: impl FnOnce(T) -> U + Send + 'static) -> Job<U> {
        let work =
            self.work.map(|work| Box::pin(async move { work.await.map(convert) }) as Pin<Box<_>>);
        Job { work, conn: self.conn }
    }
}
