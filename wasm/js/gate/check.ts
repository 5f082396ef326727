// Fails the queries of a test run that no index would serve, from the server's log.

import type { Db, Document } from "mongodb";
import type { AdviseOptions } from "../advise.js";
import { host } from "../core.js";
import { badArgument } from "../error.js";
import { informed, sourcesIn } from "../informed.js";
import { run, type WithSession } from "../job/live.js";
import { type Report, report, withMethod } from "../report.js";
import type { Stats } from "../stats.js";
import type * as wire from "../wire.js";
import { Workload, type WorkloadOptions } from "../workload.js";
import { gateOptions } from "./settings.js";

export type { BaselineEntry, Unserved } from "../wire.js";

/** The verdict on a log. It passes if `unserved` is empty, and holds no value from a query. */
export interface Checked extends Report<Omit<wire.Checked, "junit" | "github" | "baseline">> {
  /** JUnit XML, with a failed test for each shape to fix. */
  toJunit(): string;
  /** The workflow commands that GitHub Actions shows as annotations. */
  toGithub(): string;
  /** The baseline's text, with the unserved shapes added and the stale entries removed. */
  toBaseline(): string;
}

/** What a gate is told, beside the queries. */
export interface GateSettings {
  /** The path of the file of unindexed shapes that are accepted. */
  baseline?: string;
  /** Production's statistics, to judge by what a query would read there. */
  stats?: Stats | Stats[];
  /** A key for each collection, to fail the queries that would go to every shard. */
  shardKeys?: Record<string, Document | string>;
  /** The version of production's server, such as "7.0". */
  version?: string;
}

export interface CheckOptions extends GateSettings {
  /** Indexes in place of the log's own: a model, one list, or lists by collection. */
  indexes?: AdviseOptions["indexes"];
  /** Only this collection, database or pattern with `*`, or several of those. */
  namespace?: string | string[];
}

type WithDb = CheckOptions & WithSession & { db: Db };

function checkedOf({ junit, github, baseline, ...reply }: wire.Checked): Checked {
  const withJunit = withMethod(report(reply), "toJunit", () => junit);
  const withGithub = withMethod(withJunit, "toGithub", () => github);
  return withMethod(withGithub, "toBaseline", () => baseline);
}

/** Judges a log with the indexes and shard keys that a database has now. It never writes. */
export function check(logs: string | string[], options: Db | WithDb): Promise<Checked>;
/** Judges each query in a server's log of a test run, with the indexes that it had when it ran. */
export function check(logs: string | string[], options?: CheckOptions): Checked;
export function check(logs: string | string[], options: object = {}): Checked | Promise<Checked> {
  const paths = [logs].flat();
  if (paths.some((path) => typeof path !== "string")) throw badArgument("expected a log's path");
  const isDb = host.nameOf(options, "database") !== undefined;
  const given = (isDb ? { db: options } : options) as Partial<WithDb>;
  const { db, indexes, stats, namespace, session, ...settings } = given;
  const request = { ...gateOptions(settings), existing: sourcesIn(indexes) };
  const log = Workload.fromLog(paths, { namespace, inOrder: true } as WorkloadOptions);
  const subject = informed(log, stats);
  if (!db) return checkedOf(subject.call("gate.check", request));
  return run(db, {
    subject,
    operation: "gate.check_on_server",
    on: "database",
    request: { options: request },
    session,
    finish: checkedOf,
  });
}
