//! What a resumable read hands back.

use bson::{Document, RawDocumentBuf};

use super::Row;
use crate::error::Result;

/// Documents, and the token that continues after them.
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client, key: keywise::TimeKey) -> Result<(), Box<dyn std::error::Error>> {
/// let logs = "shop.logs".parse()?;
/// let batch = key.tail(&logs).job().run(&client).await?;
/// let later = key.tail(&logs).after(&batch.token).job().run(&client).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch<D = Document> {
    /// The documents.
    pub documents: Vec<D>,
    /// Save it once the documents are dealt with, and pass it to go on from here.
    pub token: String,
    /// For a batch of a part: the range of keys that it covers, in words.
    pub keys: Option<String>,
}

/// A [`Batch`] whose documents are left for the host's driver to decode.
pub(crate) struct RawBatch {
    pub rows: Vec<Row>,
    pub token: String,
    pub keys: Option<String>,
}

impl RawBatch {
    pub(crate) fn decode(self) -> Result<Batch> {
        Ok(Batch { documents: Row::decode_all(&self.rows)?, token: self.token, keys: self.keys })
    }

    pub(crate) fn undecoded(self) -> Batch<RawDocumentBuf> {
        let documents = self.rows.into_iter().map(Row::into_raw).collect();
        Batch { documents, token: self.token, keys: self.keys }
    }
}
