// Values as the server orders, hashes and prints them.

import type { Document, Long } from "mongodb";
import { core } from "./core.js";

/** A sort or key pattern: an object, a Map, a list of pairs, or names where `-age` descends. */
export type Keys = string | Document | readonly (string | readonly [string, unknown])[];

/** -1, 0 or 1, in the server's order of BSON values. */
export function compare(a: unknown, b: unknown): number {
  return core.call("value.compare", { a, b });
}

/** The key that a hashed index stores for the value. */
export function hashKey(value: unknown): Long {
  return hashKeys([value])[0] as Long;
}

/** `hashKey` of each value, in one call. */
export function hashKeys(values: Iterable<unknown>): Long[] {
  return core.call("value.hash_keys", { values: [...values] });
}

/** The value in Extended JSON or in text pasted from a shell. Nothing is evaluated. */
export function parse(text: string): unknown {
  return core.call("value.parse", { text });
}

/** The value as text that pastes into mongosh. */
export function toShell(value: unknown): string {
  return core.call("value.print", { value });
}
