// The npm package: the API on the official driver, with that driver's BSON classes.

import { setTimeout } from "node:timers/promises";
import { BSON, type Collection, type Db, type Document, type MongoClient } from "mongodb";
import { type Job, type Reply, type Request, refusal, statedConcern } from "./host.js";
import { startOn } from "./system.js";

export * from "./api.js";

type Target = Collection | Db;

/** Replies keep every value's type, so that none changes on its way through the core. */
const EXACT = { promoteValues: false, promoteLongs: false, useBigInt64: false, bsonRegExp: true };
const READS = ["next", "tryNext", "hasNext", "toArray", "forEach", "explain"] as const;

/** Driver 6 has the client on both kinds of target, and leaves it out of its types. */
function clientOf(target: Target): MongoClient {
  const { client, s } = target as unknown as { client?: MongoClient; s: { db: Db } };
  return client ?? clientOf(s.db);
}

async function send(target: Target, request: Request): Promise<Reply> {
  if (request.pause_ms) await setTimeout(request.pause_ms);
  const { readPreference, readConcern, writeConcern } = target;
  const db = clientOf(target).db(request.database, { readConcern });
  if ("pipeline" in request) {
    const options = { ...request.options, ...EXACT, readPreference };
    const cursor = db.collection(request.collection).aggregate(request.pipeline, options);
    return { documents: await cursor.toArray() };
  }
  if (!request.writes) {
    return { reply: await db.command(request.command, { ...EXACT, readPreference }) };
  }
  return { reply: await db.command({ ...request.command, ...statedConcern(writeConcern) }, EXACT) };
}

async function run<T>(target: Target, job: Job<T>): Promise<T> {
  let request = job.step();
  while (request) request = job.step(await send(target, request).catch(refusal));
  return job.result();
}

/** The driver's own cursor, each of whose reads waits for the check. */
function find(collection: Collection, filter: Document, options: Document, check: Job<Document>) {
  const cursor = collection.find(filter, options);
  let checked: Promise<void> | undefined;
  const ready = (): Promise<void> => {
    checked ??= run(collection, check).then((found) => {
      for (const name of ["hint", "min", "max"] as const) {
        if (found[name] && !(name in options)) cursor[name](found[name]);
      }
    });
    return checked;
  };
  for (const name of READS) {
    const read = cursor[name].bind(cursor) as (...args: unknown[]) => unknown;
    Object.assign(cursor, { [name]: (...args: unknown[]) => ready().then(() => read(...args)) });
  }
  const iterate = cursor[Symbol.asyncIterator].bind(cursor);
  cursor[Symbol.asyncIterator] = async function* () {
    await ready();
    yield* iterate();
  };
  return cursor;
}

startOn({
  ejson: BSON.EJSON,
  showsTables: false,
  nameOf(target: Partial<Collection & Db> | undefined, kind) {
    if (kind === "database") return target?.databaseName;
    return target?.collectionName && target.namespace;
  },
  run,
  find,
  async *repeat<T>(target: Target, next: (last?: T) => Job<T | null>) {
    for (let it = await run(target, next()); it; it = await run(target, next(it))) yield it;
  },
  asFound: (target: Target, document) =>
    BSON.deserialize(BSON.serialize(document), target.bsonOptions),
});
