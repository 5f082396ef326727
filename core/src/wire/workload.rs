//! Operations on workloads.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bson::{Bson, Document, doc};

use super::{
    Object, Output, object,
    report::{self, count},
    start, time, unknown, value,
};
use crate::{
    advise::{Advice, Catalog, CreateIndex, DropIndex},
    error::{Error, Result},
    model::Model,
    value::Fields,
    workload::{ReadCounts, Shape, Workload},
};

/// A workload as a host builds it up.
#[derive(Default)]
pub(super) struct State {
    workload: Workload,
    existing: Catalog,
    /// What stopped [`Shared::feed`], which has no envelope to say it in.
    failure: Option<Error>,
}

/// Shared with the job that reads the profiler into it.
#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn feed(&self, chunk: &[u8]) -> bool {
        let mut state = self.lock();
        state.failure = state.workload.feed(chunk).err();
        state.failure.is_none()
    }
}

pub(super) fn open(arguments: Document) -> Result<Output> {
    let mut fields = Fields::new(arguments, &["namespace", "since", "until", "tz", "now"])?;
    let patterns = match fields.value("namespace") {
        Bson::Null => Vec::new(),
        Bson::String(one) => vec![one],
        several => crate::value::FromValue::from_value(several)?,
    };
    let clock = time::clock(&mut fields)?;
    let [since, until] = time::bounds(&mut fields, &clock, ["since", "until"])?;
    let workload = patterns
        .iter()
        .fold(Workload::new().between(since, until), |all, it: &String| all.namespace(it));
    object(Object::Workload(Shared(Arc::new(Mutex::new(State { workload, ..State::default() })))))
}

pub(super) fn on_workload(shared: &Shared, operation: &str, arguments: Document) -> Result<Output> {
    let fields = |known| Fields::new(arguments, known);
    let mut state = shared.lock();
    match operation {
        "end_file" => {
            let (failure, ended) = (state.failure.take(), state.workload.end_file());
            failure.map_or(ended, Err).and(value(Bson::Null))
        }
        "read_profiler" => {
            let (database, shared): (String, _) =
                (fields(&["database"])?.required("database")?, shared.clone());
            start(state.workload.clone().read_profiler(&database), move |workload| {
                shared.lock().workload = workload;
                Bson::Null
            })
        }
        "read" => value(read(state.workload.read())),
        "shapes" => value(state.workload.shapes().iter().map(shape).collect::<Bson>()),
        "text" => value(crate::advise::report::workload(&state.workload)),
        // Existing indexes are handed over one source at a time, and the next advice takes them.
        "existing" => {
            let mut fields = fields(&["collection", "indexes", "model"])?;
            let collection: Option<String> = fields.optional("collection")?;
            let mut existing = std::mem::take(&mut state.existing);
            match (fields.value("indexes"), fields.optional::<String>("model")?) {
                (_, Some(model)) => existing.add_model(&Model::parse(&model)?),
                (Bson::String(text), _) => existing.read(collection.as_deref(), &text)?,
                (indexes, _) => existing.add_value(collection.as_deref(), indexes)?,
            }
            state.existing = existing;
            value(Bson::Null)
        }
        "advise" => {
            fields(&[])?;
            let existing = std::mem::take(&mut state.existing);
            value(advice(crate::advise::advise(&state.workload, &existing)?))
        }
        "advise_on" => {
            let mut fields = fields(&["database", "everywhere"])?;
            let database = fields
                .optional::<String>("database")?
                .filter(|_| !fields.or_default("everywhere").unwrap_or(false));
            let existing = std::mem::take(&mut state.existing);
            start(state.workload.advise_on(database.as_deref(), existing), advice)
        }
        _ => unknown(operation),
    }
}

fn read(it: ReadCounts) -> Document {
    doc! { "lines": count(it.lines), "queries": count(it.queries), "unreadable": count(it.unreadable), "truncated": count(it.truncated) }
}

fn shape(it: &Shape) -> Document {
    doc! {
        "namespace": it.namespace.to_string(),
        "description": &it.description,
        "count": count(it.count),
        "millis": count(it.millis),
        "keys_examined": count(it.keys_examined),
        "docs_examined": count(it.docs_examined),
        "returned": count(it.returned),
    }
}

fn advice(advice: Advice) -> Document {
    let create = |it: &CreateIndex| {
        doc! {
            "namespace": it.namespace.to_string(),
            "key": it.index.key(),
            "name": it.index.name(),
            "options": it.index.options.to_document(),
            "shapes": it.shapes.iter().map(shape).collect::<Bson>(),
            "wasted": count(it.wasted),
            "millis": count(it.millis),
            "command": &it.command,
        }
    };
    let drop = |it: &DropIndex| {
        doc! {
            "namespace": it.namespace.to_string(),
            "name": &it.name,
            "code": it.code.as_str(),
            "reason": &it.reason,
            "bytes": it.bytes.map(count),
            "hide": &it.hide,
            "command": &it.command,
        }
    };
    doc! {
        "read": read(advice.read),
        "create": advice.create.iter().map(create).collect::<Bson>(),
        "drop": advice.drop.iter().map(drop).collect::<Bson>(),
        "findings": report::findings(&advice.findings),
        "text": crate::advise::report::advice(&advice),
    }
}
