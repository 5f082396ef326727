// Starts the core and lays out the four views.

import gzipped from "keywise:wasm";
import { startInBrowser } from "./browser.js";
import { el } from "./ui/element.js";
import { Tabs } from "./ui/tabs.js";
import { themeButton } from "./ui/theme.js";
import { explainView } from "./views/explain.js";
import { LogView } from "./views/log.js";
import { modelView } from "./views/model.js";
import { partitionView } from "./views/partition.js";
import { predictView } from "./views/predict.js";
import { timeView } from "./views/time.js";

async function unzippedCore(): Promise<Uint8Array> {
  const zipped = new Blob([gzipped as BlobPart]).stream();
  const unzipped = new Response(zipped.pipeThrough(new DecompressionStream("gzip")));
  return new Uint8Array(await unzipped.arrayBuffer());
}

/** A file may be dropped anywhere: a near miss would otherwise make the browser leave the page. */
function acceptDrops(take: (files: File[]) => void): void {
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  const mark = (isOver: boolean) => document.body.classList.toggle("dropping", isOver);
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    mark(true);
  });
  addEventListener("dragleave", () => mark(false));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    mark(false);
    take([...(event.dataTransfer?.files ?? [])]);
  });
}

async function open(main: HTMLElement): Promise<void> {
  const wasm = await unzippedCore();
  startInBrowser(wasm);

  const log = new LogView(wasm);
  const plans = new Tabs("Ways to plan", "minor", {
    predict: { title: "Predict a query", draw: predictView },
    explain: { title: "Read an explain", draw: explainView },
    log: { title: "Advise from a log", draw: () => log.draw() },
  });
  const views = new Tabs("Views", "major", {
    time: { title: "Time", draw: timeView },
    partition: { title: "Partition", draw: partitionView },
    model: { title: "Model", draw: modelView },
    plan: { title: "Plan", draw: () => plans.element },
  });

  const follow = () => {
    const [view, plan] = location.hash.slice(1).split("/");
    plans.select(plan);
    views.select(view);
  };
  const record = () => {
    const place = views.selected === "plan" ? `plan/${plans.selected}` : views.selected;
    history.replaceState(null, "", `#${place}`);
  };
  follow();
  addEventListener("hashchange", follow);
  views.onSelect = record;
  plans.onSelect = record;
  acceptDrops((files) => {
    log.read(files);
    plans.select("log");
    views.select("plan");
  });

  document.querySelector("header")?.append(themeButton());
  main.replaceChildren(views.element);
}

const main = document.querySelector("main") as HTMLElement;
open(main).catch((error) => {
  const message = `The playground could not start. It needs WebAssembly. ${error}`;
  main.replaceChildren(el("p", { class: "problem", role: "alert" }, message));
});
