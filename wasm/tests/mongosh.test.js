import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { URIS } from "./servers.js";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const HELPER = path("../../dist/keywise.mongosh.js");

function mongosh(args, input) {
  return execFileSync("mongosh", ["--quiet", ...args], { encoding: "utf8", input }).trim();
}

test("the shell under test calls no outside host", () => {
  const settings = ["forceDisableTelemetry", "updateURL", "snippetIndexSourceURLs"];
  const script = `JSON.stringify(${JSON.stringify(settings)}.map((name) => config.get(name)))`;
  assert.equal(mongosh(["--nodb", "--eval", script]), '[true,"",""]');
});

test("the corpus passes, with the shell's own classes", () => {
  const script = `load(${JSON.stringify(HELPER)});
    const id = keywise.minId("2013-06-21");
    JSON.stringify([
      require(${JSON.stringify(path("corpus.cjs"))})(keywise),
      id instanceof ObjectId, keywise.hashKey("a") instanceof Long, keywise.idTime(id) instanceof Date,
    ])`;
  assert.deepEqual(JSON.parse(mongosh(["--nodb", "--eval", script])), [[], true, true, true]);
});

for (const [topology, uri] of Object.entries(URIS)) {
  test(`the demo runs on a ${topology} server`, () => {
    const printed = mongosh([uri, HELPER, path("../../examples/demo.mongosh.js")]);
    assert.match(printed, /time: the same 60 rows from 6\d, not 5000/);
    assert.match(printed, /partition: the same 5000 rows from 5000, not 50000/);
    assert.match(printed, /model: the same 1 rows from 1, not 5000/);
  });
}
