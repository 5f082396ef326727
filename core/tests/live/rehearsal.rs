//! A rehearsal whose driver fails leaves nothing on the scratch server.

use keywise::{Namespace, Proposal, RunError, bson::doc};

use crate::{
    servers::on_replica_set,
    table::{scratch_server, seed, slow_queries},
};

#[test]
fn the_copy_is_removed_when_the_source_is_lost() {
    on_replica_set(async |set| {
        seed(&set.db).await;
        let (source, scratch) = (set.reopened(|_| {}), scratch_server().await);
        let workload = slow_queries(&Namespace::new(set.db.name(), "logs"));
        let job = keywise::rehearse(&workload, Proposal::default()).job();
        let mut stem = None;
        let lose_the_source = |job: &keywise::Job<_>| {
            if stem.is_none() && job.checkpoint().is_some() {
                stem = job.checkpoint();
                tokio::spawn(source.client().clone().shutdown().immediate(true).into_future());
            }
        };
        let outcome = job.on(&source).scratch(&scratch).run_watched(lose_the_source).await;
        assert!(matches!(outcome, Err(RunError::Driver(_))), "{outcome:?}");
        let copies = doc! { "name": { "$regex": stem.unwrap() } };
        assert_eq!(scratch.list_database_names().filter(copies).await.unwrap(), [""; 0]);
    });
}
