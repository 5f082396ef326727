// The headless Chromium that the tests of pages drive.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const QUIET = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-first-run",
  "--disable-quic",
  "--disable-gpu",
];

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find((path) => existsSync(path));
export const skip = !executablePath && !process.env.CI && "there is no chromium on PATH";

export function launch() {
  assert.ok(executablePath, "CI needs a chromium on PATH");
  return chromium.launch({ executablePath, args: QUIET });
}
