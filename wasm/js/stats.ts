// What a collection's data looks like, for estimates with no server.

import type { Collection, Db, Document } from "mongodb";
import { type Core, core, host, named } from "./core.js";
import { badArgument } from "./error.js";
import { naming } from "./files.js";
import { run, type WithProgress, type WithSession } from "./job/live.js";
import { INSPECT } from "./report.js";
import type { Finding } from "./wire.js";
import { Workload } from "./workload.js";

export interface AnalyzeOptions extends WithProgress, WithSession {
  /** How many documents to take from each collection. The default is 10,000. */
  sample?: number;
  /** Keeps only its collections, and the paths that its filters and sorts or their indexes use. */
  workload?: Workload;
  /** Keeps only these paths and `_id`, or adds them to a workload's. */
  paths?: string[];
}

/**
 * A random sample of a collection, or of each in a database, with their sizes and indexes. It holds
 * values from the sampled documents, and prints none of them.
 */
export class Stats {
  /** @internal */
  readonly core: Core;

  private constructor(handle: unknown) {
    this.core = handle as Core;
  }

  /** Opens what `toJson` wrote. */
  static fromJson(json: string): Stats {
    return new Stats(core.call("stats.open", { json }));
  }

  /** Opens a file that `keywise analyze` wrote. */
  static load(path: string): Stats {
    return naming(path, () => Stats.fromJson(host.readText(path)));
  }

  /** The statistics, with the sampled values in them. Every later release opens this. */
  toJson(): string {
    return this.core.call("stats.to_json");
  }

  /** One collection's statistics. */
  get(collection: string): Stats {
    return new Stats(this.core.call("stats.get", { collection }));
  }

  has(collection: string): boolean {
    return this.collections.includes(collection);
  }

  get database(): string {
    return this.core.call("stats.describe").database;
  }

  /** The names of the collections that were sampled. */
  get collections(): string[] {
    return this.core.call("stats.describe").collections;
  }

  /** How many documents the collections held, in all. */
  get count(): number {
    return this.core.call("stats.describe").count;
  }

  /** How many documents were sampled, in all. */
  get sampleSize(): number {
    return this.core.call("stats.describe").sampleSize;
  }

  /** That the statistics hold users' values, and what they lack. */
  get findings(): Finding[] {
    return this.core.call("stats.describe").findings;
  }

  toString(): string {
    return this.core.call("stats.describe").text;
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

/** Takes random documents from a collection, or from each in a database. It never writes. */
export function analyze<T extends Document>(
  target: Collection<T> | Db,
  options: AnalyzeOptions = {},
): Promise<Stats> {
  const { workload, progress, session, ...request } = named(options);
  if (workload && !(workload instanceof Workload)) throw badArgument("expected a keywise Workload");
  return run(target, {
    subject: workload?.core ?? core,
    operation: workload ? "stats.analyze_workload" : "stats.analyze",
    on: host.nameOf(target, "database") === undefined ? "collection" : "database",
    request,
    session,
    progress,
    finish: Stats.fromJson,
  });
}
