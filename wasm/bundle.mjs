// Bundles the TypeScript layer around the compiled core. `./dev build` runs it.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

writeFileSync("build/native/keywise.gz", gzipSync(readFileSync("build/native/keywise.wasm")));
mkdirSync("../dist", { recursive: true });

const shared = {
  bundle: true,
  // Newer targets decode the inlined core with `Uint8Array.fromBase64`, which mongosh lacks.
  target: "node20",
  platform: "node",
  alias: {
    "keywise:native": "./build/native/native.js",
    "keywise:wasm": "./build/native/keywise.gz",
  },
  loader: { ".gz": "binary" },
  external: ["mongodb"],
};

async function bundled(entry, options) {
  const { outputFiles } = await build({
    ...shared,
    entryPoints: [entry],
    write: false,
    ...options,
  });
  return outputFiles[0].text;
}

mkdirSync("build/node", { recursive: true });
writeFileSync("build/node/keywise.mjs", await bundled("js/node.ts", { format: "esm" }));
writeFileSync("build/node/keywise.cjs", await bundled("js/node.ts", { format: "cjs" }));

const library = await bundled("mongosh/bundle.ts", { format: "iife", globalName: "bundle" });
const loader = readFileSync("mongosh/loader.js", "utf8");
writeFileSync(
  "../dist/keywise.mongosh.js",
  loader.replace("KEYWISE_BUNDLE", () => JSON.stringify(`${library}return bundle;`)),
);
