// What the server does with a query.

import type { Collection, Document, IndexDescription } from "mongodb";
import { core, named } from "./core.js";
import { run, type WithSession } from "./live.js";
import { type Finding, listed, report } from "./report.js";
import type { Keys } from "./values.js";

export type Scan = "collection" | "index" | "none" | "unknown";

/** A plan that a server chose. The counts are null if the query did not run. */
export interface Explain {
  scan: Scan;
  indexes: string[];
  blockingSort: boolean;
  keysExamined: number | null;
  docsExamined: number | null;
  returned: number | null;
  findings: Finding[];
}

/** Reads the output of `explain` from any server version, as a document or as pasted text. */
export function readExplain(explain: Document | string): Explain {
  return report(core.call("plan.read_explain", { explain }));
}

/** Specifications or key patterns, or the text of `getIndexes()`. */
export type Indexes = readonly Document[] | string;

/** The plans that a server would choose among. */
export interface Prediction {
  scan: Scan;
  /** The names of the indexes that the query can use. */
  indexes: string[];
  /** Whether some plan reads only a part of its index, and does not walk all of it. */
  bounded: boolean;
  /** Whether every plan sorts in memory. */
  blockingSort: boolean;
  /** Whether some plan answers from an index alone. */
  covered: boolean;
  findings: Finding[];
}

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
export function redundant(indexes: Indexes): Finding[] {
  return listed(core.call("plan.redundant", { indexes }));
}

export interface Inspection {
  version: string;
  topology: "standalone" | "replica_set" | "sharded";
  /** The built ones. */
  indexes: IndexDescription[];
  building: IndexDescription[];
}

/** Reads the collection's indexes and the server's version and topology. */
export function inspect<T extends Document>(
  collection: Collection<T>,
  { session }: WithSession = {},
): Promise<Inspection> {
  return run(collection, {
    subject: core,
    operation: "value.inspect",
    session,
    finish: report<Inspection>,
  });
}
