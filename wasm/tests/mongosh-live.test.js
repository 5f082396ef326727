// Live calls in a real mongosh, with the shell's own settings, on a replica set.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import * as kw from "keywise";
import { allCaughtUp, whileLagging } from "./faults.js";
import { upTo } from "./reading.js";
import { REPLICA_URI, scratch } from "./servers.js";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const LOADED = [path("../../dist/keywise.mongosh.js"), path("shell-checks.mongosh.js")];

/** What the shell prints for this script, with `db` as its database. */
async function mongosh(db, script, query) {
  const uri = REPLICA_URI.replace("/?", `/${db.databaseName}?`) + query;
  const files = [...LOADED, path(`${script}.mongosh.js`)];
  const { stdout } = await promisify(execFile)("mongosh", ["--quiet", uri, ...files]);
  return stdout.trim();
}

/** The same, with each file loaded at the prompt, where the shell wraps its connections. */
async function atThePrompt(db, script) {
  const uri = REPLICA_URI.replace("/?", `/${db.databaseName}?`);
  const loads = [...LOADED, path(`${script}.mongosh.js`)].map(
    (file) => `load(${JSON.stringify(file)})`,
  );
  const running = promisify(execFile)("mongosh", ["--quiet", uri]);
  running.child.stdin.end(`${loads.join(" && ")}\n`);
  const { stdout } = await running;
  return stdout.replace(/^.*?> /gm, "").trim();
}

function row(n) {
  const at = new Date(1e12 + n * 1000);
  return { _id: kw.minId(at), at, n };
}

async function withTenRows() {
  const db = scratch(REPLICA_URI, { w: 1 });
  await db.collection("logs").insertMany(upTo(10).map(row));
  await allCaughtUp();
  return db;
}

for (const [script, query] of Object.entries({
  "as-found": "",
  "key-order": "",
  sessions: "",
  dropped: "&maxPoolSize=1&minHeartbeatFrequencyMS=10",
})) {
  test(`${script}.mongosh.js finds nothing wrong`, async () => {
    const db = await withTenRows();
    assert.equal(await mongosh(db, script, query), "");
  });
}

for (const script of ["members", "rehearse"]) {
  test(`${script}.mongosh.js finds nothing wrong at the prompt`, async () => {
    assert.equal(await atThePrompt(await withTenRows(), script), "true");
  });
}

test("settings.mongosh.js finds nothing wrong while the other members lag", async () => {
  const db = await withTenRows();
  await whileLagging(2, async () => {
    await db.collection("logs").insertMany(upTo(15).slice(10).map(row));
    assert.equal(await mongosh(db, "settings", "&w=1"), "");
  });
});
