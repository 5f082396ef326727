// A model on a live database.

import type { Db } from "mongodb";
import { type Core, named } from "./core.js";
import { badArgument } from "./error.js";
import { run, type WithProgress } from "./live.js";
import { Model } from "./model.js";
import { type Finding, report } from "./report.js";

function coreOf(model: Model): Core {
  if (!(model instanceof Model)) throw badArgument("expected a keywise Model");
  return model.core;
}

export interface BackfillOptions extends WithProgress {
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
  { progress, checkpoint, ...options }: BackfillOptions = {},
): Promise<Backfilled> {
  const call = {
    subject: coreOf(model),
    operation: "backfill",
    args: named(options),
    progress,
    checkpoint,
  };
  return run(db, { ...call, on: "database", finish: report<Backfilled> });
}
