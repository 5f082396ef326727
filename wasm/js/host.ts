// What differs between Node and mongosh: the BSON classes, and how a server is reached.

import type { Document } from "mongodb";
import type { Ejson } from "./codec.js";

/** A command, or a pipeline whose cursor the host drains. */
export type Request = { database: string; pause_ms?: number } & (
  | { command: Document; writes: boolean }
  | { collection: string; pipeline: Document[]; options: Document }
);

export type Reply =
  { reply: Document } | { documents: Document[] } | { code: number; message: string };

/** A conversation with a server that ends in a `T`. */
export interface Job<T> {
  /** Takes the reply to the last request, and gives the next, or null when it is done. */
  step(reply?: Reply): Request | null;
  result(): T;
}

/**
 * `target` is the host's own collection or database. The promises are Node's: mongosh waits for
 * them itself, provided that they are handed on untouched.
 */
export interface Host {
  ejson: Ejson;
  /** Whether reports show as their tables, which suits a prompt and not a debugger. */
  showsTables: boolean;
  /** `db.coll` for a collection, `db` for a database, and undefined for the other or neither. */
  nameOf(target: unknown, kind: "collection" | "database"): string | undefined;
  run<T>(target: unknown, job: Job<T>): Promise<T>;
  /** A cursor, with the options that `check` finds set before its first read. */
  find(target: unknown, filter: Document, options: Document, check: Job<Document>): unknown;
  /** The results of one job after another, until one gives null. */
  repeat<T>(target: unknown, next: (last?: T) => Job<T | null>): AsyncIterable<T>;
  /** A stored document as the target's own `find` would return it. */
  asFound(target: unknown, document: Document): Document;
  readText(path: string): string;
  /** A file's bytes in chunks, unzipped if its name ends in `.gz`. */
  readChunks(path: string): Iterable<Uint8Array>;
}

/** A refusal goes back into the job. A network failure stays the driver's exception. */
export function refusal(error: Error & { code?: unknown }): Reply {
  if (!["MongoServerError", "MongoWriteConcernError"].includes(error.name)) throw error;
  return { code: Number(error.code), message: error.message };
}

/** The `writeConcern` field for a command, which inherits none. */
export function statedConcern({ w, journal: j, wtimeoutMS: wtimeout }: Document = {}): Document {
  const concern = Object.entries({ w, j, wtimeout }).filter(([, value]) => value !== undefined);
  return concern.length > 0 && w !== 0 ? { writeConcern: Object.fromEntries(concern) } : {};
}
