// Reads logs and advises on them, away from the page's thread.

import { advise } from "../../js/advise.js";
import { Workload } from "../../js/workload.js";
import { printLine, startInBrowser } from "../browser.js";
import type { Problem } from "../ui/field.js";
import { chunks } from "./chunks.js";
import type { FromWorker, ToWorker } from "./messages.js";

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

function advised(indexes: string | undefined): FromWorker {
  try {
    const advice = advise(workload, { indexes });
    const keys = advice.create.map(({ key }) => printLine(key));
    return { kind: "advice", advice, keys, text: String(advice) };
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
