// Partition: keys and a worker count in, the balance and each worker's filter out.

import { badArgument } from "../../js/error.js";
import { Model } from "../../js/model/model.js";
import { hashParts, partOf } from "../../js/partition.js";
import { printLine, printWrapped } from "../browser.js";
import { emails, objectIds, serials, tenants } from "../samples/keys.js";
import { codeCard } from "../ui/code.js";
import { el } from "../ui/element.js";
import { Field, FieldError } from "../ui/field.js";
import { type Answer, workbench } from "../ui/workbench.js";
import { balance } from "./balance.js";
import { atLine, readKeys } from "./keys.js";

/** A way to share out keys among `n` workers. */
interface Method {
  workerOf(value: unknown): number;
  filter: object;
  /** What else a worker needs, beside the filter. */
  extra: { title: string; text: string; note: string };
}

function serverHash(path: string, n: number, worker: number): Method {
  const part = hashParts(path, n)[worker];
  return {
    workerOf: (value) => partOf(value, n),
    filter: part?.filter ?? {},
    extra: {
      title: "Options of find",
      text: printWrapped(part?.findOptions),
      note: "The filter is correct on its own. With a hashed index, these make it fast.",
    },
  };
}

/** Through a model, because that is where the core decides which text of a key is hashed. */
function md5Bucket(path: string, n: number, worker: number): Method {
  const derived = (source: string) =>
    `derived = [{ field = "bucket", md5_bucket = ${JSON.stringify(source)}, n = ${n} }]`;
  const keys = Model.parse(`version = 1\n[collections.keys]\n${derived("key")}`).collection("keys");
  return {
    workerOf(key) {
      const { bucket } = keys.stamp({ key });
      if (typeof bucket === "number") return bucket;
      throw badArgument(
        `${printLine(key)} falls in no bucket; remove it, or use the server's hash`,
      );
    },
    filter: { bucket: worker },
    extra: {
      title: "Line for the model",
      text: derived(path),
      note: "The bucket is a stored field, which the model derives from the key.",
    },
  };
}

export function partitionView(): HTMLElement {
  const fields = {
    keys: new Field("partition-keys", "Keys", {
      rows: 12,
      help: "One a line, or one list as distinct() prints it.",
    }),
    syntax: new Field("partition-syntax", "Read each line as", {
      choices: { shell: "A shell value", text: "Plain text" },
    }),
    method: new Field("partition-method", "Share out by", {
      choices: { hash: "The server's hash", md5: "MD5, as in Postgres" },
    }),
    workers: new Field("partition-workers", "Workers", { range: [1, 256] }),
    path: new Field("partition-path", "Field"),
    shown: new Field("partition-shown", "Filter of", { choices: {} }),
  };
  const usual = { syntax: "shell", method: "hash", workers: "8", shown: "0" };

  function answer(): Answer {
    const n = fields.workers.integer();
    const path = fields.path.value.trim();
    if (!path) throw new FieldError(fields.path, { message: "name the field that holds the key" });
    const counts = new Array<number>(n).fill(0);
    fields.shown.offer(counts.map((_, worker) => [`${worker}`, `Worker ${worker}`]));
    const shown = Number(fields.shown.value);
    const plan = fields.method.value === "md5" ? md5Bucket : serverHash;
    const method = fields.path.blame(() => plan(path, n, shown));
    fields.keys.blame(() => {
      for (const { value, line } of readKeys(fields.keys, fields.syntax.value === "text")) {
        const worker = atLine(fields.keys, line, () => method.workerOf(value));
        counts[worker] = (counts[worker] ?? 0) + 1;
      }
    });
    const { summary, blocks } = balance(counts, shown);
    const { title, text, note } = method.extra;
    const extra = codeCard(title, text, el("p", { class: "note" }, note));
    const filter = codeCard(`Filter of worker ${shown}`, printWrapped(method.filter));
    return { summary, blocks: [...blocks, filter, extra] };
  }

  return workbench({
    title: "Share a collection among workers",
    lead: "Every document goes to exactly one worker. See how evenly your keys would fall.",
    fields,
    rows: [["keys"], ["syntax", "method"], ["workers", "path", "shown"]],
    examples: {
      ObjectIds: () => ({ ...usual, path: "_id", keys: objectIds() }),
      "Serial numbers": () => ({ ...usual, path: "number", keys: serials(), workers: "32" }),
      Emails: () => ({ ...usual, path: "email", keys: emails(), syntax: "text", method: "md5" }),
      "One big tenant": () => ({ ...usual, path: "tenant", keys: tenants() }),
    },
    answer,
  });
}
