//! The server's error codes that jobs act on, and what each means for the request that got it.

use crate::error::{Error, Result, error};

const BAD_VALUE: i32 = 2;
pub(crate) const UNAUTHORIZED: i32 = 13;
pub(crate) const NAMESPACE_NOT_FOUND: i32 = 26;
pub(crate) const NOT_SUPPORTED_ON_VIEW: i32 = 166;
const NOT_SUPPORTED_IN_TRANSACTION: i32 = 263;
pub(crate) const NOT_IN_STABLE_API: i32 = 323;
/// `$sample`'s random cursor met 100 documents in a row that it had already given.
pub(crate) const SAMPLE_REPEATS: i32 = 28799;
/// How a host reports a connection that broke before the reply came.
pub(crate) const CONNECTION_LOST: i32 = 9001;

/// The request is sound, and this login, API version or service does not offer it.
const WITHHELD: [i32; 6] = [
    UNAUTHORIZED,
    NOT_IN_STABLE_API,
    59,    // CommandNotFound
    115,   // CommandNotSupported
    8000,  // AtlasError, on the shared tiers
    40324, // an unknown pipeline stage
];

/// The member went away or changed its role. These are the codes on which drivers retry a read.
const TRANSIENT: [i32; 13] = [
    6,   // HostUnreachable
    7,   // HostNotFound
    89,  // NetworkTimeout
    91,  // ShutdownInProgress
    134, // ReadConcernMajorityNotAvailableYet
    189, // PrimarySteppedDown
    262, // ExceededTimeLimit
    CONNECTION_LOST,
    10107, // NotWritablePrimary
    11600, // InterruptedAtShutdown
    11602, // InterruptedDueToReplStateChange
    13435, // NotPrimaryNoSecondaryOk
    13436, // NotPrimaryOrSecondary
];

/// The server stopped waiting for a write, which may have taken effect all the same.
const CUT_OFF: [i32; 5] = [
    50,    // MaxTimeMSExpired
    64,    // WriteConcernTimeout
    79,    // UnknownReplWriteConcern
    100,   // UnsatisfiableWriteConcern
    11601, // Interrupted
];

pub(super) fn is_transient(code: i32) -> bool {
    TRANSIENT.contains(&code)
}

pub(super) fn leaves_outcome_open(code: i32) -> bool {
    is_transient(code) || CUT_OFF.contains(&code)
}

/// Turns the listed refusals into `None`.
pub(crate) fn unless<T>(codes: &[i32], outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.server_code().is_some_and(|code| codes.contains(&code)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// The outcome of a read that a job can do without: `None` if it is withheld from this client.
pub(crate) fn optional<T>(outcome: Result<T>) -> Result<Option<T>> {
    unless(&WITHHELD, outcome)
}

/// Whether the server itself found fault with the request, and would again.
pub(crate) fn is_lasting(error: &Error) -> bool {
    error.server_code().is_some_and(|code| !is_transient(code))
}

/// Whether the answering member has no usable index of the hinted name. The code for that is a
/// general one, so only the server's words tell.
pub(crate) fn is_bad_hint(error: &Error) -> bool {
    error.server_code() == Some(BAD_VALUE)
        && error.message().contains("hint provided does not correspond")
}

pub(super) fn refused(command: &str, code: i32, message: &str) -> Error {
    if code == CONNECTION_LOST {
        return Error::refused(code, format!("the connection broke during {command}: {message}"));
    }
    let error = Error::refused(code, format!("the server refused {command} ({code}): {message}"));
    match code {
        UNAUTHORIZED => error.with_hint(format!("log in as a user with {}", role_for(command))),
        NOT_IN_STABLE_API => error.with_hint("connect without the Stable API's `strict` for this"),
        NOT_SUPPORTED_IN_TRANSACTION => error.with_hint("call it outside the transaction"),
        _ => error,
    }
}

fn role_for(command: &str) -> &'static str {
    match command {
        "createIndexes" | "dropIndexes" | "update" | "create" => {
            "the readWrite role on this database"
        }
        "collMod" => "the dbAdmin role on this database",
        "shardCollection" => "the clusterManager role",
        _ => "the read role on this database",
    }
}

pub(super) fn unconfirmed(command: &str, code: i32, message: &str) -> Error {
    let cause = format!("it may or may not have taken effect ({message})");
    Error::refused(code, cause)
        .recoded(crate::code::Code::Unconfirmed, format_args!("{command} is unconfirmed"))
        .with_hint("it is safe to run again")
}

pub(super) fn wrong_reply(command: &str) -> Error {
    error!(BadArgument, "this is the wrong kind of reply to {command}")
}
