// The gate's own client. Nobody hears its reads, and they go on when a test closes its client.

import { MongoClient } from "mongodb";
import { connectionOptions } from "../job/member.js";

/** Under the ten seconds that Vitest gives a hook, so that the cause is what gets reported. */
const WAIT_MS = 5000;

function twinOf(client: MongoClient): MongoClient {
  const { hosts, replicaSet, directConnection, loadBalanced } = client.options;
  const addresses = hosts.map((it) => (it.socketPath ? encodeURIComponent(it.socketPath) : it));
  return new MongoClient(`mongodb://${addresses.join(",")}/?loadBalanced=${!!loadBalanced}`, {
    ...connectionOptions(client),
    ...(replicaSet && { replicaSet }),
    directConnection,
    serverSelectionTimeoutMS: WAIT_MS,
    connectTimeoutMS: WAIT_MS,
    socketTimeoutMS: WAIT_MS,
  });
}

/** It connects when it is first needed, and closes after the watched client, so a run can end. */
export class Twin {
  readonly #watched: MongoClient;
  #client: MongoClient | undefined;
  #users = 0;
  #isOrphan = false;

  constructor(watched: MongoClient) {
    this.#watched = watched;
    watched.on("topologyOpening", () => {
      this.#isOrphan = false;
    });
    watched.on("topologyClosed", () => {
      this.#isOrphan = true;
      this.#closeIfIdle();
    });
  }

  /** `read` is called at once. */
  async use<T>(read: (client: MongoClient) => Promise<T>): Promise<T> {
    this.#client ??= twinOf(this.#watched);
    this.#users++;
    try {
      return await read(this.#client);
    } finally {
      this.#users--;
      this.#closeIfIdle();
    }
  }

  #closeIfIdle(): void {
    if (!this.#isOrphan || this.#users > 0) return;
    // Its reads are done, so no verdict depends on how it closes.
    this.#client?.close().catch(() => {});
    this.#client = undefined;
  }
}
