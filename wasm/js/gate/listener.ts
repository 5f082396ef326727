// Hears each query as it is sent, and has the core judge it against the indexes of that moment.

import type { CommandStartedEvent, Document, MongoClient } from "mongodb";
import type { Core } from "../core.js";
import { run } from "../job/live.js";
import type * as wire from "../wire.js";
import { asSent } from "./command.js";
import { holdUntil } from "./hold.js";
import type { RunningTest } from "./runner.js";
import { sender } from "./sender.js";
import { Twin } from "./twin.js";

const QUERIES = new Set(
  "find aggregate count distinct update delete findAndModify bulkWrite".split(" "),
);
const NEVER_ABOUT_INDEXES = new Set("insert getMore killCursors hello ping endSessions".split(" "));

/** A query that no index serves, or that could not be judged. */
export interface Heard {
  title: string;
  /** What would fix it, or why there is no verdict. */
  details: string[];
  isAccepted: boolean;
  /** Its line in a baseline, if it was judged. */
  entry?: wire.Entry;
  frames: string[];
  /** Whether other tests ran at the time, any of which may have sent it. */
  isShared: boolean;
}

type Verdict = Omit<Heard, "frames" | "isShared">;

function verdictOf({ title, unserved, isAccepted }: wire.Heard): Verdict {
  const { collection, shape, hint, commands } = unserved;
  const details = [...(hint ? [hint] : []), ...commands];
  return { title, details, isAccepted, entry: { collection, shape } };
}

export class Listener {
  readonly clients = new Set<MongoClient>();
  readonly #watch: Core;
  /** The tests whose own code is running. While there are none, nothing is judged. */
  readonly #senders: () => RunningTest[];

  constructor(watch: Core, senders: () => RunningTest[]) {
    this.#watch = watch;
    this.#senders = senders;
  }

  listenTo(client: MongoClient): void {
    if (this.clients.has(client)) return;
    this.clients.add(client);
    const twin = new Twin(client);
    const unanswered = new Map<number, CommandStartedEvent>();
    client.on("commandStarted", (event) => {
      if (QUERIES.has(event.commandName)) this.#hear(client, twin, event);
      else if (!NEVER_ABOUT_INDEXES.has(event.commandName)) unanswered.set(event.requestId, event);
    });
    client.on("commandSucceeded", ({ requestId }) => {
      const sent = unanswered.get(requestId);
      unanswered.delete(requestId);
      if (sent) this.#learn(client, sent);
    });
    client.on("commandFailed", ({ requestId }) => unanswered.delete(requestId));
  }

  #learn(client: MongoClient, event: CommandStartedEvent): void {
    try {
      const command = commandOf(client, event);
      this.#watch.call("watch.learn", { database: event.databaseName, command });
    } catch {
      // The server is asked before any test fails, so a command that is missed does no harm.
    }
  }

  #hear(client: MongoClient, twin: Twin, event: CommandStartedEvent): void {
    const tests = this.#senders();
    if (tests.length === 0 || this.#isServed(client, event)) return;
    const { frames, isHook } = sender();
    if (isHook) return;
    const isShared = tests.length > 1;
    const judged = this.#judge(client, twin, event).then((verdicts) =>
      verdicts.map((verdict) => ({ ...verdict, frames, isShared })),
    );
    for (const test of tests) test.charge(judged);
    for (const watched of this.clients) holdUntil(watched, judged);
  }

  #isServed(client: MongoClient, event: CommandStartedEvent): boolean {
    try {
      const command = commandOf(client, event);
      return this.#watch.call("watch.is_served", { database: event.databaseName, command });
    } catch {
      // Judging it meets the same failure, and reports it.
      return false;
    }
  }

  /** It never rejects: what a listener throws would reach the application as the query's error. */
  async #judge(client: MongoClient, twin: Twin, event: CommandStartedEvent): Promise<Verdict[]> {
    try {
      const request = { command: commandOf(client, event) };
      return await twin.use((own) =>
        run(own.db(event.databaseName), {
          subject: this.#watch,
          operation: "watch.judge",
          on: "database",
          request,
          finish: (found) => found.map(verdictOf),
        }),
      );
    } catch (cause) {
      const title = `cannot judge a ${event.commandName} in ${event.databaseName}`;
      return [{ title, details: [String((cause as Error).message)], isAccepted: false }];
    }
  }
}

function commandOf(client: MongoClient, event: CommandStartedEvent): Document {
  return asSent(event.command, client.bsonOptions.ignoreUndefined === true);
}
