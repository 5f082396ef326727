// Plan: indexes and a query in, the prediction out as one types.

import type { Document } from "mongodb";
import type { Scan } from "../../js/plan.js";
import {
  type Plan,
  type Prediction,
  type PredictOptions,
  predict,
  redundant,
} from "../../js/plan.js";
import { Stats } from "../../js/stats.js";
import { parse } from "../browser.js";
import { card } from "../ui/code.js";
import { el } from "../ui/element.js";
import { Field } from "../ui/field.js";
import { type Figure, figures, findingsList } from "../ui/figures.js";
import { type Answer, workbench } from "../ui/workbench.js";

const INDEXES = `[
  { key: { _id: 1 }, name: "_id_" },
  { key: { shop: 1, status: 1, total: 1 } },
  { key: { email: 1 }, unique: true },
]`;

export const SCANS: Record<Scan, Figure> = {
  collection: ["Scan", "Collection", "bad"],
  index: ["Scan", "Index", "good"],
  none: ["Scan", "Nothing"],
  unknown: ["Scan", "Unknown"],
};

/** The first line of a report, which is its verdict. */
export function verdict(report: object): string {
  return String(report).split("\n", 1).join("");
}

function traits({ scan, bounded, blockingSort, covered }: Prediction): HTMLElement {
  if (scan === "unknown") return figures(SCANS.unknown);
  return figures(
    scan === "index" && !bounded ? ["Scan", "Whole index", "bad"] : SCANS[scan],
    blockingSort ? ["Sort in memory", "Yes", "bad"] : ["Sort in memory", "No", "good"],
    covered ? ["Covered", "Yes", "good"] : ["Covered", "No"],
  );
}

function planList({ plans }: Prediction): HTMLElement {
  const line = ({ indexes, blockingSort, keysExamined, docsExamined }: Plan) => {
    const reads =
      keysExamined === null ? "" : `: about ${keysExamined} keys and ${docsExamined} documents`;
    const sort = blockingSort ? ", with a sort in memory" : "";
    return el("li", {}, `${indexes.join(" and ")}${sort}${reads}`);
  };
  return el("ul", {}, ...(plans.length > 1 ? plans.map(line) : []));
}

export function predictView(): HTMLElement {
  const none = { placeholder: "none" };
  const fields = {
    indexes: new Field("predict-indexes", "Indexes", {
      rows: 6,
      help: "The output of getIndexes(), or a list of key patterns.",
    }),
    filter: new Field("predict-filter", "Filter", { rows: 3, placeholder: "{}" }),
    sort: new Field("predict-sort", "Sort", none),
    projection: new Field("predict-projection", "Projection", none),
    collation: new Field("predict-collation", "Collation", none),
    arrays: new Field("predict-arrays", "Fields that hold arrays", { placeholder: "tags, a.b" }),
    limit: new Field("predict-limit", "Limit", none),
    stats: new Field("predict-stats", "Statistics", {
      rows: 2,
      help: "Optional: the file that `keywise analyze` wrote for this collection. It stays on this page.",
    }),
  };
  const usual = {
    indexes: INDEXES,
    sort: "",
    projection: "",
    collation: "",
    arrays: "",
    limit: "",
    stats: "",
  };

  function answer(): Answer {
    const indexes = fields.indexes.given ?? [];
    const spare = fields.indexes.blame(() => redundant(indexes));
    const filter = fields.filter.blame(() => parse<Document>(fields.filter.given ?? "{}"));
    const options: PredictOptions = {};
    // One more field at each step, so that an error lands on the field that brought it.
    const step = (field: Field) => field.blame(() => predict(indexes, filter, options));
    step(fields.filter);
    for (const name of ["sort", "projection", "collation"] as const) {
      const text = fields[name].given;
      if (text === undefined) continue;
      options[name] = fields[name].blame(() => parse<Document>(text));
      step(fields[name]);
    }
    options.arrayPaths = fields.arrays.value.split(/[\s,]+/).filter(Boolean);
    step(fields.arrays);
    const [limit, saved] = [fields.limit.given, fields.stats.given];
    if (limit !== undefined) options.limit = fields.limit.blame(() => parse<number>(limit));
    step(fields.limit);
    if (saved !== undefined) options.stats = fields.stats.blame(() => Stats.fromJson(saved));
    const prediction = step(fields.stats);
    const ifNone = options.stats ? "It wastes little." : "Its shape shows no fault.";
    return {
      summary: verdict(prediction),
      blocks: [
        traits(prediction),
        card(
          "Prediction",
          String(prediction),
          el("p", { class: "headline" }, verdict(prediction)),
          planList(prediction),
          findingsList(prediction.findings, ifNone),
        ),
        spare.length > 0 && card("Redundant indexes", String(spare), findingsList(spare, "")),
      ],
    };
  }

  return workbench({
    title: "Know the plan before it runs",
    lead: "What MongoDB 8.0 would do with a query on these indexes, with no server.",
    fields,
    rows: [
      ["indexes"],
      ["filter"],
      ["sort", "projection"],
      ["collation", "arrays"],
      ["limit"],
      ["stats"],
    ],
    examples: {
      "A sort in memory": () => ({
        ...usual,
        filter: '{ shop: 7, status: "open" }',
        sort: "{ placed: -1 }",
      }),
      "A covered query": () => ({
        ...usual,
        filter: '{ shop: 7, status: "open", total: { $gt: 100 } }',
        projection: "{ _id: 0, total: 1 }",
      }),
      "A skipped prefix": () => ({ ...usual, filter: '{ status: "open" }' }),
      "A regex": () => ({ ...usual, filter: "{ email: /@example\\.com$/i }" }),
    },
    answer,
  });
}
