// The uses of an index are counted on every member of a replica set.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";
import { allCaughtUp } from "./faults.js";
import { scans, upTo } from "./reading.js";
import { connect, REPLICA_URI, scratch } from "./servers.js";

const db = scratch(REPLICA_URI);
const orders = db.collection("orders");
await orders.createIndexes([{ key: { idle: 1 } }, { key: { reported: 1 } }]);
await orders.insertMany(upTo(50).map((n) => ({ a: n, idle: n, reported: n })));
await allCaughtUp();

const workload = scans(orders, [{ a: 1 }]);
const { hosts, primary } = await db.command({ hello: 1 });
const secondary = hosts.find((host) => host !== primary);
const direct = (host, options) =>
  connect(`mongodb://${host}`, { directConnection: true, ...options }).db(db.databaseName);
await direct(secondary).collection("orders").findOne({ reported: 1 });

const CLIENTS = { "the set": () => db, "the primary alone": () => direct(primary) };

for (const [name, source] of Object.entries(CLIENTS)) {
  test(`an index that only a secondary uses is kept, with a client of ${name}`, async () => {
    const { drop } = await kw.advise(workload, source());
    assert.deepEqual(
      drop.map((index) => index.name),
      ["idle_1"],
    );
    assert.match(drop[0].reason, /all 3 members/);
  });
}

test("a member that does not answer is named, and no index is then called unused", async () => {
  const admin = direct(secondary).client.db("admin");
  const data = { failCommands: ["hello", "aggregate"], closeConnection: true, appName: "cut off" };
  await admin.command({ configureFailPoint: "failCommand", mode: "alwaysOn", data });
  try {
    const { drop, findings } = await kw.advise(workload, direct(primary, { appName: "cut off" }));
    assert.deepEqual(drop, []);
    assert.ok(findings.find(({ code }) => code === "member_unreached").message.includes(secondary));
  } finally {
    await admin.command({ configureFailPoint: "failCommand", mode: "off" });
  }
});
