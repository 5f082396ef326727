// What a job is told of a driver's failure, and what its caller is then thrown.

import { KeywiseError } from "../error.js";
import type { Failed, Reply, Request } from "./host.js";

/** The server's own code for a broken connection, under which we tell a job of one. */
export const CONNECTION_LOST = 9001;
const REFUSALS = ["MongoServerError", "MongoWriteConcernError"];
const TIMED_OUT = "MongoOperationTimeoutError";
const BREAKS = [
  "MongoNetworkError",
  "MongoNetworkTimeoutError",
  TIMED_OUT,
  "PoolClearedError",
  "MongoPoolClearedError",
  "PoolClearedOnNetworkError",
];

/** A read that has used up its `timeoutMS` is thrown, since a job would send it a second time. */
export function unlessTimedOut(request: Request, outcome: Reply | Failed): Reply | Failed {
  const writes = "writes" in request && request.writes;
  if (!writes && "error" in outcome && outcome.error.name === TIMED_OUT) throw outcome.error;
  return outcome;
}

export function isRefusal(error: Error): boolean {
  return REFUSALS.includes(error.name);
}

/** A refusal goes back into the job, as does a broken connection that the driver has not retried. */
export function asReply({ error, wasRetried }: Failed): Reply {
  if (isRefusal(error)) return { code: Number(error.code), message: error.message };
  if (wasRetried || !BREAKS.includes(error.name)) throw error;
  return { code: CONNECTION_LOST, message: error.message };
}

/**
 * The error for a job that failed just after the driver did.
 *
 * A lost read, and a transaction that can be tried again, are the driver's own error. So is a write
 * that is unconfirmed because its connection broke, with our code and words added.
 */
export function blamed(error: unknown, failure: Error | undefined): unknown {
  if (!failure || !(error instanceof KeywiseError) || error.serverCode === null) return error;
  const labels = (failure as { errorLabels?: string[] }).errorLabels ?? [];
  if (labels.includes("TransientTransactionError")) return failure;
  if (error.serverCode !== CONNECTION_LOST) return error;
  if (error.code !== "unconfirmed") return failure;
  const { code, message, hint, finished } = error;
  return Object.assign(failure, { code, message, hint, finished });
}
