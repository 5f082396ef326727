// The servers that `./dev test` starts.

import { after } from "node:test";
import { MongoClient } from "mongodb";

export const URIS = {
  standalone: process.env.KEYWISE_TEST_URI,
  sharded: process.env.KEYWISE_TEST_CLUSTER_URI,
};
/** Three members with fail points. Test files take turns on it. */
export const REPLICA_URI = process.env.KEYWISE_TEST_REPLICA_URI;
/** A standalone that asks for a login, with that of a root user. */
export const LOGIN_URI = process.env.KEYWISE_TEST_LOGIN_URI;
if (![...Object.values(URIS), REPLICA_URI, LOGIN_URI].every(Boolean)) {
  throw new Error("no servers: run these with ./dev test");
}

const clients = [];
const databases = [];

after(async () => {
  try {
    for (const db of databases) await db.dropDatabase();
  } finally {
    await Promise.all(clients.map((client) => client.close()));
  }
});

/** A client, which is closed when the file's tests end. */
export function connect(uri, options = {}) {
  // The driver otherwise waits half a second to look for a server again.
  const client = new MongoClient(uri, { minHeartbeatFrequencyMS: 10, ...options });
  clients.push(client);
  return client;
}

/** An empty database, which is dropped when the file's tests end. */
export function scratch(uri = URIS.standalone, options = {}) {
  const db = connect(uri, options).db(`test_${Math.random().toString(36).slice(2)}`);
  databases.push(db);
  return db;
}
