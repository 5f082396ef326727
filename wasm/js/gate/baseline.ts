// Adds to a baseline. Each test file has a process of its own, so several may do that at once.

import { existsSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { core } from "../core.js";
import { naming } from "../files.js";
import type { Entry } from "../wire.js";
import { readBaseline } from "./settings.js";

const LOCK_WAIT_MS = 5000;
const LOCK_PAUSE_MS = 10;

/** It sleeps with no timer, since a test may have faked those. */
function acquire(lock: string): void {
  const never = new Int32Array(new SharedArrayBuffer(4));
  for (let waitedMs = 0; waitedMs < LOCK_WAIT_MS; waitedMs += LOCK_PAUSE_MS) {
    try {
      writeFileSync(lock, "", { flag: "wx" });
      return;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    Atomics.wait(never, 0, 0, LOCK_PAUSE_MS);
  }
  throw new Error("another run holds this lock; remove it if that run has ended");
}

/** Nothing is removed, as no one process knows that every test of the project has run. */
export function addToBaseline(given: string, heard: Entry[]): void {
  const path = existsSync(given) ? realpathSync(given) : given;
  const lock = `${path}.lock`;
  naming(lock, () => acquire(lock));
  try {
    const before = existsSync(path) ? readBaseline(path) : null;
    const { baseline } = core.call("gate.settle", { baseline: before, heard, is_complete: false });
    // One rename replaces the whole file and frees the lock.
    naming(path, () => {
      writeFileSync(lock, baseline);
      renameSync(lock, path);
    });
  } catch (error) {
    rmSync(lock, { force: true });
    throw error;
  }
}
