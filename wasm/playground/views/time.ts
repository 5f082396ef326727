// Time: an id or dates in, the filter out.

import { core } from "../../js/core.js";
import type { Made, Period } from "../../js/wire.js";
import { printLine, printWrapped } from "../browser.js";
import { card, codeCard } from "../ui/code.js";
import { el } from "../ui/element.js";
import { Field } from "../ui/field.js";
import { figures } from "../ui/figures.js";
import { type Answer, workbench } from "../ui/workbench.js";

const KINDS = {
  objectid: "ObjectId",
  "uuid7 binary": "UUIDv7",
  "uuid7 text": "UUIDv7 as text",
  "ulid text": "ULID",
  "ulid binary": "ULID as binary",
};

function utc(time: Date | null): string {
  if (!(time instanceof Date)) return time ? printLine(time) : "no limit";
  return time.toISOString().replace("T", " ").replace(".000", "").replace("Z", "");
}

function made({ time, text }: Made, kind: string, onward?: Period): Answer {
  return {
    summary: `This id was made at ${text}`,
    blocks: [
      card("This id was made at", text, el("p", { class: "headline" }, text)),
      codeCard("As a date", printLine(time)),
      onward && codeCard(`Filter from then on (${kind})`, printWrapped(onward.filter)),
    ],
  };
}

function range({ start, end, filter, text }: Period): Answer {
  const span = text.split("\n", 1).join("").replace("// ids", "Ids");
  return {
    summary: span,
    blocks: [
      figures(["From (UTC)", utc(start)], ["Before (UTC)", utc(end)]),
      codeCard("Filter", printWrapped(filter), el("p", { class: "note" }, `${span}.`)),
      el(
        "p",
        { class: "aside" },
        "The range is half-open and rounded outward. It selects by when the id was made. ",
        "To get exactly the rows of a date field, declare a time key in the Model view.",
      ),
    ],
  };
}

export function timeView(): HTMLElement {
  const fields = {
    start: new Field("time-start", "An id, or a start", {
      help: "An ObjectId, UUIDv7 or ULID, or a time: 2024-03-10T09:00, yesterday, 2h ago.",
    }),
    end: new Field("time-end", "End", { placeholder: "no limit" }),
    last: new Field("time-last", "Or the last", { placeholder: "15m, 24h, 7d" }),
    tz: new Field("time-zone", "Time zone", { placeholder: "Europe/Berlin, +09:00" }),
    kind: new Field("time-kind", "Kind of id", { choices: KINDS }),
  };
  const blank = { start: "", end: "", last: "", tz: "", kind: "objectid" };

  function answer(): Answer {
    const [kind, form] = fields.kind.value.split(" ");
    const [start, end, last, tz] = [fields.start, fields.end, fields.last, fields.tz].map((field) =>
      field.given?.trim(),
    );
    const clock = { kind, form, tz, now: new Date() };
    const typed = (texts: object) => core.call("time.typed", { ...clock, ...texts });
    // One more field at each step, so that an error lands on the field that brought it.
    fields.tz.blame(() => typed({ start: "now" }));
    if (start || !(end || last)) fields.start.blame(() => typed({ start }));
    if (last) fields.last.blame(() => typed({ start, last }));
    const found = fields.end.blame(() => typed({ start, last, end }));
    if (!("id" in found)) return range(found);
    const isDate = found.time instanceof Date;
    const onward = isDate ? (typed({ start: found.time.toISOString() }) as Period) : undefined;
    return made(found, KINDS[fields.kind.value as keyof typeof KINDS], onward);
  }

  return workbench({
    title: "Query by time through _id",
    lead: "An id begins with the time it was made, so the index on _id can serve a range of time.",
    fields,
    rows: [["start"], ["end", "last"], ["tz", "kind"]],
    examples: {
      "A working day": () => ({
        ...blank,
        start: "2024-03-11T09:00",
        end: "2024-03-11T17:30",
        tz: "+01:00",
      }),
      "An ObjectId": () => ({ ...blank, start: 'ObjectId("65ed68800000000000000000")' }),
      "A ULID": () => ({ ...blank, start: "01ARZ3NDEKTSV4RRFFQ69G5FAV", kind: "ulid text" }),
      "The last day": () => ({ ...blank, last: "24h" }),
    },
    answer,
  });
}
