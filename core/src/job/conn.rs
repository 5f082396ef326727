//! A job's side of the mailbox: the calls that it awaits.

use std::{
    future::poll_fn,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::Poll,
};

use bson::{Document, doc};

use super::{Progress, Reply, Request};
use crate::{
    error::{Error, Result, error},
    target::Namespace,
    value::{self, count_at, documents_at},
};

#[derive(Default)]
pub(crate) struct Mailbox {
    pub request: Option<Request>,
    pub reply: Option<Reply>,
    pub progress: Option<Progress>,
    pub checkpoint: Option<String>,
    pub pause: Option<std::time::Duration>,
}

#[derive(Clone, Default)]
pub(crate) struct Conn(Arc<Mutex<Mailbox>>);

/// The first batch of a cursor.
pub(crate) struct Found {
    pub documents: Vec<Document>,
    /// Whether the server had more, which did not fit in one reply.
    pub cut_short: bool,
}

/// The server's error codes that jobs act on.
pub(crate) mod refusal {
    pub const UNAUTHORIZED: i32 = 13;
    pub const NAMESPACE_NOT_FOUND: i32 = 26;
    pub const NOT_SUPPORTED_ON_VIEW: i32 = 166;
}

/// Turns the listed refusals into `None`.
pub(crate) fn unless<T>(codes: &[i32], outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.server_code().is_some_and(|code| codes.contains(&code)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Conn {
    pub(crate) fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn report(&self, done: u64, total: u64) {
        self.mailbox().progress = Some(Progress { done, total: total.max(done) });
    }

    async fn exchange(&self, request: Request) -> Reply {
        self.mailbox().request = Some(request);
        self.mailbox().reply = None;
        let reply =
            poll_fn(|_| self.mailbox().reply.take().map_or(Poll::Pending, Poll::Ready)).await;
        self.mailbox().pause = None;
        reply
    }

    async fn send(&self, database: &str, command: Document, writes: bool) -> Result<Document> {
        let name = command.keys().next().cloned().unwrap_or_default();
        let reply = match self
            .exchange(Request::Command { database: database.to_owned(), command, writes })
            .await
        {
            Reply::Command(reply) => reply,
            other => return Err(unexpected(&name, other)),
        };
        // `ok: 1` can still carry a failure.
        let failure = (documents_at(&reply, "writeErrors").next())
            .or(reply.get_document("writeConcernError").ok())
            .or(reply.get("ok").is_some_and(|ok| !value::truthy(ok)).then_some(&reply));
        match failure {
            None => Ok(reply),
            Some(failure) => {
                let code = count_at(failure, "code").unwrap_or_default() as i32;
                let message = failure.get_str("errmsg").unwrap_or_default().to_owned();
                Err(unexpected(&name, Reply::Refused { code, message }))
            }
        }
    }

    pub(crate) async fn command(&self, database: &str, command: Document) -> Result<Document> {
        self.send(database, command, false).await
    }

    pub(crate) async fn write(&self, database: &str, command: Document) -> Result<Document> {
        self.send(database, command, true).await
    }

    pub(crate) async fn aggregate(
        &self,
        namespace: &Namespace,
        pipeline: Vec<Document>,
        options: Document,
    ) -> Result<Vec<Document>> {
        match self
            .exchange(Request::Aggregate { namespace: namespace.clone(), pipeline, options })
            .await
        {
            Reply::Documents(documents) => Ok(documents),
            other => Err(unexpected("aggregate", other)),
        }
    }

    /// Runs a command that opens a cursor. We never send `getMore`, so one left open is closed.
    pub(crate) async fn first_batch(&self, database: &str, command: Document) -> Result<Found> {
        let mut reply = self.command(database, command).await?;
        let mut cursor = reply.remove("cursor").and_then(into_document).unwrap_or_default();
        let id = cursor.get("id").and_then(value::integer).unwrap_or(0);
        if id != 0 {
            let namespace: Namespace = cursor.get_str("ns").unwrap_or_default().parse()?;
            self.command(database, doc! { "killCursors": namespace.collection(), "cursors": [id] })
                .await?;
        }
        let documents = match cursor.remove("firstBatch") {
            Some(bson::Bson::Array(batch)) => batch.into_iter().filter_map(into_document).collect(),
            _ => Vec::new(),
        };
        Ok(Found { documents, cut_short: id != 0 })
    }

    /// Runs `listIndexes` or `listCollections`, whose whole answer we need.
    pub(crate) async fn list(
        &self,
        database: &str,
        mut command: Document,
    ) -> Result<Vec<Document>> {
        command.insert("cursor", doc! { "batchSize": i32::MAX });
        match self.first_batch(database, command).await? {
            Found { documents, cut_short: false } => Ok(documents),
            _ => Err(error!(TooLarge, "the catalogue of `{database}` does not fit in one reply")),
        }
    }
}

fn into_document(value: bson::Bson) -> Option<Document> {
    match value {
        bson::Bson::Document(document) => Some(document),
        _ => None,
    }
}

fn unexpected(command: &str, reply: Reply) -> Error {
    match reply {
        Reply::Refused { code, message } => {
            let error =
                Error::refused(code, format!("the server refused {command} ({code}): {message}"));
            match code {
                refusal::UNAUTHORIZED => error.with_hint("log in as a user whose roles allow it"),
                _ => error,
            }
        }
        _ => error!(BadArgument, "this is the wrong kind of reply to {command}"),
    }
}
