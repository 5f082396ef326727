// What differs between Node and mongosh: the BSON classes, and how a server is reached.

import type { Document } from "mongodb";
import type { Ejson } from "../codec.js";
import type { Command, Operations, Pipeline } from "../wire.js";

export type Request = Command | Pipeline;

/** Rows are the server's own bytes, one document after another. */
export type Reply = Operations["job.step"]["request"];

/** A collection or database of the host's own, and the caller's session. */
export interface Place {
  target: unknown;
  session?: unknown;
  /** A rehearsal's other server: a client or database of the host's own, or a URI. */
  scratch?: unknown;
}

/** What the driver threw, and whether it had tried again itself. */
export interface Failed {
  error: Error & { code?: unknown };
  wasRetried: boolean;
}

/** A conversation with a server that ends in a `T`. */
export interface Job<T> {
  /**
   * Takes the settings, and then the reply to each request. It gives the next request, or null
   * when it is done. A driver's failure stands for a reply, and may be thrown again.
   */
  step(reply: Reply | Failed): Request | null;
  result(): T;
  /** The job that removes what this one has made on the scratch server so far, if anything. */
  cleaning(): Job<unknown> | undefined;
}

/**
 * The promises are Node's: mongosh waits for them itself, provided that they are handed on
 * untouched.
 */
export interface Host {
  ejson: Ejson;
  /** The BSON classes of the target's own driver, which in an ORM may be of another version. */
  ejsonOf?(target: unknown): Ejson;
  /** A copy of an ORM's query whose filter is rewritten as it is sent, or undefined for all else. */
  rewriting?(query: unknown, rewrite: (filter: Document) => Document): Document | undefined;
  /** Whether reports show as their tables, which suits a prompt and not a debugger. */
  showsTables: boolean;
  /** `db.coll` for a collection, `db` for a database, and undefined for the other or neither. */
  nameOf(target: unknown, kind: "collection" | "database"): string | undefined;
  run<T>(place: Place, start: () => Job<T>): Promise<T>;
  /** A cursor, with the options that `check` finds set before its first read. */
  find(place: Place, filter: Document, options: Document, check: Job<Document>): unknown;
  /** The results of one job after another, until one gives null. */
  repeat<T>(place: Place, next: (last?: T) => Job<T | null>): AsyncIterable<T>;
  /** Rows as the target's own `find` would return them. */
  asFound(target: unknown, rows: Uint8Array): Document[];
  /** Whether the target leaves a field out when it is `undefined`, and does not send null. */
  ignoresUndefined(target: unknown): boolean;
  readText(path: string): string;
  /** A file's bytes in chunks, unzipped if its name ends in `.gz`. */
  readChunks(path: string): Iterable<Uint8Array>;
}

/** What a cursor has given so far. */
export class Rows {
  readonly #raw: Uint8Array[] = [];
  #room: number;

  constructor({ route }: Request) {
    this.#room = route.enoughBytes ?? Number.POSITIVE_INFINITY;
  }

  /** Tells whether the job wants more. */
  add(row: Uint8Array): boolean {
    this.#raw.push(row);
    this.#room -= row.length;
    return this.#room >= 0;
  }

  toReply(): Reply {
    return { rows: Buffer.concat(this.#raw) };
  }

  /** A driver retries only the first batch of a helper. */
  failed(error: unknown): Failed {
    return { error: error as Error, wasRetried: this.#raw.length === 0 };
  }
}

/** The read preference that a request has in place of the caller's own, if it has one. */
export function statedPreference({ route }: Request): "primary" | "secondaryPreferred" | undefined {
  if (route.primary) return "primary";
  return route.secondary ? "secondaryPreferred" : undefined;
}

/** The `writeConcern` field for a command, which inherits none. It adds to the command's own. */
export function statedConcern(command: Document, inherited: Document = {}): Document {
  const { w, journal: j, wtimeoutMS: wtimeout } = inherited;
  const concern = Object.entries({ w, j, wtimeout }).filter(([, value]) => value !== undefined);
  if (concern.length === 0 || w === 0) return {};
  return { writeConcern: { ...command.writeConcern, ...Object.fromEntries(concern) } };
}
