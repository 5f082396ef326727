//! What the server does with a query: read from its `explain`, or predicted without it.
//!
//! `planner` lists whole plans and `cost` prices them, both behind `weigh`. Every verdict and every
//! fix asks that one function.

mod candidate;
mod cost;
mod explain;
mod foresee;
mod need;
mod obstacle;
mod pipeline;
mod planner;
mod predict;
mod prediction;
mod pricer;
mod question;
mod remedy;
mod report;
mod rules;
mod scan;
mod unusable;
mod verdict;
mod view;
mod waste;
mod weigh;
#[cfg(feature = "wire")]
pub(crate) mod wire;

pub(crate) use cost::{Guesses, Observation, Table, Trust, distinct_values};
pub use explain::{Explain, read_explain, read_explain_text};
pub(crate) use foresee::foresee;
use need::Need;
pub(crate) use obstacle::{obstacle, obstacle_showing, whole_subdocument};
pub use predict::{Predict, predict};
pub use prediction::{Confidence, Plan, Prediction};
pub(crate) use pricer::{Offer, Price, Pricer, accepted};
pub(crate) use question::{CollectionFacts, Question};
pub(crate) use remedy::cure_for;
pub(crate) use waste::Waste;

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
