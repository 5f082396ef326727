// The gate, under the real `node:test` and Vitest, and then called by hand.

import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import * as kw from "keywise";
import { MongoClient, ObjectId } from "mongodb";
import mongoose8 from "mongoose-8";
import { AWAITED, UNAWAITED } from "./gated/senders.ts";
import { connect, LOGIN_URI, REPLICA_URI, scratch, URIS } from "./servers.js";

const GATED = fileURLToPath(new URL("gated", import.meta.url));
const { queries } = JSON.parse(readFileSync(join(GATED, "../../../corpus/gate.json")));
const SENDERS = readFileSync(join(GATED, "senders.ts"), "utf8").split("\n");
const MONITORED = { monitorCommands: true };
const folder = mkdtempSync(join(tmpdir(), "keywise-"));
after(() => rmSync(folder, { recursive: true }));

/** A runner that the gate kept alive would meet the time limit. */
function printedBy(...args) {
  const { NODE_TEST_CONTEXT, ...inherited } = process.env;
  const env = { ...inherited, MONGODB_URI: URIS.standalone, DATABASE: scratch().databaseName };
  const done = spawnSync("node", args, { cwd: GATED, env, encoding: "utf8", timeout: 180_000 });
  assert.equal(done.status, 1, done.stdout + done.stderr);
  assert.doesNotMatch(done.stderr, /prevents .* from exiting/);
  return done.stdout;
}

/** Each gives the tests' names, with the stack of each one's failure or else null. */
const RUNNERS = {
  "node:test"() {
    const printed = printedBy("--test", "--test-reporter=./reporter.js", "node.js");
    return printed.trim().split("\n").map(JSON.parse);
  },
  Vitest() {
    const vitest = join(GATED, "../../node_modules/vitest/vitest.mjs");
    const output = join(folder, "vitest.json");
    printedBy(vitest, "run", "--reporter=json", `--outputFile=${output}`, "--no-cache");
    const [{ assertionResults, message }] = JSON.parse(readFileSync(output)).testResults;
    assert.ok(assertionResults.length > 0, message);
    return assertionResults.map((it) => [it.title, it.failureMessages[0] ?? null]);
  },
};

for (const [runner, run] of Object.entries(RUNNERS)) {
  describe(runner, () => {
    let outcomes;
    before(() => {
      outcomes = new Map(run());
    });
    const passes = (name) => assert.equal(outcomes.get(name), null, outcomes.get(name) ?? name);
    const fails = (name, pattern) => assert.match(outcomes.get(name) ?? "it passed", pattern);

    test("of the labelled queries, it fails just the bad ones that need no statistics", () => {
      passes("fills");
      for (const { name, is_bad, needs_statistics } of queries) {
        if (is_bad && !needs_statistics) fails(name, /No index serves this/);
        else passes(name);
      }
    });

    for (const name of Object.keys({ ...AWAITED, ...UNAWAITED })) {
      test(`the message and the stack have the application's line: ${name}`, () => {
        const line = SENDERS.findIndex((text) => text.endsWith(`// ${name}`)) + 1;
        fails(name, new RegExp(`\\{ city: \\? \\}.*\\n +sent by senders.ts:${line}\\n`));
        fails(name, new RegExp(`in the test\\.\\n +at .*senders.ts:${line}:`));
      });
    }

    test("it says how to find a line that it lacks", () => fails("untraced", /option `trace`/));

    test("it judges no hook, and stops none", () => {
      passes("is not blamed for its hooks");
      fails("fails between hooks", /createIndex\(\{ city: 1 \}\)/);
      passes("was cleaned up after");
    });

    test("a test allows its own queries", () => {
      passes("allows all");
      fails("allows one of two", /\{ zip: \? \}/);
      assert.doesNotMatch(outcomes.get("allows one of two"), /city/);
      fails("is not allowed by the last", /\{ city: \? \}/);
      assert.doesNotMatch(outcomes.get("is not allowed by the last"), /same time/);
    });

    test("what a test does after a query does not change the verdict", () => {
      passes("drops its database");
      fails("builds the index too late", /\{ late: \? \}/);
      passes("closes its client after zip");
      fails("closes its client after city", /\{ city: \? \} reads the whole collection/);
    });

    test("tests that run at once share a failure, and are told so", () => {
      for (const name of ["sends beside another", "runs beside another"]) fails(name, /same time/);
    });
  });
}

async function through(gate, body) {
  gate.start();
  await body();
  await gate.finish();
}

function watched(options, db = scratch(URIS.standalone, MONITORED)) {
  const gate = new kw.Gate(options).watch(db.client);
  const users = db.collection("users");
  return { gate, users, find: (filter) => through(gate, () => users.findOne(filter)) };
}

test("a gate that could hear nothing is an error", async () => {
  const refused = (call, message) => assert.throws(call, { code: "bad_argument", message });
  const gate = new kw.Gate();
  refused(() => gate.watch(connect(URIS.standalone)), /monitorCommands: true/);
  refused(() => gate.watch(mongoose8.createConnection()), /open it first/);
  refused(() => gate.watch(undefined), /expected a MongoClient/);
  refused(() => new kw.Gate(connect(URIS.standalone)), /`watch`/);
  refused(() => new kw.Gate({ reportOnly: "false" }), /true or false/);
  refused(() => new kw.Gate({ updateBaseline: true }), /needs `baseline`/);
  refused(() => gate.allow(), /in a test/);
  assert.throws(() => new kw.Gate({ basline: "a" }), { code: "unknown_field" });
  assert.throws(() => new kw.Gate({ baseline: join(folder, "none") }), { code: "file" });
  await assert.rejects(gate.finish(), /beforeEach/);
  await assert.rejects(
    through(gate, () => {}),
    /watches no client/,
  );
});

test("a subtest answers for its query, and its parent does not", async () => {
  const { gate, users } = watched();
  const [parent, child] = [{ fullName: "a" }, { fullName: "a > b" }];
  gate.start(parent);
  gate.start(child);
  await users.findOne({ city: 1 });
  await assert.rejects(gate.finish(child), /city/);
  await gate.finish(parent);
});

test("the application's listeners hear none of the gate's reads", async () => {
  const db = scratch(URIS.standalone, MONITORED);
  const names = [];
  db.client.on("commandStarted", ({ commandName }) => names.push(commandName));
  await assert.rejects(watched({}, db).find({ city: 1 }), /city/);
  assert.deepEqual(names, ["find"]);
});

test("it judges on a cluster, in a transaction and under the strict Stable API", async () => {
  const strict = { ...MONITORED, serverApi: { version: "1", strict: true }, w: 1 };
  for (const uri of [URIS.sharded, REPLICA_URI]) {
    const db = scratch(uri, strict);
    await db.collection("users").createIndex({ mail: 1 });
    const { gate, users } = watched({}, db);
    const find = (filter) => () =>
      db.client.withSession((it) =>
        it.withTransaction((session) => users.findOne(filter, { session })),
      );
    await through(gate, find({ mail: 1 }));
    await assert.rejects(through(gate, find({ city: 1 })), /whole collection/);
  }
});

test("it logs in as the client does, and a query that it may not judge fails the test", async () => {
  const owner = scratch(LOGIN_URI, MONITORED);
  await owner.collection("users").createIndex({ mail: 1 });
  await watched({}, owner).find({ mail: 1 });
  const privileges = [
    { resource: { db: owner.databaseName, collection: "" }, actions: ["remove"] },
  ];
  await owner.command({ createRole: "remover", privileges, roles: [] });
  await owner.command({ createUser: "remover", pwd: "secret", roles: ["remover"] });
  const uri = `mongodb://remover:secret@${new URL(LOGIN_URI).host}/${owner.databaseName}`;
  const { gate, users } = watched({}, connect(uri, MONITORED).db());
  await assert.rejects(
    through(gate, () => users.deleteOne({ mail: 1 })),
    /cannot judge a delete .*not authorized/s,
  );
});

test("it takes the values that the driver takes, also from a driver of another version", async (t) => {
  const db = scratch(URIS.standalone, { ...MONITORED, ignoreUndefined: true });
  const { gate, users, find } = watched({}, db);
  await find({ city: undefined });
  const $set = { at: new Date(Number.NaN), method() {}, tags: new Set(), id: new ObjectId() };
  await through(gate, () => users.updateOne({ _id: Buffer.from("a") }, { $set }));
  const connection = mongoose8.createConnection(URIS.standalone, MONITORED);
  t.after(() => connection.close());
  gate.watch(await connection.asPromise());
  assert.ok(!(connection.getClient() instanceof MongoClient));
  const theirs = connection.getClient().db(db.databaseName).collection("users");
  const id = new mongoose8.Types.ObjectId();
  await through(gate, () => theirs.findOne({ _id: id }));
  await assert.rejects(
    through(gate, () => theirs.findOne({ owner: id })),
    /owner: \? \} reads the whole/,
  );
});

test("it goes on hearing a Mongoose connection that is opened again", async (t) => {
  const connection = await mongoose8.createConnection(URIS.standalone, MONITORED).asPromise();
  t.after(() => connection.close());
  const gate = new kw.Gate().watch(connection);
  await connection.close();
  await connection.openUri(URIS.standalone, MONITORED);
  const find = () => connection.getClient().db("none").collection("users").findOne({ city: 1 });
  await assert.rejects(through(gate, find), /city/);
});

test("a shard key fails a query that would go to every shard", async () => {
  const { users, find } = watched({ shardKeys: { users: { shop: "hashed" } }, version: "7.0" });
  await users.createIndex({ mail: 1 });
  await find({ mail: 1, shop: 1 });
  await assert.rejects(find({ mail: 1 }), /\[all_shards\]/);
});

test("statistics pass the scan of a collection that is small in production", async () => {
  const production = scratch();
  await production.collection("users").insertMany([{ city: 1 }, { city: 2 }]);
  await watched({ stats: await kw.analyze(production) }).find({ city: 1 });
});

test("`reportOnly` prints the query, and fails no test", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  await watched({ reportOnly: true }).find({ city: 1 });
  assert.match(warn.mock.calls[0].arguments[0], /^keywise: .*\{ city: \? \}/);
});

test("several processes add to one baseline, which then accepts only those shapes", async () => {
  const baseline = join(mkdtempSync(join(folder, "baseline-")), "accepted.toml");
  await watched({ baseline, updateBaseline: true }).find({ city: "Oslo" });
  writeFileSync(baseline, readFileSync(baseline, "utf8").replace('""', '"by hand"'));
  const program = `import { Gate } from "keywise"; import { MongoClient } from "mongodb";
    const [uri, baseline, prefix] = process.argv.slice(1);
    const client = new MongoClient(uri, { monitorCommands: true });
    const gate = new Gate({ baseline, updateBaseline: true }).watch(client);
    for (let n = 0; n < 20; n++) {
      gate.start();
      await client.db("none").collection("users").findOne({ [prefix + n]: 1 });
      await gate.finish();
    }
    await client.close();`;
  const args = ["--input-type=module", "--eval", program, URIS.standalone, baseline];
  const add = (prefix) => promisify(execFile)("node", [...args, prefix], { cwd: GATED });
  await Promise.all(["a", "b"].map(add));
  const text = readFileSync(baseline, "utf8");
  assert.equal(text.match(/^"find/gm).length, 41);
  assert.match(text, /"find \{ city: \? \}" = "by hand"/);
  assert.deepEqual(readdirSync(join(baseline, "..")), ["accepted.toml"]);
  const { find } = watched({ baseline });
  await find({ city: "Bergen" });
  await assert.rejects(find({ zip: 1 }), /zip/);
});

test("`check` keeps its other forms out of its data", () => {
  const entry = { op: "query", ns: "t.users", command: { find: "users", filter: { city: 1 } } };
  writeFileSync(join(folder, "log"), JSON.stringify(entry));
  const checked = kw.check([join(folder, "log")]);
  const fields = ["unserved", "accepted", "stale", "shapes", "read", "findings"];
  assert.deepEqual(Object.keys(checked), fields);
  assert.match(String(checked), /found 1 to fix/);
  assert.match(checked.toJunit(), /<failure type="collection_scan"/);
  assert.match(checked.toGithub(), /^::error title=keywise collection_scan::/);
  assert.throws(() => kw.check(new kw.Workload()), { code: "bad_argument" });
  assert.throws(() => kw.check(join(folder, "log"), { shardKey: {} }), { code: "unknown_field" });
});
