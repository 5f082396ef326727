// What Node and mongosh both take from Node's standard library.

import wasm from "keywise:wasm";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { start } from "./core.js";
import type { Host } from "./host.js";

const files = {
  readText: (path: string) => new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)),
};

/** The part of a host that talks to a server. */
export type Driver = Omit<Host, keyof typeof files>;

export function startOn(driver: Driver): void {
  start({ ...driver, ...files }, gunzipSync(wasm));
}
