// What a server and one of its collections are.

import type { Collection, Document } from "mongodb";
import { core } from "../core.js";
import { type Report, report } from "../report.js";
import type * as wire from "../wire.js";
import { run, type WithSession } from "./live.js";

export interface Inspection extends Report<wire.Inspection> {}

/** Reads the collection's indexes and the server's version and topology. */
export function inspect<T extends Document>(
  collection: Collection<T>,
  { session }: WithSession = {},
): Promise<Inspection> {
  return run(collection, {
    subject: core,
    operation: "job.inspect",
    session,
    finish: report,
  });
}
