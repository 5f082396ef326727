// Proves a change of indexes on a copy of the data.

import type { Db, MongoClient } from "mongodb";
import type { Advice } from "./advise.js";
import { core, named } from "./core.js";
import { informed } from "./informed.js";
import { job, run, type WithProgress, type WithSession } from "./job/live.js";
import { Model } from "./model/model.js";
import { type Paged, paged } from "./report.js";
import type * as wire from "./wire.js";
import type { Workload } from "./workload.js";

export type {
  BuiltIndex,
  CopiedCollection,
  DroppedIndex,
  RehearsedShape,
  UnusedIndex,
} from "./wire.js";

/** What a change did on a copy of the data. It holds no value from a query. */
export interface Rehearsal extends Paged<wire.Rehearsal> {}

export interface RehearseOptions extends WithProgress, WithSession {
  /** The most documents to copy of one collection. The default is a million. */
  maxDocuments?: number;
  /** About the most to copy of one collection: bytes, or a size. The default is "2GB". */
  maxBytes?: number | string;
}

/**
 * Measures the workload on a copy of `db`, makes the change there, and measures it again.
 *
 * `db` is only read, with its own read preference. `scratch` is another server's client, database
 * or URI. `advice` may also be its JSON, perhaps edited, as text or as data; or a model.
 */
export function rehearse(
  workload: Workload,
  db: Db,
  scratch: MongoClient | Db | string,
  advice: Advice | Model | { create?: object[]; drop?: object[] } | string,
  { progress, session, ...options }: RehearseOptions = {},
): Promise<Rehearsal> {
  const change = advice instanceof Model ? { model: advice.toToml() } : { advice };
  return run(db, {
    subject: informed(workload, undefined),
    operation: "rehearse.run",
    on: "database",
    request: { ...named(options), ...change },
    session,
    progress,
    scratch: scratch ?? null,
    cleaning: (checkpoint) =>
      job(db, {
        subject: core,
        operation: "rehearse.clean_up",
        on: "database",
        request: { checkpoint },
        finish: () => null,
      }),
    finish: paged,
  });
}
