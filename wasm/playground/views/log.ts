// Plan: log files in, ranked advice out. A worker does the reading.

import type { FromWorker, ToWorker } from "../log/messages.js";
import { spawn } from "../log/spawn.js";
import { sampleIndexes, sampleLog } from "../samples/log.js";
import { announce, button, el, fill } from "../ui/element.js";
import { Field } from "../ui/field.js";
import { counted } from "../ui/figures.js";
import { examplesRow, frame, markStale, onPause, outputPane } from "../ui/workbench.js";
import { adviceBlocks } from "./advice.js";

export class LogView {
  readonly #wasm: Uint8Array;
  readonly #output = outputPane();
  readonly #status = el("p", { id: "log-status", role: "status" });
  readonly #progress = el("progress", { "aria-label": "Share of the log that is read" });
  readonly #choose = button("Choose files", () => this.#picker.click(), { class: "primary" });
  readonly #cancel = button("Cancel", () => this.#stop("Cancelled."));
  readonly #busy = el("div", { class: "busy", hidden: "" }, this.#progress, this.#cancel);
  readonly #picker = el("input", { id: "log-files", type: "file", multiple: "", hidden: "" });
  readonly #indexes = new Field("log-indexes", "Existing indexes (optional)", {
    rows: 6,
    placeholder: '{ "db.collection": [{ key: { a: 1 } }] }',
    help: "The output of getIndexes(), or lists by collection. With them it also advises drops.",
  });
  #worker?: Worker;
  #isRead = false;
  #files = "";

  constructor(wasm: Uint8Array) {
    this.#wasm = wasm;
    onPause(this.#indexes.element, () => this.#advise());
    this.#picker.addEventListener("change", () => {
      this.read([...(this.#picker.files ?? [])]);
      // So that choosing the same file again, once it has grown, is a change too.
      this.#picker.value = "";
    });
  }

  draw(): HTMLElement {
    if (!this.#worker) this.#readSample();
    const zone = el(
      "div",
      { class: "drop" },
      el("p", { class: "headline" }, "Drop mongod.log here"),
      el(
        "p",
        { class: "help" },
        "JSON logs of MongoDB 4.4 or later, or profiler exports. Also .gz.",
      ),
      this.#choose,
      this.#picker,
      this.#busy,
      this.#status,
    );
    return frame(
      "The best indexes for a whole workload",
      "Slow queries are grouped into shapes, and indexes are ranked by the reads they would save.",
      [
        examplesRow([button("A sample log", () => this.#readSample())]),
        zone,
        this.#indexes.element,
      ],
      this.#output,
    );
  }

  /** Reads the user's files, in place of whatever was read before. */
  read(files: File[]): void {
    if (files.length === 0) return;
    if (this.#indexes.value === sampleIndexes) this.#indexes.value = "";
    this.#start(files);
  }

  #readSample(): void {
    this.#indexes.value = sampleIndexes;
    this.#start([sampleLog()]);
  }

  #start(files: File[]): void {
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
    this.#files = `${files.length > 1 ? counted(files.length, "file") : files[0]?.name} (${size})`;
    this.#stop(`Reading ${this.#files}…`);
    this.#progress.max = Math.max(bytes, 1);
    this.#progress.value = 0;
    this.#busy.hidden = false;

    const worker = spawn();
    worker.onmessage = ({ data }) => worker === this.#worker && this.#hear(data);
    worker.onerror = ({ message }) =>
      this.#fail(message || "the browser refused to start a worker");
    this.#worker = worker;
    this.#send({ kind: "read", wasm: this.#wasm, files });
  }

  #stop(status: string | HTMLElement): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#isRead = false;
    this.#indexes.clearProblem();
    this.#output.replaceChildren();
    this.#rest(status);
  }

  #rest(status: string | HTMLElement): void {
    if (document.activeElement === this.#cancel) this.#choose.focus();
    this.#busy.hidden = true;
    this.#status.replaceChildren(status);
  }

  #fail(message: string): void {
    this.#stop(el("span", { class: "problem" }, message));
  }

  #send(message: ToWorker): void {
    this.#worker?.postMessage(message);
  }

  #advise(): void {
    if (this.#isRead) this.#send({ kind: "advise", indexes: this.#indexes.given });
  }

  #hear(message: FromWorker): void {
    switch (message.kind) {
      case "progress":
        this.#progress.value = message.bytes;
        break;
      case "unreadable":
        this.#fail(message.message);
        break;
      case "read":
        this.#isRead = true;
        this.#advise();
        break;
      case "refused":
        this.#rest(`Read ${this.#files}.`);
        this.#indexes.showProblem(message.problem);
        markStale(this.#output, true);
        break;
      case "advice":
        this.#rest(`Read ${this.#files}.`);
        this.#indexes.clearProblem();
        fill(this.#output, adviceBlocks(message.advice, message.printed, message.text));
        markStale(this.#output, false);
        // The reader may have moved on to another view while the worker ran.
        if (this.#output.checkVisibility()) {
          announce(`${counted(message.advice.create.length, "index", "indexes")} to create`);
        }
        break;
    }
  }
}
