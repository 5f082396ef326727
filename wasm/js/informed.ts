// A workload together with statistics, and the indexes that exist.

import type { AdviseOptions } from "./advise.js";
import type { Core } from "./core.js";
import { badArgument } from "./error.js";
import { Model } from "./model/model.js";
import { Stats } from "./stats.js";
import type * as wire from "./wire.js";
import { Workload } from "./workload.js";

/** The core's side of a workload, for an operation that is also to use these statistics. */
export function informed(workload: Workload, stats: Stats | Stats[] | undefined): Core {
  if (!(workload instanceof Workload)) throw badArgument("expected a keywise Workload");
  let subject = workload.core;
  for (const each of [stats ?? []].flat()) {
    if (!(each instanceof Stats)) throw badArgument("expected keywise Stats");
    subject = subject.withStats(each.core);
  }
  return subject;
}

export function sourcesIn(indexes: AdviseOptions["indexes"]): wire.Existing[] {
  if (indexes instanceof Model) return [{ model: indexes.toToml() }];
  return indexes ? [{ indexes }] : [];
}
