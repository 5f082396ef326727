//! A whole call, as a person pastes it.

use bson::Document;

use super::Query;
use crate::target::Namespace;

/// A call such as `db.orders.find({…}).sort({…})`, read into the command that it sends.
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) database: Option<String>,
    pub(crate) collection: Option<String>,
    /// Its first field is the command's name, and holds the collection's, or "" if that is unknown.
    pub(crate) command: Document,
}

impl Call {
    /// Its reads: first that of its own collection, and then those of each `$lookup`.
    pub(crate) fn queries(&self) -> Vec<Query> {
        let database = self.database.as_deref().unwrap_or_default();
        let collection = self.collection.as_deref().unwrap_or_default();
        Query::all_in(&Namespace::new(database, collection), &self.command)
    }
}
