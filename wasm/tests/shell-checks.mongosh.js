// What the scripts for a real mongosh share. Load it after keywise and before one of them.

globalThis.assert = require("node:assert");
globalThis.kw = keywise;
globalThis.same = (found, wanted) => assert.equal(kw.toShell(found), kw.toShell(wanted));
globalThis.upTo = (count) => Array.from({ length: count }, (_, n) => n);
globalThis.numbers = (rows) => rows.map((row) => row.n).sort((a, b) => a - b);

globalThis.failureOf = (call) => {
  try {
    call();
  } catch (error) {
    return error;
  }
  assert.fail("it did not fail");
};

globalThis.allPages = (collection, sort, options) => {
  const rows = [];
  let after = null;
  do {
    const page = kw.page(collection, sort, { limit: 4, ...options, after });
    rows.push(...page.items);
    after = page.next;
    assert.ok(rows.length < 1000, "the pages never end");
  } while (after);
  return rows;
};

globalThis.allBatches = (parts, collection, options) => {
  const rows = [];
  for (const part of parts) {
    // The shell cannot loop over a cursor inside another `for … of`.
    const batches = part.batches(collection, 4, options).toArray();
    rows.push(...batches.flatMap((batch) => batch.documents));
  }
  return rows;
};

globalThis.allFound = (parts, collection, options) => {
  const rows = [];
  for (const part of parts) rows.push(...part.find(collection, options).toArray());
  return rows;
};

/** The numbers of the rows that each kind of read gives, which must agree. */
globalThis.readEveryWay = (collection, options) => {
  const key = new kw.TimeKey("at", { skew: "1s" });
  const parts = kw.split(collection, 2, options);
  const paged = numbers(allPages(collection, "_id", options));
  same(parts.sizes[0] + parts.sizes[1], paged.length);
  same(numbers(allBatches(parts, collection, options)), paged);
  same(numbers(allFound(parts, collection, options)), paged);
  same(numbers(key.tail(collection, options).documents), paged);
  same(numbers(key.latest(collection, 100, options)), paged);
  same(kw.auditTime(collection, "at", options).follows, true);
  return paged;
};

/** Runs each check, and prints those that fail. */
globalThis.check = (...checks) => {
  for (const one of checks) {
    try {
      one();
    } catch (error) {
      print(`${one.name}: ${error.message}`);
    }
  }
};
