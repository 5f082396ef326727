// What `keywise.help()` prints.

type Calls = Record<string, [example: string, meaning: string][]>;

const CALLS: Calls = {
  Shortcuts: [
    ['last(db.logs, "24h")', "a cursor over the ids of the last day, newest first"],
    ['between(db.logs, "2024-03-10", "2024-03-11")', "the same for a period"],
    ["why(db.orders.find({ status: 1 }))", "runs the cursor, and says why it is slow"],
    ["why(cursor, { with: { status: 1 } })", "its reads before and after a change of indexes"],
    ['slow(db), slow("mongod.log", db)', "advice from the profiler, or from a log"],
    ["slow(db, { maxIndexes: 3 })", "the best three; maxBytes and stats go there too"],
    ['rehearse("mongod.log", db, scratchUri, advice)', "measures the advice on a copy: .toHtml"],
  ],
  Time: [
    ['minId("2013-06-21"), idTime(id)', "a time as an id, and back"],
    ['idRange("yesterday", "today")', "a condition on _id"],
    ['auditTime(db.logs, "at")', "measures a key: .rewrite, .latest, .tail, .enforce"],
    ['tail(db.orders, "updatedAt")', "polls for changes by an indexed date"],
    ['new TimeKey("at", { skew: "5s" })', "declares one"],
  ],
  Partition: [
    ["split(db.keys, 10)", "even ranges: .filter, .find, .batches, .contains"],
    ['hashParts("id", 10), partOf("a", 10)', "hash ranges, and which holds a key"],
    ['timeParts("2024-01-01", "2024-02-01", "1d")', "windows of _id"],
    ["Part.fromJson(text)", "opens a saved part"],
    ['md5Int32("a"), md5Bucket("a", 10)', "Postgres's hash, and its bucket"],
  ],
  Model: [
    ['Model.load("keywise.toml"), pull(db)', "a model: .lint, .people.rewrite, .people.keyFilter"],
    ["diff(db, model), apply(db, changes)", "the steps to the model, and running them"],
    ["backfill(db, model)", "writes derived fields"],
    ["page(db.posts, { at: -1 }, { after })", "a page: .items, .next, .previous"],
  ],
  Sharding: [
    ['rankShardKeys("mongod.log", db.orders)', "shard keys, the best first; db is the profiler"],
    [
      'rankShardKeys(workload, "shop.orders", options)',
      "offline: shards, candidates, stats, indexes",
    ],
  ],
  Plan: [
    ["predict(db.orders.getIndexes(), filter)", "the plan, without running anything"],
    ['parseQuery("db.orders.find({})")', "a pasted call as its command and its parts"],
    ["analyze(db.orders), Stats.load(path)", "a sample for estimates: .get, .toJson"],
    ["readExplain(explain)", "an explain as a tree"],
    ["redundant(db.orders.getIndexes())", "the indexes that others replace"],
    ["Workload.fromLog(path), advise(workload, db)", "query shapes, and the indexes for them"],
    ['advise(workload, { stats, maxBytes: "1GB" })', "the same from a sample, within a budget"],
    ["advise(workload, db).toModel(model)", "the advice in a model; .toHtml gives a page"],
    ["rehearse(workload, db, scratchDb, model)", "measures a model, or advice, on a copy"],
    ['check("mongod.log", { baseline })', "a test run's unindexed queries: .toBaseline"],
    ["inspect(db.orders)", "the server's version, and the indexes"],
  ],
  Values: [
    ['compare(1, "1"), hashKey("a"), hashKeys(list)', "the server's order and hash"],
    ["parse(text), toShell(value)", "shell text, in and out"],
  ],
};

/** The calls with examples: all, or those whose line or heading holds `topic`. */
export function help(topic = ""): string {
  const holds = (text: string) => text.toLowerCase().includes(String(topic).toLowerCase());
  const sections = Object.entries(CALLS).flatMap(([heading, calls]) => {
    const shown = calls.filter((call) => holds(heading) || call.some(holds));
    const lines = shown.map(([example, meaning]) => `  ${example.padEnd(47)} ${meaning}`);
    return lines.length > 0 ? [[heading, ...lines].join("\n")] : [];
  });
  return ["Each call starts with `keywise.`, and none needs await.", ...sections].join("\n\n");
}
