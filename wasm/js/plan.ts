// What the server does with a query.

import type { Collection, Document, IndexDescription } from "mongodb";
import { core } from "./core.js";
import { run } from "./live.js";
import { type Finding, report } from "./report.js";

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

export interface Inspection {
  version: string;
  topology: "standalone" | "replica_set" | "sharded";
  indexes: IndexDescription[];
}

/** Reads the collection's indexes and the server's version and topology. */
export function inspect<T extends Document>(collection: Collection<T>): Promise<Inspection> {
  return run(collection, { subject: core, operation: "value.inspect", finish: report<Inspection> });
}
