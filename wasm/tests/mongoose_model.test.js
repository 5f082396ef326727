// `Model.fromOrm`, against the indexes that Mongoose itself builds on a real server.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kw from "keywise";
import { MONGOOSES, open } from "./mongooses.js";
import { URIS } from "./servers.js";

const CASELESS = { locale: "en", strength: 2 };

function orders({ Schema, Types }, connection) {
  const address = new Schema({ zip: { type: String, index: true }, city: String });
  address.index({ city: 1 }, { partialFilterExpression: { zip: { $exists: true } } });
  const line = new Schema({ sku: { type: String, index: true } });
  const note = new Schema({ by: { type: String, index: true } }, { excludeIndexes: true });
  const schema = new Schema(
    {
      n: { type: Number, alias: "number", unique: [true, "taken"] },
      code: { type: String, unique: true, sparse: true },
      user: { type: String, index: "hashed" },
      rank: { type: Number, index: -1 },
      seen: { type: Date, expires: "2h" },
      tags: { type: [String], index: true },
      place: { type: [Number], index: "2dsphere" },
      name: { first: { type: String, index: { collation: CASELESS } } },
      title: String,
      body: String,
      address,
      lines: [line],
      notes: [note],
      extra: Schema.Types.Mixed,
    },
    { timestamps: { createdAt: "made" } },
  );
  const owner = new Types.ObjectId("65ece9f00000000000000000");
  schema.index({ number: "desc", made: 1 }, { name: "recent", comment: "not an index option" });
  schema.index({ updatedAt: 1 }, { expires: "30d", partialFilterExpression: { owner } });
  schema.index({ title: "text", body: "text" }, { weights: { title: 5 } });
  schema.index({ "extra.$**": 1 }, { hidden: true });
  schema.path("lines").discriminator("Gift", new Schema({ to: { type: String, index: true } }));
  return connection.model("Order", schema);
}

function events({ Schema }, connection) {
  const base = new Schema(
    { at: { type: Date, index: true }, a: Number, b: Number },
    { discriminatorKey: "kind" },
  );
  base.index({ a: 1, b: 1 });
  const Event = connection.model("Event", base);
  const click = new Schema({ url: String, x: Number }).index({ url: 1 });
  click.index({ b: 1, a: 1 }, { partialFilterExpression: { x: { $gt: 0 } } });
  const visit = new Schema({ page: String }).index({ page: 1 }, { unique: true });
  return [Event, Event.discriminator("Click", click), Event.discriminator("Visit", visit, "v")];
}

function models(mongoose, connection) {
  const model = (name, ...schema) => connection.model(name, new mongoose.Schema(...schema));
  const indexed = { name: { type: String, index: true } };
  return [
    orders(mongoose, connection),
    ...events(mongoose, connection),
    model("Person", indexed, { collation: CASELESS }),
    model("Manual", indexed, { autoIndex: false }),
  ];
}

const steps = async (connection, model) =>
  (await kw.diff(connection, model)).steps.map((step) => step.description);

for (const mongoose of MONGOOSES) {
  const { Schema } = mongoose;

  describe(`Mongoose ${mongoose.version}`, () => {
    test("the diff is empty after Mongoose's own syncIndexes", async () => {
      const connection = open(mongoose);
      const all = models(mongoose, connection);
      const model = kw.Model.fromOrm(...all);
      const counts = model.names.map((name) => [name, model.collection(name).indexes.length]);
      assert.deepEqual(Object.fromEntries(counts), {
        orders: 16,
        events: 5,
        people: 1,
        manuals: 1,
      });
      await Promise.all(all.map((each) => each.init()));
      await connection.syncIndexes();
      assert.deepEqual(await steps(connection, model), []);
    });

    test("after apply, Mongoose starts cleanly and has nothing to change", async () => {
      const connection = open(mongoose);
      const model = kw.Model.fromOrm(...models(mongoose, new mongoose.Mongoose().connection));
      await kw.apply(connection, model);
      for (const each of models(mongoose, connection)) await each.init();
      for (const each of Object.values(connection.models)) {
        const built = await each.listIndexes();
        assert.deepEqual([await each.syncIndexes(), await each.listIndexes()], [[], built]);
      }
      assert.deepEqual(await steps(connection, model), []);
    });

    test("a discriminator brings its whole family", () => {
      const [Event, Click] = events(mongoose, new mongoose.Mongoose().connection);
      assert.equal(kw.Model.fromOrm(Click).toToml(), kw.Model.fromOrm(Event).toToml());
    });

    test("an index on a discriminator's field is the one that Mongoose builds as it starts", async () => {
      const connection = open(mongoose);
      const Event = connection.model("Event", new Schema({}));
      const Click = Event.discriminator(
        "Click",
        new Schema({ url: { type: String, unique: true } }),
      );
      await Promise.all([Event.init(), Click.init()]);
      const model = kw.Model.fromOrm(Event);
      assert.deepEqual(model.collection("events").indexes[0].partialFilterExpression, {
        __t: "Click",
      });
      assert.deepEqual(await steps(connection, model), []);
    });

    test("a time series keeps the index that the server gave it", async () => {
      const connection = open(mongoose);
      const timeseries = { timeField: "at", metaField: "device" };
      const Reading = connection.model(
        "Reading",
        new Schema({ at: Date, device: String }, { timeseries }),
      );
      await Reading.init();
      await Reading.collection.createIndex({ device: 1, at: 1 });
      assert.deepEqual(await steps(connection, kw.Model.fromOrm(Reading)), []);
    });

    test("apply shards by the schema's shardKey, and Mongoose then saves", async () => {
      const connection = open(mongoose, { uri: URIS.sharded });
      const shardKey = { tenant: true, _id: "hashed" };
      const schema = () =>
        new Schema({ t: { type: String, alias: "tenant" } }, { shardKey }).index({
          t: 1,
          _id: "hashed",
        });
      const model = kw.Model.fromOrm(new mongoose.Mongoose().model("Ticket", schema()));
      assert.deepEqual(model.collection("tickets").shardKey, { t: 1, _id: "hashed" });
      assert.match(String(await kw.apply(connection, model)), /shard/);
      const Ticket = connection.model("Ticket", schema());
      await Ticket.init();
      await Ticket.create({ tenant: "a" });
      assert.deepEqual([await Ticket.syncIndexes(), await steps(connection, model)], [[], []]);
    });

    test("a schema declares a primary key and a time key", () => {
      const buyer = new Schema(
        { l: { type: String, alias: "last" }, first: String },
        { _id: false },
      );
      const keywise = {
        primaryKey: { path: "buyer", fields: ["last", "first"] },
        time: { field: "createdAt", skew: { ms: 1500 } },
      };
      const Sale = new mongoose.Mongoose().model(
        "Sale",
        new Schema({ buyer }, { keywise, timestamps: true }),
      );
      const { shardKey, time } = kw.Model.fromOrm(Sale).collection("sales");
      assert.deepEqual([shardKey, time.field, time.skewMs], [{ buyer: 1 }, "createdAt", 1500]);
      assert.match(kw.Model.fromOrm(Sale).toToml(), /fields = \["l", "first"\]/);
    });

    test("what is no model, or declares nonsense, is refused", () => {
      const declaring = (keywise) => () =>
        kw.Model.fromOrm(
          new mongoose.Mongoose().model("Odd", new Schema({ a: Date }, { keywise })),
        );
      assert.throws(() => kw.Model.fromOrm(), { code: "bad_argument" });
      assert.throws(() => kw.Model.fromOrm(new Schema({})), {
        code: "bad_argument",
        message: /Schema/,
      });
      assert.throws(declaring({ times: {} }), {
        code: "unknown_field",
        message: /^Odd: .*`times`/,
      });
      assert.throws(declaring({ time: { field: "b", skew: "1s" } }), { code: "unknown_field" });
      assert.throws(declaring({ time: "a" }), { code: "bad_model" });
    });
  });
}
