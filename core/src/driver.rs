//! Runs jobs on the official `mongodb` crate.

use std::fmt;

use bson::{Document, doc};
use mongodb::{Client, error::ErrorKind};

use crate::{
    error::Error,
    job::{Job, Reply, Request, Step},
};

/// Why a job did not finish on the driver.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunError {
    /// keywise or the server refused.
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

impl<T: 'static> Job<T> {
    /// Runs the job to its end, with the client's write concern.
    ///
    /// ```no_run
    /// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
    /// let orders = keywise::inspect(&"shop.orders".parse()?).run(&client).await?;
    /// println!("{} indexes on MongoDB {}", orders.indexes.len(), orders.version);
    /// # Ok(()) }
    /// ```
    pub async fn run(self, client: &Client) -> Result<T, RunError> {
        self.run_watched(client, |_| {}).await
    }

    /// Like [`Job::run`], and calls `watch` before each request, to read progress and checkpoints.
    pub async fn run_watched(
        mut self,
        client: &Client,
        mut watch: impl FnMut(&Job<T>),
    ) -> Result<T, RunError> {
        let mut reply = None;
        loop {
            let request = match self.step(reply).map_err(RunError::Keywise)? {
                Step::Done(result) => return Ok(result),
                Step::Request(request) => request,
            };
            watch(&self);
            if let Some(pause) = self.pause() {
                tokio::time::sleep(pause).await;
            }
            reply = Some(match send(client, request).await {
                Ok(reply) => reply,
                Err(error) => match &*error.kind {
                    ErrorKind::Command(refusal) => {
                        Reply::Refused { code: refusal.code, message: refusal.message.clone() }
                    }
                    _ => return Err(RunError::Driver(error)),
                },
            });
        }
    }
}

async fn send(client: &Client, request: Request) -> mongodb::error::Result<Reply> {
    match request {
        Request::Command { database, mut command, writes } => {
            if let Some(concern) = client.write_concern().filter(|_| writes) {
                command.insert("writeConcern", bson::serialize_to_bson(concern)?);
            }
            client.database(&database).run_command(command).await.map(Reply::Command)
        }
        Request::Aggregate { namespace, pipeline, options } => {
            let mut command =
                doc! { "aggregate": namespace.collection(), "pipeline": pipeline, "cursor": {} };
            command.extend(options);
            let mut cursor =
                client.database(namespace.database()).run_cursor_command(command).await?;
            let mut documents = Vec::new();
            while cursor.advance().await? {
                // Not through serde, which would turn a stored `{"$oid": …}` into an ObjectId.
                documents.push(Document::try_from(cursor.current())?);
            }
            Ok(Reply::Documents(documents))
        }
    }
}
