//! A whole call, as a person pastes it.
//!
//! Every spelling of a call is read into the one command that it would send. A part that cannot be
//! read is an error, because a query without it would have another plan.

mod chain;
mod command;
mod method;
mod option;
mod receiver;
mod report;

use bson::{Bson, Document};

use super::Query;
use crate::{
    error::Result,
    syntax::{Expression, Snippet},
    target::Namespace,
    value::{self, FromValue, documents_at},
};

/// Reads a call as it is pasted from mongosh, Python or Node, or a bare filter, pipeline or command.
///
/// Nothing is run. Fails with [`Code::Syntax`](crate::Code::Syntax) on a variable, `new Date()` or
/// an unknown method, with [`Code::UnknownField`](crate::Code::UnknownField) on an unknown option,
/// with [`Code::BadArgument`](crate::Code::BadArgument) on a value of the wrong type, and with
/// [`Code::TooLarge`](crate::Code::TooLarge) past 16 MB.
///
/// ```
/// let call = keywise::parse_query(r#"db.orders.find({"paid": True}).sort("at", DESCENDING)"#)?;
/// assert_eq!(call.to_string(), "db.orders.find({ paid: true }).sort({ at: -1 })");
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn parse_query(text: &str) -> Result<Call> {
    let snippet = Snippet::read(text)?;
    let call = match &snippet.expression {
        Expression::Value(value) => command::of_bare_value(value.clone())?,
        Expression::Chain(links) => chain::read(&snippet, links)?,
    };
    Ok(Call { database: call.database.or(snippet.database), ..call })
}

/// A call such as `db.orders.find({…}).sort({…})`, read into the command that it sends.
///
/// It displays as a mongosh call, which [`parse_query`] reads back. Where a write has several
/// statements, [`Call::filter`] and the like tell of the first.
///
/// ```
/// let call = keywise::parse_query("await db.collection('orders').deleteMany({ paid: false })")?;
/// assert_eq!(call.to_string(), "db.orders.deleteMany({ paid: false })");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) database: Option<String>,
    pub(crate) collection: Option<String>,
    /// Its first field is the command's name, and holds the collection's, or "" if that is unknown.
    pub(crate) command: Document,
}

impl Call {
    /// Reads a command, or an `explain` of one. What a driver adds, such as `lsid`, is left out.
    ///
    /// Fails with [`Code::BadArgument`](crate::Code::BadArgument) if the command is no query, and
    /// with [`Code::UnknownField`](crate::Code::UnknownField) on a field that it does not have.
    ///
    /// ```
    /// use keywise::{Call, bson::doc};
    /// let call = Call::from_command(doc! { "find": "orders", "limit": 5, "$db": "shop" })?;
    /// assert_eq!((call.database(), call.limit()), (Some("shop"), Some(5)));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn from_command(command: Document) -> Result<Call> {
        command::read(command)
    }

    /// The database, if the call names it.
    ///
    /// ```
    /// assert_eq!(keywise::parse_query("use shop\ndb.orders.find()")?.database(), Some("shop"));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn database(&self) -> Option<&str> {
        self.database.as_deref()
    }

    /// The collection, if the call names it. A variable's name is not taken for it.
    ///
    /// ```
    /// assert_eq!(keywise::parse_query("db.fs.files.find()")?.collection(), Some("fs.files"));
    /// assert_eq!(keywise::parse_query("coll.find()")?.collection(), None);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collection(&self) -> Option<&str> {
        self.collection.as_deref()
    }

    /// `find`, `aggregate`, `count`, `distinct`, `update`, `delete` or `findAndModify`.
    ///
    /// ```
    /// assert_eq!(keywise::parse_query("db.orders.countDocuments({})")?.operation(), "aggregate");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn operation(&self) -> &str {
        self.command.keys().next().map_or("", String::as_str)
    }

    /// The filter, which may be empty. That of a pipeline is its first stage, if that is a `$match`.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// assert_eq!(keywise::parse_query("[{ $match: { a: 1 } }]")?.filter(), doc! { "a": 1 });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn filter(&self) -> Document {
        let first_match =
            || documents_at(&self.command, "pipeline").next()?.get_document("$match").ok();
        self.part(&["filter", "query", "q"]).or_else(first_match).cloned().unwrap_or_default()
    }

    /// The sort. A pipeline has its own among its stages, as it has its projection, limit and skip.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let call = keywise::parse_query("coll.find(sort=[('at', -1)])")?;
    /// assert_eq!(call.sort(), Some(&doc! { "at": -1 }));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn sort(&self) -> Option<&Document> {
        self.part(&["sort"])
    }

    /// The projection.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let call = keywise::parse_query("db.orders.find({}, { total: 1 })")?;
    /// assert_eq!(call.projection(), Some(&doc! { "total": 1 }));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn projection(&self) -> Option<&Document> {
        self.part(&["projection", "fields"])
    }

    /// The most documents that it reads or changes, if there is a most.
    ///
    /// ```
    /// assert_eq!(keywise::parse_query("db.orders.findOne()")?.limit(), Some(1));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn limit(&self) -> Option<u64> {
        match self.operation() {
            "findAndModify" => Some(1),
            "update" => (!self.statement().get("multi").is_some_and(value::truthy)).then_some(1),
            _ => value::count_at(self.statement(), "limit").filter(|limit| *limit > 0),
        }
    }

    /// How many documents it passes over first.
    ///
    /// ```
    /// assert_eq!(keywise::parse_query("db.orders.find().skip(40)")?.skip(), 40);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn skip(&self) -> u64 {
        value::count_at(&self.command, "skip").unwrap_or(0)
    }

    /// The name or the key pattern of the index that it asks for.
    ///
    /// ```
    /// assert_eq!(keywise::parse_query("db.orders.find().hint('at_1')")?.hint(), Some(&"at_1".into()));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn hint(&self) -> Option<&Bson> {
        self.statement().get("hint")
    }

    /// The collation.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let call = keywise::parse_query("db.orders.find().collation({ locale: 'fr' })")?;
    /// assert_eq!(call.collation(), Some(&doc! { "locale": "fr" }));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collation(&self) -> Option<&Document> {
        self.part(&["collation"])
    }

    /// The stages, if it is an `aggregate`.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let call = keywise::parse_query("db.orders.aggregate([{ $limit: 5 }])")?;
    /// assert_eq!(call.pipeline(), Some(vec![doc! { "$limit": 5 }]));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn pipeline(&self) -> Option<Vec<Document>> {
        let stages = documents_at(&self.command, "pipeline");
        (self.operation() == "aggregate").then(|| stages.cloned().collect())
    }

    /// The whole command. Where the collection is unknown, its name there is empty.
    ///
    /// ```
    /// use keywise::bson::doc;
    /// let call = keywise::parse_query("db.orders.distinct('city')")?;
    /// assert_eq!(call.command(), &doc! { "distinct": "orders", "key": "city", "query": {} });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn command(&self) -> &Document {
        &self.command
    }

    /// Its reads: first that of its own collection, and then those of each `$lookup`.
    pub(crate) fn queries(&self) -> Vec<Query> {
        let database = self.database.as_deref().unwrap_or_default();
        let collection = self.collection.as_deref().unwrap_or_default();
        Query::all_in(&Namespace::new(database, collection), &self.command)
    }

    /// The document that holds the filter: a write's first statement, or else the command.
    fn statement(&self) -> &Document {
        let first_in = |list| documents_at(&self.command, list).next();
        first_in("updates").or_else(|| first_in("deletes")).unwrap_or(&self.command)
    }

    /// A part that each command has under one of these names.
    fn part(&self, names: &[&str]) -> Option<&Document> {
        names.iter().find_map(|name| self.statement().get_document(name).ok())
    }
}

/// Text is parsed. A command, a filter or a pipeline may also be given as data.
impl FromValue for Call {
    fn from_value(value: Bson) -> Result<Call> {
        match value {
            Bson::String(text) => parse_query(&text),
            other => command::of_bare_value(other),
        }
    }
}
