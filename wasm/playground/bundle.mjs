// Writes the playground as one file. Run it from `wasm/`, after `bundle.mjs` has zipped the core.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

async function bundled(entry, options = {}) {
  const { outputFiles } = await build({
    entryPoints: [`playground/${entry}`],
    bundle: true,
    minify: true,
    write: false,
    target: ["chrome115", "firefox120", "safari17.5"],
    alias: {
      "keywise:native": "./build/native/native.js",
      "keywise:wasm": "./build/native/keywise.gz",
    },
    loader: { ".gz": "binary" },
    ...options,
  });
  return outputFiles[0].text;
}

const worker = await bundled("log/worker.ts");
const script = await bundled("main.ts", { define: { WORKER_SOURCE: JSON.stringify(worker) } });
const style = await bundled("styles/all.css");
if (/<\/script|<!--/i.test(script)) throw new Error("the script would end its own element");

const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
// The page can load nothing and send nothing, and the browser refuses to parse a string as HTML.
const policy = [
  "default-src 'none'",
  `script-src ${hash(script)} 'wasm-unsafe-eval'`,
  `style-src ${hash(style)}`,
  "img-src data:",
  "worker-src blob:",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types log-worker",
].join("; ");

const pieces = {
  KEYWISE_POLICY: policy,
  "<!-- style -->": `<style>${style}</style>`,
  "<!-- script -->": `<script>${script}</script>`,
};
const page = readFileSync("playground/index.html", "utf8").replace(
  new RegExp(Object.keys(pieces).join("|"), "g"),
  (place) => pieces[place],
);
mkdirSync("../dist/playground", { recursive: true });
writeFileSync("../dist/playground/index.html", page);
