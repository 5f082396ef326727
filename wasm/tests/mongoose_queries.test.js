// Parts, pages, predictions and time rewrites of Mongoose's queries, on a real server.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import * as kw from "keywise";
import { MONGOOSES, open, sent } from "./mongooses.js";
import { allPages, numbers, sortedNumbers, upTo } from "./reading.js";
import { REPLICA_URI } from "./servers.js";

const ROWS = 60;
const VISIBLE = upTo(ROWS).filter((n) => n % 10 !== 9);
const CASELESS = { locale: "en", strength: 2 };
const at = (n) => new Date(1e12 + n * 60_000);

/** Orders with a soft delete. `code` is declared as text, and holds what older programs left in it. */
async function shop(mongoose, connection, options = {}) {
  const { Schema, Types } = mongoose;
  const schema = new Schema(
    {
      n: { type: Number, index: true },
      p: { type: Date, alias: "placed" },
      code: { type: String, index: true },
      user: { type: String, index: "hashed" },
      buyer: { type: Schema.Types.ObjectId, ref: "Buyer" },
      secret: { type: Number, select: false },
      tags: { type: [String], index: true },
      deleted: Boolean,
    },
    options,
  );
  schema.index({ user: "text" }, { collation: { locale: "simple" } });
  schema.pre(["find", "findOne"], function () {
    if (!this.getOptions().withDeleted) this.where({ deleted: false });
  });
  schema.post("find", (found) => {
    // An explain is no list.
    for (const order of [found].flat()) if (order.$locals) order.$locals.wasFound = true;
  });
  const Order = connection.model("Order", schema);
  const Gift = Order.discriminator("Gift", new Schema({ to: String }));
  const buyer = await connection
    .model("Buyer", new Schema({ name: String }))
    .create({ name: "Jo" });
  await Promise.all([Order.init(), Gift.init()]);
  const codes = (n) => [n, `${n}`, null, at(n), Types.Decimal128.fromString(`${n}.5`), { n }];
  const row = (n) => ({
    _id: new Types.ObjectId(String(kw.minId(at(n)))),
    n,
    p: at(n),
    code: codes(n)[n % 6],
    user: `${n % 2 ? "U" : "u"}${n}`,
    buyer: buyer._id,
    secret: -n,
    deleted: n % 10 === 9,
    ...(n % 4 === 0 && { __t: "Gift", to: "Al" }),
  });
  await Order.collection.insertMany(upTo(ROWS).map(row));
  return { Order, Gift };
}

async function inAll(parts, read) {
  return sortedNumbers((await Promise.all(parts.map(read))).flat());
}

for (const mongoose of MONGOOSES) {
  const { Schema } = mongoose;

  describe(`Mongoose ${mongoose.version}`, () => {
    const connection = open(mongoose);
    let Order;
    let Gift;
    before(async () => {
      ({ Order, Gift } = await shop(mongoose, connection));
    });
    const everyKindOfParts = async (model) => [
      await kw.split(model, 4),
      await kw.split(model.collection, 7, { key: "code" }),
      kw.hashParts("user", 3),
      kw.timeParts(at(0), at(ROWS), "20m"),
    ];

    test("parts hold each row once, whatever its type, and the hooks apply", async () => {
      for (const parts of await everyKindOfParts(Order)) {
        assert.deepEqual(await inAll(parts, (part) => kw.scope(Order, part)), VISIBLE);
        assert.deepEqual(await inAll(parts, (part) => kw.scope(Order, part.filter)), VISIBLE);
        const streamed = async (part) => {
          const rows = [];
          for await (const order of kw.scope(Order, part).clone()) rows.push(order);
          return rows;
        };
        assert.deepEqual(await inAll(parts, streamed), VISIBLE);
        const paged = (part) => allPages(kw.scope(Order, part), "code", { limit: 9 });
        assert.deepEqual(await inAll(parts, paged), VISIBLE);
      }
    });

    test("strictQuery and sanitizeFilter spare a part, and still guard the caller's filter", async () => {
      const strict = open(mongoose);
      strict.set("sanitizeFilter", true);
      const { Order } = await shop(mongoose, strict, { strictQuery: true });
      await Order.collection.createIndex({ undeclared: 1, n: 1 });
      const undeclared = await kw.split(Order.collection, 3, { key: ["undeclared", "n"] });
      for (const parts of [undeclared, ...(await everyKindOfParts(Order))]) {
        assert.deepEqual(await inAll(parts, (part) => kw.scope(Order, part)), VISIBLE);
      }
      assert.equal((await allPages(Order, "-code", { limit: 7 })).length, VISIBLE.length);
      await assert.rejects(kw.page(Order, "n", { where: { n: { $ne: 1 } } }), {
        name: "CastError",
      });
      assert.deepEqual(numbers(await kw.scope(Order, { n: mongoose.trusted({ $lt: 1 }) })), [0]);
    });

    test("a read of a part goes through its index, unless it has its own", async () => {
      const [part] = kw.hashParts("user", 3);
      const scoped = () => kw.scope(Order, part);
      const finds = await sent(connection, "find", async () => {
        await scoped();
        await scoped().cursor().next();
        await scoped().findOne();
        await scoped().hint("n_1");
        await scoped().find({ $text: { $search: "u2" } });
      });
      const own = finds
        .filter(({ filter }) => filter.$and)
        .map(({ hint, min }) => [hint, Boolean(min)]);
      const bounded = ["user_hashed", true];
      assert.deepEqual(own, [bounded, bounded, bounded, ["n_1", false], [undefined, false]]);
      const unindexed = kw.scope(Order, kw.hashParts("n", 2)[0]);
      await assert.rejects(unindexed.clone().exec(), { code: "missing_index" });
      await assert.rejects(unindexed.cursor().next(), { code: "missing_index" });
    });

    test("counts, updates and deletes keep to their part, as do copies of its filter", async () => {
      const { Order } = await shop(mongoose, open(mongoose));
      const [part] = kw.hashParts("user", 3);
      const inside = numbers(await Order.collection.find().toArray()).filter(
        (n) => kw.partOf(`${n % 2 ? "U" : "u"}${n}`, 3) === 0,
      );
      const scoped = () => kw.scope(Order, part);
      assert.equal(await scoped().countDocuments(), inside.length);
      assert.deepEqual(await scoped().distinct("n"), inside);
      assert.equal((await scoped().updateMany({}, { tags: ["a"] })).matchedCount, inside.length);
      assert.equal(await Order.countDocuments(scoped().getFilter()), inside.length);
      assert.equal(await Order.find().merge(scoped()).countDocuments(), inside.length);
      assert.equal(
        (await Order.aggregate([{ $match: scoped().getFilter() }])).length,
        inside.length,
      );
      const replaced = scoped();
      replaced.setQuery({});
      assert.equal((await replaced.deleteMany()).deletedCount, inside.length);
      assert.equal(await Order.countDocuments({ tags: "a" }), 0);
      const keys = kw
        .hashParts("user", 3)
        .map((each) => JSON.stringify(kw.scope(Order, each).getFilter()));
      assert.equal(new Set(keys).size, 3);
    });

    test("a scope is a new query that keeps all of the old one", async () => {
      const [, part] = await kw.split(Order, 2);
      const old = Order.find({ $or: [{ n: "1" }, { n: "58" }] }).orFail();
      const found = await kw.scope(old, part).lean().populate("buyer");
      assert.deepEqual(
        found.map((order) => [order.n, order.buyer.name]),
        [[58, "Jo"]],
      );
      await assert.rejects(kw.scope(old, { n: 2 }).exec(), { name: "DocumentNotFoundError" });
      const [first] = await old.sort("n");
      assert.ok(first instanceof Order && first.n === 1 && !first.populated("buyer"));
    });

    test("a filter may use aliases, is cast, and is left as it was", async () => {
      const filter = {
        $or: [{ placed: { $lt: at(2).toISOString() } }, { _id: kw.idRange(at(58)) }],
      };
      const spelt = JSON.stringify(filter);
      assert.deepEqual(sortedNumbers(await kw.scope(Order, filter)), [0, 1, 58]);
      assert.equal(typeof filter.$or[0].placed.$lt, "string");
      assert.equal(JSON.stringify(filter), spelt);
      assert.throws(() => kw.scope(Order, { plcaed: null }), { code: "unknown_field" });
      assert.throws(() => kw.scope(Order, Order.find()), { code: "bad_argument" });
      assert.throws(() => kw.scope(Order.aggregate(), {}), {
        code: "bad_argument",
        message: /Aggregate/,
      });
    });

    test("a split is even over the rows that the query and its hooks let through", async () => {
      assert.deepEqual((await kw.split(Order, 3)).sizes, [18, 18, 18]);
      assert.deepEqual((await kw.split(Order, { size: 27 })).sizes, [27, 27]);
      assert.deepEqual(
        (await kw.split(Order.find().setOptions({ withDeleted: true }), 3)).sizes,
        [20, 20, 20],
      );
      const parts = await kw.split(Gift.find({ n: { $lt: "48" } }), 2, { key: "n" });
      assert.deepEqual(
        await Promise.all(parts.map((part) => kw.scope(Order, part).countDocuments())),
        [6, 6],
      );
    });

    test("pages are the server's own sort, as Mongoose's documents", async () => {
      const orders = await allPages(Order.find().populate("buyer").sort("n"), "-code", {
        limit: 7,
      });
      const sorted = await Order.find().sort({ code: -1, _id: 1 }).lean();
      assert.deepEqual(numbers(orders), numbers(sorted));
      for (const order of orders) {
        assert.ok(order instanceof (order.n % 4 === 0 ? Gift : Order));
        assert.ok(order._id instanceof mongoose.Types.ObjectId && order.$locals.wasFound);
        assert.deepEqual([order.buyer.name, order.secret, order.isNew], ["Jo", undefined, false]);
      }
    });

    test("a page takes lean, select, aliases and a discriminator, and goes both ways", async () => {
      const query = Gift.find().select("n secret").lean();
      const options = { limit: 2, where: { n: { $gt: "0" } } };
      const first = await kw.page(query, "secret placed", options);
      assert.deepEqual(numbers(first.items), [56, 52]);
      assert.deepEqual(Object.keys(first.items[0]), ["_id", "n", "p", "secret", "__t"]);
      const second = await kw.page(query, "secret placed", { ...options, after: first.next });
      const back = await kw.page(query, "secret placed", { ...options, before: second.previous });
      assert.deepEqual([numbers(second.items), back.items], [[48, 44], first.items]);
      const [last] = (await kw.page(Order.find().select("+secret"), { placed: "desc" })).items;
      assert.equal(last.secret, -58);
    });

    test("a page refuses what it would have to drop", async () => {
      for (const query of [
        Order.find().limit(5),
        Order.find().skip(1),
        Order.find().hint("n_1"),
        Order.findOne(),
      ]) {
        await assert.rejects(kw.page(query, "n"), { code: "bad_argument" });
      }
      await assert.rejects(kw.page(Order, "secret"), { code: "bad_argument", message: /hides/ });
      await kw.page(Order.find().select("+secret"), "secret");
      await assert.rejects(kw.page(Order, "nn"), { code: "unknown_field" });
      await assert.rejects(kw.page(Order, "n", { limt: 1 }), { code: "unknown_field" });
      await assert.rejects(kw.page(Order, "n", { limit: 0 }), { code: "bad_argument" });
      await assert.rejects(kw.page(Order.find({ n: "many" }), "n"), { name: "CastError" });
      const cached = new Schema({}).pre("find", () => {
        throw mongoose.skipMiddlewareFunction([]);
      });
      await assert.rejects(kw.page(connection.model("Cached", cached), "_id"), {
        message: /cache/,
      });
    });

    test("a hook's limit caps a page, and loses no row", async () => {
      const schema = new Schema({ n: Number }).pre("find", function () {
        this.limit(Math.min(this.getOptions().limit ?? 8, 8));
      });
      const Capped = connection.model("Capped", schema, "orders");
      assert.equal((await kw.page(Capped, "n", { limit: 50 })).items.length, 8);
      assert.deepEqual(numbers(await allPages(Capped, "n", { limit: 50 })), upTo(ROWS));
    });

    test("a collation holds in pages, and in parts only if it leaves their ends alone", async () => {
      const { Order: Caseless } = await shop(mongoose, open(mongoose), { collation: CASELESS });
      const sorted = numbers(await Caseless.find().sort("user").lean());
      assert.deepEqual(numbers(await allPages(Caseless, "user", { limit: 20 })), sorted);
      await Caseless.collection.createIndex({ user: 1 });
      const byText = await kw.split(Caseless, 3, { key: "user" });
      assert.deepEqual(await inAll(byText, (part) => kw.scope(Caseless, part)), VISIBLE);
      const bytewise = () => kw.scope(Caseless.find().collation({ locale: "simple" }), byText[1]);
      const moved = { code: "bad_argument", message: /move the ends/ };
      await assert.rejects(bytewise().exec(), moved);
      await assert.rejects(bytewise().deleteMany().exec(), moved);
      await assert.rejects(bytewise().cursor().next(), moved);
      await assert.rejects(kw.page(bytewise(), "n"), moved);
      for (const parts of [await kw.split(Order, 3), kw.hashParts("user", 3)]) {
        assert.deepEqual(
          await inAll(parts, (part) => kw.scope(Order, part).collation(CASELESS)),
          VISIBLE,
        );
      }
    });

    test("pages and parts read in the query's transaction, and with its read concern", async () => {
      const replicated = open(mongoose, { uri: REPLICA_URI });
      const Note = replicated.model("Note", new Schema({ n: Number }));
      await Note.init();
      await replicated.transaction(async (session) => {
        await Note.insertMany(
          upTo(4).map((n) => ({ n })),
          { session },
        );
        const { items } = await kw.page(Note.find().session(session), "n");
        assert.deepEqual([numbers(items), items[0].$session() === session], [upTo(4), true]);
        assert.equal((await kw.page(Note, "n", { session })).items.length, 4);
        const parts = await kw.split(Note.find().session(session), 2);
        assert.deepEqual(numbers(await kw.scope(Note, parts[1]).session(session)), [2, 3]);
        assert.deepEqual((await kw.page(Note, "n")).items, []);
      });
      const query = Note.find().read("primaryPreferred").readConcern("majority").maxTimeMS(9000);
      const [find] = await sent(replicated, "find", () => kw.page(query, "n"));
      assert.deepEqual(
        [find.readConcern.level, find.$readPreference.mode],
        ["majority", "primaryPreferred"],
      );
      assert.equal(find.maxTimeMS, 9000);
    });

    test("a time rewrite finds the same rows through _id", async () => {
      const key = await kw.auditTime(Order, "placed");
      assert.deepEqual([key.field, (await key.refresh(Order.collection)).follows], ["p", true]);
      const query = Order.find({ p: { $gte: at(5).toISOString(), $lt: at(12) } }).sort("n");
      const wanted = [5, 6, 7, 8, 10, 11];
      assert.deepEqual(numbers(await key.rewrite(query)), wanted);
      assert.deepEqual(numbers(await allPages(key.rewrite(query), "n", { limit: 4 })), wanted);
      const examined = async (explained) =>
        [await explained].flat()[0].executionStats.totalDocsExamined;
      assert.ok(
        (await examined(key.rewrite(query).sort({ n: 1 }).hint("_id_").explain("executionStats"))) <
          10,
      );
      const [find] = await sent(connection, "find", () => key.rewrite(query).cursor().next());
      assert.match(JSON.stringify(find.filter), /"_id"/);
      const widened = key.rewrite(query).where("p").gte(at(3));
      assert.deepEqual(numbers(await widened), [3, 4, ...wanted]);
    });

    test("a declared time key rewrites a scope's filter", async () => {
      const keywise = { time: { field: "p", skew: "1s" } };
      const Timed = connection.model(
        "Timed",
        new Schema({ n: Number, p: Date }, { keywise }),
        "orders",
      );
      const scoped = kw.scope(Timed, { p: { $gte: at(57) } });
      assert.deepEqual((await kw.predict(scoped)).indexes, ["_id_"]);
      assert.deepEqual(numbers(await scoped), [57, 58, 59]);
    });

    test("a prediction is of what Mongoose would send, and needs no server", async () => {
      const schema = new Schema({ n: Number, tags: [String], deleted: Boolean });
      schema.index({ n: 1 }, { partialFilterExpression: { deleted: false } }).index({ tags: 1 });
      schema.pre("find", function () {
        this.where({ deleted: false });
      });
      schema.post("find", () => assert.fail("nothing was found"));
      const Post = new mongoose.Mongoose().model("Post", schema);
      assert.deepEqual((await kw.predict(Post.find({ n: "1" }))).indexes, ["n_1"]);
      assert.deepEqual((await kw.predict(Post, { n: 1 })).indexes, ["n_1"]);
      assert.equal((await kw.predict(Post.countDocuments({ n: 1 }))).scan, "collection");
      assert.equal((await kw.predict([], Post.find({ n: 1 }))).scan, "collection");
      assert.equal((await kw.predict(Post.find({ n: 1 }).sort("-deleted"))).blockingSort, true);
      assert.deepEqual((await kw.predict(Post.distinct("n", { tags: "a" }))).indexes, ["tags_1"]);
      assert.equal(
        (await kw.predict(Post.findOne({ tags: "a" }).select("tags -_id"))).covered,
        false,
      );
      assert.deepEqual((await kw.predict(Post.findById("65ece9f00000000000000000"))).indexes, [
        "_id_",
      ]);
      await assert.rejects(kw.predict(Post.deleteMany({ n: 1 })), { code: "bad_argument" });
    });

    test("a prediction with statistics counts what the server reads", async () => {
      const query = () => Order.find({ n: { $lt: "20" } });
      const { winner } = await kw.predict(query(), { stats: await kw.analyze(Order.collection) });
      const [{ executionStats }] = [await query().explain("executionStats")].flat();
      assert.equal(winner.docsExamined, executionStats.totalDocsExamined);
    });
  });
}
