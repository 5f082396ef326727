// Makes each live call in a real mongosh, with no await. It throws at the first that is wrong.

const assert = require("node:assert");
const same = (found, wanted) => assert.equal(keywise.toShell(found), keywise.toShell(wanted));
const shop = db.getSiblingDB(`test_${Math.random().toString(36).slice(2)}`);
const [kw, now] = [keywise, Date.now()];

function codeOf(call) {
  try {
    call();
  } catch (error) {
    return error.code;
  }
}

function time() {
  const row = (n) => {
    const at = new Date(now - (n + 0.5) * 3600_000);
    return { _id: kw.minId(at), at, n };
  };
  shop.logs.insertMany(Array.from({ length: 200 }, (_, n) => row(n)));
  same(kw.last(shop.logs).itcount(), 24);
  same(kw.last(shop.logs, "3h", { where: { n: { $gt: 0 } } }).next().n, 1);
  same(kw.between(shop.logs, "5h ago", "2h ago").itcount(), 3);
  const key = kw.auditTime(shop.logs, "at");
  same(shop.logs.countDocuments(key.rewrite({ at: row(5).at })), 1);
  same(key.refresh(shop.logs).latest(shop.logs, 1), [row(0)]);
  const { token } = key.tail(shop.logs);
  shop.logs.insertOne(row(-0.5));
  same(key.tail(shop.logs, { after: token }).documents.length, 1);
  same(key.enforce(shop.logs).applied, true);
}

function partition() {
  const big = (n) => Long.fromString("9007199254740993").add(n);
  shop.keys.insertMany(Array.from({ length: 90 }, (_, n) => ({ _id: n % 2 ? big(n) : `k${n}` })));
  const parts = kw.split(shop.keys, 3);
  same(
    parts.map((part) => part.find(shop.keys).itcount()),
    [30, 30, 30],
  );
  const sizes = [];
  for (const batch of parts[0].batches(shop.keys, 20)) sizes.push(batch.documents.length);
  same(sizes, [20, 10]);
  const counts = [];
  parts[0].batches(shop.keys, 20).forEach(() => {
    counts.push(shop.keys.countDocuments());
  });
  same(counts, [90, 90]);
  const refused = () => kw.split(shop.keys, 2, { where: { $nonsense: 1 } });
  same(codeOf(refused), "server_refused");
  const resume = parts[0].batches(shop.keys, 20).next().token;
  same(parts[0].batches(shop.keys, 20, { resume }).toArray().length, 1);
  const { next } = kw.page(shop.keys, "_id", { limit: 1 });
  same(kw.page(shop.keys, "_id", { limit: 1, after: next }).items, [{ _id: big(3) }]);
}

function model() {
  const wanted = kw.Model.parse(`version = 1
    [collections.people]
    derived = [{ field = "low", lower = "name.last" }]
    primary_key = { path = "name", fields = ["last", "first"], partition = ["last"] }`);
  shop.people.insertOne({ name: { last: "Smith", first: "Jo" } });
  const changes = kw.diff(shop, wanted);
  same(kw.apply(shop, changes).done.length, changes.steps.length);
  same([kw.diff(shop, wanted).isEmpty, kw.diff(shop, kw.pull(shop)).isEmpty], [true, true]);
  same([kw.backfill(shop, wanted).updated, wanted.lint(shop).length], [1, 0]);
  same(kw.why(shop.people.find({ low: "smith" })).indexes, ["low_1"]);
}

function plan() {
  same(kw.predict(shop.people.getIndexes(), { low: "x" }).scan, "index");
  same(kw.analyze(shop).get("logs").count, 201);
  same(kw.analyze(shop.logs, { sample: 5, paths: ["n"] }).sampleSize, 5);
  same(kw.redundant(shop.people.getIndexes()).length, 0);
  same(kw.why(shop.logs.aggregate([{ $match: { n: 1 } }])).findings[0].code, "collection_scan");
  const changed = kw.why(shop.logs.find({ n: 1 }), { with: { n: 1 } });
  same([changed.before.winner.docsExamined, changed.winner.docsExamined], [201, 1]);
  const isRouted = kw.inspect(shop.logs).topology === "sharded";
  const log = shop.adminCommand({ getCmdLineOpts: 1 }).parsed.systemLog.path;
  shop.runCommand({ profile: isRouted ? 0 : 2, slowms: -1 });
  for (let n = 0; n < 20; n++) shop.logs.find({ n }).toArray();
  shop.runCommand({ profile: 0, slowms: 100 });
  for (const advice of [kw.slow(log, shop), ...(isRouted ? [] : [kw.slow(shop)])]) {
    assert.match(String(advice), /getCollection\("logs"\).createIndex\(\{ n: 1 \}\)/);
  }
  const scans = () => kw.check(log, { db: shop, namespace: `${shop.getName()}.logs` });
  assert.match(String(scans()), /find \{ n: \? \} reads the whole collection/);
  shop.logs.createIndex({ n: 1 });
  assert.doesNotMatch(scans().toBaseline(), /find \{ n: \? \}/);
  assert.throws(() => kw.why(shop.logs), { code: "bad_argument" });
}

function budgets() {
  shop.orders.insertMany(Array.from({ length: 500 }, (_, n) => ({ a: n, b: n })));
  const isRouted = kw.inspect(shop.orders).topology === "sharded";
  const log = shop.adminCommand({ getCmdLineOpts: 1 }).parsed.systemLog.path;
  shop.runCommand({ profile: isRouted ? 0 : 2, slowms: -1 });
  // Enough of each to outweigh the insert, which a busy server logs as slow.
  for (let n = 0; n < 15; n++) shop.orders.find(n < 10 ? { a: n } : { b: n }).toArray();
  shop.runCommand({ profile: 0, slowms: 100 });
  const workload = kw.Workload.fromLog(log, { namespace: `${shop.getName()}.orders` });
  const keys = (advice) => advice.create.map((index) => index.key);
  const stats = kw.analyze(shop.orders);
  same(keys(kw.advise(workload, { stats })), [{ a: 1 }, { b: 1 }]);
  for (const source of [{ stats }, { db: shop }, { db: shop, stats }]) {
    const one = kw.advise(workload, { ...source, maxIndexes: 1 });
    same([keys(one), one.create[0].isGuess, one.reads.before], [[{ a: 1 }], false, 7500]);
    const maxBytes = `${one.create[0].bytes + 1} bytes`;
    same(keys(kw.advise(workload, { ...source, maxBytes })), [{ a: 1 }]);
  }
  for (const sources of [[log], [log, shop], ...(isRouted ? [] : [[shop]])]) {
    same(kw.slow(...sources, { maxIndexes: 1, stats }).create.length, 1);
    same(kw.slow(...sources, { maxBytes: 1 }).create, []);
  }
  assert.throws(() => kw.slow(log, { maxBytes: "lots" }), { code: "bad_argument" });
  assert.throws(() => kw.slow(log, shop, { maxIndex: 1 }), { code: "unknown_field" });
  shardKeys(log, workload, stats, isRouted);
}

function shardKeys(log, workload, stats, isRouted) {
  const candidates = ["b:hashed", { a: 1 }];
  const rankings = [
    kw.rankShardKeys(workload, shop.orders.getFullName(), { candidates, stats }),
    ...[workload, log, ...(isRouted ? [] : [shop])].map((source) =>
      kw.rankShardKeys(source, shop.orders, { candidates }),
    ),
  ];
  for (const ranking of rankings) {
    const ranged = ranking.candidates.find(({ key }) => key.a === 1);
    same([ranking.candidates.length, ranged.distinctValues, ranged.isMonotonic], [2, 500, true]);
    assert.match(String(ranking), /^Routed \d+ operations/);
  }
  assert.throws(() => kw.rankShardKeys(log, shop.orders, { shard: 2 }), { code: "unknown_field" });
}

try {
  for (const job of [time, partition, model, plan, budgets]) job();
  print("all calls agree");
} finally {
  shop.dropDatabase();
}
