// Sends a job's requests through the shell's own `find` and `aggregate`, or as commands.
//
// `getIndexes` cannot be used: it decodes its reply, which reorders keys such as "2024".

import type { Document, MongoClient } from "mongodb";
import { badArgument, KeywiseError } from "../js/error.js";
import {
  type Failed,
  type Place,
  type Reply,
  type Request,
  Rows,
  statedConcern,
  statedPreference,
} from "../js/job/host.js";
import type { HostSettings } from "../js/wire.js";

/** A database, collection or cursor of the shell's, which publishes no types. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Shell = any;
export type Steps<T> = Generator<unknown, T, Shell>;

declare function sleep(ms: number): unknown;

/** The target's database, in the caller's session. One that a session made carries it already. */
export function databaseOf({ target, session }: { target: Shell; session?: Shell } & Place): Shell {
  const db = typeof target.getSiblingDB === "function" ? target : target.getDB();
  if (!session) return db;
  if (typeof session.getDatabase !== "function") throw badArgument("expected a session");
  return session.getDatabase(db.getName());
}

/** The shell has no public way to give its driver's client, or to tell of a transaction. */
export function driverClient(mongo: Shell): MongoClient | undefined {
  // At the prompt the provider is in a wrapper, which has its methods and none of its fields.
  return mongo._serviceProvider?.getRawClient?.();
}

export function clientOptions(mongo: Shell): Document {
  return driverClient(mongo)?.options ?? {};
}

export function settingsOf(db: Shell): HostSettings {
  const session = db._session?._session;
  return {
    in_transaction: session?.inTransaction?.() === true,
    in_snapshot: session?.snapshotEnabled === true,
    read_concern: db.getMongo().getReadConcern() ?? null,
    retries_reads: clientOptions(db.getMongo()).retryReads !== false,
  };
}

export function* send(home: Shell, request: Request): Steps<Reply | Failed> {
  if (request.pauseMs) yield sleep(request.pauseMs);
  const mongo = home.getMongo();
  const name = request.database;
  const db = request.route.outsideSession ? mongo.getDB(name) : home.getSiblingDB(name);
  const stated = statedPreference(request);
  const readPreference = stated ?? mongo.getReadPref();
  if ("command" in request && !("find" in request.command)) {
    const concern = request.writes ? statedConcern(request.command, mongo.getWriteConcern()) : {};
    return yield* command(db, { ...request.command, ...concern }, { readPreference });
  }
  const options = {
    raw: true,
    ...(stated && { readPreference }),
    ...(request.route.local && { readConcern: { level: "local" } }),
  };
  const rows = new Rows(request);
  try {
    const cursor = yield openCursor(db, request, options);
    yield* drain(cursor, rows);
    return rows.toReply();
  } catch (error) {
    return rows.failed(error);
  }
}

function openCursor(db: Shell, request: Request, options: Document): Shell {
  if ("pipeline" in request) {
    const collection = db.getCollection(request.collection);
    return collection.aggregate(request.pipeline, { ...request.options, ...options });
  }
  const { find, filter, projection, ...fields } = request.command;
  return db.getCollection(find).find(filter, projection, { ...fields, ...options });
}

function* drain(cursor: Shell, rows: Rows): Steps<void> {
  while (yield cursor.hasNext()) {
    if (!rows.add(yield cursor.next())) return yield cursor.close();
  }
}

function* command(db: Shell, command: Document, options: Document): Steps<Reply | Failed> {
  let reply: Document;
  try {
    reply = yield db.runCommand(command, { ...options, fieldsAsRaw: { firstBatch: true } });
  } catch (error) {
    return { error: error as Error, wasRetried: false };
  }
  if (!reply.cursor) return { reply };
  if (String(reply.cursor.id) !== "0") {
    throw new KeywiseError({
      code: "too_large",
      message: "the catalogue does not fit in one reply",
    });
  }
  return { rows: Buffer.concat(reply.cursor.firstBatch) };
}
