//! What the server does with a query: read from its `explain`, or predicted without it.

mod access;
mod explain;
mod need;
mod predict;
pub(crate) mod report;
mod stage;

pub use explain::{Explain, read_explain, read_explain_text};
pub(crate) use need::{Need, obstacle, whole_subdocument};
pub use predict::{Predict, Prediction, predict};
pub(crate) use stage::Stage;

/// How a query finds its documents.
///
/// ```
/// let prediction = keywise::predict(&[], &keywise::bson::doc! { "a": 1 }).plan()?;
/// assert_eq!(prediction.scan, keywise::Scan::Collection);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scan {
    /// It reads the whole collection.
    Collection,
    /// It goes through an index.
    Index,
    /// It can match nothing, so it reads nothing.
    None,
    /// keywise cannot tell.
    Unknown,
}

impl Scan {
    /// `"collection"`, `"index"`, `"none"` or `"unknown"`.
    ///
    /// ```
    /// assert_eq!(keywise::Scan::Index.as_str(), "index");
    /// ```
    pub fn as_str(self) -> &'static str {
        match self {
            Scan::Collection => "collection",
            Scan::Index => "index",
            Scan::None => "none",
            Scan::Unknown => "unknown",
        }
    }
}
