// Fails a test that sends a query which no index would serve. Only Node has this.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { MongoClient } from "mongodb";
import { tag } from "../codec.js";
import { badArgument } from "../error.js";
import { informed } from "../informed.js";
import { Workload } from "../workload.js";
import { addToBaseline } from "./baseline.js";
import type { GateSettings } from "./check.js";
import { described, failure } from "./failure.js";
import { Listener } from "./listener.js";
import { RunningTest } from "./runner.js";
import { tracer } from "./sender.js";
import { gateOptions } from "./settings.js";

export interface GateOptions extends GateSettings {
  /** Prints the queries, and fails no test. */
  reportOnly?: boolean;
  /** Adds the queries to the baseline, which need not exist yet, in place of failing their tests. */
  updateBaseline?: boolean;
  /** Also finds the line of a query that nothing awaits. It makes the tests much slower. */
  trace?: boolean;
}

/** A client, or a Mongoose connection. */
export type Watchable = Pick<MongoClient, "startSession"> | { getClient(): unknown };

function monitoredClient(source: Watchable): MongoClient {
  const { getClient } = (source ?? {}) as { getClient?: () => unknown };
  const client = (getClient ? getClient.call(source) : source) as MongoClient | undefined;
  if (getClient && !client) throw badArgument("this connection has no client yet; open it first");
  if (typeof client?.on !== "function" || !client.options?.hosts) {
    throw badArgument("expected a MongoClient or a Mongoose connection");
  }
  if (!client.options.monitorCommands) {
    throw badArgument("the gate cannot hear this client; make it with `monitorCommands: true`");
  }
  return client;
}

/** Watches clients, and fails each test that sends a query which no index would serve. */
export class Gate {
  /** The `beforeEach` hook. */
  readonly start: (context?: object) => void;
  /** The `afterEach` hook. */
  readonly finish: (context?: object) => Promise<void>;

  readonly #listener: Listener;
  /** By the context that the runner gives both hooks. */
  readonly #running = new Map<object | undefined, RunningTest>();
  readonly #connections = new Set<{ getClient(): unknown }>();
  readonly #tracer: ReturnType<typeof tracer> | undefined;
  readonly #reportOnly: boolean;
  readonly #baselineToUpdate: string | undefined;

  constructor(options: GateOptions = {}) {
    if (tag(options) !== "Object" || "startSession" in options) {
      throw badArgument("expected options; give a client to the gate's `watch`");
    }
    const { stats, reportOnly = false, updateBaseline = false, trace = false, ...rest } = options;
    if ([reportOnly, updateBaseline, trace].some((flag) => typeof flag !== "boolean")) {
      throw badArgument("`reportOnly`, `updateBaseline` and `trace` are true or false");
    }
    if (updateBaseline) {
      if (typeof rest.baseline !== "string") throw badArgument("`updateBaseline` needs `baseline`");
      this.#baselineToUpdate = resolve(rest.baseline);
      if (!existsSync(rest.baseline)) rest.baseline = undefined;
    }
    const watch = informed(new Workload(), stats).call("gate.watch", gateOptions(rest));
    this.#listener = new Listener(watch, () => this.#senders());
    this.#reportOnly = reportOnly;
    this.#tracer = trace ? tracer() : undefined;
    // Vitest reads a hook's source for the names of fixtures, and a bound function shows it none.
    this.start = this.#start.bind(this);
    this.finish = this.#finish.bind(this);
  }

  /** Hears this client from now on. It must have been made with `monitorCommands: true`. */
  watch(client: Watchable): this {
    this.#listener.listenTo(monitoredClient(client));
    if ("getClient" in client) this.#connections.add(client);
    return this;
  }

  /** Lets the running test send unindexed queries, or only those whose title holds one of the texts. */
  allow(...texts: string[]): void {
    if (texts.some((text) => typeof text !== "string")) throw badArgument("expected texts");
    const tests = this.#innermost();
    if (tests.length === 0) throw badArgument("call `allow` in a test, after `gate.start`");
    for (const test of tests) test.allowances.push(texts);
  }

  /** The running tests, less those that wait for a subtest. */
  #innermost(): RunningTest[] {
    const tests = [...this.#running.values()].filter((test) => !test.isOver);
    return tests.filter((test) => !tests.some((other) => test.isParentOf(other)));
  }

  #senders(): RunningTest[] {
    return this.#innermost().filter((test) => test.isInBody);
  }

  #start(context?: object): void {
    if (this.#running.has(context)) return;
    // A Mongoose connection that is opened again has a new client.
    for (const connection of this.#connections) if (connection.getClient()) this.watch(connection);
    // A runner leaves `finish` out if an earlier hook throws, or the test skips itself.
    const test = new RunningTest(context, async () => {
      if (this.#end(context)) await this.#settle(test);
    });
    this.#running.set(context, test);
    this.#tracer?.enable();
  }

  async #finish(context?: object): Promise<void> {
    const test = this.#end(context);
    if (!test) throw badArgument("no test has started; pass `gate.start` to `beforeEach`");
    if (this.#listener.clients.size === 0) {
      throw badArgument("the gate watches no client; give one to its `watch`");
    }
    if (!test.isCharged) return;
    // A hook that throws keeps the later ones from cleaning up, so the verdict comes after them all.
    if (!test.atEnd(() => this.#settle(test))) await this.#settle(test);
  }

  #end(context: object | undefined): RunningTest | undefined {
    const test = this.#running.get(context);
    this.#running.delete(context);
    if (this.#running.size === 0) this.#tracer?.disable();
    return test;
  }

  async #settle(test: RunningTest): Promise<void> {
    const heard = await test.heard();
    let failing = heard.filter((query) => !query.isAccepted && !test.allows(query));
    const entries = failing.flatMap((query) => query.entry ?? []);
    if (this.#baselineToUpdate && entries.length > 0) {
      addToBaseline(this.#baselineToUpdate, entries);
      failing = failing.filter((query) => !query.entry);
    }
    if (failing.length === 0) return;
    if (!this.#reportOnly) throw failure(failing);
    for (const text of new Set(failing.map(described))) console.warn(`keywise: ${text}`);
  }
}
