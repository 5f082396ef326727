// mongosh as a host. Its calls give promises here, so each is yielded to the loop in `loader.js`.

import type { Document } from "mongodb";
import type { Ejson } from "../js/codec.js";
import { core } from "../js/core.js";
import { unlessTimedOut } from "../js/job/failure.js";
import type { Job, Place } from "../js/job/host.js";
import type { Driver } from "../js/system.js";
import { clientOptions, databaseOf, type Shell, type Steps, send, settingsOf } from "./send.js";

/** Runs steps to their end. The shell itself waits for what this returns. */
export type Wait = <T>(steps: Steps<T>) => Promise<T>;

declare const EJSON: Ejson;

function* run<T>(place: Place, start: () => Job<T>): Steps<T> {
  const job = start();
  const db = databaseOf(place);
  let request = job.step({ settings: settingsOf(db) });
  while (request) request = job.step(unlessTimedOut(request, yield* send(db, request)));
  return job.result();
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
