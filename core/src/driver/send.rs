//! Sends one request, through the driver's own helper where it has one that fits.
//!
//! `list_indexes` and `list_collections` do not: they read only from the primary. Documents never
//! pass through serde, which would turn a stored `{"$oid": …}` into an ObjectId.

use std::{sync::Arc, time::Duration};

use bson::{Bson, Document};
use mongodb::{
    ClientSession, Cursor, Database, ServerInfo, SessionCursor,
    error::{Error, ErrorKind, TRANSIENT_TRANSACTION_ERROR},
    options::{
        AggregateOptions, Collation, DatabaseOptions, FindOptions, Hint, ReadConcern,
        ReadPreference, SelectionCriteria,
    },
};

use super::{Target, collation::typed_collation};
use crate::{
    job::{Answer, Request, Route, Row, WHOLE_BATCH, refusal::CONNECTION_LOST},
    value,
};

/// A member that has not answered by then is named in the report.
const MEMBER_WAIT: Duration = Duration::from_secs(2);

pub(super) enum Failure {
    /// The connection broke, and the driver has not tried again. The job decides what follows.
    Lost(Error),
    Final(Error),
    /// The request cannot be put in the driver's types.
    Invalid(crate::error::Error),
}

enum Open<'a> {
    Alone(Cursor<Document>),
    InSession(SessionCursor<Document>, &'a mut ClientSession),
}

/// Awaits a driver's action that opens a cursor, in the session if there is one.
macro_rules! open {
    ($action:expr, $session:expr) => {
        match $session {
            Some(session) => {
                let cursor = $action.session(&mut *session).await;
                cursor.map(|cursor| Open::InSession(cursor, session))
            }
            None => $action.await.map(Open::Alone),
        }
    };
}

pub(super) async fn send(
    target: &Target,
    session: Option<&mut ClientSession>,
    request: Request,
) -> Result<Answer, Failure> {
    let (Request::Command { member, .. } | Request::Aggregate { member, .. }) = &request;
    let Some(address) = member.clone() else { return dispatch(target, session, request).await };
    // A client cannot be opened anew with the same login, so this reaches the members that it sees.
    let is_it = move |server: &ServerInfo| server.address().to_string() == address;
    let member =
        Target { selection: Some(SelectionCriteria::Predicate(Arc::new(is_it))), ..target.clone() };
    match tokio::time::timeout(MEMBER_WAIT, dispatch(&member, None, request)).await {
        Ok(Ok(answer)) => Ok(answer),
        _ => Ok(Answer::Refused {
            code: CONNECTION_LOST,
            message: "the member does not answer".into(),
        }),
    }
}

async fn dispatch(
    target: &Target,
    session: Option<&mut ClientSession>,
    request: Request,
) -> Result<Answer, Failure> {
    match request {
        Request::Aggregate { namespace, pipeline, options, route, .. } => {
            let database = target.database(namespace.database(), route);
            let collection = database.collection::<Document>(namespace.collection());
            let aggregate =
                collection.aggregate(pipeline).with_options(aggregate_options(options)?);
            match open!(aggregate, session.filter(|_| joins_session(route))) {
                Ok(cursor) => cursor.drain(route).await,
                Err(error) => after_retry(error),
            }
        }
        Request::Command { database, mut command, writes: true, route, .. } => {
            let concern = target.write_concern.as_ref().map(bson::serialize_to_document);
            if let Some(Ok(concern)) = concern
                && concern.get("w").and_then(value::integer) != Some(0)
            {
                let mut stated = command.get_document("writeConcern").cloned().unwrap_or_default();
                stated.extend(concern);
                command.insert("writeConcern", stated);
            }
            run(&target.database(&database, route), session, command).await
        }
        Request::Command { database, command, route, .. } => {
            let session = session.filter(|_| joins_session(route));
            read(&target.database(&database, route), session, command, route).await
        }
    }
}

/// Reads of metadata stay outside, in case the session has a transaction that nobody declared.
fn joins_session(route: Route) -> bool {
    !route.outside_session && !route.local
}

impl Target {
    fn database(&self, name: &str, route: Route) -> Database {
        let mut options = DatabaseOptions::default();
        options.selection_criteria = match route {
            Route { primary: true, .. } => Some(ReadPreference::Primary.into()),
            Route { secondary: true, .. } => {
                Some(ReadPreference::SecondaryPreferred { options: None }.into())
            }
            _ => self.selection.clone(),
        };
        options.read_concern =
            if route.local { Some(ReadConcern::local()) } else { self.read_concern.clone() };
        self.client.database_with_options(name, options)
    }
}

async fn read(
    database: &Database,
    session: Option<&mut ClientSession>,
    mut command: Document,
    route: Route,
) -> Result<Answer, Failure> {
    if let Some(Bson::String(name)) = command.remove("find") {
        let collection = database.collection::<Document>(&name);
        let filter = take_document(&mut command, "filter").unwrap_or_default();
        let find = collection.find(filter).with_options(find_options(command)?);
        return match open!(find, session) {
            Ok(cursor) => cursor.drain(route).await,
            Err(error) => after_retry(error),
        };
    }
    if !command.contains_key("cursor") {
        return run(database, session, command).await;
    }
    let mut list = database.run_cursor_command(command);
    if let Some(selection) = database.selection_criteria() {
        list = list.selection_criteria(selection.clone());
    }
    match open!(list, session) {
        Ok(cursor) => cursor.drain(route).await,
        Err(error) => without_retry(error),
    }
}

async fn run(
    database: &Database,
    session: Option<&mut ClientSession>,
    command: Document,
) -> Result<Answer, Failure> {
    let mut run = database.run_command(command);
    if let Some(selection) = database.selection_criteria() {
        run = run.selection_criteria(selection.clone());
    }
    if let Some(session) = session {
        run = run.session(session);
    }
    run.await.map(Answer::Command).or_else(without_retry)
}

impl Open<'_> {
    async fn next(&mut self) -> mongodb::error::Result<Option<Row>> {
        Ok(match self {
            Open::Alone(cursor) => cursor.advance().await?.then(|| cursor.current().into()),
            Open::InSession(cursor, session) => {
                cursor.advance(session).await?.then(|| cursor.current().into())
            }
        })
    }

    async fn drain(mut self, route: Route) -> Result<Answer, Failure> {
        let mut rows = Vec::new();
        let mut bytes = 0;
        while route.enough_bytes.is_none_or(|enough| bytes <= enough) {
            match self.next().await {
                Ok(Some(row)) => {
                    bytes += row.as_bytes().len();
                    rows.push(row);
                }
                Ok(None) => break,
                Err(error) => return without_retry(error),
            }
        }
        Ok(Answer::Rows(rows))
    }
}

fn after_retry(error: Error) -> Result<Answer, Failure> {
    match &*error.kind {
        // The caller needs this label to know that the transaction can be run again.
        _ if error.contains_label(TRANSIENT_TRANSACTION_ERROR) => Err(Failure::Final(error)),
        ErrorKind::Command(refusal) => {
            Ok(Answer::Refused { code: refusal.code, message: refusal.message.clone() })
        }
        _ => Err(Failure::Final(error)),
    }
}

fn without_retry(error: Error) -> Result<Answer, Failure> {
    match *error.kind {
        ErrorKind::Io(_) | ErrorKind::ConnectionPoolCleared { .. } => Err(Failure::Lost(error)),
        _ => after_retry(error),
    }
}

fn take_document(fields: &mut Document, name: &str) -> Option<Document> {
    match fields.remove(name)? {
        Bson::Document(document) => Some(document),
        _ => None,
    }
}

fn take_hint(fields: &mut Document) -> Option<Hint> {
    match fields.remove("hint")? {
        Bson::Document(keys) => Some(Hint::Keys(keys)),
        name => name.as_str().map(|name| Hint::Name(name.to_owned())),
    }
}

fn take_collation(fields: &mut Document) -> Result<Option<Collation>, Failure> {
    take_document(fields, "collation").map(typed_collation).transpose().map_err(Failure::Invalid)
}

fn find_options(mut command: Document) -> Result<FindOptions, Failure> {
    let mut options = FindOptions::default();
    options.sort = take_document(&mut command, "sort");
    options.projection = take_document(&mut command, "projection");
    options.min = take_document(&mut command, "min");
    options.max = take_document(&mut command, "max");
    options.hint = take_hint(&mut command);
    options.collation = take_collation(&mut command)?;
    options.skip = value::count_at(&command, "skip");
    options.limit = command.get("limit").and_then(value::integer);
    options.batch_size = value::count_at(&command, "batchSize").map(|size| size as u32);
    Ok(options)
}

fn aggregate_options(mut fields: Document) -> Result<AggregateOptions, Failure> {
    let mut options = AggregateOptions::default();
    options.hint = take_hint(&mut fields);
    options.collation = take_collation(&mut fields)?;
    options.allow_disk_use = fields.get_bool("allowDiskUse").ok();
    options.batch_size = Some(WHOLE_BATCH);
    Ok(options)
}
