// Drives the built playground from disk, in headless Chromium.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { gzipSync } from "node:zlib";
import { launch, skip } from "./chromium.js";

const PAGE = new URL("../../dist/playground/index.html", import.meta.url).href;
const VIEWS = ["time", "partition", "model", "plan/predict", "plan/explain", "plan/log"];
const MARKUP = "<img src=x onerror=alert(1)>";

let browser;
let folder;
/** One tab serves every test, because starting a renderer takes longer than most of them. */
let tab;
let strays = [];

before(async () => {
  if (skip) return;
  browser = await launch();
  folder = mkdtempSync(join(tmpdir(), "keywise-playground-"));
  const permissions = ["clipboard-read", "clipboard-write"];
  const context = await browser.newContext({ offline: true, permissions });
  context.on("request", (request) => {
    const address = request.url();
    if (!address.startsWith(PAGE) && !/^(blob|data):/.test(address)) strays.push(address);
  });
  tab = await context.newPage();
  tab.on("pageerror", (error) => strays.push(error.message));
  tab.on("console", (message) => strays.push(message.text()));
  tab.on("dialog", (dialog) => strays.push(dialog.message()) && dialog.dismiss());
});

after(async () => {
  await browser?.close();
  if (folder) rmSync(folder, { recursive: true });
});

/** A test on the page, freshly loaded. It also fails on any request, dialog or console message. */
function visit(title, view, drive, { width = 1280, colorScheme = "light", expectedErrors } = {}) {
  test(title, { skip }, async () => {
    strays = [];
    await tab.setViewportSize({ width, height: 720 });
    await tab.emulateMedia({ colorScheme });
    // A new query string makes it a load, and not a move within the page.
    await tab.goto(`${PAGE}?${encodeURIComponent(title)}#${view}`);
    await tab.locator(".output:visible .card").first().waitFor();
    await drive(tab);
    const unexpected = strays.filter((it) => !expectedErrors?.test(it));
    assert.deepEqual(unexpected, []);
  });
}

/** Waits for the text to appear, and says what was there if it does not. */
async function shows(page, text, where = ".output") {
  const place = page.locator(`${where}:visible`);
  try {
    await place.filter({ hasText: text }).first().waitFor();
  } catch {
    assert.fail(`expected ${text} in ${where}, found: ${await place.allInnerTexts()}`);
  }
}

async function open(page, view) {
  await page.evaluate((view) => location.replace(`#${view}`), view);
  await page
    .locator(`#${view.split("/").at(-1)}-panel .card`)
    .first()
    .waitFor();
}

function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

function focused(page) {
  return page.evaluate(() => document.activeElement.id || document.activeElement.textContent);
}

function slowQuery(collection, filter) {
  const attr = {
    ns: `shop.${collection}`,
    command: { find: collection, filter },
    planSummary: "COLLSCAN",
    docsExamined: 9000,
    nreturned: 1,
    durationMillis: 120,
  };
  return `${JSON.stringify({ t: { $date: "2024-03-10T09:00:00Z" }, msg: "Slow query", attr })}\n`;
}

function pick(page, files) {
  const payload = ([name, bytes]) => ({ name, mimeType: "", buffer: Buffer.from(bytes) });
  return page.setInputFiles("#log-files", Object.entries(files).map(payload));
}

visit("every example gives an answer, and fits a narrow screen", "time", examplesFit, {
  width: 340,
});

async function examplesFit(page) {
  for (const view of VIEWS) {
    await open(page, view);
    for (const example of await page.locator(".examples:visible button").all()) {
      const name = `${view}: ${await example.textContent()}`;
      await example.dispatchEvent("click");
      await page.locator(".output:visible .copy").first().waitFor();
      assert.deepEqual(await page.locator(".problem:visible").allInnerTexts(), [], name);
      const excess = await page.evaluate(() => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        return document.documentElement.scrollWidth - document.documentElement.clientWidth;
      });
      assert.equal(excess, 0, name);
    }
  }
}

visit("time: dates give a filter, and an id its time", "time", async (page) => {
  await page.fill("#time-start", "2024-03-10T00:00");
  await page.fill("#time-end", "2024-03-10T09:00");
  await page.fill("#time-zone", "Europe/Berlin");
  await shows(
    page,
    '$gte: ObjectId("65ece9f00000000000000000"), $lt: ObjectId("65ed68800000000000000000")',
  );
  await page.selectOption("#time-kind", "UUIDv7");
  await shows(page, '$gte: UUID("018e2571-');
  await page.fill("#time-end", "");
  await page.fill("#time-start", "01ARZ3NDEKTSV4RRFFQ69G5FAV");
  await shows(page, 'ISODate("2016-07-30T23:54:10.259Z")');
});

visit("partition: the chart counts every key once", "partition", async (page) => {
  const counts = async () => (await page.locator(".bar b").allTextContents()).map(Number);
  await page.fill("#partition-workers", "3");
  await page.selectOption("#partition-shown", "Worker 2");
  await shows(page, "Filter of worker 2");
  const [a, b, c, ...rest] = await counts();
  assert.deepEqual([a + b + c, rest], [2000, []]);

  // The server hashes equal numbers alike, whatever their type.
  await page.fill("#partition-keys", '[7, 7.0, Long("7")]');
  await shows(page, "+200.0%");
  assert.deepEqual((await counts()).sort(), [0, 0, 3]);

  // md5("a") begins 0cc175b9, which is 214005177.
  await page.selectOption("#partition-syntax", "Plain text");
  await page.selectOption("#partition-method", "md5");
  await page.fill("#partition-keys", "a\n\na\n");
  await page.fill("#partition-workers", "10");
  await shows(page, 'md5_bucket = "_id", n = 10');
  assert.deepEqual(await counts(), [0, 0, 0, 0, 0, 0, 0, 2, 0, 0]);
  await page.selectOption("#partition-syntax", "A shell value");
  await page.fill("#partition-keys", "1\nnull");
  await shows(page, "line 2, column 1: null falls in no bucket", ".problem");
});

visit("model: indexes, shard key, lints and the rewritten query", "model", async (page) => {
  await shows(page, '{ "fullName.last": 1, "fullName.first": 1 }', "table");
  await shows(page, '{ "fullName.last": 1 }', ".facts");
  await shows(page, 'find({ "fullName.last": "Hopper", "fullName.first": "Grace" })');
  await page.fill("#model-filter", '{ b: Long("9007199254740993"), "2": Decimal128("1.10") }');
  await shows(page, '[["b", Long("9007199254740993")], ["2", Decimal128("1.10")]]');
  await press(page, "A time key");
  await shows(page, '_id: { $gte: ObjectId("65ecf7fb0000000000000000")');
  await shows(page, "This is declared, not measured");
  await press(page, "A model with flaws");
  await shows(page, "monotonic_shard_key");
});

visit("plan: the prediction follows the typing", "plan/predict", async (page) => {
  await shows(page, "blocking_sort");
  await page.fill("#predict-sort", "");
  await page.fill("#predict-filter", "");
  await page.locator("#predict-filter").pressSequentially("{ age: 3 }");
  await shows(page, "Collection scan");
  await page.fill("#predict-indexes", "[{ age: 1 }, { age: 1, name: 1 }]");
  await shows(page, "Bounded scan of age_1");
  await shows(page, "redundant_index");
});

visit("plan: an explain is drawn as a tree", "plan/explain", async (page) => {
  const names = (selector) => page.locator(`${selector} > b`).allTextContents();
  assert.deepEqual(await names(".stage"), ["SORT", "FETCH", "OR", "IXSCAN", "IXSCAN"]);
  assert.deepEqual(await names(".tree ul ul ul .stage"), ["IXSCAN", "IXSCAN"]);
  assert.deepEqual(await names(".costly"), ["SORT", "FETCH"]);
});

visit("plan: logs become ranked advice", "plan/log", async (page) => {
  const ranked = () => page.locator("ol.ranked .head p").allTextContents();
  assert.equal((await ranked())[0], "shop.orders { shop: 1, status: 1, placed: -1 }");
  await shows(page, /Reads before\s*[\d,]+\s*Reads after\s*[\d,]+/);
  await shows(
    page,
    /Saves [\d,]+ reads \(a guess\) for 2 query shapes, and takes about [\d.]+ [kM]B/,
  );

  const rotated = gzipSync(slowQuery("b", { y: 1 }).repeat(5));
  await pick(page, { "mongod.log": slowQuery("a", { x: 1 }), "mongod.log.1.gz": rotated });
  await shows(page, "shop.b");
  assert.deepEqual(await ranked(), ["shop.b { y: 1 }", "shop.a { x: 1 }"]);
  assert.equal(await page.inputValue("#log-indexes"), "", "the sample's indexes are not theirs");

  await page.fill("#log-indexes", "{ a: [{ z: 1 },\n  oops] }");
  await shows(page, "line 2, column 3", "#log-indexes-problem");
  await page.fill("#log-indexes", '{ "shop.a": [{ z: 1 }, { z: 1, w: 1 }] }');
  await shows(page, "Indexes to hide");

  await pick(page, { "cut.gz": rotated.subarray(0, 40) });
  await shows(page, /cut\.gz: .*cut short/, "#log-status");
  assert.deepEqual(await ranked(), []);
  await pick(page, { "joined.gz": Buffer.concat([rotated, rotated]) });
  await shows(page, /joined\.gz: .*unzip it first/, "#log-status");
});

visit("plan: a partial index is shown with its filter", "plan/log", async (page) => {
  const lines = [1, 2, 3].map((owner) => slowQuery("tasks", { owner, urgent: true }));
  await pick(page, { "mongod.log": lines.join("") });
  await shows(page, "{ partialFilterExpression: { urgent: true } }", "ol.ranked .options");
});

visit("plan: a file may be dropped on any view", "time", async (page) => {
  const dataTransfer = await page.evaluateHandle(
    (text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], "dropped.log"));
      return transfer;
    },
    slowQuery("carts", { owner: 1 }),
  );
  await page.dispatchEvent("h1", "drop", { dataTransfer });
  await shows(page, "shop.carts { owner: 1 }");
});

visit("plan: a large log is read off the page's thread", "plan/log", async (page) => {
  const path = join(folder, "large.log");
  const ended = `${JSON.stringify({ msg: "Connection ended", ctx: "c".repeat(200) })}\n`;
  writeFileSync(path, (slowQuery("large", { n: 1 }) + ended.repeat(3)).repeat(45_000));
  // Order, not time: the page runs a task of its own while the file is still partly read.
  await page.evaluate(() => {
    const progress = document.querySelector("progress");
    window.isResponsive = false;
    const look = () => {
      window.isResponsive ||= progress.position > 0 && progress.position < 1;
    };
    new MutationObserver(() => setTimeout(look)).observe(progress, { attributes: true });
  });
  const worker = page.waitForEvent("worker");
  await page.setInputFiles("#log-files", path);
  await worker;
  await shows(page, "180,000");
  await shows(page, "shop.large { n: 1 }");
  assert.ok(await page.evaluate(() => window.isResponsive));

  // In one task, so that the worker cannot finish first.
  await page.evaluate(() => {
    document.querySelector("#log-panel .examples button").click();
    document.querySelector(".busy button").click();
  });
  await shows(page, "Cancelled", "#log-status");
});

visit("an error points at its place", "time", async (page) => {
  const cases = [
    ["plan/predict", "#predict-filter", '{\n  "🔑": 1, b: oops }', "line 2, column 14", "oops"],
    ["plan/predict", "#predict-indexes", "[\n\n{ a: 1 } @]", "line 3, column 10", "@"],
    ["plan/explain", "#explain-text", "{\n ok: nope }", "line 2, column 6", "nope"],
    ["partition", "#partition-keys", "1\n\n2,\n  three", "line 4, column 3", "three"],
    ["model", "#model-text", "version = 1\n[collections.a]\nkyes = []", "line 3, column 1", "kyes"],
  ];
  for (const [view, field, text, place, culprit] of cases) {
    await open(page, view);
    await page.fill(field, text);
    await shows(page, place, `${field}-problem`);
    assert.equal(await page.textContent(`${field}-problem mark`), culprit);
    assert.equal(await page.getAttribute(field, "aria-invalid"), "true");
    assert.ok(await page.locator(".output:visible").evaluate((output) => output.inert));
    await press(page, `Go to ${place}`);
    const selected = await page.evaluate(() => {
      const { value, selectionStart, selectionEnd } = document.activeElement;
      return value.slice(selectionStart, selectionEnd);
    });
    assert.equal(selected, culprit);
  }
});

visit("an error with no place lands on its field, until it is mended", "time", async (page) => {
  const cases = [
    ["time", "#time-zone", "Mars/Olympus"],
    ["time", "#time-end", "soon"],
    ["partition", "#partition-workers", "0"],
    ["model", "#model-sort", "{ a: 2 }"],
    ["plan/predict", "#predict-sort", "{ a: 2 }"],
  ];
  for (const [view, field, text] of cases) {
    await open(page, view);
    const good = await page.inputValue(field);
    await page.fill(field, text);
    await page.locator(`${field}-problem .problem`).waitFor();
    await page.fill(field, good);
    await page.locator(".problem").waitFor({ state: "detached" });
  }
});

visit("markup in pasted text stays text", "model", async (page) => {
  const quoted = JSON.stringify(MARKUP);
  const stage = `{ stage: "FETCH", inputStage: { stage: "IXSCAN", indexName: ${quoted} } }`;
  const cases = [
    ["model", "#model-text", `version = 1\n[collections.${quoted}]\nkeys = [${quoted}]`, ".output"],
    ["time", "#time-start", MARKUP, ".problem"],
    ["partition", "#partition-path", MARKUP, ".output"],
    ["partition", "#partition-keys", MARKUP, ".problem"],
    ["plan/predict", "#predict-indexes", `[{ key: { shop: 1 }, name: ${quoted} }]`, ".output"],
    ["plan/explain", "#explain-text", `{ queryPlanner: { winningPlan: ${stage} } }`, ".tree"],
  ];
  for (const [view, field, text, where] of cases) {
    await open(page, view);
    await page.fill(field, text);
    await shows(page, MARKUP, where);
  }
  await open(page, "plan/log");
  await pick(page, { [MARKUP]: slowQuery("a", { [MARKUP]: 1 }) });
  await shows(page, MARKUP, ".ranked");
  await shows(page, MARKUP, "#log-status");
  assert.equal(await page.locator("img").count(), 0);
});

visit(
  "the page's policy refuses requests and HTML strings",
  "time",
  async (page) => {
    const refused = await page.evaluate(async () => {
      const violation = new Promise((resolve) => {
        document.addEventListener("securitypolicyviolation", resolve, { once: true });
      });
      await fetch("data:,nothing").catch(() => {});
      return (await violation).effectiveDirective;
    });
    assert.equal(refused, "connect-src");
    const parsed = page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<hr>"));
    await assert.rejects(parsed, /TrustedHTML/);
  },
  { expectedErrors: /Content Security Policy|TrustedHTML/ },
);

visit("a button copies its output, with or without the clipboard's API", "time", async (page) => {
  const pasted = () => page.evaluate(() => navigator.clipboard.readText());
  await press(page, "Copy Filter");
  await shows(page, "Copied", ".copy");
  assert.equal(await pasted(), await page.innerText(".output pre"));

  await page.evaluate(() => {
    navigator.clipboard.writeText = () => Promise.reject(new Error("refused"));
  });
  await open(page, "plan/log");
  await press(page, "Copy the command for index 2");
  await shows(page, "Copied", "#log-panel .copy");
  assert.match(await pasted(), /"people"\)\.createIndex\(\{ email: 1 \}\)$/);
});

visit("the keyboard reaches everything", "", async (page) => {
  const steps = [
    ["Tab", "Dark theme"],
    ["Tab", "time-tab"],
    ["ArrowRight", "partition-tab"],
    ["End", "plan-tab"],
    ["ArrowRight", "time-tab"],
    ["ArrowLeft", "plan-tab"],
    ["Tab", "predict-tab"],
    ["ArrowLeft", "log-tab"],
    ["Home", "predict-tab"],
    ["Tab", "A sort in memory"],
    ["Tab", "A covered query"],
    ["Enter", "A covered query"],
  ];
  for (const [key, expected] of steps) {
    await page.keyboard.press(key);
    assert.equal(await focused(page), expected, `after ${key}`);
  }
  assert.match(await page.textContent("#announcer"), /covered/);
  const selected = await page.getByRole("tab", { selected: true }).allTextContents();
  assert.deepEqual(selected, ["Plan", "Predict a query"]);
  assert.equal(new URL(page.url()).hash, "#plan/predict");

  for (const view of VIEWS) await open(page, view);
  const unlabelled = await page
    .locator("input:not([hidden]), select, textarea")
    .evaluateAll((all) => all.filter((it) => it.labels.length === 0).map((it) => it.id));
  assert.deepEqual(unlabelled, []);
});

visit(
  "the theme follows the system until the button changes it",
  "time",
  async (page) => {
    const isDark = () =>
      page.evaluate(() => /\d+/.exec(getComputedStyle(document.body).backgroundColor)[0] < 128);
    assert.equal(await isDark(), true);
    await press(page, "Light theme");
    assert.equal(await isDark(), false);
  },
  { colorScheme: "dark" },
);
