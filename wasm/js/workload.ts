// Query shapes, gathered from logs or the profiler, and the fewest indexes for them.

import type { Db, Document } from "mongodb";
import { tag } from "./codec.js";
import { type Core, core, host } from "./core.js";
import { badArgument } from "./error.js";
import { naming } from "./files.js";
import { type When, withClock } from "./ids.js";
import { run, type WithProgress, type WithSession } from "./live.js";
import { Model } from "./model.js";
import type { Indexes } from "./plan.js";
import { camelCased, type Finding, INSPECT, report } from "./report.js";

/** The queries that differ only in their values, and what they cost in all. */
export interface Shape {
  namespace: string;
  description: string;
  count: number;
  millis: number;
  keysExamined: number;
  docsExamined: number;
  returned: number;
}

/** How many lines were read, and how many of them were queries, unreadable or cut short. */
export interface ReadCounts {
  lines: number;
  queries: number;
  unreadable: number;
  truncated: number;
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
    for (const path of sources.flat().map(String)) {
      naming(path, () => workload.add(host.readChunks(path)));
    }
    return workload;
  }

  /** Reads a database's `system.profile`. */
  static fromProfiler(
    db: Db,
    { session, ...options }: WorkloadOptions & WithSession = {},
  ): Promise<Workload> {
    const workload = new Workload(options);
    const call = { subject: workload.core, operation: "read_profiler", finish: () => workload };
    return run(db, { ...call, on: "database", session });
  }

  /** Adds one more file, given as chunks of bytes that may end anywhere. */
  add(chunks: Iterable<Uint8Array>): void {
    for (const chunk of chunks) if (!this.core.feed(chunk)) break;
    this.core.call("end_file");
  }

  get shapes(): Shape[] {
    return this.core.call<object[]>("shapes").map(camelCased<Shape>);
  }

  get read(): ReadCounts {
    return this.core.call("read");
  }

  toString(): string {
    return this.core.call("text");
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

/** An index to build, the shapes that it serves, and what they waste and take now. */
export interface CreateIndex {
  namespace: string;
  key: Document;
  name: string;
  options: Document;
  shapes: Shape[];
  wasted: number;
  millis: number;
  command: string;
}

/** An index to hide with `hide`, and later to drop with `command`. */
export interface DropIndex {
  namespace: string;
  name: string;
  code: "redundant_index" | "unused_index";
  reason: string;
  bytes: number | null;
  hide: string;
  command: string;
}

/** What to build, the most useful first; what can then go; and why other queries get nothing. */
export interface Advice {
  create: CreateIndex[];
  drop: DropIndex[];
  findings: Finding[];
  read: ReadCounts;
}

export interface AdviseOptions {
  /** The existing indexes: a model, one list, or lists by collection. */
  indexes?: Model | Indexes | Record<string, Indexes>;
}

type WithDb = AdviseOptions & WithProgress & WithSession & { db: Db };

function advice(found: { create: CreateIndex[] }): Advice {
  const create = found.create.map((it) => ({ ...it, shapes: it.shapes.map(camelCased<Shape>) }));
  return report({ ...found, create });
}

/** The advice for one database, with its indexes, sizes, samples and `$indexStats`. It never writes. */
export function advise(workload: Workload, options: Db | WithDb): Promise<Advice>;
/** Chooses one small set of indexes for the whole workload, with no server. */
export function advise(workload: Workload, options?: AdviseOptions): Advice;
export function advise(workload: Workload, options: object = {}): Advice | Promise<Advice> {
  if (!(workload instanceof Workload)) throw badArgument("expected a keywise Workload");
  const isDb = host.nameOf(options, "database") !== undefined;
  const { db, indexes, progress, session, ...args } = (
    isDb ? { db: options } : options
  ) as Partial<WithDb>;
  if (indexes instanceof Model) workload.core.call("existing", { model: indexes.toToml() });
  else if (indexes) workload.core.call("existing", { indexes });
  if (!db) return advice(workload.core.call("advise", args));
  const call = { subject: workload.core, operation: "advise_on", args, progress };
  return run(db, { ...call, on: "database", session, finish: advice });
}
