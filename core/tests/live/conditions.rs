//! The table of jobs, under each condition in turn.

use std::{collections::BTreeSet, fs, path::Path};

use keywise::{
    Code, RunError,
    bson::{DateTime, Document, doc},
};
use mongodb::{
    Database,
    options::{Credential, ReadConcern, ReadPreference, ServerApi, ServerApiVersion},
};

use crate::{
    servers::{Server, on_replica_set, on_server},
    table::{Call, Caller, ROWS, Within, calls, log, reset, seed},
};

const READS: [&str; 10] = [
    "aggregate",
    "buildInfo",
    "count",
    "explain",
    "find",
    "getMore",
    "hello",
    "listCollections",
    "listDatabases",
    "listIndexes",
];

async fn gives_expected(call: &Call, caller: &mut Caller, server: &Server) {
    if call.writes() {
        reset(&server.db).await;
    }
    let name = call.signature;
    let found = (call.run)(caller).await.unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!(keywise::print(&found), keywise::print(&call.expected), "{name}");
}

async fn all_give_expected(caller: &mut Caller, server: &Server) {
    for call in calls() {
        gives_expected(&call, caller, server).await;
    }
}

/// Adds rows that change what the jobs give, for a test in which they must not be seen.
async fn add_unseen_rows(db: &Database) {
    let rows = (ROWS..2 * ROWS).map(log).map(|mut row| {
        row.extend(doc! { "at": DateTime::from_millis(2_000_000_000_000), "shop": "text" });
        row
    });
    db.collection::<Document>("logs").insert_many(rows).await.unwrap();
}

/// The public functions under `path` that return a job, each as `name -> result`.
fn public_jobs(path: &Path) -> BTreeSet<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.flat_map(|entry| public_jobs(&entry.unwrap().path())).collect();
    }
    let mut jobs = BTreeSet::new();
    for function in fs::read_to_string(path).unwrap().split("pub fn ").skip(1) {
        let signature = function.split('{').next().unwrap();
        if let Some((head, result)) = signature.split_once("Job<")
            && head.contains("->")
        {
            let name = head.split(['(', '<']).next().unwrap();
            jobs.insert(format!("{name} -> {}", result.rsplit_once('>').unwrap().0));
        }
    }
    jobs
}

#[test]
fn every_public_job_is_in_the_table() {
    let listed: BTreeSet<String> = calls().iter().map(|call| call.signature.to_owned()).collect();
    assert_eq!(public_jobs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")), listed);
}

#[test]
fn with_the_strict_stable_api() {
    on_replica_set(async |set| {
        seed(&set.db).await;
        let api = ServerApi::builder().version(ServerApiVersion::V1).strict(true).build();
        let db = set.reopened(|options| options.server_api = Some(api));
        all_give_expected(&mut Caller::of(db), set).await;
    });
}

#[test]
fn with_a_connection_dropped_at_each_read_in_turn() {
    on_replica_set(async |set| {
        seed(&set.db).await;
        let mut caller = Caller::of(set.reopened(|options| options.max_pool_size = Some(1)));
        for call in calls() {
            for skip in 0.. {
                let struck = set.begin_dropping(&caller.db, &READS, skip).await;
                gives_expected(&call, &mut caller, set).await;
                if set.end_failing().await == struck {
                    assert!(skip > 0, "{}: no read was dropped", call.signature);
                    break;
                }
            }
        }
    });
}

#[test]
fn with_majority_while_the_other_members_lag() {
    on_replica_set(async |set| {
        seed(&set.db).await;
        set.catch_up().await;
        set.begin_lag().await;
        add_unseen_rows(&set.db).await;
        let db = set.reopened(|options| {
            options.read_concern = Some(ReadConcern::majority());
            options.write_concern = set.db.write_concern().cloned();
        });
        all_give_expected(&mut Caller::of(db), set).await;
        set.end_lag().await;
    });
}

#[test]
fn in_a_session() {
    on_replica_set(async |set| {
        seed(&set.db).await;
        let session = set.db.client().start_session().await.unwrap();
        let mut caller = Caller { db: set.db.clone(), within: Within::Session(session) };
        all_give_expected(&mut caller, set).await;
        let Within::Session(session) = caller.within else { unreachable!() };
        assert!(session.operation_time().is_some(), "the session was not used");
    });
}

/// Checks each job in a session that sees the data of one moment, after which rows are added.
async fn reads_one_moment(caller: &mut Caller, set: &Server) {
    let Within::Transaction(session) = &mut caller.within else { unreachable!() };
    caller.db.collection::<Document>("logs").find_one(doc! {}).session(session).await.unwrap();
    add_unseen_rows(&set.db).await;
    for call in calls() {
        if call.writes() {
            let refusal = (call.run)(caller).await.unwrap_err();
            assert!(
                matches!(&refusal, RunError::Keywise(error) if error.code() == Code::InTransaction),
                "{refusal}"
            );
        } else {
            gives_expected(&call, caller, set).await;
        }
    }
}

#[test]
fn in_a_transaction_which_can_then_commit() {
    on_replica_set(async |set| {
        seed(&set.db).await;
        set.catch_up().await;
        // A transaction overrides both of these.
        let db = set.reopened(|options| {
            options.read_concern = Some(ReadConcern::majority());
            options.selection_criteria = Some(ReadPreference::Secondary { options: None }.into());
        });
        let mut session = db.client().start_session().await.unwrap();
        let primary = ReadPreference::Primary.into();
        session.start_transaction().selection_criteria(primary).await.unwrap();
        let mut caller = Caller { db, within: Within::Transaction(session) };
        reads_one_moment(&mut caller, set).await;
        let Within::Transaction(mut session) = caller.within else { unreachable!() };
        session.commit_transaction().await.unwrap();
    });
}

#[test]
fn in_a_snapshot_session() {
    on_replica_set(async |set| {
        seed(&set.db).await;
        set.catch_up().await;
        let session = set.db.client().start_session().snapshot(true).await.unwrap();
        let mut caller = Caller { db: set.db.clone(), within: Within::Transaction(session) };
        reads_one_moment(&mut caller, set).await;
    });
}

#[test]
fn as_a_user_with_only_the_roles_that_it_needs() {
    on_server("KEYWISE_TEST_LOGIN_URI", async |server| {
        seed(&server.db).await;
        let role_sets: BTreeSet<_> = calls().iter().map(|call| call.roles).collect();
        for roles in role_sets {
            let user = roles.join("_");
            let create = doc! { "createUser": &user, "pwd": "secret", "roles": roles };
            server.db.run_command(create).await.unwrap();
            let login = Credential::builder()
                .username(user)
                .password("secret".to_owned())
                .source(server.db.name().to_owned())
                .build();
            let mut caller =
                Caller::of(server.reopened(|options| options.credential = Some(login)));
            for call in calls().iter().filter(|call| call.roles == roles) {
                gives_expected(call, &mut caller, server).await;
            }
        }
        server.db.run_command(doc! { "dropAllUsersFromDatabase": 1 }).await.unwrap();
    });
}
