//! The servers that `./dev test` starts, and the faults that the replica set can be given.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use keywise::bson::{Bson, Document, doc, oid::ObjectId};
use mongodb::{
    Client, Database,
    options::{Acknowledgment, ClientOptions, ServerAddress, WriteConcern},
};

const PATIENCE: Duration = Duration::from_secs(60);
const LAG: &str = "stopReplProducer";

/// A server, and the name of a database that one test has to itself.
pub struct Server {
    options: ClientOptions,
    /// The database, through a client that waits only for the primary.
    pub db: Database,
}

/// Runs a test on the server that the variable names. Outside CI it is skipped if there is none.
pub fn on_server(variable: &str, test: impl AsyncFnOnce(&Server)) {
    let Some(uri) = std::env::var(variable).ok().filter(|uri| !uri.is_empty()) else {
        assert!(std::env::var("CI").is_err(), "{variable} is not set");
        return;
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let options = ClientOptions::parse(uri).await.unwrap();
        let mut hasty = options.clone();
        hasty.write_concern = Some(WriteConcern::builder().w(Acknowledgment::Nodes(1)).build());
        let db =
            Client::with_options(hasty).unwrap().database(&format!("test_{}", ObjectId::new()));
        let server = Server { options, db };
        test(&server).await;
        server.db.drop().await.unwrap();
    });
}

/// Runs a test that has the replica set to itself.
pub fn on_replica_set(test: impl AsyncFnOnce(&Server)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    on_server("KEYWISE_TEST_REPLICA_URI", async |set| {
        // A test that failed may have left its faults on.
        set.end_lag().await;
        set.end_failing().await;
        test(set).await;
    });
}

async fn until(what: &str, mut is_so: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_so().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

async fn hello(db: &Database) -> Document {
    db.run_command(doc! { "hello": 1 }).await.unwrap()
}

/// Sets a fail point, and tells how often it has struck so far.
async fn configure(admin: &Database, point: &str, mode: impl Into<Bson>, data: Document) -> i64 {
    let command = doc! { "configureFailPoint": point, "mode": mode.into(), "data": data };
    let reply = admin.run_command(command).await.unwrap();
    reply.get_i64("count").or(reply.get_i32("count").map(i64::from)).unwrap()
}

impl Server {
    /// The test's database, through a new client with other options.
    pub fn reopened(&self, change: impl FnOnce(&mut ClientOptions)) -> Database {
        let mut options = self.options.clone();
        change(&mut options);
        Client::with_options(options).unwrap().database(self.db.name())
    }

    fn admin(&self) -> Database {
        self.db.client().database("admin")
    }

    fn member(&self, host: &ServerAddress) -> Database {
        let direct = self.reopened(|options| {
            options.hosts = vec![host.clone()];
            options.direct_connection = Some(true);
        });
        direct.client().database("admin")
    }

    pub async fn secondaries(&self) -> Vec<Database> {
        let primary = hello(&self.db).await.get_str("me").unwrap().to_owned();
        let others = self.options.hosts.iter().filter(|host| host.to_string() != primary);
        others.map(|host| self.member(host)).collect()
    }

    async fn write_note(&self, members: i32) {
        let note = doc! { "appendOplogNote": 1, "data": {}, "writeConcern": { "w": members } };
        self.admin().run_command(note).await.unwrap();
    }

    /// Stops both secondaries from fetching the primary's writes.
    pub async fn begin_lag(&self) {
        let mut stopping = Vec::new();
        for secondary in self.secondaries().await {
            let struck = configure(&secondary, LAG, "alwaysOn", doc! {}).await;
            stopping.push((secondary, struck));
        }
        // A fetch that is under way ends only when the primary has something to send.
        self.write_note(1).await;
        for (secondary, struck) in stopping {
            let patience = PATIENCE.as_millis() as i64;
            let wait =
                doc! { "waitForFailPoint": LAG, "timesEntered": struck + 1, "maxTimeMS": patience };
            secondary.run_command(wait).await.unwrap();
        }
    }

    pub async fn end_lag(&self) {
        for secondary in self.secondaries().await {
            configure(&secondary, LAG, "off", doc! {}).await;
        }
        self.catch_up().await;
    }

    /// Waits until every member has every write.
    pub async fn catch_up(&self) {
        self.write_note(3).await;
    }

    /// Has a secondary take over, and returns when it takes writes.
    pub async fn change_primary(&self) {
        let successor = self.secondaries().await.remove(0);
        until("another member is the primary", async || {
            // A member that is behind loses the election, and stands again.
            if hello(&successor).await.get_bool("secondary").unwrap() {
                successor.run_command(doc! { "replSetStepUp": 1 }).await.ok();
            }
            hello(&successor).await.get_bool("isWritablePrimary").unwrap()
        })
        .await;
        until("the client has found it", async || {
            let reply = self.db.run_command(doc! { "hello": 1 }).await;
            reply.is_ok_and(|reply| reply.get_bool("isWritablePrimary").unwrap())
        })
        .await;
    }

    /// Sets `failCommand` on the primary, and tells how often it has struck so far.
    pub async fn begin_failing(&self, mode: Document, data: Document) -> i64 {
        configure(&self.admin(), "failCommand", mode, data).await
    }

    /// Tells how often `failCommand` has struck so far.
    pub async fn end_failing(&self) -> i64 {
        configure(&self.admin(), "failCommand", "off", doc! {}).await
    }

    /// Closes the connection of `db` at the command that follows `skip` of the named ones. The
    /// client must have a pool of one.
    ///
    /// A fail point that skips stays on for good, so it is aimed at the connection that it closes.
    pub async fn begin_dropping(&self, db: &Database, commands: &[&str], skip: i32) -> i64 {
        let thread = format!("conn{}", hello(db).await.get("connectionId").unwrap());
        let data = doc! { "failCommands": commands, "closeConnection": true, "threadName": thread };
        self.begin_failing(doc! { "skip": skip }, data).await
    }
}
