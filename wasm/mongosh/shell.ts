// mongosh as a host. Its calls give promises here, so each is yielded to the loop in `loader.js`.

import type { Document, MongoClient } from "mongodb";
import type { Ejson } from "../js/codec.js";
import { core } from "../js/core.js";
import { badArgument } from "../js/error.js";
import { Detours, unreadableUri } from "../js/job/detours.js";
import { unlessTimedOut } from "../js/job/failure.js";
import type { Job, Place } from "../js/job/host.js";
import type { Driver } from "../js/system.js";
import {
  clientOptions,
  databaseOf,
  driverClient,
  type Shell,
  type Steps,
  send,
  settingsOf,
} from "./send.js";

/** Runs steps to their end. The shell itself waits for what this returns. */
export type Wait = <T>(steps: Steps<T>) => Promise<T>;

declare const EJSON: Ejson;
declare function Mongo(uri: string): Shell;

/** Marks a promise of our own as one of those that the shell waits for. */
function awaited<T>(promise: Promise<T>): Promise<T> {
  return Object.defineProperty(promise, Symbol.for("@@mongosh.syntheticPromise"), { value: true });
}

function* run<T>(place: Place, start: () => Job<T>): Steps<T> {
  const job = start();
  const db = databaseOf(place);
  if (typeof place.scratch !== "string") {
    const scratch = place.scratch === undefined ? undefined : scratchClient(place.scratch);
    return yield* converse(job, db, scratch);
  }
  const opened = yield* open(place.scratch);
  try {
    return yield* converse(job, db, scratchClient(opened));
  } finally {
    yield opened.close();
  }
}

function* converse<T>(job: Job<T>, db: Shell, scratch: MongoClient | undefined): Steps<T> {
  const detours = new Detours(driverClient(db.getMongo()), scratch);
  try {
    let request = job.step({ settings: settingsOf(db) });
    while (request) {
      const detour = detours.send(request);
      const outcome = detour ? yield awaited(detour) : yield* send(db, request);
      request = job.step(unlessTimedOut(request, outcome));
    }
    return job.result();
  } catch (error) {
    yield awaited(detours.cleanUpAfter(job));
    throw error;
  } finally {
    yield awaited(detours.close());
  }
}

function* open(uri: string): Steps<Shell> {
  // The shell would take other text as the name of a database on this machine's own server.
  if (!/^mongodb(\+srv)?:\/\//.test(uri)) throw unreadableUri();
  try {
    return yield Mongo(uri);
  } catch (error) {
    throw /Parse|InvalidInput|TypeError|URIError/.test((error as Error).name)
      ? unreadableUri()
      : error;
  }
}

function scratchClient(scratch: Shell): MongoClient {
  const mongo = typeof scratch?.getSiblingDB === "function" ? scratch.getMongo() : scratch;
  const client = typeof mongo?.getDBNames === "function" ? driverClient(mongo) : undefined;
  if (!client) throw badArgument("expected a Mongo, a database or a URI as the scratch server");
  return client;
}

function* find(
  place: Place,
  filter: Document,
  { projection, session: _, ...options }: Document,
  check: Job<Document>,
): Steps<Shell> {
  const collection = databaseOf(place).getCollection((place.target as Shell).getName());
  const fitted = yield* run(place, () => check);
  return yield collection.find(filter, projection, { ...fitted, ...options });
}

/** Reads like a shell's cursor: with `for … of`, `forEach`, `toArray`, or `hasNext` and `next`. */
function repeat<T>(wait: Wait, place: Place, start: (last?: T) => Job<T | null>) {
  let last: T | undefined;
  let ahead: T | null | undefined;
  function* hasNext(): Steps<boolean> {
    if (ahead === undefined) ahead = yield* run(place, () => start(last));
    return ahead !== null;
  }
  function* next(): Steps<T | null> {
    if (!(yield* hasNext())) return null;
    [last, ahead] = [ahead as T, undefined];
    return last;
  }
  function* each<R>(visit: (item: T) => unknown, result?: R): Steps<R | undefined> {
    for (let item = yield* next(); item !== null; item = yield* next()) yield visit(item);
    return result;
  }
  return {
    hasNext: () => wait(hasNext()),
    next: () => wait(next()),
    forEach: (visit: (item: T) => unknown) => wait(each(visit)),
    toArray: (all: T[] = []) => wait(each((item) => all.push(item), all)),
    [Symbol.for("@@mongosh.syntheticAsyncIterable")]: true,
    async *[Symbol.asyncIterator]() {
      while (await wait(hasNext())) yield (await wait(next())) as T;
    },
  };
}

export function driver(wait: Wait): Driver {
  return {
    ejson: EJSON,
    showsTables: true,
    // Any property of a shell's database or collection is a collection, so ask for functions.
    nameOf(target: Shell, kind) {
      if (typeof target?.getSiblingDB === "function") {
        return kind === "database" ? target.getName() : undefined;
      }
      const fits = kind === "collection" && typeof target?.getFullName === "function";
      return fits ? target.getFullName() : undefined;
    },
    run: (place, start) => wait(run(place, start)),
    find: (...query) => wait(find(...query)),
    repeat: (place, start) => repeat(wait, place, start),
    // The shell has no BSON decoder to lend.
    asFound: (_, rows) => core.call("value.decode_rows", { rows }, { asFound: true }),
    ignoresUndefined: (target: Shell) => clientOptions(target.getMongo()).ignoreUndefined === true,
  };
}
