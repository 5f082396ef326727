//! The core's own speed, with no binding in the way.

use std::{hint::black_box, time::Duration};

use criterion::{Criterion, criterion_group, criterion_main};
use keywise::{
    Index, Sort, TimeKey,
    bson::{Bson, DateTime, Document, doc},
};

fn document(value: &Bson) -> Document {
    value.as_document().unwrap().clone()
}

fn core(criterion: &mut Criterion) {
    let text = include_str!("../query.json");
    let query = document(&keywise::parse(text).unwrap());
    let specs = query.get_array("indexes").unwrap().iter();
    let indexes: Vec<Index> = specs.map(|it| document(it).try_into().unwrap()).collect();
    let filter = query.get_document("filter").unwrap();
    let sort = Sort::try_from(query.get_document("sort").unwrap().clone()).unwrap();
    criterion.bench_function("predict", |it| {
        it.iter(|| keywise::predict(&indexes, black_box(filter)).sort(&sort).plan())
    });
    criterion.bench_function("parse", |it| it.iter(|| keywise::parse(black_box(text))));
    let key = Bson::from("idr_12345");
    criterion.bench_function("hash_key", |it| it.iter(|| keywise::hash_key(black_box(&key))));
    let time = TimeKey::new("at", Duration::from_secs(5)).unwrap();
    let window = doc! { "at": { "$gte": DateTime::from_millis(1 << 40), "$lt": DateTime::from_millis(1 << 41) } };
    criterion.bench_function("rewrite", |it| it.iter(|| time.rewrite(black_box(&window))));
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_secs(1)).measurement_time(Duration::from_secs(2));
    targets = core
}
criterion_main!(benches);
