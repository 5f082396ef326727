//! Every public job, with what it must give on one small database.

use std::{pin::Pin, time::Duration};

use keywise::{
    Advisor, Catalog, Job, Model, Namespace, Part, Proposal, RunError, Runner, Sort, TimeKey,
    Workload,
    bson::{Bson, DateTime, Document, bson, doc, oid::ObjectId},
};
use mongodb::{Client, ClientSession, Database};

pub const ROWS: i32 = 60;
const READER: &[&str] = &["read"];
const WRITER: &[&str] = &["readWrite", "dbAdmin"];

type Outcome = Result<Bson, RunError>;
/// That this is `Send` shows that a job can run in a spawned task.
type Running<'a> = Pin<Box<dyn Future<Output = Outcome> + Send + 'a>>;

pub struct Call {
    /// The name and result of the function that makes the job.
    pub signature: &'static str,
    pub roles: &'static [&'static str],
    pub run: fn(&mut Caller) -> Running<'_>,
    pub expected: Bson,
}

impl Call {
    pub fn writes(&self) -> bool {
        self.roles == WRITER
    }
}

pub enum Within {
    Nothing,
    Session(ClientSession),
    Transaction(ClientSession),
}

/// Where jobs run.
pub struct Caller {
    pub db: Database,
    pub within: Within,
}

impl Caller {
    pub fn of(db: Database) -> Caller {
        Caller { db, within: Within::Nothing }
    }

    pub fn namespace(&self, collection: &str) -> Namespace {
        Namespace::new(self.db.name(), collection)
    }

    fn logs(&self) -> Namespace {
        self.namespace("logs")
    }

    pub async fn run<T: 'static>(&mut self, job: Job<T>) -> Result<T, RunError> {
        self.finish(job.on(&self.db)).await
    }

    async fn finish<'a, T: 'static>(&'a mut self, runner: Runner<'a, T>) -> Result<T, RunError> {
        match &mut self.within {
            Within::Nothing => runner.run().await,
            Within::Session(session) => runner.session(session).run().await,
            Within::Transaction(session) => runner.transaction(session).run().await,
        }
    }

    pub async fn all_pages(
        &mut self,
        namespace: &Namespace,
        sort: Sort,
        limit: u64,
    ) -> Result<Vec<Document>, RunError> {
        let paging = keywise::page(namespace, sort).limit(limit);
        let mut page = self.run(paging.clone().job()).await?;
        let mut rows = page.items;
        while let Some(token) = page.next {
            page = self.run(paging.clone().after(&token).job()).await?;
            rows.append(&mut page.items);
            assert!(rows.len() < 1000, "the pages never end");
        }
        Ok(rows)
    }

    pub async fn all_batches(
        &mut self,
        namespace: &Namespace,
        parts: &[Part],
        size: u64,
    ) -> Result<Vec<Document>, RunError> {
        let mut rows = Vec::new();
        for part in parts {
            let mut token = None;
            while let Some(batch) =
                self.run(part.next_batch(namespace, size, token.as_deref())).await?
            {
                rows.extend(batch.documents);
                token = Some(batch.token);
                assert!(rows.len() < 1000, "the batches never end");
            }
        }
        Ok(rows)
    }
}

/// A row of `n` seconds after a time long ago.
pub fn log(n: i32) -> Document {
    let second = 1_000_000_000 + n;
    let id = ObjectId::from_parts(second as u32, [0; 5], [0; 3]);
    let at = DateTime::from_millis(i64::from(second) * 1000);
    doc! { "_id": id, "at": at, "n": n, "user": format!("u{n}"), "shop": n % 3, "mail": n }
}

pub fn numbers(rows: &[Document]) -> Vec<i32> {
    rows.iter().map(|row| row.get_i32("n").unwrap()).collect()
}

pub fn sorted_numbers(rows: &[Document]) -> Vec<i32> {
    let mut numbers = numbers(rows);
    numbers.sort_unstable();
    numbers
}

pub fn up_to(count: i32) -> Vec<i32> {
    (0..count).collect()
}

pub fn time_key() -> TimeKey {
    TimeKey::new("at", Duration::from_secs(1)).unwrap()
}

pub fn model(collection: &str, body: &str) -> Model {
    Model::parse(&format!("version = 1\n[collections.{collection}]\n{body}")).unwrap()
}

pub async fn create_index(db: &Database, collection: &str, key: Document, name: &str) {
    let indexes = [doc! { "key": key, "name": name }];
    let create =
        doc! { "createIndexes": collection, "indexes": &indexes[..], "writeConcern": { "w": 1 } };
    db.run_command(create).await.unwrap();
}

/// Fills a database with what the jobs read.
pub async fn seed(db: &Database) {
    create_index(db, "logs", doc! { "n": 1 }, "n_1").await;
    create_index(db, "logs", doc! { "user": "hashed" }, "user_hashed").await;
    let logs = db.collection::<Document>("logs");
    logs.insert_many((0..ROWS).map(log)).await.unwrap();
    create_index(db, "dated", doc! { "at": 1 }, "at_1").await;
    db.collection::<Document>("dated").insert_many((0..3).map(log)).await.unwrap();
    db.run_command(doc! { "profile": 2 }).await.unwrap();
    for n in 0..30 {
        logs.find_one(doc! { "mail": n }).await.unwrap();
    }
    db.run_command(doc! { "profile": 0 }).await.unwrap();
}

/// Puts back what the jobs that write change.
pub async fn reset(db: &Database) {
    let written = db.collection::<Document>("written");
    written.delete_many(doc! {}).await.unwrap();
    written.insert_many((0..5).map(log)).await.unwrap();
    let unchecked = doc! { "collMod": "written", "validator": {}, "writeConcern": { "w": 1 } };
    db.run_command(unchecked).await.unwrap();
    // An index on an empty collection is built without waiting for the other members.
    create_index(db, "applied", doc! { "old": 1 }, "old_1").await;
    db.collection::<Document>("applied").drop_indexes().await.unwrap();
    create_index(db, "applied", doc! { "old": 1 }, "old_1").await;
}

fn logs_model() -> Model {
    model(
        "logs",
        r#"keys = ["shop"]
        indexes = [{ fields = ["n"] }, { fields = ["user:hashed"] }]"#,
    )
}

pub fn slow_queries(logs: &Namespace) -> Workload {
    let entry = doc! {
        "op": "query",
        "ns": logs.to_string(),
        "command": { "find": "logs", "filter": { "mail": 1 } },
        "planSummary": "COLLSCAN",
        "docsExamined": 50_000,
        "nreturned": 1,
        "millis": 200,
    };
    let mut workload = Workload::new();
    workload
        .feed(format!("{}\n", Bson::from(entry).into_relaxed_extjson()).repeat(20).as_bytes())
        .unwrap();
    workload.end_file().unwrap();
    workload
}

fn timing(key: &TimeKey) -> Bson {
    bson!({ "follows": key.follows(), "skew_ms": key.skew().as_millis() as i32 })
}

async fn ranges(caller: &mut Caller) -> Result<Vec<Part>, RunError> {
    let split = keywise::split(&caller.logs(), 2).key(Sort::ascending("n").unwrap());
    Ok(caller.run(split.job()).await?.parts)
}

fn hashes() -> Vec<Part> {
    keywise::hash_parts("user", 2).plan().unwrap()
}

async fn inspect(caller: &mut Caller) -> Outcome {
    let found = caller.run(keywise::inspect(&caller.logs())).await?;
    Ok(found.indexes.iter().map(|index| index.name()).collect())
}

async fn analyze(caller: &mut Caller) -> Outcome {
    let stats = caller.run(keywise::analyze(&caller.logs()).job()).await?;
    Ok(i32::try_from(stats.count()).unwrap().into())
}

#[cfg(feature = "arrow")]
async fn arrow_schema(caller: &mut Caller) -> Outcome {
    let sample = keywise::arrow_schema(&caller.logs()).projection(doc! { "n": 1 });
    Ok(caller.run(sample.job()).await?.fields().iter().map(|field| field.name().clone()).collect())
}

async fn audit_time(caller: &mut Caller) -> Outcome {
    Ok(timing(&caller.run(keywise::audit_time(&caller.logs(), "at").job()).await?))
}

async fn refresh(caller: &mut Caller) -> Outcome {
    let audited = caller.run(keywise::audit_time(&caller.logs(), "at").job()).await?;
    Ok(timing(&caller.run(audited.refresh(&caller.logs())).await?))
}

async fn latest(caller: &mut Caller) -> Outcome {
    Ok(caller.run(time_key().latest(&caller.logs(), 2, doc! {})).await?.into())
}

async fn tail(caller: &mut Caller) -> Outcome {
    let tail = time_key().tail(&caller.logs()).limit(40);
    let first = caller.run(tail.clone().job()).await?;
    let second = caller.run(tail.after(&first.token).job()).await?;
    Ok(numbers(&[first.documents, second.documents].concat()).into())
}

async fn tail_updates(caller: &mut Caller) -> Outcome {
    let tail = keywise::tail(&caller.namespace("dated"), "at").limit(2);
    let first = caller.run(tail.clone().job()).await?;
    let second = caller.run(tail.after(&first.token).job()).await?;
    Ok(numbers(&[first.documents, second.documents].concat()).into())
}

fn projected_batch(caller: &Caller) -> keywise::NextBatch {
    let whole = keywise::hash_parts("user", 1).filter(doc! { "n": 7 }).plan().unwrap().remove(0);
    whole.batch(&caller.logs(), 10).projection(doc! { "_id": 0, "n": 1 })
}

async fn decoded_batch(caller: &mut Caller) -> Outcome {
    let batch = caller.run(projected_batch(caller).job()).await?.unwrap();
    Ok(Vec::from_iter(batch.documents[0].keys().cloned()).into())
}

async fn undecoded_batch(caller: &mut Caller) -> Outcome {
    let batch = caller.run(projected_batch(caller).undecoded()).await?.unwrap();
    Ok(batch.documents[0].get_i32("n").unwrap().into())
}

async fn enforce(caller: &mut Caller) -> Outcome {
    Ok(caller.run(time_key().enforce(&caller.namespace("written")).job()).await?.applied.into())
}

async fn split(caller: &mut Caller) -> Outcome {
    let parts = caller.run(keywise::split(&caller.logs(), 3).job()).await?;
    Ok(parts.sizes.iter().map(|size| *size as i32).collect())
}

async fn find_options(caller: &mut Caller) -> Outcome {
    let range = ranges(caller).await?.remove(0);
    let mut hints = Vec::new();
    for part in [range, hashes().remove(0)] {
        let options = caller.run(part.checked_find_options(&caller.logs())).await?;
        hints.push(options.contains_key("hint"));
    }
    Ok(hints.into())
}

async fn range_batches(caller: &mut Caller) -> Outcome {
    let parts = ranges(caller).await?;
    Ok(numbers(&caller.all_batches(&caller.logs(), &parts, 25).await?).into())
}

async fn hash_batches(caller: &mut Caller) -> Outcome {
    Ok(sorted_numbers(&caller.all_batches(&caller.logs(), &hashes(), 25).await?).into())
}

async fn page(caller: &mut Caller) -> Outcome {
    let sort = Sort::ascending("n").unwrap();
    Ok(numbers(&caller.all_pages(&caller.logs(), sort, 40).await?).into())
}

async fn diff(caller: &mut Caller) -> Outcome {
    let changes = caller.run(keywise::diff(caller.db.name(), &logs_model())).await?;
    Ok(changes.steps.iter().map(|step| step.index().name()).collect())
}

async fn apply(caller: &mut Caller) -> Outcome {
    let wanted = model("applied", r#"keys = ["code"]"#);
    let changes = caller.run(keywise::diff(caller.db.name(), &wanted)).await?;
    let applied = caller.run(keywise::apply(caller.db.name(), &changes).drop(true).job()).await?;
    Ok(applied.done.iter().map(|step| step.index().name()).collect())
}

async fn pull(caller: &mut Caller) -> Outcome {
    let pulled = caller.run(keywise::pull(caller.db.name())).await?;
    Ok(pulled.collection("logs").unwrap().indexes().iter().map(|index| index.key()).collect())
}

async fn backfill(caller: &mut Caller) -> Outcome {
    let wanted = model("written", r#"derived = [{ field = "low", lower = "user" }]"#);
    let done = caller.run(keywise::backfill(caller.db.name(), &wanted).batch(3).job()).await?;
    Ok(bson!({ "examined": done.examined as i32, "updated": done.updated as i32 }))
}

async fn lint(caller: &mut Caller) -> Outcome {
    let findings = caller.run(keywise::lint(caller.db.name(), &logs_model())).await?;
    Ok(findings.iter().map(|finding| finding.code.to_string()).collect())
}

async fn advise(caller: &mut Caller) -> Outcome {
    let job = slow_queries(&caller.logs()).advise_on(Some(caller.db.name()), Catalog::default());
    Ok(caller.run(job).await?.create.iter().map(|advised| advised.index.key()).collect())
}

async fn advise_within_budget(caller: &mut Caller) -> Outcome {
    let workload = slow_queries(&caller.logs());
    let job = Advisor::new(&workload).max_indexes(1).on_server(Some(caller.db.name()));
    Ok(caller.run(job).await?.create.iter().map(|advised| advised.index.key()).collect())
}

async fn check(caller: &mut Caller) -> Outcome {
    let mut log = keywise::TestLog::new();
    for filter in [doc! { "n": 1 }, doc! { "mail": 1 }] {
        let command = doc! { "find": "logs", "filter": filter };
        let entry = bson!({ "op": "query", "ns": "test.logs", "command": command });
        log.feed(format!("{}\n", entry.into_relaxed_extjson()).as_bytes()).unwrap();
    }
    log.end_file().unwrap();
    let job = keywise::Gate::new().check_on_server(log, Some(caller.db.name()));
    Ok(caller.run(job).await?.unserved.iter().map(|unserved| &unserved.shape).collect())
}

async fn rank_shard_keys(caller: &mut Caller) -> Outcome {
    let keys = keywise::rank_shard_keys(&slow_queries(&caller.logs()), &caller.logs());
    let job = keys.candidate(doc! { "shop": 1 }).candidate(doc! { "mail": 1 }).on_server();
    let ranked = caller.run(job).await?.candidates;
    Ok(ranked.iter().map(|key| key.distinct_values.map(|values| values as i32)).collect())
}

pub async fn scratch_server() -> Client {
    Client::with_uri_str(std::env::var("KEYWISE_TEST_URI").unwrap()).await.unwrap()
}

async fn rehearse(caller: &mut Caller) -> Outcome {
    let index = doc! { "mail": 1 }.try_into().unwrap();
    let proposal = Proposal::default().create(&caller.logs(), index);
    let job = keywise::rehearse(&slow_queries(&caller.logs()), proposal).job();
    let runner = job.on(&caller.db).scratch(&scratch_server().await);
    Ok((caller.finish(runner).await?.reads.after as i32).into())
}

async fn clean_up(caller: &mut Caller) -> Outcome {
    caller.run(keywise::clean_up_rehearsal("keywise_rehearsal_0_0_")).await?;
    Ok(Bson::Null)
}

async fn read_profiler(caller: &mut Caller) -> Outcome {
    let workload = caller.run(Workload::new().read_profiler(caller.db.name())).await?;
    Ok(workload.shapes().iter().map(|shape| shape.count as i32).collect())
}

macro_rules! call {
    ($signature:literal, $roles:expr, $run:ident, $($expected:tt)+) => {
        Call {
            signature: $signature,
            roles: $roles,
            run: |caller| Box::pin($run(caller)),
            expected: bson!($($expected)+),
        }
    };
}

pub fn calls() -> Vec<Call> {
    vec![
        call!("inspect -> Inspection", READER, inspect, ["_id_", "n_1", "user_hashed"]),
        call!("job -> Stats", READER, analyze, ROWS),
        #[cfg(feature = "arrow")]
        call!("job -> Schema", READER, arrow_schema, ["_id", "n", "_overflow"]),
        call!("job -> TimeKey", READER, audit_time, { "follows": true, "skew_ms": 1000 }),
        call!("refresh -> TimeKey", READER, refresh, { "follows": true, "skew_ms": 1000 }),
        call!("latest -> Vec<Document>", READER, latest, [log(ROWS - 1), log(ROWS - 2)]),
        call!("job -> Batch", READER, tail, up_to(ROWS)),
        call!("job -> Batch", READER, tail_updates, up_to(3)),
        call!("job -> Option<Batch>", READER, decoded_batch, ["_id", "n", "user"]),
        call!("undecoded -> Option<Batch<RawDocumentBuf>>", READER, undecoded_batch, 7),
        call!("job -> Enforcement", WRITER, enforce, true),
        call!("job -> Parts", READER, split, [20, 20, 20]),
        call!("checked_find_options -> Document", READER, find_options, [true, true]),
        call!("next_batch -> Option<Batch>", READER, range_batches, up_to(ROWS)),
        call!("next_batch -> Option<Batch>", READER, hash_batches, up_to(ROWS)),
        call!("job -> Page", READER, page, up_to(ROWS)),
        call!("diff -> Changes", READER, diff, ["shop_1"]),
        call!("job -> Applied", WRITER, apply, ["code_1", "old_1"]),
        call!("pull -> Model", READER, pull, [{ "n": 1 }, { "user": "hashed" }]),
        call!("job -> Backfilled", WRITER, backfill, { "examined": 5, "updated": 5 }),
        call!("lint -> Vec<Finding>", READER, lint, ["duplicate_keys"]),
        call!("advise_on -> Advice", READER, advise, [{ "mail": 1 }]),
        call!("on_server -> Advice", READER, advise_within_budget, [{ "mail": 1 }]),
        call!("check_on_server -> Checked", READER, check, ["find { mail: ? }"]),
        call!("on_server -> ShardKeyRanking", READER, rank_shard_keys, [ROWS, 3]),
        call!("job -> Rehearsal", READER, rehearse, 40),
        call!("clean_up_rehearsal -> ()", READER, clean_up, null),
        call!("read_profiler -> Workload", &["dbAdmin"], read_profiler, [30]),
    ]
}
