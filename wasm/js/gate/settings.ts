// A gate's settings, as the core takes them.

import { core, host, named } from "../core.js";
import { badArgument } from "../error.js";
import { naming } from "../files.js";
import type { GateOptions } from "../wire.js";
import type { GateSettings } from "./check.js";

export function readBaseline(path: string): string {
  if (typeof path !== "string") throw badArgument("expected the path of a baseline");
  return naming(path, () => {
    const baseline = host.readText(path);
    core.call("gate.check_baseline", { baseline });
    return baseline;
  });
}

export function gateOptions({ baseline, ...others }: Omit<GateSettings, "stats">): GateOptions {
  return { ...named(others), baseline: baseline === undefined ? null : readBaseline(baseline) };
}
