// Keys such as "2024" keep their place in a real mongosh, and what keywise prints for them runs.

const shopThenYear = (shop, year) => new Map().set("shop", shop).set("2024", year);
const model = kw.Model.parse(`version = 1
  [collections.sales]
  keys = [["shop", "2024"]]
  indexes = [{ fields = ["a"], partial = { sold = { shop = "a", 2024 = 1 } } }]`);

function runPrinted(script) {
  const { mkdtempSync, rmSync, writeFileSync } = require("node:fs");
  const folder = mkdtempSync(`${require("node:os").tmpdir()}/keywise-`);
  try {
    writeFileSync(`${folder}/printed.js`, script);
    load(`${folder}/printed.js`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function subdocumentsEndPages() {
  db.ids.insertMany(upTo(12).map((n) => ({ _id: shopThenYear(`s${n % 3}`, n), n })));
  const parts = kw.split(db.ids, 3).map((part) => kw.Part.fromJson(JSON.stringify(part)));
  same(numbers(allPages(db.ids, "_id")), upTo(12));
  same(numbers(allBatches(parts, db.ids)), upTo(12));
  same(numbers(allFound(parts, db.ids)), upTo(12));
}

function sortsAndIndexesKeepTheirOrder() {
  db.sorted.insertMany(upTo(12).map((n) => ({ shop: Math.floor(n / 4), 2024: n % 4, n })));
  const key = shopThenYear(1, 1);
  db.runCommand({ createIndexes: "sorted", indexes: [{ key, name: "both" }] });
  same(kw.inspect(db.sorted).indexes[1].key, key);
  same(
    allPages(db.sorted, key).map((row) => row.n),
    upTo(12),
  );
  const parts = kw.split(db.sorted, 4, { key });
  same(numbers(allBatches(parts, db.sorted)), upTo(12));
  same(numbers(allFound(parts, db.sorted)), upTo(12));
}

function diffSettles() {
  db.sales.drop();
  kw.apply(db, kw.diff(db, model));
  same([kw.diff(db, model).isEmpty, kw.diff(db, kw.pull(db)).isEmpty], [true, true]);
}

function printedScriptsRun() {
  db.sales.drop();
  for (const script of [model.toScript(), kw.diff(db, model).script]) {
    db.sales.drop();
    runPrinted(script);
    same(kw.diff(db, model).steps, []);
  }
}

function printedChangesRun() {
  const changed = kw.Model.parse(`version = 1
    [collections.sales]
    indexes = [{ fields = ["shop", "2024"], unique = true, hidden = true }]`);
  db.sales.drop();
  const indexes = [
    { key: shopThenYear(1, 1), name: "shop_1_2024_1" },
    { key: shopThenYear(-1, 1), name: "spare" },
  ];
  db.runCommand({ createIndexes: "sales", indexes });
  runPrinted(
    kw
      .diff(db, changed)
      .steps.map((step) => step.shell)
      .join("\n"),
  );
  same(kw.diff(db, changed).steps, []);
}

function printedValidatorRuns() {
  const sold = shopThenYear("a", 1);
  db.runCommand({ create: "checked", validator: { sold } });
  const key = new kw.TimeKey("at", { skew: "1h" });
  for (const change of [
    () => runPrinted(String(key.enforce(db.checked, { dryRun: true }))),
    () => key.enforce(db.checked, { remove: true }),
    () => key.enforce(db.checked),
  ]) {
    change();
    db.checked.insertOne({ sold, at: new Date() });
  }
  same(failureOf(() => db.checked.insertOne({ sold, at: new Date(0) })).code, 121);
}

function printedAdviceRuns() {
  db.slow.insertMany(upTo(300).map((n) => ({ shop: n % 100, 2024: n })));
  db.runCommand({ profile: 2 });
  for (const shop of upTo(30)) db.slow.find({ shop }).sort({ 2024: 1 }).toArray();
  db.runCommand({ profile: 0 });
  const [advised] = kw.slow(db).create;
  runPrinted(advised.command);
  same(kw.inspect(db.slow).indexes[1].key, shopThenYear(1, 1));
}

check(
  subdocumentsEndPages,
  sortsAndIndexesKeepTheirOrder,
  diffSettles,
  printedScriptsRun,
  printedChangesRun,
  printedValidatorRuns,
  printedAdviceRuns,
);
