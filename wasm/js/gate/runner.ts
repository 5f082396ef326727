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
  /** The texts of each call of `allow`. */
  readonly allowances: string[][] = [];
  readonly #heard: Promise<Heard[]>[] = [];
  readonly #context: Context;
  readonly #onEnd: Callback;

  /** `onEnd` is called after the hooks of a test that has anything to answer for. */
  constructor(context: object | undefined, onEnd: Callback) {
    this.#context = context ?? {};
    this.#onEnd = onEnd;
    this.#context.onTestFinished?.(onEnd);
  }

  charge(judged: Promise<Heard[]>): void {
    // In `node:test` a hook costs as much as judging a query, so only these tests get one.
    if (this.#heard.length === 0) this.#context.after?.(this.#onEnd);
    this.#heard.push(judged);
  }

  get isCharged(): boolean {
    return this.#heard.length > 0;
  }

  async heard(): Promise<Heard[]> {
    return (await Promise.all(this.#heard)).flat();
  }

  get isOver(): boolean {
    return this.#context.signal?.aborted === true;
  }

  /** Whether its own code may be running, as far as the runner says. */
  get isInBody(): boolean {
    const { passed, task } = this.#context;
    return !passed && !Object.values(task?.result?.hooks ?? {}).includes("run");
  }

  isParentOf(other: RunningTest): boolean {
    if (other === this) return false;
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
