import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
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

test("the helper is small, and its help names every call", () => {
  // It is to load in under half a second, and a megabyte takes the shell about an eighth of one.
  assert.ok(statSync(HELPER).size < 3_000_000);
  const script = "Object.keys(keywise).filter((name) => !keywise.help().includes(name)).join()";
  const unnamed = mongosh(["--nodb", "--eval", `load(${JSON.stringify(HELPER)}); ${script}`]);
  assert.equal(unnamed, "CollectionModel,KeywiseError,help");
});

for (const [topology, uri] of Object.entries(URIS)) {
  test(`every call works without await on a ${topology} server`, () => {
    assert.equal(mongosh([uri, HELPER, path("every-call.mongosh.js")]), "all calls agree");
  });

  test(`results print as tables at the prompt of a ${topology} server`, () => {
    const typed = [
      `load(${JSON.stringify(HELPER)})`,
      "void db.c.insertMany(Array.from({ length: 10 }, (_, n) => ({ n })))",
      "parts = keywise.split(db.c, 2)",
      "parts.sizes",
      "keywise.why(db.c.find({ n: 1 }))",
      "JSON.stringify(keywise.predict([], { a: 1 }).scan)",
      "keywise.split(db.c, 0)",
      "keywise.help()",
      "void db.dropDatabase()",
    ];
    const printed = mongosh([`${uri}/test_prompt`], `${typed.join("\n")}\n`);
    const shown = [
      /5 {2}█/,
      /\[ 5, 5 \]/,
      /COLLSCAN filter/,
      /"collection"/,
      /KeywiseError/,
      /Shortcuts\n/,
    ];
    for (const pattern of shown) assert.match(printed, pattern);
  });

  test(`the demo runs on a ${topology} server`, () => {
    const printed = mongosh([uri, HELPER, path("../../examples/demo.mongosh.js")]);
    assert.match(printed, /time: the same 60 rows from 6\d, not 5000/);
    assert.match(printed, /partition: the same 5000 rows from 5000, not 50000/);
    assert.match(printed, /model: the same 1 rows from 1, not 5000/);
  });
}
