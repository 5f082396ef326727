// What a person at the prompt wants in one call.

import type { Document } from "mongodb";
import { type Advice, type AdviseOptions, advise } from "../js/advise.js";
import { host } from "../js/core.js";
import { badArgument } from "../js/error.js";
import { idRange, type TimeOptions, type When } from "../js/id.js";
import { type Explain, type Prediction, predict, readExplain } from "../js/plan.js";
import { type Rehearsal, rehearse } from "../js/rehearse.js";
import { type RankShardKeysOptions, rankShardKeys, type ShardKeyRanking } from "../js/shard.js";
import { analyze, type Stats } from "../js/stats.js";
import type { Call } from "../js/wire.js";
import { parseQuery, Workload } from "../js/workload.js";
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

interface WhatIf {
  /** Key patterns or specifications to take as built. */
  with?: Document | Document[];
  /** The names of indexes to take as dropped. */
  without?: string | string[];
  stats?: Stats;
}

/** Runs the query and judges its plan or, given other indexes, predicts it before and after. */
function* why(cursor: Shell, options: WhatIf = {}): Steps<Explain | Prediction> {
  if (typeof cursor?.hasNext !== "function") throw badArgument("expected a cursor");
  const { with: added, without, stats: given, ...unknown } = options;
  const [stray] = Object.keys(unknown);
  if (stray) throw badArgument(`why takes with, without and stats, and not ${stray}`);
  if (added === undefined && without === undefined) {
    return readExplain(yield cursor.explain("executionStats"), { stats: given });
  }
  const call = parseQuery((yield cursor.explain("queryPlanner")).command);
  const stats = given ?? (yield analyze(yield* collectionOf(cursor, call)));
  const [withIndexes, names] = [[added ?? []].flat(), [without ?? []].flat()];
  return predict(null, call, { stats, withIndexes, without: names });
}

function* collectionOf(cursor: Shell, call: Call): Steps<Shell> {
  const database = yield cursor._mongo.getDB(call.database);
  return yield database.getCollection(call.collection);
}

/** Advice from a database's profiler, or from a log and perhaps its database. Options come last. */
function* slow(source: Shell, ...rest: Shell[]): Steps<Advice> {
  const hasDb = rest.length > 1 || host.nameOf(rest[0], "database") !== undefined;
  const [db, options]: [Shell?, AdviseOptions?] = hasDb ? [rest[0], rest[1]] : [undefined, rest[0]];
  if (typeof source === "string") return yield advise(Workload.fromLog(source), { db, ...options });
  return yield advise(yield Workload.fromProfiler(source), { db: source, ...options });
}

type Rehearsed = Parameters<typeof rehearse> extends [unknown, ...infer Rest] ? Rest : never;

/** As in `slow`, a log's path or a database with a profiler stands for a workload. */
function* workloadOf(source: Shell): Steps<Workload> {
  if (typeof source === "string") return Workload.fromLog(source);
  const isDb = host.nameOf(source, "database") !== undefined;
  return isDb ? yield Workload.fromProfiler(source) : source;
}

function* rehearseFrom(source: Shell, ...rest: Rehearsed): Steps<Rehearsal> {
  return yield rehearse(yield* workloadOf(source), ...rest);
}

function* rankFrom(
  source: Shell,
  target: Shell,
  options?: RankShardKeysOptions,
): Steps<ShardKeyRanking> {
  return yield rankShardKeys(yield* workloadOf(source), target, options);
}

export function shortcuts(wait: Wait) {
  return {
    between: (...period: Parameters<typeof between>) => wait(between(...period)),
    last: (collection: Shell, length = "24h", options?: Options) =>
      wait(between(collection, `${length} ago`, undefined, options)),
    why: (cursor: Shell, options?: WhatIf) => wait(why(cursor, options)),
    slow: (source: Shell, ...rest: Shell[]) => wait(slow(source, ...rest)),
    rehearse: (source: Shell, ...rest: Rehearsed) => wait(rehearseFrom(source, ...rest)),
    rankShardKeys: (...given: Parameters<typeof rankFrom>) => wait(rankFrom(...given)),
  };
}
