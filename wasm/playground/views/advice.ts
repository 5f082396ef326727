// Advice as a ranked list.

import type { Advice, CreateIndex, DropIndex } from "../../js/advise.js";
import { card, coloured, copyButton, listing } from "../ui/code.js";
import { type Child, el } from "../ui/element.js";
import {
  counted,
  duration,
  figures,
  findingsList,
  prose,
  table,
  thousands,
} from "../ui/figures.js";

/** The page lists this many of anything. The script has every index. */
const MOST = 50;

function more(all: unknown[]): Child {
  const left = all.length - MOST;
  return left > 0 && el("p", { class: "note" }, `… and ${thousands(left)} more`);
}

function created(index: CreateIndex, key: string, rank: number, worst: number): HTMLElement {
  const share = el("div");
  share.style.width = `${(index.wasted / worst) * 100}%`;
  const shapes = index.shapes
    .slice(0, MOST)
    .map((shape) => [
      el("code", {}, shape.description),
      thousands(shape.count),
      duration(shape.millis),
    ]);
  const cost = `${counted(index.wasted, "wasted read")} in ${duration(index.millis)}`;
  return el(
    "li",
    {},
    el(
      "div",
      { class: "head" },
      el("span", { class: "rank" }, `${rank}`),
      el("p", {}, el("b", {}, index.namespace), " ", coloured(key)),
      copyButton(`the command for index ${rank}`, index.command),
    ),
    el("div", { class: "share" }, share),
    el(
      "details",
      {},
      el("summary", {}, `${cost}, by ${counted(index.shapes.length, "query shape")}`),
      table(["Shape", ">Runs", ">Time"], shapes),
      more(index.shapes),
      listing(index.command),
    ),
  );
}

function dropped({ namespace, name, reason, hide }: DropIndex): HTMLElement {
  const title = el("p", {}, el("b", {}, namespace), " ", el("code", {}, name));
  const head = el("div", { class: "head" }, title, copyButton(`the command to hide ${name}`, hide));
  return el("li", {}, head, el("p", { class: "help" }, ...prose(reason)));
}

/** `keys` are the key patterns of `create` as shell text, and `text` is the whole report. */
export function adviceBlocks(advice: Advice, keys: string[], text: string): Child[] {
  const { create, drop, findings, read } = advice;
  const worst = create.reduce((most, index) => Math.max(most, index.wasted), 1);
  const ranked = create
    .slice(0, MOST)
    .map((index, at) => created(index, keys[at] ?? "", at + 1, worst));
  return [
    figures(
      ["Lines", thousands(read.lines)],
      ["Queries", thousands(read.queries)],
      ["Unreadable", thousands(read.unreadable), read.unreadable > 0 ? "bad" : "plain"],
      ["New indexes", thousands(create.length)],
    ),
    card(
      "Indexes to create",
      create.map((index) => index.command).join("\n"),
      create.length > 0
        ? el("ol", { class: "ranked" }, ...ranked)
        : el("p", { class: "note" }, "No new index is advised."),
      more(create),
    ),
    drop.length > 0 &&
      card(
        "Indexes to hide, and later drop",
        drop.map((index) => index.hide).join("\n"),
        el("ul", { class: "ranked" }, ...drop.slice(0, MOST).map(dropped)),
        more(drop),
      ),
    findings.length > 0 &&
      card("Findings", null, findingsList(findings.slice(0, MOST), ""), more(findings)),
    card(
      "Report",
      text,
      el("details", {}, el("summary", {}, "As keywise advise prints it"), el("pre", {}, text)),
    ),
  ];
}
