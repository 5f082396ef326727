//! A write whose outcome is unknown says so, and says what ran before it.

use std::{fmt::Debug, time::Duration};

use keywise::{Code, Error, Model, RunError};
use mongodb::options::{Acknowledgment, WriteConcern};

use crate::{
    servers::on_replica_set,
    table::{Caller, model, reset, time_key},
};

fn with_a_key() -> Model {
    model("applied", r#"keys = ["code"]"#)
}

#[track_caller]
fn unconfirmed<T: Debug>(outcome: Result<T, RunError>) -> Error {
    match outcome {
        Err(RunError::Keywise(error)) if error.code() == Code::Unconfirmed => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_write_concern_that_times_out_leaves_each_writer_unconfirmed() {
    on_replica_set(async |set| {
        reset(&set.db).await;
        let name = set.db.name();
        let everyone = WriteConcern::builder().w(Acknowledgment::Nodes(3));
        let concern = everyone.w_timeout(Duration::from_millis(100)).build();
        let mut caller = Caller::of(set.reopened(|options| options.write_concern = Some(concern)));
        let changes = caller.run(keywise::diff(name, &with_a_key())).await.unwrap();
        let derived = model("written", r#"derived = [{ field = "low", lower = "user" }]"#);

        set.begin_lag().await;
        let applying = caller.run(keywise::apply(name, &changes).job()).await;
        assert!(unconfirmed(applying).finished().is_empty());
        unconfirmed(caller.run(keywise::backfill(name, &derived).job()).await);
        unconfirmed(caller.run(time_key().enforce(&caller.namespace("written")).job()).await);
        set.end_lag().await;
    });
}

#[test]
fn apply_names_the_steps_before_a_dropped_connection_and_can_run_again() {
    on_replica_set(async |set| {
        reset(&set.db).await;
        let name = set.db.name();
        let mut caller = Caller::of(set.reopened(|options| options.max_pool_size = Some(1)));
        let changes = caller.run(keywise::diff(name, &with_a_key())).await.unwrap();
        let apply = keywise::apply(name, &changes).drop(true);

        set.begin_dropping(&caller.db, &["dropIndexes"], 0).await;
        let error = unconfirmed(caller.run(apply.clone().job()).await);
        assert_eq!(error.finished(), [changes.steps[0].to_string()]);
        set.end_failing().await;

        assert_eq!(caller.run(apply.job()).await.unwrap().done.len(), 1);
        assert!(caller.run(keywise::diff(name, &with_a_key())).await.unwrap().is_empty());
    });
}
