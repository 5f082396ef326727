// Sends a job's requests on the Node driver, through its own helpers where it has them.

import { setTimeout } from "node:timers/promises";
import type {
  AbstractCursor,
  ClientSession,
  Collection,
  Db,
  Document,
  MongoClient,
  ReadConcern,
} from "mongodb";
import { badArgument } from "../error.js";
import type { HostSettings } from "../wire.js";
import {
  type Failed,
  type Reply,
  type Request,
  Rows,
  statedConcern,
  statedPreference,
} from "./host.js";

export type Target = Collection | Db;

/** A command's reply keeps every value's type, so that none changes on its way to the core. */
const EXACT = {
  raw: false,
  promoteValues: false,
  promoteLongs: false,
  useBigInt64: false,
  bsonRegExp: true,
};
/** Rows stay bytes. Early releases of driver 6 must also be told where in a reply they are. */
const UNDECODED = { raw: true, documentsReturnedIn: "firstBatch" };
/** mongosh loads this file too, and cannot import the class. */
const LOCAL = { level: "local" } as ReadConcern;

/** Driver 6 has the client on both kinds of target, and leaves it out of its types. */
export function clientOf(target: Target): MongoClient {
  const { client, s } = target as unknown as { client?: MongoClient; s: { db: Db } };
  return client ?? clientOf(s.db);
}

export class Sender {
  readonly #target: Target;
  readonly #client: MongoClient;
  readonly #session?: ClientSession;
  readonly #maxTimeMS?: number;

  constructor(target: Target, session?: ClientSession, maxTimeMS?: number) {
    if (session && typeof session.inTransaction !== "function") {
      throw badArgument("expected a session of the MongoDB driver");
    }
    this.#target = target;
    this.#client = clientOf(target);
    this.#session = session ?? undefined;
    this.#maxTimeMS = maxTimeMS;
  }

  settings(): HostSettings {
    return {
      in_transaction: this.#session?.inTransaction() ?? false,
      in_snapshot: this.#session?.snapshotEnabled ?? false,
      read_concern: this.#target.readConcern?.level ?? null,
      retries_reads: this.#client.options.retryReads,
    };
  }

  async send(request: Request): Promise<Reply | Failed> {
    if (request.pauseMs) await setTimeout(request.pauseMs);
    const db = this.#database(request);
    const session = request.route.outsideSession ? undefined : this.#session;
    const reading = {
      ...UNDECODED,
      session,
      ...(this.#maxTimeMS && { maxTimeMS: this.#maxTimeMS }),
    };
    if ("pipeline" in request) {
      const options = { ...request.options, ...reading };
      return drain(db.collection(request.collection).aggregate(request.pipeline, options), request);
    }
    const cursor = openCursor(db, request.command, reading);
    if (cursor) return drain(cursor, request);
    const concern = request.writes ? statedConcern(request.command, this.#target.writeConcern) : {};
    const options = { ...EXACT, session, readPreference: db.readPreference };
    return db.command({ ...request.command, ...concern }, options).then(
      (reply) => ({ reply }),
      (error) => ({ error, wasRetried: false }),
    );
  }

  #database(request: Request): Db {
    const { readPreference, readConcern, timeoutMS } = this.#target;
    return this.#client.db(request.database, {
      readPreference: statedPreference(request) ?? readPreference,
      readConcern: request.route.local ? LOCAL : readConcern,
      ...(timeoutMS !== undefined && { timeoutMS }),
    });
  }
}

/** The cursor of the driver's helper for this command, if it is one that has a helper. */
function openCursor(db: Db, command: Document, options: Document): AbstractCursor | undefined {
  if ("find" in command) {
    const { find, filter, ...fields } = command;
    return db.collection(find).find(filter, { ...fields, ...options });
  }
  const listing = { ...options, ...command.cursor, readPreference: db.readPreference };
  if ("listIndexes" in command) return db.collection(command.listIndexes).listIndexes(listing);
  if ("listCollections" in command) {
    return db.listCollections(command.filter, { ...listing, nameOnly: command.nameOnly ?? false });
  }
  return undefined;
}

async function drain(cursor: AbstractCursor, request: Request): Promise<Reply | Failed> {
  const rows = new Rows(request);
  try {
    for await (const row of cursor) if (!rows.add(row)) break;
    return rows.toReply();
  } catch (error) {
    return rows.failed(error);
  }
}
