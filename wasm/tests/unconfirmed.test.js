// A write whose outcome is unknown says so, and says what ran before it.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";
import { whileDropping, whileLagging } from "./faults.js";
import { connect, REPLICA_URI, scratch } from "./servers.js";

const model = kw.Model.parse(`version = 1
  [collections.people]
  keys = ["code"]
  derived = [{ field = "low", lower = "name" }]`);
const key = new kw.TimeKey("at", { skew: "1m" });

async function withOldIndex(options) {
  const db = scratch(REPLICA_URI);
  await db.collection("people").createIndex({ old: 1 });
  return connect(REPLICA_URI, options).db(db.databaseName);
}

test("a write concern that times out leaves each writer unconfirmed", async () => {
  const db = await withOldIndex({ w: 3, wtimeoutMS: 100 });
  const people = db.collection("people");
  const unconfirmed = { name: "KeywiseError", code: "unconfirmed", serverCode: 64, finished: [] };
  await whileLagging(1, async () => {
    await assert.rejects(kw.apply(db, model, { drop: true }), unconfirmed);
    assert.ok(await people.indexExists("code_1"));
    await people.insertOne({ name: "A", at: new Date() }, { writeConcern: { w: 1 } });
    await assert.rejects(kw.backfill(db, model), unconfirmed);
    await assert.rejects(key.enforce(people), unconfirmed);
  });
});

test("apply names the steps before a dropped connection, and can run again", async () => {
  const db = await withOldIndex({ maxPoolSize: 1 });
  const steps = (await kw.diff(db, model)).steps.map((step) => step.description);
  const told = [];
  const finished = (step) => told.push(step);
  await whileDropping(db, ["dropIndexes"], 0, () =>
    assert.rejects(kw.apply(db, model, { drop: true, finished }), {
      name: "MongoNetworkError",
      code: "unconfirmed",
      finished: steps.slice(0, -1),
    }),
  );
  assert.deepEqual(told, steps.slice(0, -1));
  assert.equal((await kw.apply(db, model, { drop: true })).done.length, 1);
  assert.ok((await kw.diff(db, model)).isEmpty);
});

test("a backfill resumes from its last token after a dropped connection", async () => {
  const db = await withOldIndex({ maxPoolSize: 1 });
  await db.collection("people").insertMany([..."ABCDEF"].map((name) => ({ name })));
  let resume;
  function checkpoint(token) {
    resume = token;
  }
  await whileDropping(db, ["update"], 1, () =>
    assert.rejects(kw.backfill(db, model, { batch: 2, checkpoint }), { code: "unconfirmed" }),
  );
  await kw.backfill(db, model, { resume });
  assert.deepEqual(await db.collection("people").distinct("low"), [..."abcdef"]);
});
