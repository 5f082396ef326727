// Instants to and from the ids that begin with one.

import type { Binary, Document, ObjectId } from "mongodb";
import { core, named, withClock } from "./core.js";

/** A Date, or text such as `2024-03-10T09:00+09:00`, `yesterday` or `2h ago`. */
export type When = Date | string;
/** Text such as `5s`, or a number of milliseconds as `{ ms: 5000 }`. */
export type Length = string | { ms: number };

export interface IdOptions {
  kind?: "objectid" | "uuid7" | "ulid";
  /** How the id is stored. A UUIDv7 is binary and a ULID is text unless this says otherwise. */
  form?: "binary" | "text";
}

export interface TimeOptions extends IdOptions {
  /** What a time with no offset means: a name such as `Europe/Berlin`, or an offset. */
  tz?: string;
}

/** The least id of that second (ObjectId) or millisecond (UUIDv7, ULID). */
export function minId(when: When, options?: TimeOptions & { kind?: "objectid" }): ObjectId;
export function minId(when: When, options: TimeOptions): ObjectId | Binary | string;
export function minId(when: When, options: TimeOptions = {}): unknown {
  return core.call("time.min_id", { ...withClock(options), when });
}

/** The time in an ObjectId, UUIDv7 or ULID, given as a value or as text. */
export function idTime(id: unknown, options: Pick<IdOptions, "kind"> = {}): Date {
  return core.call("time.id_time", { ...named(options), id });
}

/** The condition on `_id` for ids made from `start` up to, but not at, `end`, rounded outward. */
export function idRange(
  start?: When | null,
  end?: When | null,
  options: TimeOptions = {},
): Document {
  return core.call("time.id_range", { ...withClock(options), start, end });
}
