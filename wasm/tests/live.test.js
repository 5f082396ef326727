// Every live call, under each condition that it meets in production.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";
import { allCaughtUp, READS, whileDropping, whileLagging } from "./faults.js";
import { LIVE_CALLS, OFFLINE_CALLS, seed, unseenRows } from "./live-calls.js";
import { connect, LOGIN_URI, REPLICA_URI, scratch, URIS } from "./servers.js";

const home = scratch(REPLICA_URI, { w: 1 });
await seed(home);
await allCaughtUp();

const reopened = (options) => connect(REPLICA_URI, options).db(home.databaseName);

/** Runs `check` for each call, as a test of its own. */
async function eachCall(context, check) {
  for (const entry of LIVE_CALLS) {
    await context.test(`${entry.call} ${entry.variant ?? ""}`.trim(), () => check(entry));
  }
}

async function givesExpected(entry, db, options = {}, owner = home) {
  await entry.reset?.(owner);
  assert.deepEqual(await entry.run(db, options), entry.expected);
}

function methodsOf(holder) {
  const properties = Object.entries(Object.getOwnPropertyDescriptors(holder));
  const methods = properties.filter(([, { value }]) => typeof value === "function");
  return methods.map(([name]) => name).filter((name) => name !== "constructor");
}

test("every public call is in the table, or is known to need no server", () => {
  const exported = Object.entries(kw).flatMap(([name, value]) => {
    if (!/^[A-Z]/.test(name)) return [name];
    const holders = value.prototype ? [value, value.prototype] : [value];
    return holders.flatMap(methodsOf).map((method) => `${name}.${method}`);
  });
  const offline = Object.entries(OFFLINE_CALLS).flatMap(([owner, text]) => {
    const names = text.match(/\w+/g) ?? [];
    return owner === "functions" ? names : names.map((name) => `${owner}.${name}`);
  });
  const live = new Set(LIVE_CALLS.map((entry) => entry.call));
  assert.deepEqual(exported.sort(), [...offline, ...live].sort());
});

test("with the strict Stable API", async (context) => {
  const db = reopened({ serverApi: { version: "1", strict: true, deprecationErrors: true } });
  await eachCall(context, (entry) => givesExpected(entry, db));
});

test("with a connection dropped at each read in turn", async (context) => {
  const db = reopened({ maxPoolSize: 1 });
  await eachCall(context, async (entry) => {
    let skip = 0;
    while (await whileDropping(db, READS, skip, () => givesExpected(entry, db))) skip++;
    assert.ok(skip > 0, "no read was dropped");
  });
});

test("with `majority`, while the other members lag", async (context) => {
  const db = reopened({ readConcernLevel: "majority", w: 1 });
  await whileLagging(2, async () => {
    const { insertedIds } = await home.collection("logs").insertMany(unseenRows());
    try {
      await eachCall(context, (entry) => givesExpected(entry, db));
    } finally {
      await home.collection("logs").deleteMany({ _id: { $in: Object.values(insertedIds) } });
    }
  });
});

test("in a session, which every command carries", async (context) => {
  const client = connect(REPLICA_URI, { monitorCommands: true });
  const db = client.db(home.databaseName);
  const sessions = new Set();
  client.on("commandStarted", ({ command }) => sessions.add(String(command.lsid?.id)));
  await eachCall(context, (entry) =>
    client.withSession(async (session) => {
      sessions.clear();
      await givesExpected(entry, db, { session });
      assert.deepEqual([...sessions], [String(session.id.id)]);
    }),
  );
});

/** Checks a call in a session that sees the data of one moment, and then rows are added. */
async function readsOneMoment(entry, db, session) {
  await db.collection("logs").findOne({}, { session });
  const { insertedIds } = await home.collection("logs").insertMany(unseenRows());
  try {
    if (entry.reset) await assert.rejects(entry.run(db, { session }), { code: "in_transaction" });
    else await givesExpected(entry, db, { session });
  } finally {
    await home.collection("logs").deleteMany({ _id: { $in: Object.values(insertedIds) } });
    await allCaughtUp();
  }
}

test("in a transaction, which can then commit", async (context) => {
  const client = connect(REPLICA_URI, { readConcernLevel: "majority" });
  await eachCall(context, (entry) =>
    client.withSession(async (session) => {
      session.startTransaction();
      await readsOneMoment(entry, client.db(home.databaseName), session);
      await session.commitTransaction();
    }),
  );
});

test("in a snapshot session", async (context) => {
  const client = connect(REPLICA_URI);
  await eachCall(context, (entry) =>
    client.withSession({ snapshot: true }, (session) =>
      readsOneMoment(entry, client.db(home.databaseName), session),
    ),
  );
});

test("as a user with only the roles that it needs", async (context) => {
  const owner = scratch(LOGIN_URI);
  await seed(owner);
  const logins = new Map();
  for (const { roles = ["read"] } of LIVE_CALLS) {
    const username = roles.join("_");
    if (logins.has(username)) continue;
    await owner.command({ createUser: username, pwd: "secret", roles });
    const uri = `mongodb://${username}:secret@${new URL(LOGIN_URI).host}/${owner.databaseName}`;
    logins.set(username, connect(uri).db());
  }
  await eachCall(context, (entry) => {
    const { roles = ["read"] } = entry;
    return givesExpected(entry, logins.get(roles.join("_")), {}, owner);
  });
  await assert.rejects(kw.Workload.fromProfiler(logins.get("read")), { hint: /dbAdmin/ });
  await owner.command({ dropAllUsersFromDatabase: 1 });
});

test("with a client that decodes in its own way", async (context) => {
  const owner = scratch(URIS.standalone);
  await seed(owner);
  const options = { useBigInt64: true, bsonRegExp: true, promoteBuffers: true };
  const db = connect(URIS.standalone, options).db(owner.databaseName);
  await eachCall(context, (entry) => givesExpected(entry, db, {}, owner));
});
