// Reads logs and advises on them, away from the page's thread.

import { advise, type CreateIndex } from "../../js/advise.js";
import { Workload } from "../../js/workload.js";
import { printLine, startInBrowser } from "../browser.js";
import type { Problem } from "../ui/field.js";
import { chunks } from "./chunks.js";
import type { FromWorker, Printed, ToWorker } from "./messages.js";

const send: (message: FromWorker) => void = (message) => postMessage(message);
let workload: Workload;

async function read(files: File[]): Promise<FromWorker> {
  let bytes = 0;
  const onRead = (more: number) => {
    bytes += more;
    send({ kind: "progress", bytes });
  };
  for (const file of files) {
    try {
      for await (const chunk of chunks(file, onRead)) if (!workload.core.feed(chunk)) break;
      workload.core.call("workload.end_file");
    } catch (error) {
      return { kind: "unreadable", message: `${file.name}: ${(error as Error).message}` };
    }
  }
  return { kind: "read" };
}

function printed({ key, options }: CreateIndex): Printed {
  if (Object.keys(options).length === 0) return { key: printLine(key) };
  return { key: printLine(key), options: printLine(options) };
}

function advised(indexes: string | undefined): FromWorker {
  try {
    const advice = advise(workload, { indexes });
    return { kind: "advice", advice, printed: advice.create.map(printed), text: String(advice) };
  } catch (error) {
    // Copying an Error to the page would drop its place.
    const { message, line, column } = error as Problem;
    return { kind: "refused", problem: { message, line, column } };
  }
}

addEventListener("message", ({ data }: MessageEvent<ToWorker>) => {
  if (data.kind === "advise") return send(advised(data.indexes));
  startInBrowser(data.wasm);
  workload = new Workload();
  read(data.files).then(send);
});
