// Reads the keys that someone pasted, and remembers the line of each.

import { KeywiseError } from "../../js/error.js";
import { parse } from "../browser.js";
import { type Field, FieldError } from "../ui/field.js";
import { thousands } from "../ui/figures.js";

export interface Key {
  value: unknown;
  /** Null for an item of a pasted list. */
  line: number | null;
}

/** More would stall the page at each keystroke, and say no more about the balance. */
const MOST = 50_000;

/** Runs `work` on one key, and moves any error to that key's line. */
export function atLine<T>(field: Field, line: number | null, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof KeywiseError) || line === null) throw error;
    const column = error.column ?? 1;
    const reason = error.message.replace(/^line \d+, column \d+: /, "");
    const message = `line ${line}, column ${column}: ${reason}`;
    throw new FieldError(field, { message, line, column });
  }
}

function checked<T>(field: Field, keys: T[]): T[] {
  if (keys.length > 0 && keys.length <= MOST) return keys;
  const message = `give from 1 to ${thousands(MOST)} keys, not ${thousands(keys.length)}`;
  throw new FieldError(field, { message });
}

/** One key a line, or one list of them, as `distinct()` prints it. */
export function readKeys(field: Field, asText: boolean): Key[] {
  if (!asText && field.value.trimStart().startsWith("[")) {
    return checked(field, parse<unknown[]>(field.value)).map((value) => ({ value, line: null }));
  }
  const lines = field.value.split("\n").map((text, at) => ({ text, line: at + 1 }));
  const filled = lines.filter(({ text }) => text.trim() !== "");
  return checked(field, filled).map(({ text, line }) => ({
    value: asText ? text : atLine(field, line, () => parse(text.trimEnd().replace(/,$/, ""))),
    line,
  }));
}
