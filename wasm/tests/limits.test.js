// Past a limit the core must refuse. A panic or an overflow would be a trap, and end the module.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as kw from "keywise";

const people = kw.Model.parse(`version = 1
  collections.c.primary_key = { path = "k", fields = ["a", "b"], partition = ["a"] }`).c;

function nested(levels) {
  let filter = { a: 1 };
  for (let level = 0; level < levels / 2; level++) {
    filter = { [["$or", "$and", "$nor"][level % 3]]: [filter, { a: level }] };
  }
  return filter;
}

test("what a server takes is taken, and far deeper is refused", () => {
  for (const call of [
    (filter) => kw.parse(kw.toShell(filter)),
    kw.hashKey,
    (filter) => people.rewrite(filter),
    (filter) => new kw.TimeKey("at", { skew: "1s" }).rewrite(filter),
    (filter) => kw.predict([{ a: 1 }], filter, { sort: "a" }),
    (filter) => kw.hashParts("k", 2, { where: filter })[0].contains({ k: 1 }),
  ]) {
    assert.notEqual(call(nested(200)), undefined);
    for (const levels of [300, 100_000])
      assert.throws(() => call(nested(levels)), { code: "too_deep" });
  }
  assert.throws(() => kw.parse("[".repeat(1e6)), { code: "too_deep" });
  assert.throws(() => kw.Model.parse(`version = ${"[".repeat(1e6)}`), { code: "syntax" });
});

test("rewrites, lines and shapes have their limits", () => {
  const many = (make) => Array.from({ length: 100_001 }, (_, n) => make(n));
  const line = (n) => `{"op":"query","ns":"a.b","command":{"find":"b","filter":{"f${n}":1}}}`;
  for (const call of [
    () => people.rewrite({ k: { $in: many((n) => ({ a: n, b: n })) } }),
    () => new kw.Workload().add([Buffer.alloc(65 << 20, "x")]),
    () => new kw.Workload().add([Buffer.from(`${many(line).join("\n")}\n`)]),
  ]) {
    assert.throws(call, { code: "too_large" });
  }
});
