// Plan: a pasted explain, drawn as a tree.

import { core } from "../../js/core.js";
import { readExplain } from "../../js/plan.js";
import type { Stage } from "../../js/wire.js";
import { collectionScan, twoBranches } from "../samples/explains.js";
import { card } from "../ui/code.js";
import { el } from "../ui/element.js";
import { Field } from "../ui/field.js";
import { type Figure, figures, findingsList, thousands } from "../ui/figures.js";
import { type Answer, workbench } from "../ui/workbench.js";
import { SCANS, verdict } from "./predict.js";

function branch({ name, detail, isCostly, inputs }: Stage): HTMLElement {
  const stage = el(
    "div",
    { class: isCostly ? "stage costly" : "stage" },
    el("b", {}, name),
    isCostly && el("em", {}, "costly"),
    detail && el("code", {}, detail),
  );
  return el("li", {}, stage, inputs.length > 0 && el("ul", {}, ...inputs.map(branch)));
}

function count(label: string, value: number | null): Figure[] {
  return value === null ? [] : [[label, thousands(value)]];
}

export function explainView(): HTMLElement {
  const explain = new Field("explain-text", "Output of explain()", {
    rows: 22,
    help: 'As JSON or as mongosh prints it. explain("executionStats") adds the counts.',
  });

  function answer(): Answer {
    const plan = explain.blame(() => readExplain(explain.value));
    const { tree, conclusion } = core.call("plan.explain_tree", { explain: explain.value });
    const ifNone = conclusion || verdict(plan);
    return {
      summary: verdict(plan),
      blocks: [
        figures(
          SCANS[plan.scan],
          ...count("Keys read", plan.keysExamined),
          ...count("Documents read", plan.docsExamined),
          ...count("Returned", plan.returned),
        ),
        card("Stages", String(plan), el("ul", { class: "tree" }, branch(tree))),
        card("Findings", null, findingsList(plan.findings, ifNone)),
      ],
    };
  }

  return workbench({
    title: "See where a query spends its work",
    lead: "The plan that a server chose, as a tree. Documents flow from the leaves up to the root.",
    fields: { explain },
    rows: [["explain"]],
    examples: {
      "An $or with a sort": () => ({ explain: twoBranches }),
      "A collection scan": () => ({ explain: collectionScan }),
    },
    answer,
  });
}
