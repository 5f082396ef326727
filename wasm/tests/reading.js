// Reads pages, batches and parts to their end.

import assert from "node:assert/strict";
import * as kw from "keywise";

/** More than any test needs, so that a read that never ends fails. */
const MOST_READS = 200;

/** Node 20 has no `Array.fromAsync`. */
export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** The rows of every page. It calls `between` after each. */
export async function allPages(collection, sort, options = {}, between = () => {}) {
  const rows = [];
  let after = null;
  for (let read = 0; read < MOST_READS; read++) {
    const page = await kw.page(collection, sort, { ...options, after });
    rows.push(...page.items);
    after = page.next;
    if (after === null) return rows;
    await between(read);
  }
  assert.fail("the pages never end");
}

/** The rows of every batch of each part. It calls `between` after each batch. */
export async function allBatches(parts, collection, size, options = {}, between = () => {}) {
  const rows = [];
  let read = 0;
  for (const part of parts) {
    for await (const batch of part.batches(collection, size, options)) {
      rows.push(...batch.documents);
      assert.ok(read < MOST_READS, "the batches never end");
      await between(read++);
    }
  }
  return rows;
}

/** The rows that each part's cursor gives. */
export async function allFound(parts, collection, options = {}) {
  const rows = [];
  for (const part of parts) rows.push(...(await part.find(collection, options).toArray()));
  return rows;
}

/** Tests number their documents in the field `n`. */
export const numbers = (rows) => rows.map((row) => row.n);
export const sortedNumbers = (rows) => numbers(rows).sort((a, b) => a - b);
export const upTo = (count) => Array.from({ length: count }, (_, n) => n);

/** A workload in which each filter scanned 500 documents of the collection. */
export function scans({ namespace, collectionName }, filters) {
  const cost = { planSummary: "COLLSCAN", docsExamined: 500, nreturned: 1 };
  const entry = (filter) => ({
    op: "query",
    ns: namespace,
    command: { find: collectionName, filter },
    ...cost,
  });
  const workload = new kw.Workload();
  workload.add([Buffer.from(filters.map((filter) => JSON.stringify(entry(filter))).join("\n"))]);
  return workload;
}
