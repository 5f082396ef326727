// What the server does with a query.

import type { Document } from "mongodb";
import { core, named } from "./core.js";
import { listed, type Report, report } from "./report.js";
import type { Keys } from "./value.js";
import type * as wire from "./wire.js";

export type Scan = wire.Explain["scan"];

/** A plan that a server chose. The counts are null if the query did not run. */
export interface Explain extends Report<wire.Explain> {}

/** Reads the output of `explain` from any server version, as a document or as pasted text. */
export function readExplain(explain: Document | string): Explain {
  return report(core.call("plan.read_explain", { explain }));
}

/** Specifications or key patterns, or the text of `getIndexes()`. */
export type Indexes = readonly Document[] | string;

/** The plans that a server would choose among. */
export interface Prediction extends Report<wire.Prediction> {}

export interface PredictOptions {
  sort?: Keys;
  projection?: Document;
  collation?: Document;
  /** The fields that hold arrays, which make an index multikey. */
  arrayPaths?: string[];
}

/** What MongoDB 8.0 would do with a query on a collection with these indexes. Needs no server. */
export function predict(
  indexes: Indexes,
  filter: Document,
  options: PredictOptions = {},
): Prediction {
  return report(core.call("plan.predict", { ...named(options), indexes, filter }));
}

/** A finding for each index whose work another of the list does. All of them can go together. */
export function redundant(indexes: Indexes): wire.Finding[] {
  return listed(core.call("plan.redundant", { indexes }));
}
