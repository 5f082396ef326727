//! Documents as Arrow record batches, with no value changed or lost.
//!
//! A column has one type, and a field of a collection need not. So whatever a row's columns do not
//! say exactly is kept in a last column, `_overflow`, as Extended JSON by path.

mod column;
mod decoder;
mod element;
mod infer;
mod overflow;
mod sample;
mod scalar;
#[cfg(feature = "wire")]
pub(crate) mod wire;

pub use decoder::{ArrowBatches, ArrowDecoder};
pub use infer::infer_arrow_schema;
pub use sample::{ArrowSample, arrow_schema};

/// The last column of every schema.
const OVERFLOW: &str = "_overflow";
/// The key of a field's metadata that says which BSON type its values stand for.
const STORED_AS: &str = "keywise.bson";
/// How deeply columns may nest. Arrow's own readers stop at 64 levels.
const MAX_COLUMN_DEPTH: usize = 32;
/// The most digits of an Arrow `decimal128`.
const MAX_PRECISION: u8 = 38;
