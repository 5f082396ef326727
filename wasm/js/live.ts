// Starts the core's jobs on a host's collections and databases.

import type { Binary, ClientSession } from "mongodb";
import { type Arguments, type Core, host } from "./core.js";
import { badArgument } from "./error.js";
import { asReply, blamed } from "./failure.js";
import type { Job, Reply, Request } from "./host.js";

export interface WithProgress {
  /** Called with the work done so far and an estimate of the total. */
  progress?: (done: number, total: number) => void;
}

export interface WithSession {
  /** The session that the call's reads and writes belong to. */
  session?: ClientSession;
}

type Step<R> = (Request | { result: R }) & { progress?: [number, number]; checkpoint?: string };

export interface Call<R, T> extends WithProgress, WithSession {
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
  const ignoreUndefined = host.ignoresUndefined(target);
  const running = subject.call<Core>(operation, { ...args, ...scope }, { ignoreUndefined });
  let result: R;
  let reached: string | undefined;

  function advance(reply: Reply, failure?: Error): Step<R> {
    try {
      return running.call<Step<R>>("step", reply);
    } catch (error) {
      running.free();
      throw blamed(error, failure);
    }
  }

  return {
    step(reply) {
      const step = "error" in reply ? advance(asReply(reply), reply.error) : advance(reply);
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
  // The host starts the job, so that in Node bad arguments reject the promise too.
  return host.run({ target, session: call.session }, () => job(target, call));
}

/** The rows of a job's result, as the collection's own `find` would decode them. */
export function found<T>(collection: unknown, rows: Binary): T[] {
  return host.asFound(collection, rows.buffer.subarray(0, rows.length())) as T[];
}
