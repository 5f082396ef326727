// Model: a model in; its indexes, shard keys, lints and a rewritten query out.

import type { Document } from "mongodb";
import { type CollectionModel, Model } from "../../js/model/model.js";
import { predict } from "../../js/plan.js";
import { parse, printLine, printWrapped } from "../browser.js";
import { compoundKey, flawed, timeKey } from "../samples/models.js";
import { card, codeCard, coloured } from "../ui/code.js";
import { type Child, el } from "../ui/element.js";
import { Field } from "../ui/field.js";
import { counted, findingsList, prose, table } from "../ui/figures.js";
import { type Answer, workbench } from "../ui/workbench.js";
import { verdict } from "./predict.js";

const VERSIONS = ["8.0", "7.0", "6.0", "5.0", "4.4", "4.2"];

function facts(...all: [label: string, value: Child][]): HTMLElement {
  const pairs = all.flatMap(([label, value]) => [el("dt", {}, label), el("dd", {}, value)]);
  return el("dl", { class: "facts" }, ...pairs);
}

function described(collection: CollectionModel): HTMLElement {
  const rows = collection.indexes.map(({ key, name, ...options }) => [
    coloured(printLine(key)),
    Object.keys(options).length > 0 && coloured(printLine(options)),
  ]);
  return card(
    `Collection ${collection.name}`,
    String(collection),
    facts(
      ["Identified by", el("code", {}, collection.components.join(", "))],
      ["Shard key", collection.shardKey ? coloured(printLine(collection.shardKey)) : "none"],
    ),
    rows.length > 0 && table(["Index", "Options"], rows),
  );
}

function rewritten(collection: CollectionModel, filterField: Field, sortField: Field): HTMLElement {
  const read = (field: Field) => field.blame(() => parse<Document>(field.given ?? "{}"));
  const [filter, sort] = [read(filterField), read(sortField)];
  const newFilter = filterField.blame(() => collection.rewrite(filter));
  const newSort = sortField.blame(() => collection.rewriteSort(sort));
  const planOf = (filter: Document, sort: Document) =>
    filterField.blame(() => verdict(predict(collection.indexes, filter, { sort })));

  const isChanged = printLine([filter, sort]) !== printLine([newFilter, newSort]);
  const sorted = sortField.given ? `\n  .sort(${printLine(newSort)})` : "";
  const assumption = isChanged && collection.time?.assumption;
  return codeCard(
    "Rewritten query",
    `db.getCollection(${printLine(collection.name)}).find(${printWrapped(newFilter)})${sorted}`,
    facts(
      ["As written", planOf(filter, sort)],
      [
        "Rewritten",
        isChanged ? planOf(newFilter, newSort) : "The model leaves this query as it is.",
      ],
    ),
    assumption && el("p", { class: "note" }, "A range of time assumes: ", ...prose(assumption)),
  );
}

export function modelView(): HTMLElement {
  const fields = {
    model: new Field("model-text", "Model (TOML)", { rows: 13 }),
    collection: new Field("model-collection", "Collection to query", { choices: {} }),
    version: new Field("model-version", "Lint for", {
      choices: Object.fromEntries(VERSIONS.map((version) => [version, `MongoDB ${version}`])),
    }),
    filter: new Field("model-filter", "Filter", { rows: 3, placeholder: "{}" }),
    sort: new Field("model-sort", "Sort", { placeholder: "none" }),
  };
  const usual = { collection: "", version: "8.0" };

  function answer(): Answer {
    const model = fields.model.blame(() => Model.parse(fields.model.value));
    const collections = model.names.map((name) => model.collection(name));
    fields.collection.offer(collections.map(({ name }) => [name, name]));
    const queried = collections.find(({ name }) => name === fields.collection.value);
    const lints = model.lint({ version: fields.version.value });
    const script = model.toScript();
    return {
      summary: `${counted(collections.length, "collection")}, ${counted(lints.length, "lint")}`,
      blocks: [
        ...collections.map(described),
        queried && rewritten(queried, fields.filter, fields.sort),
        card("Lints", String(lints), findingsList(lints, "The model has no lints.")),
        script.trim() && codeCard("Set-up script", script.trim()),
      ],
    };
  }

  return workbench({
    title: "Declare keys once",
    lead: "A model gives the indexes, the shard key, and queries restated so that they use them.",
    fields,
    rows: [["model"], ["collection", "version"], ["filter"], ["sort"]],
    examples: {
      "A compound key": () => ({ ...usual, ...compoundKey }),
      "A time key": () => ({ ...usual, ...timeKey }),
      "A model with flaws": () => ({ ...usual, ...flawed }),
    },
    answer,
  });
}
