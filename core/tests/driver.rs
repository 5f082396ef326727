//! Jobs on the official driver, against the servers that `./dev test` starts.

#![cfg(feature = "driver")]

use keywise::{
    Code, Namespace, RunError, Topology,
    bson::{Document, doc},
};
use mongodb::{Client, Collection, IndexModel};

async fn connect(variable: &str) -> Option<Client> {
    let uri = std::env::var(variable).ok();
    assert!(uri.is_some() || std::env::var("CI").is_err(), "{variable} is not set");
    Some(Client::with_uri_str(uri?).await.unwrap())
}

async fn filled(
    client: &Client,
    name: &str,
    documents: impl IntoIterator<Item = Document>,
) -> (Collection<Document>, Namespace) {
    let collection = client.database("keywise_rust").collection(name);
    collection.drop().await.unwrap();
    collection.insert_many(documents).await.unwrap();
    (collection, Namespace::new("keywise_rust", name))
}

#[tokio::test]
async fn inspect_tells_the_topologies_apart() {
    for (variable, topology) in [
        ("KEYWISE_TEST_URI", Topology::Standalone),
        ("KEYWISE_TEST_CLUSTER_URI", Topology::Sharded),
    ] {
        let Some(client) = connect(variable).await else { return };
        let (_, namespace) = filled(&client, "inspected", [doc! {}]).await;
        let found = keywise::inspect(&namespace).run(&client).await.unwrap();
        assert_eq!((found.topology, found.indexes[0].name()), (topology, "_id_"));
    }
}

#[tokio::test]
async fn hash_workers_read_each_document_once() {
    let Some(client) = connect("KEYWISE_TEST_URI").await else { return };
    let keys = (0..500).map(|n| doc! { "id": format!("idr_{n}") });
    let (collection, namespace) = filled(&client, "hashed", keys).await;
    let parts = keywise::hash_parts("id", 10).plan().unwrap();
    let refusal = parts[0].checked_find_options(&namespace).run(&client).await;
    assert!(matches!(refusal, Err(RunError::Keywise(error)) if error.code() == Code::MissingIndex));

    let index = IndexModel::builder().keys(doc! { "id": "hashed" }).build();
    collection.create_index(index).await.unwrap();
    let mut totals = (0, 0);
    for part in parts {
        let mut find = doc! { "find": "hashed", "filter": part.filter() };
        find.extend(part.checked_find_options(&namespace).run(&client).await.unwrap());
        let explain = client.database("keywise_rust").run_command(doc! { "explain": find }).await;
        let explain = keywise::read_explain(&explain.unwrap()).unwrap();
        totals = (totals.0 + explain.docs_examined.unwrap(), totals.1 + explain.returned.unwrap());
    }
    assert_eq!(totals, (500, 500));
}
