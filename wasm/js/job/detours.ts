// The requests that go past the caller's own client: to one member, or to a scratch server.
//
// mongosh sends these on its driver too. The shell would write each command to its log, and a
// rehearsal's commands hold the documents of the source.

import type { MongoClient } from "mongodb";
import { badArgument } from "../error.js";
import { CONNECTION_LOST, isRefusal } from "./failure.js";
import type { Failed, Job, Reply, Request } from "./host.js";
import { memberClient } from "./member.js";
import { Sender } from "./send.js";

const SILENCE: Reply = { code: CONNECTION_LOST, message: "the member does not answer" };

export class Detours {
  readonly #home: MongoClient | undefined;
  readonly #scratch: Sender | undefined;
  readonly #members = new Map<string, MongoClient>();

  constructor(home: MongoClient | undefined, scratch: MongoClient | undefined) {
    this.#home = home;
    this.#scratch = scratch && new Sender(scratch.db("admin"));
  }

  /** Undefined for a request that is for the caller's own client. */
  send(request: Request): Promise<Reply | Failed> | undefined {
    const { member, scratch } = request.route;
    if (scratch) return this.#scratch?.send(request);
    return member && this.#home ? this.#askMember(this.#home, member, request) : undefined;
  }

  /** One member that cannot be reached is the job's to report, and no failure of the call. */
  async #askMember(home: MongoClient, address: string, request: Request): Promise<Reply | Failed> {
    try {
      const client = this.#members.get(address) ?? memberClient(home, address);
      this.#members.set(address, client);
      const outcome = await new Sender(client.db("admin")).send(request);
      return "error" in outcome && !isRefusal(outcome.error) ? SILENCE : outcome;
    } catch {
      return SILENCE;
    }
  }

  /** Removes what a job that has failed left on the scratch server. */
  async cleanUpAfter(failed: Job<unknown>): Promise<void> {
    const scratch = this.#scratch;
    try {
      const job = failed.cleaning();
      if (!job || !scratch) return;
      let request = job.step({ settings: scratch.settings() });
      while (request) request = job.step(await scratch.send(request));
    } catch {
      // The next rehearsal on that server removes it, and the first failure is the one to tell.
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#members.values()].map((client) => client.close()));
  }
}

/** A parser's own words can quote the URI, and so its password. */
export function unreadableUri(): Error {
  return badArgument("the scratch server's URI cannot be read");
}
