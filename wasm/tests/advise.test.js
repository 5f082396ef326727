import assert from "node:assert/strict";
import { before, test } from "node:test";
import * as kw from "keywise";
import { scans } from "./reading.js";
import { scratch } from "./servers.js";

const db = scratch();
const orders = db.collection("orders");
const workload = scans(orders, [{ a: 1 }, { a: 2 }, { b: 3 }]);
const keys = (advice) => advice.create.map((index) => index.key);
let stats;

before(async () => {
  await orders.insertMany(Array.from({ length: 500 }, (_, n) => ({ a: n, b: n })));
  stats = await kw.analyze(db);
});

const SOURCES = {
  statistics: () => ({ stats }),
  "a list of statistics": () => ({ stats: [stats.get("orders")] }),
  "a database": () => ({ db }),
  "a database and statistics": () => ({ db, stats }),
};

for (const [name, source] of Object.entries(SOURCES)) {
  const advise = async (options) => kw.advise(workload, { ...source(), ...options });

  test(`advice from ${name} says what each index saves`, async () => {
    const advice = await advise();
    assert.deepEqual(keys(advice), [{ a: 1 }, { b: 1 }]);
    assert.deepEqual(advice.reads, { before: 1500, after: 6 });
    assert.deepEqual([advice.create[0].saves, advice.create[0].isGuess], [996, false]);
  });

  test(`advice from ${name} keeps to a budget`, async () => {
    const one = await advise({ maxIndexes: 1 });
    assert.deepEqual(keys(one), [{ a: 1 }]);
    assert.ok(one.findings.some((finding) => finding.code === "over_budget"));
    const room = one.create[0].bytes + 1;
    assert.deepEqual(keys(await advise({ maxBytes: room })), [{ a: 1 }]);
    assert.deepEqual(keys(await advise({ maxBytes: `${room / 1000} kB` })), [{ a: 1 }]);
  });

  test(`advice from ${name} refuses a bad budget`, async () => {
    for (const budget of [{ maxBytes: "lots" }, { maxIndexes: -1 }, { maxIndexes: 1.5 }]) {
      await assert.rejects(advise(budget), { code: "bad_argument" });
    }
    await assert.rejects(advise({ maxIndex: 1 }), { code: "unknown_field" });
  });
}

test("statistics are lent to one call, and the next is a guess again", () => {
  assert.equal(kw.advise(workload, { stats }).create[0].isGuess, false);
  assert.equal(kw.advise(workload).create[0].isGuess, true);
  assert.throws(() => kw.advise(workload, { stats: stats.toJson() }), { code: "bad_argument" });
});
