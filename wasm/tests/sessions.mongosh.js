// Live calls in a real mongosh's sessions and transactions. `logs` holds the rows 0 to 9.

const model = kw.Model.parse(`version = 1
  [collections.logs]
  derived = [{ field = "low", lower = "name" }]`);

function row(n) {
  const at = new Date(1e12 + n * 1000);
  return { _id: kw.minId(at), at, n };
}

function inTransaction(work) {
  const session = db.getMongo().startSession();
  const inside = session.getDatabase(db.getName());
  session.startTransaction();
  try {
    inside.logs.insertOne(row(10));
    work(inside, session);
    same(inside.logs.countDocuments(), 11);
  } finally {
    session.abortTransaction();
    session.endSession();
  }
}

function readsAndRefusesToWrite(database, options) {
  same(readEveryWay(database.logs, options), upTo(11));
  same(kw.inspect(database.logs, options).indexes.length, 1);
  same(kw.diff(database, kw.pull(database, options), options).isEmpty, true);
  same(model.lint(database, options).length, 0);
  const key = new kw.TimeKey("at", { skew: "1s" });
  for (const write of [
    () => kw.apply(database, model, options),
    () => kw.backfill(database, model, options),
    () => key.enforce(database.logs, options),
  ]) {
    same(failureOf(write).code, "in_transaction");
  }
}

function databaseOfATransaction() {
  inTransaction((inside) => readsAndRefusesToWrite(inside, {}));
}

function sessionOptionInATransaction() {
  inTransaction((_, session) => readsAndRefusesToWrite(db, { session }));
}

function transactionOfAClientWithAReadConcern() {
  db.getMongo().setReadConcern("majority");
  inTransaction((inside) => readsAndRefusesToWrite(inside, {}));
}

function plainSession() {
  const session = db.getMongo().startSession();
  same(readEveryWay(db.logs, { session }), upTo(10));
  same(kw.apply(db, model, { session }).done.length, 1);
  session.endSession();
}

check(
  databaseOfATransaction,
  sessionOptionInATransaction,
  transactionOfAClientWithAReadConcern,
  plainSession,
);
