//! The uses of an index are counted on every member.

use keywise::{
    Catalog, Code, Namespace,
    bson::{Document, doc},
};

use crate::{
    servers::on_replica_set,
    table::{seed, slow_queries},
};

#[test]
fn an_index_that_only_a_secondary_uses_is_kept() {
    on_replica_set(async |set| {
        seed(&set.db).await;
        set.catch_up().await;
        let name = set.db.name();
        let secondary = set.secondaries().await.remove(1).client().database(name);
        secondary.collection::<Document>("logs").find_one(doc! { "n": 1 }).await.unwrap();

        let job =
            slow_queries(&Namespace::new(name, "logs")).advise_on(Some(name), Catalog::default());
        let advice = job.on(&set.db).run().await.unwrap();
        let dropped = Vec::from_iter(advice.drop.iter().map(|drop| &*drop.name));
        assert_eq!(dropped, ["at_1", "user_hashed"]);
        assert!(advice.drop[0].reason.contains("all 3 members"), "{}", advice.drop[0].reason);
        assert!(advice.findings.iter().all(|finding| finding.code != Code::MemberUnreached));
    });
}
