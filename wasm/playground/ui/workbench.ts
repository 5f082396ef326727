// The frame of every view: inputs on one side, and on the other an answer that follows them.

import { announce, button, type Child, el, fill } from "./element.js";
import { type Field, FieldError } from "./field.js";

/** An answer, and one sentence of it for a screen reader. */
export interface Answer {
  summary: string;
  blocks: Child[];
}

export interface Workbench<Name extends string> {
  title: string;
  lead: string;
  fields: Record<Name, Field>;
  /** The fields, a row at a time. */
  rows: Name[][];
  /** Texts for the fields, by the example's name. The view opens on the first. */
  examples: Record<string, () => Record<Name, string>>;
  answer(): Answer;
}

/** Long enough to skip the keystrokes inside a word, and too short to be felt. */
const PAUSE_MS = 90;

export function onPause(element: HTMLElement, work: () => void): void {
  let timer: ReturnType<typeof setTimeout>;
  element.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(work, PAUSE_MS);
  });
}

export function frame(title: string, lead: string, inputs: Child[], output: Child): HTMLElement {
  return el(
    "div",
    { class: "view" },
    el("div", { class: "lead" }, el("h2", {}, title), el("p", {}, lead)),
    el("div", { class: "inputs" }, ...inputs),
    output,
  );
}

export function examplesRow(buttons: HTMLElement[]): HTMLElement {
  const attributes = { class: "examples", role: "group", "aria-label": "Examples" };
  return el("div", attributes, el("span", { "aria-hidden": "true" }, "Try"), ...buttons);
}

export function outputPane(): HTMLElement {
  return el("section", { class: "output", "aria-label": "Result" });
}

/** The last good answer stays in view while an input is wrong, dimmed and not to be copied. */
export function markStale(output: HTMLElement, isStale: boolean): void {
  output.inert = isStale;
}

export function workbench<Name extends string>(view: Workbench<Name>): HTMLElement {
  const output = outputPane();
  const fields = Object.entries(view.fields) as [Name, Field][];
  const update = (): string => {
    for (const [, field] of fields) field.clearProblem();
    try {
      const { summary, blocks } = view.answer();
      fill(output, blocks);
      markStale(output, false);
      return summary;
    } catch (error) {
      if (error instanceof FieldError) error.field.showProblem(error.problem);
      else fill(output, [el("p", { class: "problem", role: "alert" }, String(error))]);
      markStale(output, error instanceof FieldError);
      return "";
    }
  };
  const load = (texts: Record<Name, string>): string => {
    for (const [name, field] of fields) {
      field.value = texts[name];
      field.input.scrollTo(0, 0);
    }
    return update();
  };

  const examples = Object.entries(view.examples);
  const buttons = examples.map(([name, texts]) => button(name, () => announce(load(texts()))));
  const rows = view.rows.map((names) =>
    el("div", { class: "row" }, ...names.map((name) => view.fields[name].element)),
  );
  for (const row of rows) onPause(row, () => announce(update()));
  if (examples[0]) load(examples[0][1]());
  return frame(view.title, view.lead, [examplesRow(buttons), ...rows], output);
}
