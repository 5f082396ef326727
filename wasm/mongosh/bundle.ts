// The part of the mongosh helper that the shell must not rewrite. See `loader.js`.

import * as api from "../js/api.js";
import { type Driver, startOn } from "../js/system.js";

export function create(shell: Driver): object {
  startOn(shell);
  return { ...api };
}
