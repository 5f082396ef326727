import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";
import { scratch } from "./servers.js";

const db = scratch();

test("statistics are gathered, narrowed and opened again", async () => {
  const orders = db.collection("orders");
  await orders.insertMany(Array.from({ length: 300 }, (_, n) => ({ n, note: "secret" })));
  const stats = await kw.analyze(db, { sample: 100 });
  assert.deepEqual([stats.collections, stats.count, stats.sampleSize], [["orders"], 300, 100]);
  assert.equal(kw.Stats.fromJson(stats.toJson()).get("orders").toJson(), stats.toJson());
  assert.ok(stats.toJson().includes("secret") && !String(stats).includes("secret"));

  const workload = new kw.Workload();
  const entry = {
    op: "query",
    ns: orders.namespace,
    command: { find: "orders", filter: { n: 1 } },
  };
  workload.add([Buffer.from(JSON.stringify(entry))]);
  const narrowed = await kw.analyze(orders, { workload });
  assert.deepEqual([narrowed.sampleSize, narrowed.toJson().includes("secret")], [300, false]);

  await assert.rejects(kw.analyze(db.collection("order")), { code: "unknown_collection" });
  await assert.rejects(kw.analyze(orders, { samples: 5 }), { code: "unknown_field" });
});
