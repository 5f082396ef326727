// The best indexes for a workload, within a budget.

import type { Db } from "mongodb";
import { core, host, named } from "./core.js";
import { badArgument } from "./error.js";
import { informed, sourcesIn } from "./informed.js";
import { run, type WithProgress, type WithSession } from "./job/live.js";
import { Model } from "./model/model.js";
import type { Indexes } from "./plan.js";
import { type Paged, paged, withMethod } from "./report.js";
import type { Stats } from "./stats.js";
import type * as wire from "./wire.js";
import type { Workload } from "./workload.js";

export type { CreateIndex, DropIndex, Reads, ShapeReads } from "./wire.js";

/** What to build, in order; what can then go; and why other queries get nothing. */
export interface Advice extends Paged<Omit<wire.Advice, "existing">> {
  /**
   * The model with this advice in it, and all its comments; or else a new model. The indexes to
   * build are added, and those to drop are marked as hidden.
   */
  toModel(model?: Model): Model;
}

export interface AdviseOptions {
  /** The existing indexes: a model, one list, or lists by collection. */
  indexes?: Model | Indexes | Record<string, Indexes>;
  /** Samples of the data, from `analyze`. */
  stats?: Stats | Stats[];
  /** The most new indexes, over all collections. */
  maxIndexes?: number;
  /** The most that they may take together: bytes, or a size such as "500MB". */
  maxBytes?: number | string;
}

type WithDb = AdviseOptions & WithProgress & WithSession & { db: Db };

function adviceOf({ existing, ...reply }: wire.Advice): Advice {
  const advice = paged(reply);
  return withMethod(advice, "toModel", (model?: Model) => {
    if (model !== undefined && !(model instanceof Model)) {
      throw badArgument("expected a keywise Model");
    }
    return Model.parse(core.call("advise.to_model", { advice, existing, model: model?.toToml() }));
  });
}

/** The advice for one database, with its indexes, sizes, samples and `$indexStats`. It never writes. */
export function advise(workload: Workload, options: Db | WithDb): Promise<Advice>;
/** Chooses the indexes that save the whole workload most, with no server. */
export function advise(workload: Workload, options?: AdviseOptions): Advice;
export function advise(workload: Workload, options: object = {}): Advice | Promise<Advice> {
  const isDb = host.nameOf(options, "database") !== undefined;
  const given = (isDb ? { db: options } : options) as Partial<WithDb>;
  const { db, indexes, stats, progress, session, ...others } = given;
  const request = { ...named(others), existing: sourcesIn(indexes) };
  const subject = informed(workload, stats);
  if (!db) return adviceOf(subject.call("advise.offline", request));
  return run(db, {
    subject,
    operation: "advise.on_server",
    on: "database",
    request,
    session,
    progress,
    finish: adviceOf,
  });
}
