// Advice as a ranked list.

import type { Advice, CreateIndex, DropIndex, ShapeReads } from "../../js/advise.js";
import type { Printed } from "../log/messages.js";
import { card, coloured, copyButton, listing } from "../ui/code.js";
import { type Child, el } from "../ui/element.js";
import { counted, figures, findingsList, prose, size, table, thousands } from "../ui/figures.js";

/** The page lists this many of anything. The script has every index. */
const MOST = 50;

function more(all: unknown[]): Child {
  const left = all.length - MOST;
  return left > 0 && el("p", { class: "note" }, `… and ${thousands(left)} more`);
}

function shapesUsing(index: CreateIndex, advice: Advice): Child[][] {
  const uses = ({ namespace, indexes }: ShapeReads) =>
    namespace === index.namespace && indexes.includes(index.name);
  const row = ({ shape, runs, before, after }: ShapeReads) => [
    el("code", {}, shape),
    ...[runs, before, after].map(thousands),
  ];
  return advice.shapes.filter(uses).slice(0, MOST).map(row);
}

function worth(index: CreateIndex): string {
  const saves = `Saves ${counted(index.saves, "read")}${index.isGuess ? " (a guess)" : ""}`;
  const shapes = counted(index.shapes.length, "query shape");
  return `${saves} for ${shapes}, and takes about ${size(index.bytes)}`;
}

function created(index: CreateIndex, printed: Printed, rank: number, advice: Advice): HTMLElement {
  const share = el("div");
  share.style.width = `${Math.min(index.saves / Math.max(advice.reads.before, 1), 1) * 100}%`;
  return el(
    "li",
    {},
    el(
      "div",
      { class: "head" },
      el("span", { class: "rank" }, `${rank}`),
      el("p", {}, el("b", {}, index.namespace), " ", coloured(printed.key)),
      copyButton(`the command for index ${rank}`, index.command),
    ),
    printed.options !== undefined && el("p", { class: "help options" }, coloured(printed.options)),
    el("div", { class: "share" }, share),
    el(
      "details",
      {},
      el("summary", {}, worth(index)),
      table(["Shape", ">Runs", ">Reads before", ">After"], shapesUsing(index, advice)),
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

/** `printed` has each of `create` as shell text, and `text` is the whole report. */
export function adviceBlocks(advice: Advice, printed: Printed[], text: string): Child[] {
  const { create, drop, findings, read, reads } = advice;
  const ranked = create
    .slice(0, MOST)
    .map((index, at) => created(index, printed[at] ?? { key: "" }, at + 1, advice));
  return [
    figures(
      ["Lines", thousands(read.lines)],
      ["Queries", thousands(read.queries)],
      ["Unreadable", thousands(read.unreadable), read.unreadable > 0 ? "bad" : "plain"],
    ),
    figures(
      ["New indexes", thousands(create.length)],
      ["Reads before", thousands(reads.before)],
      ["Reads after", thousands(reads.after), reads.after < reads.before ? "good" : "plain"],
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
