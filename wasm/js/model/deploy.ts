// A model on a live database.

import type { Db } from "mongodb";
import { type Core, core, named } from "../core.js";
import { badArgument } from "../error.js";
import { run, type WithProgress, type WithSession } from "../job/live.js";
import type { MongooseConnection } from "../orm/types.js";
import { type Report, report } from "../report.js";
import type * as wire from "../wire.js";
import { Model } from "./model.js";

function coreOf(model: Model): Core {
  if (!(model instanceof Model)) throw badArgument("expected a keywise Model");
  return model.core;
}

export type { Change } from "../wire.js";

/** The steps that bring a database to its model. */
export interface Changes extends Report<wire.Changes> {
  /** The model's text. */
  model: string;
}

/** The steps that ran, and those that were left because they need a drop. */
export interface Applied extends Report<wire.Applied> {}

/** Compares a database with its model, and changes nothing. */
export function diff(
  db: Db | MongooseConnection,
  model: Model,
  { session }: WithSession = {},
): Promise<Changes> {
  const finish = (reply: wire.Changes) => report({ ...reply, model: model.toToml() });
  return run(db, {
    subject: coreOf(model),
    operation: "model.diff",
    on: "database",
    session,
    finish,
  });
}

export interface ApplyOptions extends WithSession {
  /** Also drops the indexes that are not in the model. */
  drop?: boolean;
  /** Called with each step as it ends. */
  finished?: (step: string) => void;
}

/** Runs the steps that are still needed. Given a model in place of a diff, it runs all it needs. */
export function apply(
  db: Db | MongooseConnection,
  changes: Changes | Model,
  { finished, session, ...options }: ApplyOptions = {},
): Promise<Applied> {
  const isDiff = !(changes instanceof Model) && Array.isArray(changes?.steps);
  return run(db, {
    subject: coreOf(isDiff ? Model.parse(changes.model) : (changes as Model)),
    operation: "model.apply",
    on: "database",
    session,
    request: {
      ...named(options),
      reviewed: isDiff ? changes.steps.map((step) => step.description) : null,
    },
    checkpoint: finished,
    finish: report,
  });
}

/** The model of a live database: each collection's indexes and shard key. */
export function pull(db: Db | MongooseConnection, { session }: WithSession = {}): Promise<Model> {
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
export interface Backfilled extends Report<wire.Backfilled> {}

/** Writes the model's derived fields wherever they are missing or stale. It is safe to run again. */
export function backfill(
  db: Db | MongooseConnection,
  model: Model,
  { progress, checkpoint, session, ...options }: BackfillOptions = {},
): Promise<Backfilled> {
  return run(db, {
    subject: coreOf(model),
    operation: "model.backfill",
    on: "database",
    request: named(options),
    session,
    progress,
    checkpoint,
    finish: report,
  });
}
