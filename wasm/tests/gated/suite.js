// A project's tests, for either runner. `gate.test.js` runs them, and knows which must fail.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Gate } from "keywise";
import { MongoClient } from "mongodb";
import mongoose from "mongoose";
import { AWAITED, UNAWAITED } from "./senders.ts";

const { MONGODB_URI, DATABASE } = process.env;
const LABELLED = JSON.parse(readFileSync(new URL("../../../corpus/gate.json", import.meta.url)));
const monitored = () => new MongoClient(MONGODB_URI, { monitorCommands: true });

export async function define({ test, describe, concurrently, beforeEach, afterEach, afterAll }) {
  const [client, unwatched] = [monitored(), new MongoClient(MONGODB_URI)];
  const options = { monitorCommands: true, dbName: DATABASE };
  const connection = await mongoose.createConnection(MONGODB_URI, options).asPromise();
  const User = connection.model("User", new mongoose.Schema({ mail: String, city: String }));
  await User.init();
  const users = client.db(DATABASE).collection("users");
  await users.createIndex({ mail: 1 });
  afterAll(() => Promise.all([client.close(), unwatched.close(), connection.close()]));

  function gated(name, options, defineTests, group = describe) {
    group(name, () => {
      const gate = new Gate(options).watch(client).watch(connection);
      beforeEach(gate.start);
      afterEach(gate.finish);
      defineTests(gate);
    });
  }

  gated("labelled", {}, () => {
    const db = client.db(`${DATABASE}_labelled`);
    test("fills", async () => {
      for (const [name, indexes] of Object.entries(LABELLED.indexes)) {
        await db.command({ createIndexes: name, indexes });
        await db.collection(name).insertMany(LABELLED.documents[name]);
      }
    });
    for (const { name, command } of LABELLED.queries) test(name, () => db.command(command));
    test("drops", () => db.dropDatabase());
  });

  gated("lines", {}, () => {
    for (const [name, send] of Object.entries(AWAITED)) test(name, () => send({ users, User }));
    test("untraced", () => UNAWAITED.returned({ users }));
  });

  gated("traced lines", { trace: true }, () => {
    for (const [name, send] of Object.entries(UNAWAITED)) test(name, () => send({ users, User }));
  });

  gated("hooks", {}, () => {
    let cleanUps = 0;
    beforeEach(async () => {
      await users.findOne({ before: 1 });
    });
    afterEach(async () => {
      await users.deleteMany({ after: 1 });
      cleanUps++;
    });
    test("is not blamed for its hooks", () => User.findOne({ mail: "a" }).exec());
    test("fails between hooks", () => users.findOne({ city: 1 }));
    test("was cleaned up after", () => assert.equal(cleanUps, 2));
  });

  gated("allowing", {}, (gate) => {
    test("allows all", async () => {
      gate.allow();
      await users.findOne({ city: 1 });
    });
    test("allows one of two", async () => {
      gate.allow("{ city: ? }");
      await users.findOne({ city: 1 });
      await users.findOne({ zip: 1 });
    });
    test("skips itself", (context) => {
      gate.allow();
      context.skip();
    });
    test("is not allowed by the last", () => users.findOne({ city: 1 }));
  });

  gated("endings", {}, (gate) => {
    async function builtUnheard(name) {
      await unwatched.db(name).collection("users").createIndex({ zip: 1 });
      return (by) => by.db(name).collection("users");
    }
    test("drops its database", async () => {
      const on = await builtUnheard(`${DATABASE}_dropped`);
      await on(client).findOne({ zip: 1 });
      await client.db(`${DATABASE}_dropped`).dropDatabase();
    });
    test("builds the index too late", async () => {
      await users.findOne({ late: 1 });
      await users.createIndex({ late: 1 });
    });
    for (const field of ["zip", "city"]) {
      test(`closes its client after ${field}`, async () => {
        const [own, on] = [monitored(), await builtUnheard(DATABASE)];
        gate.watch(own);
        await on(own).findOne({ [field]: 1 });
        await own.close();
      });
    }
  });

  gated(
    "at once",
    {},
    () => {
      const [started, sent] = [Promise.withResolvers(), Promise.withResolvers()];
      test("sends beside another", async () => {
        await started.promise;
        await users.findOne({ city: 1 });
        sent.resolve();
      });
      test("runs beside another", async () => {
        started.resolve();
        await sent.promise;
      });
    },
    concurrently,
  );
}
