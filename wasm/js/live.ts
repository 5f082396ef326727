// Starts the core's jobs on a host's collections and databases.

import { type Arguments, type Core, host } from "./core.js";
import { badArgument } from "./error.js";
import type { Job, Request } from "./host.js";

export interface WithProgress {
  /** Called with the work done so far and an estimate of the total. */
  progress?: (done: number, total: number) => void;
}

type Step<R> = (Request | { result: R }) & { progress?: [number, number]; checkpoint?: string };

export interface Call<R, T> extends WithProgress {
  subject: Core;
  operation: string;
  args?: Arguments;
  on?: "collection" | "database";
  checkpoint?: (token: string) => void;
  finish: (result: R) => T;
}

export function job<R, T>(target: unknown, call: Call<R, T>): Job<T> {
  const { subject, operation, args, on = "collection", finish, progress } = call;
  const name = host.nameOf(target, on);
  if (name === undefined) throw badArgument(`expected a ${on} of the MongoDB driver or shell`);
  const scope = on === "collection" ? { namespace: name } : { database: name };
  const running = subject.call<Core>(operation, { ...args, ...scope });
  let result: R;
  let reached: string | undefined;
  return {
    step(reply) {
      const step = running.call<Step<R>>("step", reply);
      if (step.progress) progress?.(...step.progress);
      if (step.checkpoint && step.checkpoint !== reached) call.checkpoint?.(step.checkpoint);
      reached = step.checkpoint;
      if (!("result" in step)) return step;
      result = step.result;
      running.free();
      return null;
    },
    result: () => finish(result),
  };
}

export function run<R, T>(target: unknown, call: Call<R, T>): Promise<T> {
  // Started at the first step, so that in Node bad arguments reject the promise too.
  let started: Job<T>;
  return host.run(target, {
    step(reply) {
      started ??= job(target, call);
      return started.step(reply);
    },
    result: () => started.result(),
  });
}
