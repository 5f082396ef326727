//! Turns the bytes of a cursor's batch into record batches of one schema.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::NullBufferBuilder;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema, SchemaRef};

use super::{
    MAX_COLUMN_DEPTH, OVERFLOW,
    column::{Columns, Tally},
    element::take_document,
    overflow::Path,
    scalar::Runs,
};
use crate::error::{Result, error};

const MAX_COLUMNS: usize = 10_000;
/// A record batch ends once it has read this many bytes, or written as many to `_overflow`. It is
/// small enough for its columns to stay in the processor's cache while they grow.
const BATCH_BYTES: usize = 4 << 20;
/// It also ends at this many cells, since sparse documents take more room as columns than as BSON.
const BATCH_CELLS: usize = 2_000_000;
/// Four times what a server stores. With the limits above, it keeps offsets within 32 bits.
const MAX_DOCUMENT_BYTES: usize = 64 << 20;

/// Decodes BSON documents into Arrow, and keeps what does not fit in the column `_overflow`.
///
/// ```
/// use keywise::arrow_array::cast::AsArray;
/// use keywise::arrow_schema::{DataType, Field, Schema};
///
/// let schema = Schema::new(vec![Field::new("n", DataType::Int64, true)]);
/// let decoder = keywise::ArrowDecoder::new(&schema)?;
/// let bytes = keywise::bson::doc! { "n": 2.5 }.to_vec()?;
/// let batch = decoder.decode(&bytes).next().unwrap()?;
/// assert!(batch["n"].is_null(0));
/// assert_eq!(batch["_overflow"].as_string::<i32>().value(0), r#"{"n":{"$numberDouble":"2.5"}}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArrowDecoder {
    schema: SchemaRef,
    /// All but `_overflow`.
    fields: Vec<FieldRef>,
}

impl ArrowDecoder {
    /// Fails if a column's type stands for no BSON type, or if the schema is past its limits.
    pub fn new(schema: &Schema) -> Result<ArrowDecoder> {
        let mut fields = Vec::new();
        let mut overflow = Field::new(OVERFLOW, DataType::Utf8, true);
        let mut count = 0;
        for field in schema.fields() {
            if field.name() != OVERFLOW {
                fields.push(nullable(field, 1, &mut count)?);
            } else if matches!(field.data_type(), DataType::Utf8 | DataType::LargeUtf8) {
                overflow.set_data_type(field.data_type().clone());
            } else {
                return Err(error!(BadArgument, "the column `{OVERFLOW}` must be a string")
                    .with_hint(
                        "to give a stored field of that name a column, project it to another",
                    ));
            }
        }
        Columns::new(&fields)?;
        let all: Vec<FieldRef> = fields.iter().cloned().chain([Arc::new(overflow)]).collect();
        let schema = Schema::new(all).with_metadata(schema.metadata().clone());
        Ok(ArrowDecoder { schema: Arc::new(schema), fields })
    }

    /// The schema of every batch: the given one, with each column nullable and `_overflow` last.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The record batches of the documents that stand one after another in `bytes`.
    pub fn decode<'a>(&'a self, bytes: &'a [u8]) -> ArrowBatches<'a> {
        ArrowBatches { decoder: self, bytes }
    }

    /// Takes one record batch from the front of `bytes`.
    pub(crate) fn take_batch(&self, bytes: &mut &[u8]) -> Result<RecordBatch> {
        let mut columns = Columns::new(&self.fields)?;
        let width = columns.width();
        let mut tally = Tally::default();
        let mut texts = Runs::default();
        let mut has_text = NullBufferBuilder::new(0);
        let mut read = 0;
        while !bytes.is_empty()
            && read.max(texts.bytes.len()) < BATCH_BYTES
            && tally.cells < BATCH_CELLS
        {
            let document = take_document(bytes)?;
            if document.bytes.len() > MAX_DOCUMENT_BYTES {
                return Err(error!(TooLarge, "a document is larger than 64 MB"));
            }
            read += document.bytes.len();
            tally.cells += width;
            columns.push(document, &Path::Root, &mut tally)?;
            has_text.append(tally.overflow.end_row(&mut texts.bytes));
            texts.end();
        }
        let finish = || -> Result<RecordBatch, ArrowError> {
            let mut arrays = columns.finish()?;
            let kind = self.schema.field(self.fields.len()).data_type();
            arrays.push(texts.finish(kind, has_text.build())?);
            RecordBatch::try_new(self.schema(), arrays)
        };
        finish().map_err(|cause| error!(BadArgument, "Arrow refuses the batch: {cause}"))
    }
}

/// The record batches of some bytes. It ends after its first error.
#[derive(Debug)]
pub struct ArrowBatches<'a> {
    decoder: &'a ArrowDecoder,
    bytes: &'a [u8],
}

impl Iterator for ArrowBatches<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        if self.bytes.is_empty() {
            return None;
        }
        let batch = self.decoder.take_batch(&mut self.bytes);
        if batch.is_err() {
            self.bytes = &[];
        }
        Some(batch)
    }
}

/// The field with nulls allowed at every depth, since any value may be missing or unfit.
fn nullable(field: &Field, depth: usize, count: &mut usize) -> Result<FieldRef> {
    *count += 1;
    if *count > MAX_COLUMNS {
        return Err(error!(TooLarge, "the schema has more than {MAX_COLUMNS} columns"));
    }
    if depth > MAX_COLUMN_DEPTH {
        return Err(error!(TooDeep, "the schema nests more than {MAX_COLUMN_DEPTH} levels deep"));
    }
    if field.name().contains('\0') {
        return Err(error!(BadArgument, "no stored field can be named {:?}", field.name()));
    }
    let mut inner = |field: &FieldRef| nullable(field, depth + 1, count);
    let kind = match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(inner).collect::<Result<Vec<_>>>()?.into())
        }
        DataType::List(item) => DataType::List(inner(item)?),
        DataType::LargeList(item) => DataType::LargeList(inner(item)?),
        other => other.clone(),
    };
    Ok(Arc::new(field.clone().with_data_type(kind).with_nullable(true)))
}

#[cfg(test)]
mod tests {
    use bson::{DateTime, Regex, doc, oid::ObjectId, raw::cstr};

    use super::{super::infer_arrow_schema, *};

    #[test]
    fn damaged_bytes_give_an_error_or_one_row_and_never_a_panic() {
        let pattern = Regex { pattern: cstr!("a").into(), options: cstr!("i").into() };
        let document = doc! {
            "_id": ObjectId::from_bytes([7; 12]),
            "lines": [{ "sku": "a", "n": 1 }, null, 2.5],
            "at": DateTime::from_millis(5),
            "pattern": pattern,
        };
        let bytes = document.to_vec().unwrap();
        let decoder = ArrowDecoder::new(&infer_arrow_schema(&bytes).unwrap()).unwrap();
        for position in 0..bytes.len() {
            assert!(decoder.decode(&bytes[..position]).all(|batch| batch.is_err()));
            for byte in 0..=u8::MAX {
                let mut damaged = bytes.clone();
                damaged[position] = byte;
                let _ = infer_arrow_schema(&damaged);
                let first = decoder.decode(&damaged).next().unwrap();
                assert!(first.is_err() || first.is_ok_and(|batch| batch.num_rows() == 1));
            }
        }
    }
}
