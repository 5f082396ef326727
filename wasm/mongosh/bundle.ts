// The part of the mongosh helper that the shell must not rewrite. See `loader.js`.

import * as api from "../js/api.js";
import { badArgument } from "../js/error.js";
import { INSPECT } from "../js/report.js";
import { type Driver, startOn } from "../js/system.js";
import { help } from "./help.js";

export function create(shell: Driver): object {
  startOn(shell);
  // At the prompt, `keywise` alone shows the help too.
  const keywise = Object.defineProperty({ ...api, help }, INSPECT, { value: () => help() });
  return { keywise, badArgument };
}
