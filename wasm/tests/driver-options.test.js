// Live calls honour the options of the client and the collection, as the driver's `find` does.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";
import { Binary, BSONRegExp, Double, Long } from "mongodb";
import { whileFailing } from "./faults.js";
import { allBatches, allFound, allPages, numbers, upTo } from "./reading.js";
import { connect, REPLICA_URI, scratch } from "./servers.js";

const db = scratch(REPLICA_URI);
const key = new kw.TimeKey("at", { skew: "1s" });

function row(n) {
  const at = new Date(1e12 + n * 1000);
  const typed = {
    long: Long.fromNumber(n),
    double: new Double(n),
    pattern: new BSONRegExp("a", "i"),
    bytes: new Binary(Buffer.from("ab")),
  };
  return { _id: kw.minId(at), at, n, status: "open", ...typed };
}
await db.collection("rows").insertMany(upTo(6).map(row));
await db.collection("rows").createIndex({ long: 1 });

/** The collection with these options of its own, and then with a client that has them. */
function withOptions(options) {
  // Driver 6.0 cannot connect at all with `raw` on the client.
  if (options.raw) return [db.collection("rows", options)];
  const ofClient = connect(REPLICA_URI, options).db(db.databaseName);
  return [db.collection("rows", options), ofClient.collection("rows")];
}

for (const options of [
  {},
  { useBigInt64: true },
  { promoteValues: false },
  { promoteLongs: false },
  { promoteBuffers: true },
  { bsonRegExp: true },
  { raw: true },
]) {
  test(`rows are decoded as by find with ${JSON.stringify(options)}`, async () => {
    for (const rows of withOptions(options)) {
      const expected = await rows.find().toArray();
      const parts = await kw.split(rows, 2, { key: "long" });
      assert.deepEqual(await allPages(rows, "long", { limit: 4 }), expected);
      assert.deepEqual(await allBatches(parts, rows, 2), expected);
      assert.deepEqual(await allFound(parts, rows), expected);
      assert.deepEqual((await key.tail(rows)).documents, expected);
      assert.deepEqual((await key.latest(rows, 6)).reverse(), expected);
      assert.equal((await kw.inspect(rows)).indexes.length, 2);
    }
  });
}

for (const ignoreUndefined of [true, false]) {
  test(`undefined in a filter is as for find with ignoreUndefined: ${ignoreUndefined}`, async () => {
    const where = { status: undefined };
    for (const rows of withOptions({ ignoreUndefined })) {
      const expected = await rows.find(where).toArray();
      assert.equal(expected.length, ignoreUndefined ? 6 : 0);
      assert.deepEqual(await allPages(rows, "_id", { where, limit: 4 }), expected);
      assert.deepEqual(await allFound(await kw.split(rows, 2, { where }), rows), expected);
      assert.deepEqual((await key.tail(rows, { where })).documents, expected);
      assert.deepEqual((await key.latest(rows, 6, { where })).reverse(), expected);
    }
  });
}

test("pages follow a collation, in the sort and in the filter", async () => {
  const names = db.collection("names");
  await names.insertMany([..."bAaBCcáZ"].map((name, n) => ({ _id: n, n, name })));
  const collation = { locale: "en", strength: 1 };
  const where = { name: { $lt: "z" } };
  const expected = await names.find(where, { collation }).sort({ name: 1, _id: 1 }).toArray();
  const paged = await allPages(names, "name", { collation, where, limit: 2 });
  assert.deepEqual(numbers(paged), numbers(expected));
});

test("a part's cursor checks its index however it is read", async () => {
  const [part] = kw.hashParts("absent", 2);
  const cursor = () => part.find(db.collection("rows"));
  const refused = { code: "missing_index" };
  await assert.rejects(cursor().map(String).toArray(), refused);
  await assert.rejects(cursor().stream().toArray(), refused);
  await assert.rejects(cursor().clone().toArray(), refused);

  const [whole] = await kw.split(db.collection("rows"), 1);
  const sound = whole.find(db.collection("rows"));
  assert.deepEqual(numbers(await sound.stream().toArray()), upTo(6));
  assert.deepEqual(numbers(await sound.clone().toArray()), upTo(6));
});

test("timeoutMS ends a read, and leaves a write unconfirmed", async (context) => {
  const client = connect(REPLICA_URI, { appName: "hurried" });
  const hurried = client.db(db.databaseName, { timeoutMS: 1000 });
  const rows = hurried.collection("rows");
  const whileBlocked = (name, work) => {
    const data = { failCommands: [name], blockConnection: true, blockTimeMS: 3000 };
    return whileFailing({ times: 1 }, { ...data, appName: "hurried" }, work);
  };
  let hasTimeouts = false;
  await whileBlocked("find", async () => {
    hasTimeouts = await rows.findOne().then(
      () => false,
      () => true,
    );
  });
  if (!hasTimeouts) return context.skip("this driver's own find ignores timeoutMS");

  const timedOut = { name: "MongoOperationTimeoutError" };
  await whileBlocked("find", () => assert.rejects(kw.page(rows, "_id"), timedOut));
  await whileBlocked("buildInfo", () => assert.rejects(kw.inspect(rows), timedOut));
  await whileBlocked("collMod", () =>
    assert.rejects(key.enforce(rows), { ...timedOut, code: "unconfirmed" }),
  );
});
