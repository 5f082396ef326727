//! Stored values pass unchanged, and compare as they do on the server.

use keywise::{
    Part, Sort,
    bson::{Bson, DateTime, Document, RawDocumentBuf, bson, doc},
};
use mongodb::Database;

use crate::{
    servers::on_server,
    table::{Caller, create_index, model, numbers, up_to},
};

/// Subdocuments that serde would take for other values, and such a value, in the server's order.
fn lookalikes() -> Vec<Bson> {
    vec![
        bson!({ "$date": "2024-01-01T00:00:00Z" }),
        bson!({ "$date": "not a date" }),
        bson!({ "$numberLong": "5" }),
        bson!({ "$oid": "0123456789abcdef01234567" }),
        bson!({ "$oid": "not an id" }),
        DateTime::from_millis(0).into(),
    ]
}

fn rows() -> Vec<Document> {
    let numbered = (0..).zip(lookalikes());
    numbered.map(|(n, key)| doc! { "_id": n, "n": n, "k": key, "name": "A" }).collect()
}

/// Inserts them as a command, which the driver sends as it is.
async fn insert(db: &Database, collection: &str, rows: Vec<Document>) {
    let insert = RawDocumentBuf::try_from(&doc! { "insert": collection, "documents": rows });
    let reply = db.run_raw_command(insert.unwrap()).await.unwrap();
    assert!(!reply.contains_key("writeErrors"), "{reply}");
}

#[test]
fn subdocuments_that_look_like_extended_json_serve_as_keys() {
    on_server("KEYWISE_TEST_URI", async |server| {
        insert(&server.db, "rows", rows()).await;
        create_index(&server.db, "rows", doc! { "k": 1, "_id": 1 }, "k").await;
        let mut caller = Caller::of(server.db.clone());
        let namespace = caller.namespace("rows");
        let sort = Sort::ascending("k").unwrap();
        assert_eq!(caller.all_pages(&namespace, sort.clone(), 1).await.unwrap(), rows());

        for count in [1, rows().len() as u64] {
            let split = keywise::split(&namespace, count).key(sort.clone());
            let parts = caller.run(split.job()).await.unwrap().parts;
            let reopen = |part: &Part| Part::from_json(&part.to_json()).unwrap();
            let parts: Vec<Part> = parts.iter().map(reopen).collect();
            assert_eq!(caller.all_batches(&namespace, &parts, 1).await.unwrap(), rows());
        }
    });
}

#[test]
fn a_backfill_leaves_such_subdocuments_as_they_are() {
    on_server("KEYWISE_TEST_URI", async |server| {
        insert(&server.db, "rows", rows()).await;
        let mut caller = Caller::of(server.db.clone());
        let derived = model("rows", r#"derived = [{ field = "low", lower = "name" }]"#);
        caller.run(keywise::backfill(server.db.name(), &derived).job()).await.unwrap();

        let mut expected = rows();
        for row in &mut expected {
            row.insert("low", "a");
        }
        let sort = Sort::ascending("_id").unwrap();
        assert_eq!(caller.all_pages(&caller.namespace("rows"), sort, 9).await.unwrap(), expected);
    });
}

#[test]
fn pages_follow_a_collation_with_every_option() {
    on_server("KEYWISE_TEST_URI", async |server| {
        let names = (0..).zip(["a2", "A10", "a10", "b-1"]);
        let rows = names.map(|(n, name)| doc! { "_id": -n, "n": n, "name": name });
        insert(&server.db, "names", rows.collect()).await;
        let collation = doc! {
            "locale": "en",
            "strength": 3,
            "caseLevel": true,
            "caseFirst": "upper",
            "numericOrdering": true,
            "alternate": "shifted",
            "maxVariable": "punct",
            "normalization": true,
            "backwards": false,
        };
        let mut caller = Caller::of(server.db.clone());
        let paging = keywise::page(&caller.namespace("names"), Sort::ascending("name").unwrap());
        let paging = paging.collation(collation).limit(2);
        let first = caller.run(paging.clone().job()).await.unwrap();
        let second = caller.run(paging.after(&first.next.unwrap()).job()).await.unwrap();
        assert_eq!(numbers(&[first.items, second.items].concat()), up_to(4));
    });
}
