// Finds the application's line that sent a query.

import { createHook, executionAsyncResource } from "node:async_hooks";
import { sep } from "node:path";
import { fileURLToPath } from "node:url";

/** The driver and Mongoose alone fill the usual ten. */
const MOST_FRAMES = 100;
const HAS_PLACE = /^\s+at .*:\d+:\d+\)?$/;
const OF_A_LIBRARY = /[\\/]node_modules[\\/]|[( ]node:|[\\/]keywise\.[cm]js[:?]/;
const OF_A_HOOK = /TestHook\.\w+ \(node:internal/;

export interface Sender {
  /** The application's lines of the stack, innermost first. */
  frames: string[];
  /** Whether a hook of `node:test` waits for the query. */
  isHook: boolean;
}

function stack(): string[] {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = MOST_FRAMES;
  const error = new Error();
  Error.stackTraceLimit = limit;
  return String(error.stack).split("\n");
}

function isApplications(frame: string): boolean {
  return HAS_PLACE.test(frame) && !OF_A_LIBRARY.test(frame);
}

/** For each promise or other resource, the application's lines that set its work going. */
const origins = new WeakMap<object, string[]>();

/**
 * V8's stack holds only the functions that `await` a query. This finds the line behind a stream, a
 * `then` or a promise that is just returned, at the price of a stack for every promise.
 */
export function tracer() {
  return createHook({
    init(_id, _type, _trigger, resource) {
      const calling = stack().filter((it) => !/^\s+at async /.test(it) && isApplications(it));
      const origin = calling.length > 0 ? calling : origins.get(executionAsyncResource());
      if (origin) origins.set(resource, origin);
    },
  });
}

/** It must be called within the driver's event. */
export function sender(): Sender {
  const awaiting = stack();
  const origin = origins.get(executionAsyncResource()) ?? [];
  const places = new Set(origin.map(placeOf));
  const outer = awaiting.filter((frame) => isApplications(frame) && !places.has(placeOf(frame)));
  return { frames: [...origin, ...outer], isHook: awaiting.some((it) => OF_A_HOOK.test(it)) };
}

/** A frame's `file:line`, with a path from the current folder where it is inside that. */
export function placeOf(frame: string): string {
  const place = frame.replace(/^\s+at (async )?([^(/\\]* \()?/, "").replace(/:\d+\)?$/, "");
  const path = place.startsWith("file:") ? fileURLToPath(place) : place;
  const here = process.cwd() + sep;
  return path.startsWith(here) ? path.slice(here.length) : path;
}
