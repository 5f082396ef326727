// Handles on the Rust core, and the host that they were started with.

import { Handle, initSync } from "keywise:native";
import { type Decoding, decode, type Encoding, encode, tag } from "./codec.js";
import { badArgument, type Failure, KeywiseError } from "./error.js";
import type { Host } from "./host.js";

export type Arguments = Record<string, unknown>;

/** An object in the core, on which operations are called by name. */
export class Core {
  readonly #handle: Handle;

  constructor(handle: unknown) {
    this.#handle = handle as Handle;
  }

  call<T>(operation: string, args: Arguments = {}, options: Encoding & Decoding = {}): T {
    const answer = this.#handle.call(operation, encode(args, host.ejson, options));
    if (typeof answer !== "string") return new Core(answer) as T;
    const envelope = decode(answer, host.ejson, options) as { ok: T } | { error: Failure };
    if ("error" in envelope) throw new KeywiseError(envelope.error);
    return envelope.ok;
  }

  /** Gives a workload the next bytes of a file. On false, stop: `end_file` has the error. */
  feed(chunk: Uint8Array): boolean {
    return this.#handle.feed(chunk);
  }

  /** Frees the object now, without waiting for the garbage collector. */
  free(): void {
    this.#handle.free();
  }
}

export let host: Host;
export let core: Core;

export function start(withHost: Host, wasm: Uint8Array): void {
  initSync({ module: wasm });
  host = withHost;
  core = new Core(new Handle());
}

/** An options object as the core spells it. The core refuses an option that it does not know. */
export function named(options: object): Arguments {
  if (tag(options) !== "Object") throw badArgument(`expected options, found a ${tag(options)}`);
  const snake = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [snake(name), value]));
}
