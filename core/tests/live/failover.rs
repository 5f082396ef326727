//! Long reads give each committed row once, while members lag and the primary changes.

use keywise::{
    RunError, Sort,
    bson::{Document, doc},
};
use mongodb::{error::TRANSIENT_TRANSACTION_ERROR, options::ReadConcern};

use crate::{
    servers::{Server, on_replica_set},
    table::{Caller, ROWS, log, numbers, seed, time_key, up_to},
};

/// Members send `find` to each other too, so a fail point names the client that it is for.
const READER: &str = "reader";

async fn committed_reader(set: &Server) -> Caller {
    seed(&set.db).await;
    set.catch_up().await;
    Caller::of(set.reopened(|options| {
        options.read_concern = Some(ReadConcern::majority());
        options.app_name = Some(READER.to_owned());
    }))
}

#[test]
fn pages_batches_and_a_tail_go_on_under_a_new_primary() {
    on_replica_set(async |set| {
        let mut caller = committed_reader(set).await;
        let logs = caller.namespace("logs");
        let paging = keywise::page(&logs, Sort::ascending("n").unwrap()).limit(40);
        let part = caller.run(keywise::split(&logs, 1).job()).await.unwrap().parts.remove(0);
        let tail = time_key().tail(&logs).limit(40);

        let page = caller.run(paging.clone().job()).await.unwrap();
        set.change_primary().await;
        let rest = caller.run(paging.after(&page.next.unwrap()).job()).await.unwrap();
        assert_eq!(numbers(&[page.items, rest.items].concat()), up_to(ROWS));

        let batch = caller.run(part.next_batch(&logs, 40, None)).await.unwrap().unwrap();
        set.change_primary().await;
        let rest = caller.run(part.next_batch(&logs, 40, Some(&batch.token))).await.unwrap();
        assert_eq!(numbers(&[batch.documents, rest.unwrap().documents].concat()), up_to(ROWS));

        let poll = caller.run(tail.clone().job()).await.unwrap();
        set.change_primary().await;
        let rest = caller.run(tail.after(&poll.token).job()).await.unwrap();
        assert_eq!(numbers(&[poll.documents, rest.documents].concat()), up_to(ROWS));
    });
}

#[test]
fn a_tail_waits_for_the_rows_that_lagging_members_lack() {
    on_replica_set(async |set| {
        let mut caller = committed_reader(set).await;
        let tail = time_key().tail(&caller.namespace("logs"));
        set.begin_lag().await;
        set.db.collection::<Document>("logs").insert_many((ROWS..99).map(log)).await.unwrap();
        let first = caller.run(tail.clone().job()).await.unwrap();
        set.end_lag().await;
        let second = caller.run(tail.after(&first.token).job()).await.unwrap();
        assert_eq!(numbers(&first.documents), up_to(ROWS));
        assert_eq!(numbers(&[first.documents, second.documents].concat()), up_to(99));
    });
}

#[test]
fn a_read_that_breaks_twice_fails_with_the_drivers_error() {
    on_replica_set(async |set| {
        let mut caller = committed_reader(set).await;
        let paging = keywise::page(&caller.namespace("logs"), Sort::ascending("n").unwrap());
        for command in ["find", "listIndexes"] {
            let breaks =
                doc! { "failCommands": [command], "closeConnection": true, "appName": READER };
            set.begin_failing(doc! { "times": 2 }, breaks).await;
            let failure = caller.run(paging.clone().job()).await.unwrap_err();
            assert!(matches!(failure, RunError::Driver(_)), "{command}: {failure}");
        }
    });
}

#[test]
fn a_transaction_that_can_be_run_again_keeps_the_drivers_label() {
    on_replica_set(async |set| {
        let caller = committed_reader(set).await;
        let paging = keywise::page(&caller.namespace("logs"), Sort::ascending("n").unwrap());
        let write_conflict = doc! { "errorCode": 112 };
        for mut fault in [doc! { "closeConnection": true }, write_conflict] {
            // The server opens a session with a `find` of its own, on the client's connection.
            let logs = caller.namespace("logs").to_string();
            fault.extend(doc! { "failCommands": ["find"], "namespace": logs });
            set.begin_failing(doc! { "times": 1 }, fault).await;
            let mut session = caller.db.client().start_session().await.unwrap();
            session.start_transaction().await.unwrap();
            let outcome = paging.clone().job().on(&caller.db).transaction(&mut session).run().await;
            match outcome.unwrap_err() {
                RunError::Driver(error) => {
                    assert!(error.contains_label(TRANSIENT_TRANSACTION_ERROR))
                }
                other => panic!("{other}"),
            }
        }
    });
}
