// What a person at the prompt wants in one call.

import type { Document } from "mongodb";
import { type Advice, advise } from "../js/advise.js";
import { host } from "../js/core.js";
import { badArgument } from "../js/error.js";
import { idRange, type TimeOptions, type When } from "../js/id.js";
import { type Explain, readExplain } from "../js/plan.js";
import { Workload } from "../js/workload.js";
import type { Shell, Steps } from "./send.js";
import type { Wait } from "./shell.js";

type Options = TimeOptions & { where?: Document };

function* between(
  collection: Shell,
  start?: When,
  end?: When,
  { where, ...options }: Options = {},
): Steps<Shell> {
  if (!host.nameOf(collection, "collection")) throw badArgument("expected a collection");
  const made = { _id: idRange(start, end, options) };
  return (yield collection.find(where ? { $and: [made, where] } : made)).sort({ _id: -1 });
}

function* why(cursor: Shell): Steps<Explain> {
  if (typeof cursor?.hasNext !== "function") throw badArgument("expected a cursor");
  return readExplain(yield cursor.explain("executionStats"));
}

function* slow(source: Shell, db?: Shell): Steps<Advice> {
  if (typeof source === "string") return yield advise(Workload.fromLog(source), db);
  return yield advise(yield Workload.fromProfiler(source), source);
}

export function shortcuts(wait: Wait) {
  return {
    between: (...period: Parameters<typeof between>) => wait(between(...period)),
    last: (collection: Shell, length = "24h", options?: Options) =>
      wait(between(collection, `${length} ago`, undefined, options)),
    why: (cursor: Shell) => wait(why(cursor)),
    slow: (source: Shell, db?: Shell) => wait(slow(source, db)),
  };
}
