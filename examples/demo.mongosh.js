// The demo's examples in mongosh, on a scratch database:
//   mongosh URI dist/keywise.mongosh.js examples/demo.mongosh.js
const demo = db.getSiblingDB(`keywise_demo_${new ObjectId()}`);

function compare(title, before, after) {
  const measure = (cursors) => ({
    examined: cursors()
      .map((cursor) => keywise.readExplain(cursor.explain("executionStats")).docsExamined)
      .reduce((sum, count) => sum + count),
    rows: cursors()
      .map((cursor) => cursor.toArray())
      .flat()
      .map((row) => String(row._id))
      .sort(),
  });
  const [slow, quick] = [measure(before), measure(after)];
  if (String(slow.rows) !== String(quick.rows)) throw new Error(`${title}: the rows differ`);
  print(
    `${title}: the same ${quick.rows.length} rows from ${quick.examined}, not ${slow.examined}`,
  );
}

const start = ISODate("2013-06-21").getTime();
demo.things.insertMany(
  Array.from({ length: 5000 }, (_, n) => ({
    _id: keywise.minId(new Date(start + n * 1000)),
    created_at: new Date(start + n * 1000),
    id: `idr_${n}`,
    fullName: { last: `last${n % 100}`, first: `first${n}` },
  })),
);

const minute = { created_at: { $gte: new Date(start), $lt: new Date(start + 60000) } };
const time = keywise.auditTime(demo.things, "created_at");
compare(
  "time",
  () => [demo.things.find(minute)],
  () => [demo.things.find(time.rewrite(minute))],
);

demo.things.createIndex({ id: "hashed" });
const parts = keywise.hashParts("id", 10);
compare(
  "partition",
  () => parts.map((part) => demo.things.find(part.filter)),
  () => parts.map((part) => part.find(demo.things)),
);

const people = keywise.Model.load(`${__dirname}/people.toml`).people;
demo.runCommand({ createIndexes: "things", indexes: people.indexes });
const person = { fullName: { last: "last7", first: "first107" } };
compare(
  "model",
  () => [demo.things.find(person)],
  () => [demo.things.find(people.rewrite(person))],
);

demo.dropDatabase();
