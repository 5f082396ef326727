// Documents come back as the shell's own `find` gives them.

const VALUES = {
  int: 1,
  double: Double(2),
  negativeZero: -0,
  smallLong: Long("3"),
  largeLong: Long("9007199254740993"),
  decimal: Decimal128("0.1"),
  date: new Date(0),
  binary: BinData(0, "YWI="),
  uuid: UUID(),
  id: ObjectId(),
  timestamp: Timestamp({ t: 1, i: 2 }),
  pattern: /a\/b/im,
  serverPattern: BSONRegExp("a b", "sx"),
  symbol: BSONSymbol("s"),
  code: Code("f"),
  reference: DBRef("people", 1),
  fullReference: { $ref: "people", $id: Double(1), $db: "other", more: Double(1) },
  lookalike: { $date: "2024-01-01T00:00:00Z" },
  ends: [MinKey(), MaxKey(), null],
  reordered: new Map().set("shop", "a").set("2024", 1),
};

const { inspect } = require("node:util");
const shown = (rows) => inspect(rows, { depth: null });

function agrees(name) {
  const found = db.values.find({ _id: name }).toArray();
  assert.equal(shown(kw.page(db.values, "_id", { where: { _id: name } }).items), shown(found));
}

function everyType() {
  for (const [_id, value] of Object.entries(VALUES)) db.values.insertOne({ _id, value });
  const differing = [];
  for (const name of Object.keys(VALUES)) {
    try {
      agrees(name);
    } catch (error) {
      differing.push(error.message);
    }
  }
  assert.equal(differing.join("\n"), "");
}

function valuesPassInstanceof() {
  const [row] = kw.page(db.values, "_id", { where: { _id: "date" } }).items;
  assert.ok(row.value instanceof Date);
}

function farDate() {
  const value = { $toDate: Long("9000000000000000") };
  db.values.updateOne({ _id: "far" }, [{ $set: { value } }], { upsert: true });
  agrees("far");
}

check(everyType, valuesPassInstanceof, farDate);
