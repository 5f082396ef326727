// The servers that `./dev test` starts.

import { after } from "node:test";
import { MongoClient } from "mongodb";

export const URIS = {
  standalone: process.env.KEYWISE_TEST_URI,
  sharded: process.env.KEYWISE_TEST_CLUSTER_URI,
};
if (!URIS.standalone || !URIS.sharded) throw new Error("no servers: run these with ./dev test");

/** An empty database, which is dropped when the file's tests end. */
export function scratch(uri = URIS.standalone) {
  const client = new MongoClient(uri);
  const db = client.db(`test_${Math.random().toString(36).slice(2)}`);
  after(() => db.dropDatabase().finally(() => client.close()));
  return db;
}
