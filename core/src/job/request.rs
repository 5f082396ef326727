//! What a job asks of its host, and what the host answers.

use bson::Document;

use crate::target::Namespace;

/// The batch size that a host gives a pipeline. A driver retries only a cursor's first batch, and
/// the server ends a batch at 16 MB anyway.
pub(crate) const WHOLE_BATCH: u32 = 1 << 20;

/// What a job asks its host to send. There will be no third kind.
///
/// ```
/// use keywise::{Request, Step};
/// let mut job = keywise::pull("shop");
/// let Step::Request(Request::Command { command, writes, .. }) = job.step(None)? else { panic!() };
/// assert!(command.contains_key("hello") && !writes);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub enum Request {
    /// Run a command, and reply with [`Reply::Command`].
    ///
    /// A `find` is better sent through the driver's own helper, which adds the read concern and
    /// the retries, and so may a `listIndexes` or `listCollections` be. Then drain the cursor, and
    /// reply with [`Reply::Documents`].
    #[non_exhaustive]
    Command {
        /// The database to run it on.
        database: String,
        /// The command.
        command: Document,
        /// Whether it writes. A command inherits no write concern, so the host adds its own.
        writes: bool,
        /// Where it must go.
        route: Route,
        /// The `host:port` of the one member that is to answer. A host that cannot reach a single
        /// member may ignore this, since the job checks who has answered.
        member: Option<String>,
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
        /// Where it must go.
        route: Route,
        /// The `host:port` of the one member that is to answer. A host that cannot reach a single
        /// member may ignore this, since the job checks who has answered.
        member: Option<String>,
    },
}

/// How a [`Request`] departs from the caller's own read preference, read concern and session.
/// A host that always reads from the primary, with no session, can ignore it.
///
/// ```
/// use keywise::{Request, Step, TimeKey};
/// let key = TimeKey::new("at", std::time::Duration::from_secs(5))?;
/// let mut job = key.enforce(&"shop.logs".parse()?).job();
/// let Step::Request(Request::Command { route, .. }) = job.step(None)? else { panic!() };
/// assert!(route.primary, "a job that writes reads from the primary");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// Send it to the primary.
    pub primary: bool,
    /// Send it with the read concern `local`.
    pub local: bool,
    /// Send it without the session, whose transaction or snapshot would refuse it.
    pub outside_session: bool,
    /// The host may close the cursor once its documents pass this many bytes.
    pub enough_bytes: Option<usize>,
    /// Send it to a secondary, if there is one.
    pub secondary: bool,
    /// Send it to a rehearsal's scratch server, with no session. If a host ignores this, the
    /// rehearsal sees that both servers are one, and stops before it writes.
    pub scratch: bool,
}

/// The server's answer to a [`Request`].
///
/// ```
/// use keywise::{Code, Reply};
/// let mut job = keywise::pull("shop");
/// job.step(None)?;
/// let refusal = Reply::Refused { code: 13, message: "not authorized".into() };
/// assert_eq!(job.step(Some(refusal)).unwrap_err().code(), Code::ServerRefused);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub enum Reply {
    /// A command's reply.
    Command(Document),
    /// All that a cursor returned.
    Documents(Vec<Document>),
    /// The server refused.
    ///
    /// A host may also report a lost connection this way, under the server's code for one, 9001.
    /// The job then tries a read once more, and fails as unconfirmed after a write.
    Refused {
        /// The server's error code.
        code: i32,
        /// The server's message.
        message: String,
    },
}

/// What a host knows of the client and the session that will carry a job.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub in_transaction: bool,
    /// Whether the session reads from a snapshot, outside any transaction.
    pub in_snapshot: bool,
    /// The level of the collection's read concern.
    pub read_concern: Option<String>,
    pub retries_reads: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            in_transaction: false,
            in_snapshot: false,
            read_concern: None,
            retries_reads: true,
        }
    }
}

impl Settings {
    /// Whether the session sees the data of one moment. The server then takes only `find` and
    /// `aggregate` in it.
    pub(crate) fn is_frozen(&self) -> bool {
        self.in_transaction || self.in_snapshot
    }

    /// Whether reads see all that their member holds, as the count in its metadata does.
    pub(crate) fn reads_latest(&self) -> bool {
        !self.is_frozen() && matches!(self.read_concern.as_deref(), None | Some("local"))
    }
}
