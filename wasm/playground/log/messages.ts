// What the page and its worker say to each other.

import type { Advice } from "../../js/advise.js";
import type { Problem } from "../ui/field.js";

/** A worker gets one `read`, and then an `advise` whenever the existing indexes change. */
export type ToWorker =
  | { kind: "read"; wasm: Uint8Array; files: File[] }
  | { kind: "advise"; indexes: string | undefined };

/** An advised index as shell text, which only the worker's core can print. */
export interface Printed {
  key: string;
  /** Its partial filter and other options, if it has any. */
  options?: string;
}

export type FromWorker =
  | { kind: "progress"; bytes: number }
  | { kind: "read" }
  | { kind: "unreadable"; message: string }
  | { kind: "advice"; advice: Advice; printed: Printed[]; text: string }
  | { kind: "refused"; problem: Problem };
