//! What a collection's data looks like: a random sample of it, beside its size and indexes.
//!
//! A query's own conditions are tried on the sample. That keeps the correlation between fields,
//! which a histogram for each field would lose.

mod sample;

use std::sync::Arc;

use crate::error::{Result, error};

pub(crate) use sample::{Sample, shortened};

/// Statistics of one collection, or of each in a database.
#[derive(Clone, Debug)]
pub struct Stats {
    samples: Vec<Arc<Sample>>,
}

impl Stats {
    /// The sample for a query on `collection`. A query that names none needs there to be only one.
    pub(crate) fn sample_for(&self, collection: Option<&str>) -> Result<&Sample> {
        let names: Vec<&str> = self.samples.iter().map(|sample| &*sample.collection).collect();
        let Some(wanted) = collection else {
            return match self.samples.as_slice() {
                [only] => Ok(only),
                _ => {
                    Err(error!(BadArgument, "these statistics are of {} collections", names.len())
                        .with_hint("pick the one that the query reads"))
                }
            };
        };
        match self.samples.iter().find(|sample| sample.collection == wanted) {
            Some(sample) => Ok(sample),
            None => Err(error!(UnknownCollection, "the statistics have no collection `{wanted}`")
                .suggesting(wanted, &names)),
        }
    }
}
