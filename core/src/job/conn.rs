//! A job's side of the mailbox: it routes each request, retries a read, and judges a write.

use std::{
    future::poll_fn,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::Poll,
    time::Duration,
};

use bson::{Bson, Document, doc};

use super::{Progress, Request, Route, Row, Settings, refusal};
use crate::{
    error::{Result, error},
    target::Namespace,
    value::{self, count_at, documents_at},
};

/// A [`Reply`](super::Reply) whose documents are still the server's bytes.
pub(crate) enum Answer {
    Command(Document),
    Rows(Vec<Row>),
    Refused { code: i32, message: String },
}

#[derive(Default)]
pub(super) struct Mailbox {
    pub settings: Settings,
    pub request: Option<Request>,
    pub answer: Option<Answer>,
    pub progress: Option<Progress>,
    pub checkpoint: Option<String>,
    pub pause: Option<Duration>,
}

#[derive(Clone, Default)]
pub(crate) struct Conn {
    mailbox: Arc<Mutex<Mailbox>>,
    route: Route,
    member: Option<String>,
    /// Whether it serves one step of a longer job, which reports its own progress.
    is_unwatched: bool,
}

/// What a cursor gave.
#[derive(Default)]
pub(crate) struct Found {
    pub rows: Vec<Row>,
    /// Whether there were more, which did not fit in the bytes allowed.
    pub cut_short: bool,
}

impl Conn {
    pub(super) fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn settings(&self) -> Settings {
        self.mailbox().settings.clone()
    }

    pub(crate) fn report(&self, done: u64, total: u64) {
        if !self.is_unwatched {
            self.mailbox().progress = Some(Progress { done, total: total.max(done) });
        }
    }

    pub(crate) fn unwatched(&self) -> Conn {
        Conn { is_unwatched: true, ..self.clone() }
    }

    pub(crate) fn reach_checkpoint(&self, checkpoint: String) {
        self.mailbox().checkpoint = Some(checkpoint);
    }

    /// Has the host wait before it sends the next request.
    pub(crate) fn pause(&self, length: Duration) {
        self.mailbox().pause = Some(length);
    }

    fn routed(&self, route: Route) -> Conn {
        Conn { route, ..self.clone() }
    }

    /// For reads of what the primary holds now, whatever the caller's reads see.
    pub(crate) fn on_primary(&self) -> Conn {
        let outside_session = self.settings().is_frozen();
        self.routed(Route { primary: true, local: true, outside_session, ..self.route })
    }

    /// For reads about the server and its collections, which take no read concern, and which a
    /// transaction refuses. A transaction reads from the primary, so these do too.
    pub(crate) fn for_metadata(&self) -> Conn {
        let settings = self.settings();
        self.routed(Route {
            primary: self.route.primary || (settings.in_transaction && !self.route.outside_session),
            local: true,
            outside_session: self.route.outside_session || settings.is_frozen(),
            enough_bytes: None,
            ..self.route
        })
    }

    /// Reads of metadata from one member of a replica set, as `host:port`.
    pub(crate) fn on_member(&self, address: &str) -> Conn {
        Conn {
            member: Some(address.to_owned()),
            ..self.routed(Route { local: true, outside_session: true, ..Route::default() })
        }
    }

    /// Reads of metadata from whichever secondary the driver, or a mongos, picks.
    pub(crate) fn on_a_secondary(&self) -> Conn {
        self.routed(Route {
            secondary: true,
            local: true,
            outside_session: true,
            ..Route::default()
        })
    }

    /// For a job so long that it would outlive any transaction or snapshot.
    pub(crate) fn outside_session(&self) -> Conn {
        let settings = self.settings();
        self.routed(Route {
            outside_session: settings.is_frozen(),
            local: settings.is_frozen(),
            ..self.route
        })
    }

    /// A pipeline that starts from no collection, whose rows fit in one batch.
    pub(crate) async fn rows_of_database(
        &self,
        database: &str,
        pipeline: Vec<Document>,
    ) -> Result<Vec<Row>> {
        let aggregate = doc! { "aggregate": 1, "pipeline": pipeline, "cursor": {} };
        Ok(self.for_metadata().cursor(database, aggregate).await?.rows)
    }

    pub(crate) fn on_scratch(&self) -> Conn {
        self.routed(Route {
            scratch: true,
            primary: true,
            local: true,
            outside_session: true,
            ..Route::default()
        })
    }

    /// For a job that writes, and must decide by the primary's view.
    pub(crate) fn for_writing(&self, job: &str) -> Result<Conn> {
        if self.settings().is_frozen() {
            let reason = "its writes must last even if a later one fails";
            return Err(error!(
                InTransaction,
                "{job} cannot run in a transaction or a snapshot session, because {reason}"
            )
            .with_hint("call it before or after, or with no session"));
        }
        Ok(self.on_primary())
    }

    pub(super) fn reads_committed(&self) -> bool {
        let settings = self.settings();
        let is_own = !self.route.local && !settings.is_frozen();
        is_own && settings.read_concern.as_deref() == Some("majority")
    }

    /// For reads that end once they hold this many bytes.
    pub(crate) fn up_to(&self, bytes: usize) -> Conn {
        self.routed(Route { enough_bytes: Some(bytes), ..self.route })
    }

    async fn exchange(&self, request: Request) -> Answer {
        self.mailbox().request = Some(request);
        self.mailbox().answer = None;
        let answer =
            poll_fn(|_| self.mailbox().answer.take().map_or(Poll::Pending, Poll::Ready)).await;
        self.mailbox().pause = None;
        match answer {
            Answer::Command(reply) if reply.get("ok").is_some_and(|ok| !value::truthy(ok)) => {
                let Failure { code, message } = Failure::of(&reply);
                Answer::Refused { code, message }
            }
            answer => answer,
        }
    }

    /// Drivers retry only the first reply of a helper. A command or a later batch is retried here.
    async fn exchange_read(&self, request: Request) -> Answer {
        let settings = self.settings();
        let is_in_transaction = settings.in_transaction && !self.route.outside_session;
        // A member that does not answer is named, and not waited for twice.
        if !settings.retries_reads || is_in_transaction || self.member.is_some() {
            return self.exchange(request).await;
        }
        match self.exchange(request.clone()).await {
            Answer::Refused { code, .. } if refusal::is_transient(code) => {
                self.exchange(request).await
            }
            answer => answer,
        }
    }

    fn request(&self, database: &str, command: Document, writes: bool) -> Request {
        let (database, member) = (database.to_owned(), self.member.clone());
        Request::Command { database, command, writes, route: self.route, member }
    }

    /// Runs a command that reads metadata, and that no driver has a helper for.
    pub(crate) async fn command(&self, database: &str, command: Document) -> Result<Document> {
        let name = name_of(&command);
        let conn = self.for_metadata();
        match conn.exchange_read(conn.request(database, command, false)).await {
            Answer::Command(reply) => Ok(reply),
            Answer::Refused { code, message } => Err(refusal::refused(&name, code, &message)),
            Answer::Rows(_) => Err(refusal::wrong_reply(&name)),
        }
    }

    /// Runs a command that writes. It fails as unconfirmed unless the outcome is known.
    pub(crate) async fn write(&self, database: &str, command: Document) -> Result<Document> {
        let name = name_of(&command);
        let Failure { code, message } =
            match self.exchange(self.request(database, command, true)).await {
                Answer::Rows(_) => return Err(refusal::wrong_reply(&name)),
                Answer::Refused { code, message } => Failure { code, message },
                Answer::Command(reply) => {
                    // `ok: 1` can still carry a failure.
                    if let Ok(unmet) = reply.get_document("writeConcernError") {
                        let Failure { code, message } = Failure::of(unmet);
                        return Err(refusal::unconfirmed(&name, code, &message));
                    }
                    let first_error = documents_at(&reply, "writeErrors").next().map(Failure::of);
                    match first_error {
                        Some(failure) => failure,
                        None => return Ok(reply),
                    }
                }
            };
        if refusal::leaves_outcome_open(code) {
            Err(refusal::unconfirmed(&name, code, &message))
        } else {
            Err(refusal::refused(&name, code, &message))
        }
    }

    /// Runs `find`, `listIndexes` or `listCollections`.
    pub(super) async fn cursor(&self, database: &str, command: Document) -> Result<Found> {
        let name = name_of(&command);
        let answer = self.exchange_read(self.request(database, command, false)).await;
        self.found(&name, answer).await
    }

    pub(crate) async fn pipeline(
        &self,
        namespace: &Namespace,
        pipeline: Vec<Document>,
        options: Document,
    ) -> Result<Found> {
        let namespace = namespace.clone();
        let request = Request::Aggregate {
            namespace,
            pipeline,
            options,
            route: self.route,
            member: self.member.clone(),
        };
        let answer = self.exchange_read(request).await;
        self.found("aggregate", answer).await
    }

    async fn found(&self, name: &str, answer: Answer) -> Result<Found> {
        match answer {
            Answer::Rows(rows) => Ok(Found::within(rows, self.route.enough_bytes)),
            Answer::Command(reply) => self.first_batch(&reply).await,
            Answer::Refused { code, message } => Err(refusal::refused(name, code, &message)),
        }
    }

    /// The rows in the reply of a host that used no helper. We never send `getMore`, so a cursor
    /// that is still open is closed.
    async fn first_batch(&self, reply: &Document) -> Result<Found> {
        let rows = documents_at(reply, "cursor.firstBatch").map(Row::encode);
        let rows = rows.collect::<Result<Vec<Row>>>()?;
        let id = value::at(reply, "cursor.id").and_then(value::integer).unwrap_or(0);
        if id != 0 {
            let name = value::at(reply, "cursor.ns").and_then(Bson::as_str);
            let namespace: Namespace = name.unwrap_or_default().parse()?;
            let close = doc! { "killCursors": namespace.collection(), "cursors": [id] };
            self.exchange(self.request(namespace.database(), close, false)).await;
        }
        Ok(Found { rows, cut_short: id != 0 })
    }
}

impl Found {
    /// The rows that fit in `bytes`, and always the first.
    fn within(mut rows: Vec<Row>, bytes: Option<usize>) -> Found {
        let Some(allowed) = bytes else { return Found { rows, cut_short: false } };
        let mut total = 0;
        let first_over = rows.iter().position(|row| {
            total += row.as_bytes().len();
            total > allowed
        });
        if let Some(position) = first_over {
            rows.truncate(position.max(1));
        }
        Found { rows, cut_short: first_over.is_some() }
    }
}

struct Failure {
    code: i32,
    message: String,
}

impl Failure {
    fn of(report: &Document) -> Failure {
        Failure {
            code: count_at(report, "code").unwrap_or_default() as i32,
            message: report.get_str("errmsg").unwrap_or_default().to_owned(),
        }
    }
}

fn name_of(command: &Document) -> String {
    command.keys().next().cloned().unwrap_or_default()
}
