import { after, afterEach, beforeEach, describe, test } from "node:test";
import { define } from "./suite.js";

const concurrently = (name, body) => describe(name, { concurrency: true }, body);
// The suite's own groups start only when all of them are defined.
describe("suite", () =>
  define({ test, describe, concurrently, beforeEach, afterEach, afterAll: after }));
