// Starts the core's jobs on a host's collections and databases.

import type { Binary, ClientSession } from "mongodb";
import { type Core, host } from "../core.js";
import { badArgument } from "../error.js";
import type { Batch, Jobs, Step } from "../wire.js";
import { asReply, blamed } from "./failure.js";
import type { Job, Reply } from "./host.js";

export interface WithProgress {
  /** Called with the work done so far and an estimate of the total. */
  progress?: (done: number, total: number) => void;
}

export interface WithSession {
  /** The session that the call's reads and writes belong to. */
  session?: ClientSession;
}

export interface Call<Name extends keyof Jobs, T> extends WithProgress, WithSession {
  subject: Core;
  operation: Name;
  request?: Jobs[Name]["request"];
  on?: "collection" | "database";
  checkpoint?: (token: string) => void;
  scratch?: unknown;
  /** Starts the job to run on the scratch server, if this one fails after a checkpoint. */
  cleaning?: (checkpoint: string) => Job<unknown>;
  finish: (reply: Jobs[Name]["reply"]) => T;
}

export function job<Name extends keyof Jobs, T>(target: unknown, call: Call<Name, T>): Job<T> {
  const { subject, operation, request, on = "collection", finish, progress, checkpoint } = call;
  const name = host.nameOf(target, on);
  if (name === undefined) throw badArgument(`expected a ${on} of the MongoDB driver or shell`);
  const scope = on === "collection" ? { namespace: name } : { database: name };
  const ignoreUndefined = host.ignoresUndefined(target);
  const ejson = host.ejsonOf?.(target);
  const running = subject.start(operation, { ...request, ...scope }, { ignoreUndefined, ejson });
  let last: Step | undefined;

  function advance(reply: Reply, failure?: Error): Step {
    try {
      return running.call("job.step", reply, { ejson });
    } catch (error) {
      running.free();
      throw blamed(error, failure);
    }
  }

  return {
    step(reply) {
      const step = "error" in reply ? advance(asReply(reply), reply.error) : advance(reply);
      const isNew = step.checkpoint !== last?.checkpoint;
      // The caller's own functions may throw, and `cleaning` then needs this step.
      last = step;
      if (step.progress) progress?.(step.progress.done, step.progress.total);
      if (step.checkpoint && isNew) checkpoint?.(step.checkpoint);
      if (!step.request) running.free();
      return step.request;
    },
    result: () => finish(last?.result as Jobs[Name]["reply"]),
    cleaning: () => (last?.checkpoint ? call.cleaning?.(last.checkpoint) : undefined),
  };
}

export function run<Name extends keyof Jobs, T>(target: unknown, call: Call<Name, T>): Promise<T> {
  // The host starts the job, so that in Node bad arguments reject the promise too.
  return host.run({ target, session: call.session, scratch: call.scratch }, () =>
    job(target, call),
  );
}

/** The rows of a job's result, as the collection's own `find` would decode them. */
export function found<T>(collection: unknown, rows: Binary): T[] {
  return host.asFound(collection, rows.buffer.subarray(0, rows.length())) as T[];
}

export function batchOf<T>(collection: unknown, { documents, token, keys }: Batch) {
  return { documents: found<T>(collection, documents), token, keys };
}
