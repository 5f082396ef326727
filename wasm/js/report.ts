// Results that are plain data and print as the command line prints them.

import { host } from "./core.js";

/** A lint or a piece of advice. It is returned, never thrown. */
export interface Finding {
  code: string;
  severity: "info" | "warning" | "error";
  message: string;
  hint: string | null;
  namespace: string | null;
  index: string | null;
}

export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");

/** Gives data a text for `String()` and for the prompt, without adding a field to it. */
export function printing<T extends object>(data: T, text: () => string): T {
  Object.defineProperty(data, "toString", { value: text });
  return host.showsTables ? Object.defineProperty(data, INSPECT, { value: text }) : data;
}

export function camelCased<T>(fields: object): T {
  const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(fields).map(([name, it]) => [camel(name), it])) as T;
}

/** A report from the core, with its own fields in camel case. */
export function report<T extends object>({ text, ...fields }: Record<string, unknown>): T {
  return printing(camelCased<T>(fields), () => String(text));
}

/** A list of findings that prints as text. */
export function listed({ findings, text }: { findings: Finding[]; text: string }): Finding[] {
  return printing(findings, () => text);
}
