//! What a job runs against: a collection's name, and the server's version and topology.

use std::{fmt, str::FromStr};

use crate::error::{Error, Result, error};

/// A collection and its database.
///
/// Parsing fails with [`Code::BadArgument`](crate::Code::BadArgument) unless the text is
/// `database.collection`.
///
/// ```
/// let logs: keywise::Namespace = "shop.logs.2024".parse()?;
/// assert_eq!((logs.database(), logs.collection()), ("shop", "logs.2024"));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Namespace {
    database: String,
    collection: String,
}

impl Namespace {
    /// Names `collection` in `database`.
    ///
    /// ```
    /// assert_eq!(keywise::Namespace::new("shop", "orders").to_string(), "shop.orders");
    /// ```
    pub fn new(database: impl Into<String>, collection: impl Into<String>) -> Namespace {
        Namespace { database: database.into(), collection: collection.into() }
    }

    /// The database's name.
    ///
    /// ```
    /// assert_eq!(keywise::Namespace::new("shop", "orders").database(), "shop");
    /// ```
    pub fn database(&self) -> &str {
        &self.database
    }

    /// The collection's name.
    ///
    /// ```
    /// assert_eq!(keywise::Namespace::new("shop", "orders").collection(), "orders");
    /// ```
    pub fn collection(&self) -> &str {
        &self.collection
    }
}

impl FromStr for Namespace {
    type Err = Error;

    fn from_str(text: &str) -> Result<Namespace> {
        text.split_once('.')
            .filter(|(database, collection)| !database.is_empty() && !collection.is_empty())
            .map(|(database, collection)| Namespace::new(database, collection))
            .ok_or_else(|| {
                error!(BadArgument, "{text:?} does not name a collection")
                    .with_hint("write it as database.collection")
            })
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.collection)
    }
}

/// A server release, such as 8.0. Patch levels change nothing that keywise depends on.
///
/// The default is 8.0. Parsing fails with [`Code::BadArgument`](crate::Code::BadArgument) unless the
/// major and any minor version are numbers.
///
/// ```
/// use keywise::Version;
/// assert_eq!("7.0.14".parse::<Version>()?, Version(7, 0));
/// assert!(Version(7, 0) < Version::default());
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl Default for Version {
    fn default() -> Version {
        Version(8, 0)
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Version> {
        let mut numbers = text.split('.').map(str::parse);
        match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
            (Some(Ok(major)), Ok(minor)) => Ok(Version(major, minor)),
            _ => Err(error!(BadArgument, "{text:?} is not a server version such as 8.0")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// How a deployment is put together.
///
/// ```
/// assert_eq!(keywise::Topology::ReplicaSet.to_string(), "replica_set");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// One `mongod`.
    Standalone,
    /// A replica set.
    ReplicaSet,
    /// Shards behind a `mongos`.
    Sharded,
}

impl Topology {
    /// `"standalone"`, `"replica_set"` or `"sharded"`.
    ///
    /// ```
    /// assert_eq!(keywise::Topology::Sharded.as_str(), "sharded");
    /// ```
    pub fn as_str(self) -> &'static str {
        match self {
            Topology::Standalone => "standalone",
            Topology::ReplicaSet => "replica_set",
            Topology::Sharded => "sharded",
        }
    }
}

impl fmt::Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
