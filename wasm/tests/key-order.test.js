// JavaScript moves a key such as "2024" to the front of an object, and MongoDB keeps it in place.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";
import { allBatches, allFound, allPages, numbers, sortedNumbers, upTo } from "./reading.js";
import { scratch } from "./servers.js";

const db = scratch();

/** `{shop, "2024": year}`, in that order. */
const shopThenYear = (shop, year) => new Map().set("shop", shop).set("2024", year);
const throughJson = (part) => kw.Part.fromJson(JSON.stringify(part));

async function filled(name, row, ...indexes) {
  const collection = db.collection(name);
  await collection.insertMany(upTo(30).map(row));
  for (const index of indexes) await collection.createIndex(index);
  return collection;
}

async function partsCover(parts, collection, expected = upTo(30)) {
  for (const opened of [parts, parts.map(throughJson)]) {
    assert.deepEqual(sortedNumbers(await allFound(opened, collection)), expected);
    assert.deepEqual(sortedNumbers(await allBatches(opened, collection, 4)), expected);
    const byHand = opened.map((part) => collection.find(part.filter, part.findOptions).toArray());
    assert.deepEqual(sortedNumbers((await Promise.all(byHand)).flat()), expected);
  }
}

test("as a subdocument in the key", async () => {
  const sales = await filled("ids", (n) => ({ _id: shopThenYear(`s${n % 3}`, n), n }));
  const expected = await sales.find().sort({ _id: 1 }).toArray();
  assert.deepEqual(await allPages(sales, "_id", { limit: 4 }), expected);
  const parts = await kw.split(sales, 3);
  assert.deepEqual(parts.sizes, [10, 10, 10]);
  await partsCover(parts, sales);
});

test("as the fields of a sort and an index", async () => {
  const sort = shopThenYear(1, -1);
  const sales = await filled("sorted", (n) => ({ shop: n % 3, 2024: n, n }), sort);
  const expected = numbers(await sales.find().sort(sort).toArray());
  assert.deepEqual(numbers(await allPages(sales, sort, { limit: 4 })), expected);
  assert.deepEqual([...(await kw.inspect(sales)).indexes[1].key], [...sort]);
  await partsCover(await kw.split(sales, 4, { key: sort }), sales);
  await partsCover(await kw.split(sales, 2, { key: "shop" }), sales);
});

test("as the fields of a hashed index", async () => {
  const index = shopThenYear(1, "hashed");
  const sales = await filled("hashed", (n) => ({ shop: "a", 2024: n, n }), index);
  await partsCover(kw.hashParts("2024", 3, { where: { shop: "a" }, index }), sales);
});

test("as a value in a filter", async () => {
  const sales = await filled("filtered", (n) => ({ n, sold: shopThenYear("a", n < 10) }));
  const where = { sold: shopThenYear("a", true) };
  assert.deepEqual(numbers(await allPages(sales, "n", { where, limit: 4 })), upTo(10));
  await partsCover(await kw.split(sales, 2, { where }), sales, upTo(10));
});

test("in a model, whose diff settles", async () => {
  const fresh = scratch();
  const model = kw.Model.parse(`version = 1
    [collections.sales]
    keys = [["shop", "2024"]]
    indexes = [{ fields = ["a"], partial = { sold = { shop = "a", 2024 = 1 } } }]`);
  const changes = await kw.diff(fresh, model);
  await kw.apply(fresh, JSON.parse(JSON.stringify(changes)));
  assert.ok((await kw.diff(fresh, model)).isEmpty);
  assert.ok((await kw.diff(fresh, await kw.pull(fresh))).isEmpty);

  const byDriver = scratch();
  await byDriver.collection("sales").createIndexes(model.collection("sales").indexes);
  assert.ok((await kw.diff(byDriver, model)).isEmpty);
});

test("in the ids that a backfill updates", async () => {
  await filled("named", (n) => ({ _id: shopThenYear("a", n), name: `N${n}` }));
  const model = kw.Model.parse(`version = 1
    [collections.named]
    derived = [{ field = "low", lower = "name" }]`);
  assert.equal((await kw.backfill(db, model, { batch: 7 })).updated, 30);
});

test("in a validator that enforce keeps", async () => {
  const sold = shopThenYear("a", 1);
  const checked = await db.createCollection("checked", { validator: { sold } });
  const key = new kw.TimeKey("at", { skew: "1h" });
  for (const remove of [false, true]) {
    await key.enforce(checked, { remove });
    await checked.insertOne({ sold, at: new Date() });
    const reordered = { sold: Object.fromEntries(sold), at: new Date() };
    await assert.rejects(checked.insertOne(reordered), { code: 121 });
  }
});
