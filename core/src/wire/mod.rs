//! The private protocol of the Python and JavaScript bindings. Nothing here is covered by semver.
//!
//! A host holds [`Handle`]s and calls operations on them by name, with a document of arguments.
//! The answer is a new handle, or an envelope: `{ok: value}` or `{error: {code, message, …}}`.
//! Defaults and validation live on this side, and an unknown argument is an error.

mod codec;
mod job;
mod model;
mod partition;
mod plan;
mod report;
mod time;
mod time_key;
mod value;
mod workload;

use bson::{Bson, Document, doc};

use crate::{
    error::{Error, Result, error},
    job::Job,
    model::{Collection, Model},
    partition::Part,
};

/// The library itself, or an object that lives in the core for as long as its host keeps it.
pub struct Handle(Object);

enum Object {
    Library,
    Job(Job<Bson>),
    Part(Box<Part>),
    TimeKey(Box<crate::time::TimeKey>),
    Model(Model),
    Collection(Box<Collection>),
    Workload(workload::Shared),
}

/// What a call gives back.
pub enum Answer<T> {
    /// An encoded envelope.
    Envelope(T),
    /// A new object.
    Handle(Handle),
}

enum Output {
    Value(Bson),
    Object(Object),
}

fn value(value: impl Into<Bson>) -> Result<Output> {
    Ok(Output::Value(value.into()))
}

fn object(object: Object) -> Result<Output> {
    Ok(Output::Object(object))
}

/// Starts a job, whose result crosses as `convert` writes it.
fn start<T: 'static, B: Into<Bson>>(
    job: Job<T>,
    convert: impl FnOnce(T) -> B + Send + 'static,
) -> Result<Output> {
    object(Object::Job(job.then(|result| Ok(convert(result).into()))))
}

fn unknown(operation: &str) -> Result<Output> {
    Err(error!(BadArgument, "unknown operation {operation:?}"))
}

impl Handle {
    /// The handle on which free functions are called.
    pub fn library() -> Handle {
        Handle(Object::Library)
    }

    /// Calls an operation. Arguments and envelope are BSON, and the arguments sit under `args`.
    pub fn call_bson(&mut self, operation: &str, arguments: &[u8]) -> Answer<Vec<u8>> {
        let encode = |envelope: Document| {
            let failure =
                |cause| envelope_of(&error!(BadArgument, "the result is not valid BSON: {cause}"));
            envelope.to_vec().or_else(|cause| failure(cause).to_vec()).unwrap_or_default()
        };
        self.answer(operation, codec::from_bson(arguments), encode)
    }

    /// Calls an operation. Arguments and envelope are flat JSON token lists.
    pub fn call_tokens(&mut self, operation: &str, arguments: &str) -> Answer<String> {
        self.answer(operation, codec::from_tokens(arguments), codec::to_tokens)
    }

    /// Gives a workload the next bytes of a file. On `false`, stop: `end_file` has the error.
    pub fn feed(&self, chunk: &[u8]) -> bool {
        matches!(&self.0, Object::Workload(workload) if workload.feed(chunk))
    }

    fn answer<T>(
        &mut self,
        operation: &str,
        arguments: Result<Document>,
        encode: impl Fn(Document) -> T,
    ) -> Answer<T> {
        match arguments.and_then(|arguments| self.call(operation, arguments)) {
            Ok(Output::Object(object)) => Answer::Handle(Handle(object)),
            Ok(Output::Value(value)) => Answer::Envelope(encode(doc! { "ok": value })),
            Err(error) => Answer::Envelope(encode(envelope_of(&error))),
        }
    }

    fn call(&mut self, operation: &str, arguments: Document) -> Result<Output> {
        match &mut self.0 {
            Object::Library => match operation.split_once('.') {
                Some(("value", operation)) => value::call(operation, arguments),
                Some(("time", operation)) => time::call(operation, arguments),
                Some(("time_key", operation)) => time_key::call(operation, arguments),
                Some(("partition", operation)) => partition::call(operation, arguments),
                Some(("model", operation)) => model::call(operation, arguments),
                Some(("workload", "open")) => workload::open(arguments),
                Some(("plan", operation)) => plan::call(operation, arguments),
                _ => unknown(operation),
            },
            Object::Workload(shared) => workload::on_workload(shared, operation, arguments),
            Object::Job(running) => job::step(running, arguments),
            Object::Part(part) => partition::on_part(part, operation, arguments),
            Object::TimeKey(key) => time_key::on_key(key, operation, arguments),
            Object::Model(model) => model::on_model(model, operation, arguments),
            Object::Collection(collection) => {
                model::on_collection(collection, operation, arguments)
            }
        }
    }
}

fn envelope_of(error: &Error) -> Document {
    doc! { "error": report::error(error) }
}

/// [`hash_key`](crate::hash_key) of a string, for a host's direct path.
pub fn hash_text(text: &str) -> i64 {
    crate::value::hash_text(text)
}
