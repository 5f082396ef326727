// What `node:test` and Vitest tell a hook about its test.

import type { Heard } from "./listener.js";

type Callback = () => Promise<void>;

/** The fields of either runner's context that the gate reads. */
interface Context {
  signal?: AbortSignal;
  /** These three are `node:test`'s. */
  fullName?: string;
  passed?: boolean;
  after?(callback: Callback): void;
  /** These two are Vitest's. */
  task?: { result?: { hooks?: Record<string, string> } };
  onTestFinished?(callback: Callback): void;
}

export class RunningTest {
  readonly heard: Promise<Heard[]>[] = [];
  /** The texts of each call of `allow`. */
  readonly allowances: string[][] = [];
  readonly #context: Context;

  constructor(context: object | undefined) {
    this.#context = context ?? {};
  }

  /** Whether its own code may be running, as far as the runner says. */
  get isInBody(): boolean {
    const { signal, passed, task } = this.#context;
    const isInHook = Object.values(task?.result?.hooks ?? {}).includes("run");
    return !signal?.aborted && !passed && !isInHook;
  }

  isParentOf(other: RunningTest): boolean {
    const { fullName } = this.#context;
    return fullName !== undefined && !!other.#context.fullName?.startsWith(`${fullName} > `);
  }

  allows({ title }: Heard): boolean {
    const covers = (texts: string[]) =>
      texts.length === 0 || texts.some((it) => title.includes(it));
    return this.allowances.some(covers);
  }

  /** Has the runner call this after the test's `afterEach` hooks. False if it has no way to. */
  atEnd(callback: Callback): boolean {
    const context = this.#context;
    const register = context.onTestFinished ?? context.after;
    register?.call(context, callback);
    return register !== undefined;
  }
}
