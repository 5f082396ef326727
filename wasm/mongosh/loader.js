// keywise for mongosh. Use it with: load("keywise.mongosh.js")
//
// The shell rewrites a loaded file so that its calls wait for the server. That is slow for a large
// file, so the library is a string, and only the few lines that reach a server stand out here.

globalThis.keywise = (() => {
  function send(target, request) {
    const database = target.getMongo().getDB(request.database);
    if (request.pause_ms) sleep(request.pause_ms);
    try {
      if (request.pipeline) {
        const collection = database.getCollection(request.collection);
        return { documents: collection.aggregate(request.pipeline, request.options).toArray() };
      }
      const { w, journal: j, wtimeoutMS: wtimeout } = target.getMongo().getWriteConcern() ?? {};
      const concern = Object.entries({ w, j, wtimeout }).filter(([, value]) => value !== undefined);
      const states = request.writes && concern.length > 0 && w !== 0;
      const stated = states ? { writeConcern: Object.fromEntries(concern) } : {};
      return { reply: database.runCommand({ ...request.command, ...stated }) };
    } catch (error) {
      if (!["MongoServerError", "MongoWriteConcernError"].includes(error.name)) throw error;
      return { code: error.code, message: error.message };
    }
  }

  function run(target, job) {
    let request = job.step();
    while (request) request = job.step(send(target, request));
    return job.result();
  }

  // Read like a shell's cursor: with `for … of`, `forEach`, `toArray`, or `hasNext` and `next`.
  function repeat(target, start) {
    let last;
    let ahead;
    const hasNext = () => {
      if (ahead === undefined) ahead = run(target, start(last));
      return ahead !== null;
    };
    const next = () => {
      if (!hasNext()) return null;
      last = ahead;
      ahead = undefined;
      return last;
    };
    const forEach = (visit) => {
      while (hasNext()) visit(next());
    };
    const toArray = () => {
      const all = [];
      while (hasNext()) all.push(next());
      return all;
    };
    const step = () => (hasNext() ? { done: false, value: next() } : { done: true });
    return {
      hasNext,
      next,
      forEach,
      toArray,
      [Symbol.for("@@mongosh.syntheticAsyncIterable")]: true,
      [Symbol.asyncIterator]: () => ({ next: step }),
    };
  }

  const shell = {
    repeat,
    ejson: EJSON,
    showsTables: true,
    // Any property of a shell's database or collection is a collection, so ask for functions.
    nameOf(target, kind) {
      if (typeof target?.getSiblingDB === "function") {
        return kind === "database" ? target.getName() : undefined;
      }
      const fits = kind === "collection" && typeof target?.getFullName === "function";
      return fits ? target.getFullName() : undefined;
    },
    run,
    find(collection, filter, { projection, ...options }, check) {
      return collection.find(filter, projection, { ...run(collection, check), ...options });
    },
    asFound: (_, document) => document,
  };

  const { keywise, badArgument } = new Function("require", KEYWISE_BUNDLE)(require).create(shell);

  function between(collection, start, end, { where, ...options } = {}) {
    if (!shell.nameOf(collection, "collection")) throw badArgument("expected a collection");
    const made = { _id: keywise.idRange(start, end, options) };
    return collection.find(where ? { $and: [made, where] } : made).sort({ _id: -1 });
  }

  return Object.assign(keywise, {
    between,
    last: (collection, length = "24h", options = {}) =>
      between(collection, `${length} ago`, null, options),
    why(cursor) {
      if (typeof cursor?.hasNext !== "function") throw badArgument("expected a cursor");
      return keywise.readExplain(cursor.explain("executionStats"));
    },
    slow(source, db) {
      if (typeof source === "string") return keywise.advise(keywise.Workload.fromLog(source), db);
      return keywise.advise(keywise.Workload.fromProfiler(source), source);
    },
  });
})();
