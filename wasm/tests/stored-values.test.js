// Values that the server stores and JavaScript holds badly neither stop a read nor bend it.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";
import {
  Binary,
  BSONRegExp,
  BSONSymbol,
  Code,
  Decimal128,
  Double,
  Long,
  MaxKey,
  MinKey,
  ObjectId,
  Timestamp,
  UUID,
} from "mongodb";
import { allBatches, allFound, allPages, sortedNumbers, upTo } from "./reading.js";
import { scratch } from "./servers.js";

const db = scratch();
const PAST_JAVASCRIPT = 9_000_000_000_000_000n;

/** A collection whose field `k` is indexed, and holds what the server makes of each expression. */
async function keyedBy(name, expressions) {
  const collection = db.collection(name);
  for (const [n, k] of expressions.entries()) {
    await collection.updateOne({ _id: n }, [{ $set: { n, k } }], { upsert: true });
  }
  await collection.createIndex({ k: 1, _id: 1 });
  return collection;
}

const literals = (values) => values.map((value) => ({ $literal: value }));
const dates = (millis) => millis.map((ms) => ({ $toDate: Long.fromBigInt(ms) }));

/** Makes each key the end of a page, the end of a batch and a cut. */
async function eachRowOnce(collection) {
  const all = upTo(await collection.countDocuments());
  for (const sort of ["k", "-k"]) {
    assert.deepEqual(sortedNumbers(await allPages(collection, sort, { limit: 1 })), all);
  }
  const whole = await kw.split(collection, 1, { key: "k" });
  assert.deepEqual(sortedNumbers(await allBatches(whole, collection, 1)), all);
  const parts = await kw.split(collection, all.length, { key: "k" });
  const opened = parts.map((part) => kw.Part.fromJson(JSON.stringify(part)));
  assert.deepEqual(sortedNumbers(await allFound(opened, collection)), all);
  assert.deepEqual(sortedNumbers(await allBatches(opened, collection, 1)), all);
}

const KEYS = {
  "dates past JavaScript's range": dates([
    -(2n ** 63n),
    -PAST_JAVASCRIPT,
    0n,
    PAST_JAVASCRIPT,
    PAST_JAVASCRIPT + 1n,
    2n ** 63n - 1n,
  ]),
  "subdocuments that look like Extended JSON": literals([
    { $date: "2024-01-01T00:00:00Z" },
    { $date: "2025-01-01T00:00:00Z" },
    { $numberLong: "5" },
    { $oid: "0123456789abcdef01234567" },
    { $regex: "a", $options: "" },
    new Date("2024-06-01"),
  ]),
  "subdocuments that look like JavaScript's own": literals([
    new Map([["_bsontype", "Long"]]),
    new Map([["__proto__", { a: 1 }]]),
    new Map([["toBSON", 1]]),
    new Map([["constructor", 1]]),
    { z: 1 },
  ]),
  references: literals([
    { $ref: "a", $id: 1 },
    { $ref: "a.b", $id: 2 },
    { $ref: "a", $id: 3, $db: "d", more: 1 },
    { $ref: "b", $id: 1 },
  ]),
  "numbers at their edges": literals([
    Number.NaN,
    Number.NEGATIVE_INFINITY,
    Long.MIN_VALUE,
    -0,
    Decimal128.fromString("0.1"),
    0.1,
    new Double(2 ** 53),
    Long.fromBigInt(2n ** 53n + 1n),
    1.0000000000000001e18,
    Long.MAX_VALUE,
    Decimal128.fromString("1E+6000"),
  ]),
  "values of every other type": literals([
    new MinKey(),
    null,
    "",
    "\ufeffa",
    "a\0b",
    new BSONSymbol("s"),
    "\u{1f600}",
    {},
    new Binary(Buffer.from("ab"), 2),
    new Binary(Buffer.from("abc"), 128),
    new UUID(),
    new ObjectId(),
    true,
    new Timestamp({ t: 2 ** 32 - 1, i: 2 ** 32 - 1 }),
    { pattern: new BSONRegExp("a/b", "sx") },
    new Code("f"),
    new MaxKey(),
  ]),
};

for (const [name, expressions] of Object.entries(KEYS)) {
  test(`${name} serve as keys`, async () => eachRowOnce(await keyedBy(name, expressions)));
}

test("a far date that cannot be sent exactly is refused as a key, and passes as data", async () => {
  const far = await keyedBy("inexact", dates([0n, 2n ** 60n + 1n, 2n ** 60n + 2n]));
  await assert.rejects(allPages(far, "k", { limit: 1 }), { code: "time_out_of_range" });
  const times = (rows) => rows.map((row) => row.k.getTime());
  const paged = await allPages(far, "_id", { limit: 1 });
  assert.deepEqual(times(paged), times(await far.find().toArray()));
});

test("an audit and its rewrite cover a far date", async () => {
  const logs = db.collection("logs");
  await logs.insertMany(upTo(200).map((n) => ({ n, at: new Date() })));
  await logs.updateOne({ n: 7 }, [{ $set: { at: dates([PAST_JAVASCRIPT])[0] } }]);
  const key = await kw.auditTime(logs, "at");
  const future = key.rewrite({ at: { $gt: new Date("3000-01-01") } });
  assert.equal(await logs.countDocuments(future), 1);
  assert.equal((await key.latest(logs, 1))[0].n, 7);
});

test("text that is not UTF-8 is read as the collection's own find reads it", async () => {
  const strict = db.collection("damaged");
  await strict.insertMany(upTo(5).map((n) => ({ n, at: new Date() })));
  // The server cuts a regular expression's match by bytes when the pattern says \C.
  const halfALetter = { $regexFind: { input: "é", regex: "\\C" } };
  await strict.updateMany({}, [{ $set: { text: halfALetter } }]);
  await assert.rejects(strict.find().toArray(), /UTF-8/);
  await assert.rejects(kw.page(strict, "_id"), /UTF-8/);

  const tolerant = db.collection("damaged", { enableUtf8Validation: false });
  const expected = await tolerant.find().toArray();
  assert.deepEqual(await allPages(tolerant, "_id", { limit: 2 }), expected);
  assert.deepEqual(await allBatches(await kw.split(tolerant, 2), tolerant, 2), expected);
  const key = new kw.TimeKey("at", { skew: "1h" });
  assert.deepEqual((await key.tail(tolerant)).documents, expected);
  await assert.rejects(allPages(tolerant, "text.match", { limit: 2 }), { code: "bad_key_value" });
});
