// What the page and its worker say to each other.

import type { Advice } from "../../js/advise.js";
import type { Problem } from "../ui/field.js";

/** A worker gets one `read`, and then an `advise` whenever the existing indexes change. */
export type ToWorker =
  | { kind: "read"; wasm: Uint8Array; files: File[] }
  | { kind: "advise"; indexes: string | undefined };

export type FromWorker =
  | { kind: "progress"; bytes: number }
  | { kind: "read" }
  | { kind: "unreadable"; message: string }
  | { kind: "advice"; advice: Advice; keys: string[]; text: string }
  | { kind: "refused"; problem: Problem };
