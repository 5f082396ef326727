// A labelled input that shows its own errors, at the place in its text.

import { button, el, fill } from "./element.js";
import { prose } from "./figures.js";

/** What went wrong. Lines and columns count from 1, and columns count characters. */
export interface Problem {
  message: string;
  line?: number | null;
  column?: number | null;
}

/** An error, with the field whose text caused it. */
export class FieldError extends Error {
  constructor(
    readonly field: Field,
    readonly problem: Problem,
  ) {
    super(problem.message);
  }
}

export interface FieldOptions {
  help?: string;
  placeholder?: string;
  /** Makes it a text area of this height. */
  rows?: number;
  /** Makes it a list of these values, with their labels. */
  choices?: Record<string, string>;
  /** Makes it a whole number in this range. */
  range?: [least: number, most: number];
}

/** How many characters an excerpt shows on each side of the place. */
const CONTEXT = 30;

function control(id: string, { rows, choices, range, placeholder = "" }: FieldOptions) {
  if (choices) return el("select", { id });
  if (range) return el("input", { id, type: "number", min: `${range[0]}`, max: `${range[1]}` });
  // Some browsers send text to a spelling service.
  const plain = {
    id,
    placeholder,
    spellcheck: "false",
    autocomplete: "off",
    autocapitalize: "off",
  };
  if (!rows) return el("input", plain);
  // A short field must show all that it holds. A tall one is easier to read unwrapped.
  return el("textarea", { ...plain, rows: `${rows}`, wrap: rows > 6 ? "off" : "soft" });
}

export class Field {
  readonly element: HTMLElement;
  readonly input: HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;
  readonly #problem: HTMLElement;

  constructor(
    id: string,
    readonly label: string,
    options: FieldOptions = {},
  ) {
    this.input = control(id, options);
    this.input.setAttribute("aria-describedby", `${id}-problem ${id}-help`);
    this.#problem = el("div", { id: `${id}-problem`, "aria-live": "polite" });
    const help = el("p", { id: `${id}-help`, class: "help" }, options.help);
    const title = el("label", { for: id }, label);
    this.element = el("div", { class: "field" }, title, this.input, this.#problem, help);
    if (options.choices) this.offer(Object.entries(options.choices));
  }

  get value(): string {
    return this.input.value;
  }

  set value(text: string) {
    this.input.value = text;
  }

  /** The text, or undefined if it is blank. */
  get given(): string | undefined {
    return this.value.trim() === "" ? undefined : this.value;
  }

  /** Sets a list's choices, and keeps the chosen one if it is still among them. */
  offer(choices: [value: string, label: string][]): void {
    const chosen = this.value;
    fill(
      this.input,
      choices.map(([value, label]) => el("option", { value }, label)),
    );
    if (choices.some(([value]) => value === chosen)) this.value = chosen;
  }

  /** Runs `work`, and marks any error as this field's. */
  blame<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof FieldError ? error : new FieldError(this, error as Problem);
    }
  }

  /** The value of a field with a range. */
  integer(): number {
    const { validity, min, max } = this.input as HTMLInputElement;
    if (this.given && validity.valid) return Number(this.value);
    throw new FieldError(this, { message: `give a whole number from ${min} to ${max}` });
  }

  clearProblem(): void {
    this.input.removeAttribute("aria-invalid");
    this.#problem.replaceChildren();
  }

  showProblem({ message, line, column }: Problem): void {
    this.input.setAttribute("aria-invalid", "true");
    const place = line ? this.#place(line, column ?? 1) : [];
    fill(this.#problem, [
      el("div", { class: "problem" }, el("p", {}, ...prose(message)), ...place),
    ]);
  }

  /** An excerpt with the place marked, and a button that selects it. Typing is not disturbed. */
  #place(line: number, column: number): HTMLElement[] {
    const lines = this.value.split("\n");
    const characters = [...(lines[line - 1] ?? "")];
    const before = characters.slice(0, column - 1);
    const rest = characters.slice(column - 1).join("");
    const culprit = /^(?:[\p{L}\p{N}_$]{1,30}|.)/u.exec(rest)?.[0] ?? "";
    const after = [...rest.slice(culprit.length)];
    const excerpt = el(
      "pre",
      {},
      before.length > CONTEXT && "…",
      before.slice(-CONTEXT).join(""),
      el("mark", {}, culprit || " "),
      after.slice(0, CONTEXT).join(""),
      after.length > CONTEXT && "…",
    );
    const start = [...lines.slice(0, line - 1), before.join("")].join("\n").length;
    const select = () => {
      const input = this.input as HTMLTextAreaElement;
      input.focus();
      input.setSelectionRange(start, start + culprit.length);
      // A selection made by a script is not scrolled to.
      input.scrollTop = (input.scrollHeight * (line - 1)) / lines.length - input.clientHeight / 2;
      const widest = lines.reduce((most, line) => Math.max(most, line.length), 1);
      input.scrollLeft = (input.scrollWidth * before.length) / widest - input.clientWidth / 2;
    };
    return [excerpt, button(`Go to line ${line}, column ${column}`, select)];
  }
}
