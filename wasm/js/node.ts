// The npm package: the API on the official driver, with that driver's BSON classes.

import { Readable } from "node:stream";
import type { ClientSession, Collection, Db, Document, FindCursor } from "mongodb";
import { BSON, MongoClient } from "mongodb";
import { badArgument } from "./error.js";
import { Detours, unreadableUri } from "./job/detours.js";
import { unlessTimedOut } from "./job/failure.js";
import type { Job, Place } from "./job/host.js";
import { clientOf, Sender, type Target } from "./job/send.js";
import { startOn } from "./system.js";

export * from "./api.js";
export * from "./gate/gate.js";

const READS = ["next", "tryNext", "hasNext", "toArray", "forEach", "explain"] as const;

async function run<T>(place: Place, start: () => Job<T>): Promise<T> {
  const job = start();
  const sender = new Sender(place.target as Target, place.session as ClientSession | undefined);
  const scratch = scratchClient(place);
  const detours = new Detours(clientOf(place.target as Target), scratch);
  try {
    let request = job.step({ settings: sender.settings() });
    while (request) {
      const outcome = await (detours.send(request) ?? sender.send(request));
      request = job.step(unlessTimedOut(request, outcome));
    }
    return job.result();
  } catch (error) {
    await detours.cleanUpAfter(job);
    throw error;
  } finally {
    await detours.close();
    if (typeof place.scratch === "string") await scratch?.close();
  }
}

function scratchClient({ scratch }: Place): MongoClient | undefined {
  if (scratch === undefined) return undefined;
  if (typeof scratch === "string") {
    try {
      return new MongoClient(scratch);
    } catch {
      throw unreadableUri();
    }
  }
  if ((scratch as Db | null)?.databaseName) return clientOf(scratch as Db);
  if (typeof (scratch as MongoClient | null)?.startSession === "function")
    return scratch as MongoClient;
  throw badArgument("expected a client, a database or a URI as the scratch server");
}

function find(place: Place, filter: Document, options: Document, check: Job<Document>) {
  let checked: Promise<Document> | undefined;
  const fittedOptions = (): Promise<Document> => {
    checked ??= run(place, () => check);
    return checked;
  };
  return guarded((place.target as Collection).find(filter, options), options, fittedOptions);
}

/** The driver's own cursor, each of whose reads waits for the check. So do those of its clones. */
function guarded(cursor: FindCursor, stated: Document, fittedOptions: () => Promise<Document>) {
  const fit = async (): Promise<void> => {
    const fitted = await fittedOptions();
    for (const name of ["hint", "min", "max"] as const) {
      if (fitted[name] && !(name in stated)) cursor[name](fitted[name]);
    }
  };
  let fitting: Promise<void> | undefined;
  const ready = (): Promise<void> => {
    fitting ??= fit();
    return fitting;
  };
  const clone = cursor.clone.bind(cursor);
  cursor.clone = () => guarded(clone(), stated, fittedOptions);
  for (const name of READS) {
    const read = cursor[name].bind(cursor) as (...args: unknown[]) => unknown;
    Object.assign(cursor, { [name]: (...args: unknown[]) => ready().then(() => read(...args)) });
  }
  const iterate = cursor[Symbol.asyncIterator].bind(cursor);
  cursor[Symbol.asyncIterator] = async function* () {
    await ready();
    yield* iterate();
  };
  // In early releases of driver 6, a stream reads through none of the methods above.
  const stream = cursor.stream.bind(cursor) as (...args: unknown[]) => Readable;
  async function* streamed(args: unknown[]) {
    await ready();
    yield* stream(...args);
  }
  cursor.stream = (...args) => Readable.from(streamed(args));
  return cursor;
}

async function* repeat<T>(place: Place, next: (last?: T) => Job<T | null>) {
  let last: T | undefined;
  while (true) {
    const item = await run(place, () => next(last));
    if (item === null) return;
    last = item;
    yield item;
  }
}

function asFound({ bsonOptions }: Target, rows: Uint8Array): Document[] {
  const { raw, enableUtf8Validation, ...options } = bsonOptions;
  const validation = { utf8: enableUtf8Validation !== false };
  const bytes = Buffer.from(rows.buffer, rows.byteOffset, rows.length);
  const documents: Document[] = [];
  for (let start = 0; start < bytes.length; ) {
    const row = bytes.subarray(start, start + bytes.readInt32LE(start));
    documents.push(raw ? row : BSON.deserialize(row, { ...options, validation }));
    start += row.length;
  }
  return documents;
}

startOn({
  ejson: BSON.EJSON,
  showsTables: false,
  nameOf(target: Partial<Collection & Db> | undefined, kind) {
    if (kind === "database") return target?.databaseName;
    return target?.collectionName && target.namespace;
  },
  ignoresUndefined: (target: Target) => target.bsonOptions.ignoreUndefined === true,
  run,
  find,
  repeat,
  asFound,
});
