// A real mongosh counts the uses of an index on every member. `logs` holds the rows 0 to 9.

function anIndexThatOnlyASecondaryUsesIsKept() {
  db.runCommand({
    createIndexes: "logs",
    indexes: ["at", "n"].map((path) => ({ key: { [path]: 1 }, name: path })),
    writeConcern: { w: 3 },
  });
  const { hosts, primary } = db.hello();
  const direct = (host) => Mongo(`mongodb://${host}/?directConnection=true`).getDB(db.getName());
  direct(hosts.find((host) => host !== primary)).logs.findOne({ n: 1 });
  db.runCommand({ profile: 2 });
  db.logs.findOne({ other: 1 });
  db.runCommand({ profile: 0 });
  for (const source of [db, direct(primary)]) {
    const { drop } = kw.slow(source);
    same(
      drop.map((index) => index.name),
      ["at"],
    );
    assert.match(drop[0].reason, /all 3 members/);
  }
}

check(anIndexThatOnlyASecondaryUsesIsKept);
