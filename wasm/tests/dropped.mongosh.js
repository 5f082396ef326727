// Live calls in a real mongosh go on when a connection drops. `logs` holds the rows 0 to 9.

/** The shell must have a pool of one. `whileDropping` in faults.js says why this strikes once. */
function dropsEachInTurn(failCommands, work) {
  for (let skip = 0; ; skip++) {
    const threadName = `conn${db.runCommand({ hello: 1 }).connectionId}`;
    const data = { failCommands, closeConnection: true, threadName };
    const before = db.adminCommand({ configureFailPoint: "failCommand", mode: { skip }, data });
    let after;
    try {
      work();
    } finally {
      after = db.adminCommand({ configureFailPoint: "failCommand", mode: "off" });
    }
    if (String(after.count) === String(before.count)) return assert.ok(skip > 0);
  }
}

function reads() {
  dropsEachInTurn(["find", "aggregate", "listIndexes", "listCollections", "count"], () => {
    same(numbers(allPages(db.logs, "_id", { limit: 6 })), upTo(10));
    same(kw.split(db.logs, 2).sizes, [5, 5]);
    same(kw.pull(db).names, ["logs"]);
  });
}

function write() {
  const data = { failCommands: ["collMod"], closeConnection: true };
  db.adminCommand({ configureFailPoint: "failCommand", mode: { times: 1 }, data });
  const key = new kw.TimeKey("at", { skew: "1s" });
  same(failureOf(() => key.enforce(db.logs)).code, "unconfirmed");
}

check(reads, write);
