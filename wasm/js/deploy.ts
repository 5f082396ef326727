// A model on a live database.

import type { Db, Document } from "mongodb";
import { type Core, core, named } from "./core.js";
import { badArgument } from "./error.js";
import { run, type WithProgress, type WithSession } from "./live.js";
import { Model } from "./model.js";
import { camelCased, type Finding, printing, report } from "./report.js";

function coreOf(model: Model): Core {
  if (!(model instanceof Model)) throw badArgument("expected a keywise Model");
  return model.core;
}

/** One step. With `needsDrop`, it runs only when drops are allowed. */
export interface Change {
  action: "create" | "modify" | "shard" | "drop";
  collection: string;
  index: string | null;
  key: Document;
  needsDrop: boolean;
  description: string;
  shell: string;
}

/** The steps that bring a database to its model. */
export interface Changes {
  steps: Change[];
  findings: Finding[];
  /** Whether there is nothing to do, apart from giving indexes other names. */
  isEmpty: boolean;
  /** The steps for mongosh. Those that need a drop are comments. */
  script: string;
  /** The model's text. */
  model: string;
}

/** The steps that ran, and those that were left because they need a drop. */
export interface Applied {
  done: Change[];
  skipped: Change[];
}

const steps = (all: object[]) => all.map(camelCased<Change>);

/** Compares a database with its model, and changes nothing. */
export function diff(db: Db, model: Model, { session }: WithSession = {}): Promise<Changes> {
  const finish = (found: { steps: object[] }) =>
    report<Changes>({ ...found, steps: steps(found.steps), model: model.toToml() });
  return run(db, { subject: coreOf(model), operation: "diff", on: "database", session, finish });
}

export interface ApplyOptions extends WithSession {
  /** Also drops the indexes that are not in the model. */
  drop?: boolean;
  /** Called with each step as it ends. */
  finished?: (step: string) => void;
}

/** Runs the steps that are still needed. Given a model in place of a diff, it runs all it needs. */
export function apply(
  db: Db,
  changes: Changes | Model,
  { finished, session, ...options }: ApplyOptions = {},
): Promise<Applied> {
  const isDiff = !(changes instanceof Model) && Array.isArray(changes?.steps);
  return run(db, {
    subject: coreOf(isDiff ? Model.parse(changes.model) : (changes as Model)),
    operation: "apply",
    on: "database",
    session,
    args: {
      ...named(options),
      reviewed: isDiff ? changes.steps.map((it) => it.description) : null,
    },
    checkpoint: finished,
    finish: ({ done, skipped, text }: { done: object[]; skipped: object[]; text: string }) =>
      printing({ done: steps(done), skipped: steps(skipped) }, () => text),
  });
}

/** The model of a live database: each collection's indexes and shard key. */
export function pull(db: Db, { session }: WithSession = {}): Promise<Model> {
  return run(db, {
    subject: core,
    operation: "model.pull",
    on: "database",
    session,
    finish: Model.parse,
  });
}

export interface BackfillOptions extends WithProgress, WithSession {
  /** Only this collection of the model. */
  collection?: string;
  batch?: number;
  /** The most documents to read a second. */
  rate?: number;
  resume?: string;
  /** Called after each batch with a token for `resume`. */
  checkpoint?: (token: string) => void;
}

/** How many documents a backfill read, changed, and had to leave as they were. */
export interface Backfilled {
  examined: number;
  updated: number;
  skipped: number;
  findings: Finding[];
}

/** Writes the model's derived fields wherever they are missing or stale. It is safe to run again. */
export function backfill(
  db: Db,
  model: Model,
  { progress, checkpoint, session, ...options }: BackfillOptions = {},
): Promise<Backfilled> {
  const call = {
    subject: coreOf(model),
    operation: "backfill",
    args: named(options),
    progress,
    checkpoint,
  };
  return run(db, { ...call, on: "database", session, finish: report<Backfilled> });
}
