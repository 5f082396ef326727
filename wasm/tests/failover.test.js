// Long reads give each committed row once, while members lag and the primary changes.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";
import { ObjectId } from "mongodb";
import { allCaughtUp, changePrimary, whileFailing, whileLagging } from "./faults.js";
import { allBatches, allPages, numbers, sortedNumbers, upTo } from "./reading.js";
import { connect, REPLICA_URI, scratch } from "./servers.js";

const db = scratch(REPLICA_URI, { readConcernLevel: "majority", w: "majority", appName: "reader" });
const key = new kw.TimeKey("at", { skew: "1s" });
const rows = db.collection("rows");
await rows.createIndex({ shop: 1, _id: 1 });
await rows.insertMany(upTo(90).map((n) => ({ _id: n, n, shop: n % 4 })));
await allCaughtUp();

const changeAfterSecondRead = (read) => read === 1 && changePrimary();

/** A row of `n` seconds after a time long ago, so that a tail has no reason to wait for it. */
function old(n) {
  const at = new Date(1e12 + n * 1000);
  return { _id: kw.minId(at), at, n };
}

test("pages go on under a new primary", async () => {
  const read = await allPages(rows, "shop", { limit: 20 }, changeAfterSecondRead);
  assert.deepEqual(read, await rows.find().sort({ shop: 1, _id: 1 }).toArray());
});

test("batches go on under a new primary", async () => {
  const parts = await kw.split(rows, 2, { key: "shop" });
  const read = await allBatches(parts, rows, 20, {}, changeAfterSecondRead);
  assert.deepEqual(sortedNumbers(read), upTo(90));
});

test("a read that a step-down interrupts is sent again", async () => {
  const stepDown = { failCommands: ["find"], errorCode: 11602, appName: "reader" };
  const struck = await whileFailing({ times: 1 }, stepDown, async () => {
    assert.deepEqual(numbers(await allPages(rows, "_id", { limit: 50 })), upTo(90));
  });
  assert.ok(struck);
});

test("rows that take several replies come once, though a later reply is lost", async () => {
  const large = db.collection("large");
  await large.insertMany(upTo(20).map((n) => ({ ...old(n), text: "x".repeat(2 ** 20) })));
  const lost = { failCommands: ["getMore"], closeConnection: true, appName: "reader" };
  for (const read of [
    () => allPages(large, "_id", { limit: 20 }),
    async () => allBatches(await kw.split(large, 1), large, 20),
    async () => (await key.tail(large)).documents,
    () => key.latest(large, 20),
  ]) {
    const check = async () => assert.deepEqual(sortedNumbers(await read()), upTo(20));
    assert.ok(await whileFailing({ times: 1 }, lost, check));
  }
});

test("a tail gives each row once while a writer outlives the primary", async () => {
  const events = db.collection("events");
  const read = [];
  let after = null;
  async function poll() {
    const { documents, token } = await key.tail(events, { after, limit: 7 });
    read.push(...documents);
    after = token;
    return documents.length;
  }

  let written = 0;
  let isChanging = true;
  async function write() {
    while (isChanging || written < 20) {
      await events.insertOne({ _id: new ObjectId(), at: new Date(), n: written++ });
      await poll();
    }
  }
  const change = changePrimary().finally(() => {
    isChanging = false;
  });
  await Promise.all([write(), change]);
  await allCaughtUp();
  while (await poll());
  assert.deepEqual(sortedNumbers(read), upTo(written));
});

for (const [name, options] of Object.entries({
  majority: { readConcern: { level: "majority" } },
  secondaryPreferred: { readConcern: { level: "local" }, readPreference: "secondaryPreferred" },
})) {
  test(`a tail with ${name} waits for the rows that lagging members lack`, async () => {
    const written = db.collection(name, { writeConcern: { w: 1 } });
    const followed = db.collection(name, options);
    await written.insertMany(upTo(5).map(old));
    await allCaughtUp();
    const first = await whileLagging(2, async () => {
      await written.insertMany(upTo(40).slice(5).map(old));
      return key.tail(followed);
    });
    const second = await key.tail(followed, { after: first.token });
    // A preference lets the driver turn to the primary, which has every row.
    if (!options.readPreference) assert.deepEqual(numbers(first.documents), upTo(5));
    assert.deepEqual(numbers([...first.documents, ...second.documents]), upTo(40));
  });
}

test("a job that writes decides by the primary, whatever the read preference", async () => {
  const options = { readPreference: "secondary", w: 1 };
  const stale = connect(REPLICA_URI, options).db(db.databaseName);
  const people = stale.collection("people");
  const model = kw.Model.parse(`version = 1
    [collections.people]
    derived = [{ field = "low", lower = "name" }]`);
  await people.insertOne({ ...old(0), name: "A" });
  await allCaughtUp();
  await whileLagging(2, async () => {
    await people.insertOne({ ...old(1), name: "B" });
    const validator = { name: { $type: "string" } };
    await stale.command({ collMod: "people", validator, writeConcern: { w: 1 } });
    assert.equal((await kw.backfill(stale, model)).updated, 2);
    await key.enforce(people);
    await assert.rejects(people.insertOne({ ...old(2), name: 5 }), { code: 121 });
  });
});

test("a read that breaks twice, or may not be retried, fails as the driver's own does", async () => {
  for (const [retryReads, times] of [
    [true, 2],
    [false, 1],
  ]) {
    const client = connect(REPLICA_URI, { appName: "breaks", retryReads });
    const broken = client.db(db.databaseName).collection("rows");
    for (const name of ["find", "listIndexes"]) {
      const data = { failCommands: [name], closeConnection: true, appName: "breaks" };
      await whileFailing({ times }, data, () =>
        assert.rejects(kw.page(broken, "_id"), { name: "MongoNetworkError" }),
      );
    }
  }
});

test("a transaction that loses its connection is run again by withTransaction", async () => {
  const client = connect(REPLICA_URI);
  const inside = client.db(db.databaseName).collection("rows");
  for (const failure of [{ closeConnection: true }, { errorCode: 112 }]) {
    // The server opens a session with a `find` of its own, on the client's connection.
    const data = { failCommands: ["find"], namespace: inside.namespace, ...failure };
    let attempts = 0;
    await whileFailing({ times: 1 }, data, () =>
      client.withSession((session) =>
        session.withTransaction(async () => {
          attempts++;
          assert.equal((await kw.page(inside, "_id", { session })).items.length, 20);
        }),
      ),
    );
    assert.equal(attempts, 2);
  }
});
