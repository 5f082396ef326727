//! Whatever comes in, the readers give a result or a coded error, and a clean log's result does not
//! depend on how it arrives. The inputs are seeded.

use std::time::Duration;

use keywise::{
    Catalog, Code, Job, Model, Page, Reply, Sort, Step, TimeKey, Workload,
    bson::{Bson, Document, doc},
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

const SHELL: &str = r#"{ a: [1, -2.5e3, 'x\u00e9'], "b": { $in: [/^x/i, ObjectId("51c397800000000000000000"),
    ISODate("2024-03-10"), new Date(2013, 5, 20), Long("5"), {"$date": {"$numberLong": "1"}}] } } // end"#;

const CALLS: [&str; 3] = [
    "use shop\nshop> db['a.b'].find({ a: /^x/i, b: “é” }, { a: 1 })\n... .sort({ a: -1 }).limit(20).forEach(d => print(')'))",
    "q = {'a': (1, None)}  # é\nrows = list(coll.find(q, sort=[('a', -1)], max=dict(a=re.compile(r'\\d', re.I | re.M))))",
    "const n = await db.collection<A>('c').updateMany({ at: new Date(0) }, [{ $set: { a: `x` } }], { hint: 'a_1' });",
];

fn line(filter: &str, sort: i32, examined: u32) -> String {
    let command = format!(r#"{{"find":"c","filter":{filter},"sort":{{"s":{sort}}}}}"#);
    let attr = format!(
        r#"{{"ns":"d.c","command":{command},"planSummary":"COLLSCAN","docsExamined":{examined}}}"#
    );
    format!(
        "{{\"t\":{{\"$date\":\"2024-03-10T09:00:00Z\"}},\"msg\":\"Slow query\",\"attr\":{attr}}}\n"
    )
}

fn lines() -> impl Strategy<Value = Vec<String>> {
    let tests = vec![
        "1",
        r#""é""#,
        "null",
        r#"{"x":1}"#,
        r#"{"$gt":1}"#,
        r#"{"$in":[1,2]}"#,
        r#"{"$in":[1,null]}"#,
        r#"{"$exists":1}"#,
        r#"{"$exists":0}"#,
        r#"{"$regex":"^a"}"#,
        r#"{"$regex":"a"}"#,
        r#"{"$regex":"^a","$options":"i"}"#,
    ];
    let one = ("[ab]", prop::sample::select(tests), prop::sample::select(vec![1, -1]), 0..9u32);
    prop::collection::vec(
        one.prop_map(|(name, test, sort, cost)| {
            line(&format!(r#"{{"{name}":{test}}}"#), sort, cost)
        }),
        1..30,
    )
}

/// The text with some of its bytes replaced or removed.
fn damaged(text: &str, edits: &[(Index, Option<u8>)]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (at, byte) in edits {
        let at = at.index(bytes.len());
        bytes.splice(at..=at, *byte);
    }
    bytes
}

fn edits() -> impl Strategy<Value = Vec<(Index, Option<u8>)>> {
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"{}[]()\"'\\/,:$0-\n"[..])];
    prop::collection::vec((any::<Index>(), prop::option::of(byte)), 1..5)
}

fn read<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> keywise::Result<Workload> {
    let mut workload = Workload::new();
    chunks.into_iter().try_for_each(|chunk| workload.feed(chunk))?;
    workload.end_file().map(|()| workload)
}

/// Runs a page's job up to its first `find`, which gets these documents.
fn page(mut job: Job<Page>, documents: Vec<Document>) -> keywise::Result<Page> {
    let batch = |documents| {
        Some(Reply::Command(doc! { "cursor": { "firstBatch": Bson::from(documents) } }))
    };
    job.step(None)?;
    let mut step = job.step(batch(Vec::new()))?;
    loop {
        match step {
            Step::Done(page) => return Ok(page),
            Step::Request(_) => step = job.step(batch(documents.clone()))?,
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_shell_text_is_read_or_placed(edits in edits()) {
        let text = String::from_utf8_lossy(&damaged(SHELL, &edits)).into_owned();
        if let Err(error) = keywise::parse(&text) {
            prop_assert_eq!((error.code(), error.line().is_some()), (Code::Syntax, true));
        }
    }

    #[test]
    fn a_damaged_call_is_refused_or_prints_as_itself(call in prop::sample::select(&CALLS[..]), edits in edits()) {
        prop_assert!(keywise::parse_query(call).is_ok());
        if let Ok(read) = keywise::parse_query(&String::from_utf8_lossy(&damaged(call, &edits))) {
            let printed = read.to_string();
            prop_assert_eq!(keywise::parse_query(&printed).unwrap().to_string(), printed);
        }
    }

    #[test]
    fn each_line_has_the_shape_that_it_has_alone(lines in lines(), size in 1..400usize) {
        let whole = read(lines.concat().as_bytes().chunks(size)).unwrap();
        let alone: Vec<String> = lines.iter().map(|it| read([it.as_bytes()]).unwrap().shapes()[0].description.clone()).collect();
        for shape in whole.shapes() {
            prop_assert_eq!(shape.count as usize, alone.iter().filter(|it| **it == shape.description).count());
        }
        prop_assert_eq!(whole.read().queries as usize, lines.len());
    }

    #[test]
    fn a_damaged_line_costs_no_other(lines in lines(), edits in edits()) {
        let (clean, bad) = (lines.concat(), damaged(&lines[0], &edits));
        let workload = read([clean.as_bytes(), &bad, b"\n", clean.as_bytes()]).unwrap();
        prop_assert!(workload.read().queries as usize >= 2 * lines.len());
        prop_assert!(keywise::advise(&workload, &Catalog::default()).is_ok());
    }

    #[test]
    fn a_token_is_taken_whole_or_not_at_all(key in any::<String>(), edits in edits()) {
        let paging = || keywise::page(&"d.c".parse().unwrap(), Sort::ascending("_id").unwrap()).limit(1);
        let token = page(paging().job(), vec![doc! { "_id": key }, doc! { "_id": true }]).unwrap().next.unwrap();
        prop_assert!(page(paging().after(&token).job(), Vec::new()).is_ok());
        let changed = String::from_utf8_lossy(&damaged(&token, &edits)).into_owned();
        prop_assume!(changed.trim() != token);
        prop_assert_eq!(page(paging().after(&changed).job(), Vec::new()).unwrap_err().code(), Code::BadToken);
    }
}

#[test]
fn limits_refuse_and_do_not_overflow() {
    let nested = |levels| {
        (0..levels).fold(doc! { "a": 1 }, |inner, _| {
            Document::from_iter([(
                "$or".to_owned(),
                Bson::Array(vec![inner.into(), doc! { "b": 1 }.into()]),
            )])
        })
    };
    let model = Model::parse("version = 1\ncollections.c.primary_key = { path = 'k', fields = ['a', 'b'], partition = ['a'] }").unwrap();
    let (people, time) =
        (model.collection("c").unwrap(), TimeKey::new("at", Duration::ZERO).unwrap());
    for (levels, code) in [(100, None), (150, Some(Code::TooDeep))] {
        let filter = nested(levels);
        let errors = [
            people.rewrite(&filter).err(),
            time.rewrite(&filter).err(),
            keywise::predict(&[], &filter).plan().err(),
        ];
        assert_eq!(errors.map(|error| error.map(|it| it.code())), [code; 3]);
    }
    let keys: Bson = (0..100_001).map(|n| doc! { "a": n, "b": n }).collect();
    assert_eq!(people.rewrite(&doc! { "k": { "$in": keys } }).unwrap_err().code(), Code::TooLarge);
    assert_eq!(read([&vec![b'x'; 65 << 20][..]]).unwrap_err().code(), Code::TooLarge);
}

#[test]
fn a_call_cannot_grow_or_nest_without_limit() {
    let code = |text: &str| keywise::parse_query(text).unwrap_err().code();
    for opening in ["(", "[", "list(", "dict(a=", "Long(", "{'a':"] {
        let nested = format!("q = {}", opening.repeat(100_000));
        assert_eq!(code(&nested), Code::TooDeep, "{opening}");
    }
    assert_eq!(code(&format!("a = 1\n{}", "a = [a]\n".repeat(1000))), Code::TooDeep);
    let doubling = format!("a = '{}'\n{}", "x".repeat(10_000), "a = [a, a]\n".repeat(100));
    assert_eq!(code(&doubling), Code::TooLarge);
    assert_eq!(code(&" ".repeat(17 << 20)), Code::TooLarge);
}
