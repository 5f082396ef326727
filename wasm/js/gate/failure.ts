// What a test is told of its queries.

import type { Heard } from "./listener.js";
import { placeOf } from "./sender.js";

const NO_LINE = "the stack has no line of the application; the gate's option `trace` finds it";
const SHARED = "other tests ran at the same time, and one of those may have sent it";

export function described({ title, details, frames, isShared }: Heard): string {
  const origin = frames[0] ? `sent by ${placeOf(frames[0])}` : NO_LINE;
  return [title, origin, ...details, ...(isShared ? [SHARED] : [])].join("\n    ");
}

/** Its stack is that of the first query that has one, so a runner shows the application's line. */
export function failure(failing: Heard[]): Error {
  const isJudged = failing.some((query) => query.entry);
  const texts = [...new Set(failing.map(described))];
  const advice = "Add the index, or call gate.allow() in the test.";
  const error = new Error(
    (isJudged ? ["No index serves this:", ...texts, advice] : texts).join("\n\n"),
  );
  const frames = failing.find((query) => query.frames.length > 0)?.frames ?? [];
  error.stack = [`Error: ${error.message}`, ...frames].join("\n");
  return error;
}
