//! How a feature offers its work to Python and JavaScript.
//!
//! An operation is a function from a request to a reply, and each is a struct that [`request!`] or
//! [`reply!`] declares. Those structs are the one statement of the shapes: the hosts' types are
//! generated from them. A feature lists its operations with [`operations!`], in its `wire.rs`.

mod reply;
mod request;
#[cfg(test)]
pub(crate) mod schema;
mod shared;

use std::any::Any;

use bson::{Bson, Document};

use crate::{
    error::{Result, error},
    job::Job,
    value::FromValue,
};

pub(crate) use reply::{Case, Long, OneOf, ToValue, choice, reply};
pub(crate) use request::{Argument, NoArguments, Pattern, request};
pub(crate) use shared::{
    BatchReply, FindingReply, FindingsReply, Rows, Specification, findings, specifications,
};

/// An object that lives in the core for as long as its host keeps it.
pub(crate) type Object = Box<dyn Any + Send>;

pub(crate) struct Operation {
    pub name: &'static str,
    /// Takes the object that it is called on, the arguments, and the host's way to spell names.
    pub run: fn(&mut dyn Any, Document, Case) -> Result<Output>,
    #[cfg(test)]
    pub signature: fn(&mut schema::Schema) -> schema::Signature,
}

pub(crate) enum Output {
    Value(Bson),
    Object(Object),
}

/// A reply that is a new object, on which further operations are called.
pub(crate) struct Handle<T>(pub T);

/// What an operation can answer: a value, an object, or a job that ends in a value.
pub(crate) trait Outcome {
    fn into_output(self, case: Case) -> Output;

    #[cfg(test)]
    fn describe(schema: &mut schema::Schema) -> schema::Answer;
}

impl<T: ToValue> Outcome for T {
    fn into_output(self, case: Case) -> Output {
        Output::Value(self.to_value(case))
    }

    #[cfg(test)]
    fn describe(schema: &mut schema::Schema) -> schema::Answer {
        schema::Answer::Value(T::spelling(schema))
    }
}

impl<T: Any + Send> Outcome for Handle<T> {
    fn into_output(self, _: Case) -> Output {
        Output::Object(Box::new(self.0))
    }

    #[cfg(test)]
    fn describe(_: &mut schema::Schema) -> schema::Answer {
        schema::Answer::Object
    }
}

impl<T: ToValue + 'static> Outcome for Job<T> {
    fn into_output(self, case: Case) -> Output {
        let job: Job<Bson> = self.then(move |result| Ok(result.to_value(case)));
        Output::Object(Box::new(job))
    }

    #[cfg(test)]
    fn describe(schema: &mut schema::Schema) -> schema::Answer {
        schema::Answer::Job(T::spelling(schema))
    }
}

impl<T: 'static> Job<T> {
    /// The job with its result turned into a reply.
    pub(crate) fn replying<R: 'static>(
        self,
        reply: impl FnOnce(T) -> R + Send + 'static,
    ) -> Job<R> {
        self.then(|result| Ok(reply(result)))
    }
}

/// A function that can be an operation. `Subject` tells its forms apart: `()` for one that takes
/// only a request, and otherwise the reference that it takes first.
pub(crate) trait Handler<Subject, Request> {
    type Reply: Outcome;

    fn call(&self, subject: &mut dyn Any, request: Request) -> Result<Self::Reply>;
}

impl<F: Fn(R) -> Result<O>, R, O: Outcome> Handler<(), R> for F {
    type Reply = O;

    fn call(&self, _: &mut dyn Any, request: R) -> Result<O> {
        self(request)
    }
}

impl<F: Fn(&S, R) -> Result<O>, S: Any, R, O: Outcome> Handler<&S, R> for F {
    type Reply = O;

    fn call(&self, subject: &mut dyn Any, request: R) -> Result<O> {
        self(downcast(subject)?, request)
    }
}

impl<F: Fn(&mut S, R) -> Result<O>, S: Any, R, O: Outcome> Handler<&mut S, R> for F {
    type Reply = O;

    fn call(&self, subject: &mut dyn Any, request: R) -> Result<O> {
        self(downcast(subject)?, request)
    }
}

fn downcast<S: Any>(subject: &mut dyn Any) -> Result<&mut S> {
    subject
        .downcast_mut()
        .ok_or_else(|| error!(BadArgument, "this operation is for another kind of object"))
}

pub(crate) fn run<S, R: FromValue>(
    handler: impl Handler<S, R>,
    subject: &mut dyn Any,
    arguments: Document,
    case: Case,
) -> Result<Output> {
    Ok(handler.call(subject, R::from_value(arguments.into())?)?.into_output(case))
}

/// Declares a feature's `OPERATIONS`, one `"name" => function` a line.
macro_rules! operations {
    ($($name:literal => $handler:path,)*) => {
        pub(crate) const OPERATIONS: &[$crate::operation::Operation] = &[$(
            $crate::operation::Operation {
                name: $name,
                run: |subject, arguments, case| $crate::operation::run($handler, subject, arguments, case),
                #[cfg(test)]
                signature: |schema| schema.signature($handler),
            },
        )*];
    };
}
pub(crate) use operations;
