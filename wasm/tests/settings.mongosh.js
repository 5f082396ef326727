// Live calls follow a real mongosh's read concern, read preference and write concern.
//
// The primary's `logs` holds the rows 0 to 14. The other members lag, and have only 0 to 9.

const model = kw.Model.parse(`version = 1
  [collections.logs]
  derived = [{ field = "low", lower = "name" }]`);

const connected = (query = "") => new Mongo(`${db.getMongo().getURI()}${query}`);

function readsLagAndWritersDoNot(mongo) {
  const database = mongo.getDB(db.getName());
  same(readEveryWay(database.logs), upTo(10));
  same(kw.backfill(database, model).examined, 15);
}

function setReadConcern() {
  const mongo = connected();
  mongo.setReadConcern("majority");
  readsLagAndWritersDoNot(mongo);
}

function setReadPref() {
  const mongo = connected();
  mongo.setReadPref("secondary");
  readsLagAndWritersDoNot(mongo);
}

function readConcernInTheUri() {
  readsLagAndWritersDoNot(connected("&readConcernLevel=majority"));
}

function readPreferenceInTheUri() {
  readsLagAndWritersDoNot(connected("&readPreference=secondary"));
}

function setWriteConcern() {
  db.getMongo().setWriteConcern({ w: 3, wtimeout: 100 });
  const key = new kw.TimeKey("at", { skew: "1s" });
  same(failureOf(() => key.enforce(db.logs)).code, "unconfirmed");
}

check(setReadConcern, setReadPref, readConcernInTheUri, readPreferenceInTheUri, setWriteConcern);
