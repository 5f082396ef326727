// Query shapes, gathered from logs or the profiler.

import type { Db, Document } from "mongodb";
import { tag } from "./codec.js";
import { type Core, core, host, withClock } from "./core.js";
import { naming } from "./files.js";
import type { When } from "./id.js";
import { run, type WithSession } from "./job/live.js";
import { INSPECT } from "./report.js";
import type { Call, ReadCounts, Shape } from "./wire.js";

export type { Call, ReadCounts, Shape };

/**
 * Reads a call that is pasted from mongosh, Python or Node. Nothing in it is run.
 * It also takes a bare command, filter or pipeline, as text or as data.
 */
export function parseQuery(query: string | Document | readonly Document[]): Call {
  return core.call("workload.parse_query", { query });
}

export interface WorkloadOptions {
  /** Only this collection, database or pattern with `*`, or several of those. */
  namespace?: string | string[];
  since?: When;
  until?: When;
  tz?: string;
}

/** Queries grouped into shapes. It shows none of their values. */
export class Workload {
  /** @internal */
  readonly core: Core;

  constructor(options: WorkloadOptions = {}) {
    this.core = core.call("workload.open", withClock(options));
  }

  /** Reads JSON logs or exports of the profiler. A path may end in `.gz`. Options come last. */
  static fromLog(...sources: (string | string[] | WorkloadOptions)[]): Workload {
    const options = tag(sources.at(-1)) === "Object" ? sources.pop() : {};
    const workload = new Workload(options as WorkloadOptions);
    const paths = sources.flat().map(String);
    for (const path of paths) naming(path, () => workload.add(host.readChunks(path)));
    naming(paths.join(", "), () => workload.core.call("workload.check_files"));
    return workload;
  }

  /** Reads a database's `system.profile`. */
  static fromProfiler(
    db: Db,
    { session, ...options }: WorkloadOptions & WithSession = {},
  ): Promise<Workload> {
    const workload = new Workload(options);
    return run(db, {
      subject: workload.core,
      operation: "workload.read_profiler",
      on: "database",
      session,
      finish: () => workload,
    });
  }

  /** Adds one more file, given as chunks of bytes that may end anywhere. One that fails adds nothing. */
  add(chunks: Iterable<Uint8Array>): void {
    try {
      for (const chunk of chunks) if (!this.core.feed(chunk)) break;
    } catch (cause) {
      this.core.call("workload.drop_file");
      throw cause;
    }
    this.core.call("workload.end_file");
  }

  get shapes(): Shape[] {
    return this.core.call("workload.shapes");
  }

  get read(): ReadCounts {
    return this.core.call("workload.read");
  }

  toString(): string {
    return this.core.call("workload.text");
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}
