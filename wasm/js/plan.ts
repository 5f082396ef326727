// What the server does with a query.

import type { Document } from "mongodb";
import { type Core, core, named } from "./core.js";
import { badArgument } from "./error.js";
import { listed, type Report, report } from "./report.js";
import { Stats } from "./stats.js";
import type { Keys } from "./value.js";
import type * as wire from "./wire.js";

export type Scan = wire.Explain["scan"];

/** A plan that a server chose. The counts are null if the query did not run. */
export interface Explain extends Report<wire.Explain> {}

export interface WithStats {
  /** Statistics of the collection, from `analyze`. */
  stats?: Stats;
}

function coreOf(stats: Stats): Core {
  if (!(stats instanceof Stats)) throw badArgument("`stats` must come from analyze or Stats.load");
  return stats.core;
}

/**
 * Reads the output of `explain` from any server version, as a document or as pasted text. With
 * `stats`, each fix is priced on the data, and beside all of the collection's indexes.
 */
export function readExplain(explain: Document | string, { stats }: WithStats = {}): Explain {
  if (stats == null) return report(core.call("plan.read_explain", { explain }));
  return report(coreOf(stats).call("plan.read_explain_with_stats", { explain }));
}

/** Specifications or key patterns, or the text of `getIndexes()`. */
export type Indexes = readonly Document[] | string;

/** The plans that a server would choose among. */
export interface Prediction extends Report<wire.Prediction> {}

/** One whole way to run a query. Its counts are estimates, and are null without statistics. */
export interface Plan extends wire.Plan {}

export interface PredictOptions extends WithStats {
  sort?: Keys;
  projection?: Document;
  collation?: Document;
  /** The fields that hold arrays, which make an index multikey. */
  arrayPaths?: string[];
  limit?: number;
  skip?: number;
  hint?: string | Document;
  /** The server's version. The default is that of the statistics, or else "8.0". */
  version?: string;
  /** Predicts as if these key patterns or specifications were built too. */
  withIndexes?: readonly Document[];
  /** Predicts as if the indexes of these names were dropped. */
  without?: readonly string[];
}

/**
 * What the server would do with a query on a collection with these indexes. Needs no server.
 *
 * `query` is a filter, or a whole call as text or from `parseQuery`. With `stats`, each plan has its
 * counts and one wins, and `indexes` may be null for the collection's own.
 */
export function predict(
  indexes: Indexes | null,
  query: Document | wire.Call | string,
  { stats, ...options }: PredictOptions = {},
): Prediction {
  const request = { ...named(options), indexes, ...subjectOf(query) };
  if (stats == null) return report(core.call("plan.predict", request));
  return report(coreOf(stats).call("plan.predict_with_stats", request));
}

function subjectOf(query: Document | string): { call: Document | string } | { filter: Document } {
  if (typeof query === "string") return { call: query };
  // A call is plain data, which may have been stored or sent, so it is known by its fields.
  const fields = ["command", "operation", "pipeline", "collation"];
  const isCall = fields.every((name) => Object.hasOwn(query ?? {}, name));
  return isCall ? { call: query.command } : { filter: query };
}

/** A finding for each index whose work another of the list does. All of them can go together. */
export function redundant(indexes: Indexes): wire.Finding[] {
  return listed(core.call("plan.redundant", { indexes }));
}
