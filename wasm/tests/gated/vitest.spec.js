import { afterAll, afterEach, beforeEach, describe, test as plain } from "vitest";
import { define } from "./suite.js";

// With a fixture, Vitest is strict about the parameters of each hook.
const test = plain.extend({ unused: 1 });
const concurrently = describe.concurrent;
await define({
  test: (name, body) => test(name, ({ skip }) => body({ skip })),
  describe,
  concurrently,
  beforeEach,
  afterEach,
  afterAll,
});
