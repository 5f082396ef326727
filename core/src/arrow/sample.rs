//! Reads the documents that a schema is inferred from.
//!
//! They are the first and the last by `_id`, and not a random draw. Workers that each ask then get
//! the same schema, and it has both the oldest and the newest shape of document.

use arrow_schema::Schema;
use bson::Document;

use super::infer_arrow_schema;
use crate::{
    error::{Result, error},
    job::{Conn, Find, Job},
    query::Sort,
    target::Namespace,
    value,
};

const DEFAULT_SIZE: u64 = 1000;
const MAX_SIZE: u64 = 100_000;

/// Infers one Arrow schema for a collection and all its parts.
///
/// ```
/// let orders = "shop.orders".parse()?;
/// let job = keywise::arrow_schema(&orders).filter(keywise::bson::doc! { "paid": true }).job();
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn arrow_schema(namespace: &Namespace) -> ArrowSample {
    ArrowSample {
        namespace: namespace.clone(),
        filter: Document::new(),
        projection: Document::new(),
        size: DEFAULT_SIZE,
    }
}

/// The options of [`arrow_schema()`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ArrowSample {
    namespace: Namespace,
    filter: Document,
    projection: Document,
    size: u64,
}

impl ArrowSample {
    /// Looks only at the documents that match.
    pub fn filter(self, filter: Document) -> ArrowSample {
        ArrowSample { filter, ..self }
    }

    /// Looks at the documents as this projection of `find` leaves them.
    pub fn projection(self, projection: Document) -> ArrowSample {
        ArrowSample { projection, ..self }
    }

    /// How many documents to read, from 1 to 100,000. The default is 1,000.
    pub fn size(self, size: u64) -> ArrowSample {
        ArrowSample { size, ..self }
    }

    /// The job that reads the sample.
    pub fn job(self) -> Job<Schema> {
        Job::new(|conn| async move { infer_arrow_schema(&self.read(&conn).await?) })
    }

    async fn read(&self, conn: &Conn) -> Result<Vec<u8>> {
        if !(1..=MAX_SIZE).contains(&self.size) {
            return Err(error!(BadArgument, "a sample has from 1 to {MAX_SIZE} documents"));
        }
        value::check_depth(&self.filter)?;
        value::check_depth(&self.projection)?;
        // To sort a view or a time series, the server would have to compute all of it.
        let orders = if conn.describe(&self.namespace).await?.storage.is_computed() {
            vec![Sort::default()]
        } else {
            vec![Sort::ascending("_id")?, Sort::descending("_id")?]
        };
        let limit = self.size.div_ceil(orders.len() as u64);
        let mut bytes = Vec::new();
        for sort in orders {
            let (filter, projection) = (self.filter.clone(), self.projection.clone());
            let find = Find { filter, projection, sort, limit, ..Find::default() };
            for row in conn.find(&self.namespace, find).await?.rows {
                bytes.extend_from_slice(row.as_bytes());
            }
        }
        Ok(bytes)
    }
}
