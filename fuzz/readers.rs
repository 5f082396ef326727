//! Feeds the shell parser, the readers of calls and logs, and the tokens. The first byte says which.

#![no_main]

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use keywise::{
    Catalog, Index, Model, Reply, Sort, Workload,
    bson::{Bson, doc},
};
use md5::{Digest, Md5};

fn shell(text: &str) {
    let _ = (keywise::read_explain_text(text), Catalog::default().read(None, text));
    let _ = Model::parse(text).map(|model| (model.lint(Default::default()), model.to_script()));
    let Ok(value) = keywise::parse(text) else { return };
    keywise::parse(&keywise::print(&value)).expect("what is printed can be read");
    if let Bson::Document(filter) = value {
        let indexes = [doc! { "a": 1, "b": -1 }, doc! { "$**": 1 }, filter.clone()];
        let indexes: Vec<Index> = indexes.into_iter().flat_map(Index::try_from).collect();
        let _ = (keywise::predict(&indexes, &filter).plan(), keywise::redundant(&indexes));
    }
}

fn call(text: &str) {
    let Ok(call) = keywise::parse_query(text) else { return };
    let _ = (call.filter(), call.limit(), keywise::parse_query(&call.to_string()));
}

fn log(bytes: &[u8]) {
    let mut workload = Workload::new();
    if workload.feed(bytes).and_then(|()| workload.end_file()).is_ok() {
        keywise::advise(&workload, &Catalog::default()).expect("any workload gets advice");
    }
}

/// The token gets a true digest, or it would never be opened.
fn token(position: &[u8]) {
    let query = doc! { "query": { "sort": { "a": 1_i64 }, "filter": {} } }.to_vec().unwrap();
    let digest = Md5::new().chain_update(query).chain_update(position).finalize();
    let token = URL_SAFE_NO_PAD.encode([&[1], &digest[..8], position].concat());
    let paging = keywise::page(&"d.c".parse().unwrap(), Sort::ascending("a").unwrap());
    let mut job = paging.after(&token).job();
    let _ = job.step(None).and_then(|_| job.step(Some(Reply::Command(doc! {}))));
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| match data {
    [b's', rest @ ..] => shell(&String::from_utf8_lossy(rest)),
    [b'c', rest @ ..] => call(&String::from_utf8_lossy(rest)),
    [b'l', rest @ ..] => log(rest),
    [b't', rest @ ..] => token(rest),
    _ => {}
});
