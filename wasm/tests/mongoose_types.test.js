// A TypeScript program keeps the types of its documents and queries, in both versions of Mongoose.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const PROGRAM = `
const Order = mongoose.model("Order", new mongoose.Schema({ n: { type: Number, required: true } }));
const model: kw.Model = kw.Model.fromOrm(Order);
await kw.apply(mongoose.connection, await kw.diff(mongoose.connection, model));
const [part] = await kw.split(Order.find(), 2);
const count: number = await kw.scope(Order.find(), part).countDocuments();
const all: number = (await kw.scope(Order, part))[0].n;
await (await kw.page(Order, "n")).items[0].save();
const { items } = await kw.page(Order.find().lean(), "n");
const n: number = items[0].n;
// @ts-expect-error A lean row is no document.
items[0].save();
const key = await kw.auditTime(Order, "at");
const rewritten: number = (await key.rewrite(Order.find()).limit(1))[0].n;
const scan: string = (await kw.predict(Order.find())).scan + (await kw.predict(Order, {})).scan;
const offline: string = kw.predict([], { n: 1 }).scan;`;

for (const name of ["mongoose-8", "mongoose"]) {
  test(`a program type-checks with ${name}`, (context) => {
    // Inside the package, where both it and Mongoose can be imported by name.
    const cwd = mkdtempSync(fileURLToPath(new URL("../build/types-", import.meta.url)));
    context.after(() => rmSync(cwd, { recursive: true }));
    const imports = 'import * as kw from "keywise"; import mongoose from "mongoose";';
    writeFileSync(join(cwd, "use.mts"), imports + PROGRAM);
    const compilerOptions = {
      strict: true,
      skipLibCheck: true,
      noEmit: true,
      module: "node16",
      target: "es2022",
      types: ["node"],
      // Its types declare the module "mongoose", whatever it was installed as.
      paths: { mongoose: [`../../node_modules/${name}/types/index.d.ts`] },
    };
    writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));
    const { status, stdout } = spawnSync("tsc", { cwd, encoding: "utf8" });
    assert.deepEqual([stdout, status], ["", 0]);
  });
}
