// Ranks the keys that a collection could be sharded by.

import type { Collection, Document } from "mongodb";
import { named } from "./core.js";
import { informed } from "./informed.js";
import { run, type WithSession } from "./job/live.js";
import type { Indexes } from "./plan.js";
import { type Report, report } from "./report.js";
import type { Stats } from "./stats.js";
import type { Keys } from "./value.js";
import type * as wire from "./wire.js";
import type { Workload } from "./workload.js";

export type { RoutedShape, ShardKeyCandidate } from "./wire.js";

/** The keys that a collection could be sharded by, the best first, and why it is. */
export interface ShardKeyRanking extends Report<wire.ShardKeyRanking> {}

export interface RankShardKeysOptions {
  /** How many shards the cluster is to have, from 2 to 256. The default is 4. */
  shards?: number;
  /** Judges only these: each a pattern, its text, or fields such as "tenant,_id:hashed". */
  candidates?: readonly Keys[];
  /** A sample of the collection, from `analyze`. */
  stats?: Stats;
  /** The collection's indexes, in place of those in the statistics or on the server. */
  indexes?: Indexes;
  /** The cluster's version. The default is that of the statistics or the server, or else "8.0". */
  version?: string;
}

/** Ranks the keys of "db.coll" with no server. With no `stats`, only the routing is judged. */
export function rankShardKeys(
  workload: Workload,
  namespace: string,
  options?: RankShardKeysOptions,
): ShardKeyRanking;
/** Ranks the keys of a collection, which is sampled unless `stats` are given. It never writes. */
export function rankShardKeys<T extends Document>(
  workload: Workload,
  collection: Collection<T>,
  options?: RankShardKeysOptions & WithSession,
): Promise<ShardKeyRanking>;
export function rankShardKeys(
  workload: Workload,
  target: unknown,
  { stats, session, candidates, ...options }: RankShardKeysOptions & WithSession = {},
): ShardKeyRanking | Promise<ShardKeyRanking> {
  const subject = informed(workload, stats);
  const request = {
    ...named(options),
    candidates: candidates == null ? null : [candidates].flat(),
  };
  if (typeof target === "string") {
    return report(subject.call("shard.rank", { ...request, namespace: target }));
  }
  return run(target, {
    subject,
    operation: "shard.rank_on_server",
    request,
    session,
    finish: report,
  });
}
