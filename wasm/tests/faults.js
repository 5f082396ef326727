// Makes the replica set lag, drop connections and change its primary.

import { setTimeout } from "node:timers/promises";
import { connect, REPLICA_URI } from "./servers.js";

const PATIENCE_MS = 60_000;
export const READS = [
  "aggregate",
  "buildInfo",
  "count",
  "explain",
  "find",
  "getMore",
  "hello",
  "listCollections",
  "listIndexes",
];

const admin = connect(REPLICA_URI).db("admin");
const members = new Map();

function member(host) {
  if (!members.has(host)) {
    members.set(host, connect(`mongodb://${host}`, { directConnection: true }).db("admin"));
  }
  return members.get(host);
}

export async function until(what, isSo) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await isSo())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await setTimeout(50);
  }
}

/** Runs `work` while this many secondaries fetch nothing from the primary. */
export async function whileLagging(count, work) {
  const { hosts, primary } = await admin.command({ hello: 1 });
  const secondaries = hosts.filter((host) => host !== primary).map(member);
  const stopped = secondaries.slice(0, count);
  const point = "stopReplProducer";
  try {
    const stop = (secondary) => secondary.command({ configureFailPoint: point, mode: "alwaysOn" });
    const before = await Promise.all(stopped.map(stop));
    // A fetch that is under way ends only when the primary has something to send.
    await admin.command({ appendOplogNote: 1, data: {}, writeConcern: { w: 1 } });
    for (const [at, secondary] of stopped.entries()) {
      const entered = { timesEntered: before[at].count + 1, maxTimeMS: PATIENCE_MS };
      await secondary.command({ waitForFailPoint: point, ...entered });
    }
    return await work();
  } finally {
    for (const secondary of stopped) {
      await secondary.command({ configureFailPoint: point, mode: "off" });
    }
    await allCaughtUp();
  }
}

/** Waits until every member has every write, and can show it to a `majority` read. */
export async function allCaughtUp() {
  await admin.command({ appendOplogNote: 1, data: {}, writeConcern: { w: 3 } });
  const { hosts, lastWrite } = await admin.command({ hello: 1 });
  for (const host of hosts) {
    await until(`${host} has caught up`, async () => {
      const reply = await member(host).command({ hello: 1 });
      return reply.lastWrite.majorityOpTime.ts.greaterThanOrEqual(lastWrite.opTime.ts);
    });
  }
}

/** Has a secondary take over, and resolves when it takes writes. */
export async function changePrimary() {
  const { hosts, primary } = await admin.command({ hello: 1 });
  const successor = member(hosts.find((host) => host !== primary));
  await until("another member is the primary", async () => {
    const { isWritablePrimary, secondary } = await successor.command({ hello: 1 });
    // A member that is behind loses the election, and stands again.
    if (secondary) await successor.command({ replSetStepUp: 1 }).catch(() => {});
    return isWritablePrimary;
  });
}

/** Runs `work` with `failCommand` set on the primary, and tells whether it struck. */
export async function whileFailing(mode, data, work) {
  const before = await admin.command({ configureFailPoint: "failCommand", mode, data });
  let after;
  try {
    await work();
  } finally {
    after = await admin.command({ configureFailPoint: "failCommand", mode: "off" });
  }
  return after.count > before.count;
}

/**
 * Runs `work`, and closes the connection of `db` at the command that follows `skip` of the named
 * ones. The client must have a pool of one. It tells whether there was such a command.
 *
 * A fail point that skips stays on for good, so it is aimed at the one connection that it closes.
 */
export async function whileDropping(db, failCommands, skip, work) {
  const { connectionId } = await db.command({ hello: 1 });
  const data = { failCommands, closeConnection: true, threadName: `conn${connectionId}` };
  return whileFailing({ skip }, data, work);
}
