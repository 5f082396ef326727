// Results that are plain data and print as the command line prints them.

import { host } from "./core.js";
import type { Finding, Findings } from "./wire.js";

export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");

/** A reply of the core's, whose text is what it prints as. */
export type Report<Reply> = Omit<Reply, "text">;

/** Gives data a text for `String()` and for the prompt, without adding a field to it. */
export function printing<T extends object>(data: T, text: () => string): T {
  Object.defineProperty(data, "toString", { value: text });
  return host.showsTables ? Object.defineProperty(data, INSPECT, { value: text }) : data;
}

export function report<Reply extends { text: string }>({ text, ...fields }: Reply): Report<Reply> {
  return printing(fields, () => text);
}

/** A report that can also be a page. */
export type Paged<Reply> = Report<Omit<Reply, "html">> & {
  /** One HTML page that needs no other file. It holds no value from a query. */
  toHtml(): string;
};

export function paged<Reply extends { text: string; html: string }>(reply: Reply): Paged<Reply> {
  const { text, html, ...fields } = reply;
  const data = withMethod(fields, "toHtml", () => html);
  return printing(data, () => text) as unknown as Paged<Reply>;
}

/** Gives data a method that is none of its fields, and so is not in its JSON. */
export function withMethod<T extends object, Name extends string, Method>(
  data: T,
  name: Name,
  method: Method,
): T & Record<Name, Method> {
  return Object.defineProperty(data, name, { value: method }) as T & Record<Name, Method>;
}

/** A list of findings that prints as text. */
export function listed({ findings, text }: Findings): Finding[] {
  return printing(findings, () => text);
}
