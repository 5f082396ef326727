// Every call that talks to a server, with what it must give on one small database.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as kw from "keywise";
import { allBatches, allFound, allPages, numbers, sortedNumbers, upTo } from "./reading.js";
import { connect, LOGIN_URI, URIS } from "./servers.js";

const ROWS = 60;
const KEY = new kw.TimeKey("at", { skew: "1s" });
const MODEL = kw.Model.parse(`version = 1
  [collections.logs]
  keys = ["shop"]
  indexes = [{ fields = ["n"] }, { fields = ["user:hashed"] }]`);
const TO_APPLY = kw.Model.parse(`version = 1
  [collections.applied]
  keys = ["code"]`);
const TO_BACKFILL = kw.Model.parse(`version = 1
  [collections.backfilled]
  derived = [{ field = "low", lower = "name" }]`);

function log(n) {
  const at = new Date(1e12 + n * 1000);
  return { _id: kw.minId(at), at, n, user: `u${n}`, shop: n % 3, mail: `m${n}` };
}

/** Fills a database with what the calls read. */
export async function seed(db) {
  const logs = db.collection("logs");
  await logs.createIndexes([{ key: { n: 1 } }, { key: { user: "hashed" } }]);
  await logs.insertMany(upTo(ROWS).map(log));
  await db.collection("dated").createIndex({ at: 1 });
  await db.collection("dated").insertMany(upTo(3).map(log));
  await db.command({ profile: 2 });
  for (const n of upTo(30)) await logs.find({ mail: `m${n}` }).toArray();
  await db.command({ profile: 0 });
}

/** Rows that change what the calls give, for a test in which they must not be seen. */
export function unseenRows() {
  const late = upTo(ROWS).map((n) => log(ROWS + n));
  return late.map((row) => ({ ...row, at: new Date(2e12), shop: "text" }));
}

function slowQueries(db) {
  const attr = {
    type: "command",
    ns: `${db.databaseName}.logs`,
    command: { find: "logs", filter: { mail: "m1" } },
    planSummary: "COLLSCAN",
    docsExamined: 50_000,
    nreturned: 1,
    durationMillis: 200,
  };
  const line = JSON.stringify({ c: "COMMAND", id: 51803, msg: "Slow query", attr });
  const workload = new kw.Workload();
  workload.add([Buffer.from(`${line}\n`.repeat(20))]);
  return workload;
}

/** Checks the log of a test that sent two queries, and built no index. */
async function checkLog(db, options) {
  const entry = (filter) => ({ op: "query", ns: "test.logs", command: { find: "logs", filter } });
  const lines = [{ n: 1 }, { mail: "m1" }].map((filter) => JSON.stringify(entry(filter)));
  const folder = mkdtempSync(join(tmpdir(), "keywise-"));
  try {
    writeFileSync(join(folder, "log"), lines.join("\n"));
    return await kw.check(join(folder, "log"), { db, ...options });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The calls also run on the standalone, which cannot be its own scratch server. */
const [STANDALONE, LOGIN] = [URIS.standalone, LOGIN_URI].map((uri) => connect(uri));
const isOnStandalone = (db) => String(db.client.options.hosts) === String(STANDALONE.options.hosts);
const logs = (db) => db.collection("logs");
const ranges = (db, options) => kw.split(logs(db), 2, { key: "n", ...options });
const hashes = () => kw.hashParts("user", 2);
const timing = (key) => ({ follows: key.follows, skewMs: key.skewMs, odd: key.exceptions.length });

/**
 * `call` is the public name. `run` takes a database and the options that hold a session. A call
 * that writes has `reset`, which puts back what it changes. `roles` is `read` unless it is stated.
 */
export const LIVE_CALLS = [
  {
    call: "inspect",
    async run(db, options) {
      const { indexes, building } = await kw.inspect(logs(db), options);
      return { built: indexes.map((index) => index.name), building };
    },
    expected: { built: ["_id_", "n_1", "user_hashed"], building: [] },
  },
  {
    call: "analyze",
    async run(db, options) {
      const { count, sampleSize } = await kw.analyze(logs(db), options);
      return { count, sampleSize };
    },
    expected: { count: ROWS, sampleSize: ROWS },
  },
  {
    call: "Part.checkedFindOptions",
    async run(db, options) {
      const [part] = kw.hashParts("user", 2);
      return (await part.checkedFindOptions(logs(db), options)).hint;
    },
    expected: "user_hashed",
  },
  {
    call: "auditTime",
    run: async (db, options) => timing(await kw.auditTime(logs(db), "at", options)),
    expected: { follows: true, skewMs: 1000, odd: 0 },
  },
  {
    call: "auditTime",
    variant: "of a sample",
    run: async (db, options) =>
      timing(await kw.auditTime(logs(db), "at", { sample: 30, ...options })),
    expected: { follows: true, skewMs: 1000, odd: 0 },
  },
  {
    call: "TimeKey.refresh",
    async run(db, options) {
      const audited = await kw.auditTime(logs(db), "at", options);
      return timing(await audited.refresh(logs(db), options));
    },
    expected: { follows: true, skewMs: 1000, odd: 0 },
  },
  {
    call: "TimeKey.latest",
    run: (db, options) => KEY.latest(logs(db), 2, options),
    expected: [log(ROWS - 1), log(ROWS - 2)],
  },
  {
    call: "TimeKey.tail",
    async run(db, options) {
      const first = await KEY.tail(logs(db), { limit: 40, ...options });
      const second = await KEY.tail(logs(db), { after: first.token, ...options });
      return numbers([...first.documents, ...second.documents]);
    },
    expected: upTo(ROWS),
  },
  {
    call: "tail",
    async run(db, options) {
      const first = await kw.tail(db.collection("dated"), "at", { limit: 2, ...options });
      const second = await kw.tail(db.collection("dated"), "at", {
        after: first.token,
        ...options,
      });
      return numbers([...first.documents, ...second.documents]);
    },
    expected: upTo(3),
  },
  {
    call: "TimeKey.enforce",
    roles: ["readWrite", "dbAdmin"],
    async reset(db) {
      await db.collection("enforced").deleteMany({});
      await db.collection("enforced").insertOne(log(0));
      await db.command({ collMod: "enforced", validator: {}, writeConcern: { w: 1 } });
    },
    run: async (db, options) => (await KEY.enforce(db.collection("enforced"), options)).applied,
    expected: true,
  },
  {
    call: "split",
    run: async (db, options) => (await kw.split(logs(db), 3, options)).sizes,
    expected: [20, 20, 20],
  },
  {
    call: "split",
    variant: "by a sample",
    async run(db, options) {
      const parts = await ranges(db, { sample: true, ...options });
      return upTo(ROWS).map((n) => parts.filter((part) => part.contains(log(n))).length);
    },
    expected: upTo(ROWS).fill(1),
  },
  {
    call: "Part.find",
    variant: "of ranges",
    run: async (db, options) =>
      sortedNumbers(await allFound(await ranges(db, options), logs(db), options)),
    expected: upTo(ROWS),
  },
  {
    call: "Part.find",
    variant: "of hashes",
    run: async (db, options) => sortedNumbers(await allFound(hashes(), logs(db), options)),
    expected: upTo(ROWS),
  },
  {
    call: "Part.batches",
    variant: "of ranges",
    run: async (db, options) =>
      numbers(await allBatches(await ranges(db, options), logs(db), 20, options)),
    expected: upTo(ROWS),
  },
  {
    call: "Part.batches",
    variant: "of hashes",
    run: async (db, options) => sortedNumbers(await allBatches(hashes(), logs(db), 20, options)),
    expected: upTo(ROWS),
  },
  {
    call: "page",
    run: async (db, options) => numbers(await allPages(logs(db), "-n", { limit: 25, ...options })),
    expected: upTo(ROWS).reverse(),
  },
  {
    call: "diff",
    async run(db, options) {
      const { steps } = await kw.diff(db, MODEL, options);
      return steps.map((step) => [step.action, step.key]);
    },
    expected: [["create", { shop: 1 }]],
  },
  {
    call: "apply",
    roles: ["readWrite", "dbAdmin"],
    // An index on an empty collection is built without waiting for the other members.
    async reset(db) {
      await db.collection("applied").createIndex({ old: 1 });
      await db.collection("applied").dropIndexes();
      await db.collection("applied").createIndex({ old: 1 });
    },
    async run(db, options) {
      const { done } = await kw.apply(db, TO_APPLY, { drop: true, ...options });
      return done.map((step) => [step.action, step.key]);
    },
    expected: [
      ["create", { code: 1 }],
      ["drop", { old: 1 }],
    ],
  },
  {
    call: "pull",
    async run(db, options) {
      const model = await kw.pull(db, options);
      return model.collection("logs").indexes.map((index) => index.key);
    },
    expected: [{ n: 1 }, { user: "hashed" }],
  },
  {
    call: "backfill",
    roles: ["readWrite", "dbAdmin"],
    async reset(db) {
      await db.collection("backfilled").deleteMany({});
      await db.collection("backfilled").insertMany(upTo(5).map((n) => ({ name: `N${n}` })));
    },
    async run(db, options) {
      const { examined, updated } = await kw.backfill(db, TO_BACKFILL, { batch: 3, ...options });
      return { examined, updated };
    },
    expected: { examined: 5, updated: 5 },
  },
  {
    call: "Model.lint",
    run: async (db, options) => (await MODEL.lint(db, options)).map((finding) => finding.code),
    expected: ["duplicate_keys"],
  },
  {
    call: "advise",
    async run(db, options) {
      const { create } = await kw.advise(slowQueries(db), { db, ...options });
      return create.map((index) => index.key);
    },
    expected: [{ mail: 1 }],
  },
  {
    call: "check",
    run: async (db, options) => (await checkLog(db, options)).unserved.map((it) => it.shape),
    expected: ["find { mail: ? }"],
  },
  {
    call: "rankShardKeys",
    async run(db, options) {
      const keys = { candidates: ["shop", "mail"], ...options };
      const { candidates } = await kw.rankShardKeys(slowQueries(db), logs(db), keys);
      return candidates.map(({ key, distinctValues }) => [key, distinctValues]);
    },
    expected: [
      [{ mail: 1 }, ROWS],
      [{ shop: 1 }, 3],
    ],
  },
  {
    call: "rehearse",
    async run(db, options) {
      const advice = { create: [{ namespace: logs(db).namespace, key: { mail: 1 } }] };
      const scratch = isOnStandalone(db) ? LOGIN : STANDALONE;
      return (await kw.rehearse(slowQueries(db), db, scratch, advice, options)).reads.after;
    },
    expected: 40,
  },
  {
    call: "Workload.fromProfiler",
    roles: ["dbAdmin"],
    async run(db, options) {
      const { shapes } = await kw.Workload.fromProfiler(db, options);
      return shapes.map((shape) => [shape.count, shape.returned]);
    },
    expected: [[30, 30]],
  },
];

/** The functions and methods that never reach a server. */
export const OFFLINE_CALLS = {
  functions: `compare hashKey hashKeys hashParts idRange idTime md5Bucket md5Int32 minId parse
    parseQuery partOf predict readExplain redundant scope timeParts toShell`,
  CollectionModel: "keyFilter rewrite rewriteSort stamp toString upsert",
  // It reads on a client of its own, with no session. `gate.test.js` has its conditions.
  Gate: "allow watch",
  KeywiseError: "",
  Model: "collection fromOrm load parse toScript toString toToml",
  Part: "contains fromJson toJSON toJson toString",
  Parts: "fromJson",
  Stats: "fromJson get has load toJson toString",
  TimeKey: "fromJson rewrite toJSON toJson toString",
  Workload: "add fromLog toString",
};
