//! What a query is called on: the `db.getSiblingDB("shop").orders` before its `.find(…)`.

use bson::Bson;

use crate::{
    error::{Result, error},
    syntax::{Arguments, Link, LinkKind},
};

const DATABASE_GETTERS: [&str; 6] =
    ["getSiblingDB", "getDB", "db", "get_database", "getDatabase", "useDb"];
const COLLECTION_GETTERS: [&str; 3] = ["getCollection", "collection", "get_collection"];

/// What the links so far stand for.
#[derive(Clone, Copy, Default, PartialEq)]
enum Level {
    /// A variable whose name tells nothing.
    #[default]
    Unknown,
    Client,
    Database,
    /// `variable["name"]`: a collection, unless another name follows.
    Subscripted,
    Collection,
}

#[derive(Default)]
pub(super) struct Receiver {
    pub database: Option<String>,
    pub collection: Option<String>,
    /// Whether the collection came from `collection("name")`, which only Node's driver has.
    pub is_node: bool,
    level: Level,
}

impl Receiver {
    /// The methods that it knows, for a suggestion.
    pub(super) fn methods() -> impl Iterator<Item = &'static str> {
        DATABASE_GETTERS.into_iter().chain(COLLECTION_GETTERS)
    }

    /// Takes in a link. False if it is a method that leads to no database or collection.
    pub(super) fn follow(&mut self, link: &Link) -> Result<bool> {
        let name = link.name.as_str();
        match (&link.kind, self.level) {
            (LinkKind::Method(arguments), _) => return self.call(name, arguments),
            (_, Level::Client) => self.enter_database(Some(name.to_owned())),
            (_, Level::Database) => self.enter_collection(name.to_owned()),
            (_, Level::Subscripted) => {
                self.database = self.collection.take();
                self.enter_collection(name.to_owned());
            }
            (_, Level::Collection) => self.collection.get_or_insert_default().extend([".", name]),
            (LinkKind::Subscript, Level::Unknown) => {
                self.collection = Some(name.to_owned());
                self.level = Level::Subscripted;
            }
            (LinkKind::Property, Level::Unknown) => self.level = level_of_variable(name),
        }
        Ok(true)
    }

    fn call(&mut self, method: &str, arguments: &Arguments) -> Result<bool> {
        let given = arguments.positional.first().or(arguments.keywords.get("name"));
        let name = given.and_then(Bson::as_str).map(str::to_owned);
        if COLLECTION_GETTERS.contains(&method) {
            let name =
                name.ok_or_else(|| error!(BadArgument, "`{method}` takes a collection's name"))?;
            if self.level == Level::Subscripted {
                self.database = self.collection.take();
            }
            self.is_node = method == "collection";
            self.enter_collection(name);
        } else if DATABASE_GETTERS.contains(&method)
            || matches!(method, "get_default_database" | "get_db" | "getDb")
        {
            self.enter_database(name);
        } else if method == "getMongo" || method.ends_with("Client") {
            self.level = Level::Client;
        } else {
            return Ok(matches!(method, "with_options" | "explain"));
        }
        Ok(true)
    }

    fn enter_database(&mut self, name: Option<String>) {
        *self = Receiver { database: name, level: Level::Database, ..Receiver::default() };
    }

    fn enter_collection(&mut self, name: String) {
        self.collection = Some(name);
        self.level = Level::Collection;
    }
}

/// Programs call a database `db`, `shop_db` or `database`, and a client `client` or `mongoClient`.
fn level_of_variable(name: &str) -> Level {
    let name = name.to_lowercase();
    if name.ends_with("db") || name.ends_with("database") {
        Level::Database
    } else if name.ends_with("client") {
        Level::Client
    } else {
        Level::Unknown
    }
}
