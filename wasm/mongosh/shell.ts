// mongosh as a host. Its calls give promises here, so each is yielded to the loop in `loader.js`.

import type { Document } from "mongodb";
import type { Ejson } from "../js/codec.js";
import { type Job, type Reply, type Request, refusal, statedConcern } from "../js/host.js";
import type { Driver } from "../js/system.js";

/** A database, collection or cursor of the shell's, which publishes no types. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Shell = any;
export type Steps<T> = Generator<unknown, T, Shell>;
/** Runs steps to their end. The shell itself waits for what this returns. */
export type Wait = <T>(steps: Steps<T>) => Promise<T>;

declare const EJSON: Ejson;
declare function sleep(ms: number): unknown;

function* send(target: Shell, request: Request): Steps<Reply> {
  const database = target.getMongo().getDB(request.database);
  if (request.pause_ms) yield sleep(request.pause_ms);
  try {
    if ("pipeline" in request) {
      const collection = database.getCollection(request.collection);
      const cursor = yield collection.aggregate(request.pipeline, request.options);
      return { documents: yield cursor.toArray() };
    }
    const stated = request.writes ? statedConcern(target.getMongo().getWriteConcern()) : {};
    return { reply: yield database.runCommand({ ...request.command, ...stated }) };
  } catch (error) {
    return refusal(error as Error);
  }
}

function* run<T>(target: Shell, job: Job<T>): Steps<T> {
  let request = job.step();
  while (request) request = job.step(yield* send(target, request));
  return job.result();
}

function* find(
  collection: Shell,
  filter: Document,
  { projection, ...options }: Document,
  check: Job<Document>,
): Steps<Shell> {
  return yield collection.find(filter, projection, {
    ...(yield* run(collection, check)),
    ...options,
  });
}

/** Reads like a shell's cursor: with `for … of`, `forEach`, `toArray`, or `hasNext` and `next`. */
function repeat<T>(wait: Wait, target: Shell, start: (last?: T) => Job<T | null>) {
  let last: T | undefined;
  let ahead: T | null | undefined;
  function* hasNext(): Steps<boolean> {
    if (ahead === undefined) ahead = yield* run(target, start(last));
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
    run: (target, job) => wait(run(target, job)),
    find: (...query) => wait(find(...query)),
    repeat: (target, start) => repeat(wait, target, start),
    asFound: (_, document) => document,
  };
}
