// Numbers, tables and findings, as every view shows them.

import type { Finding } from "../../js/wire.js";
import { type Child, el } from "./element.js";

export type Tone = "good" | "bad" | "plain";

export function thousands(count: number): string {
  return count.toLocaleString("en-US");
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${thousands(count)} ${count === 1 ? one : many}`;
}

/** A size in decimal units, to two or three digits. */
export function size(bytes: number): string {
  const units = ["bytes", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  const scaled = bytes / 1000 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${units[power]}`;
}

export function duration(millis: number): string {
  if (millis < 1000) return `${millis} ms`;
  if (millis < 600_000) return `${(millis / 1000).toFixed(1)} s`;
  return `${thousands(Math.floor(millis / 60_000))} min`;
}

export type Figure = [label: string, value: string, tone?: Tone];

export function figures(...all: Figure[]): HTMLElement {
  const tile = ([label, value, tone = "plain"]: Figure) =>
    el("div", { class: tone }, el("dt", {}, label), el("dd", {}, value));
  return el("dl", { class: "figures" }, ...all.map(tile));
}

/** A heading that begins with `>` marks a column of numbers. */
export function table(headings: string[], rows: Child[][]): HTMLElement {
  const kind = (at: number) => ({ class: headings[at]?.startsWith(">") ? "count" : "text" });
  const heading = (text: string, at: number) =>
    el("th", { scope: "col", ...kind(at) }, text.replace(/^>/, ""));
  const row = (cells: Child[]) =>
    el("tr", {}, ...cells.map((cell, at) => el("td", kind(at), cell)));
  const head = el("thead", {}, el("tr", {}, ...headings.map(heading)));
  return el("div", { class: "table" }, el("table", {}, head, el("tbody", {}, ...rows.map(row))));
}

/** The core's messages put names between backticks. */
export function prose(text: string): Child[] {
  return text.split(/`([^`]*)`/).map((piece, at) => (at % 2 ? el("code", {}, piece) : piece));
}

export function findingsList(findings: Finding[], ifNone: string): HTMLElement {
  if (findings.length === 0) return el("p", { class: "note" }, ifNone);
  const item = ({ severity, code, namespace, message, hint }: Finding) =>
    el(
      "li",
      { class: severity },
      el("p", { class: "tags" }, el("b", {}, severity), " ", el("code", {}, code), " ", namespace),
      el("p", {}, ...prose(message)),
      hint && el("p", { class: "hint" }, ...prose(hint)),
    );
  return el("ul", { class: "findings" }, ...findings.map(item));
}
