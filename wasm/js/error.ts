import type { Failure } from "./wire.js";

/** Every failure of keywise's own. Match on `code`; the wording may change. */
export class KeywiseError extends Error {
  override readonly name = "KeywiseError";
  readonly code: string;
  readonly hint: string | null;
  readonly line: number | null;
  readonly column: number | null;
  /** The server's own error code, when it refused a command. */
  readonly serverCode: number | null;
  /** The steps that `apply` had finished when it failed. */
  readonly finished: string[];

  constructor(failure: Pick<Failure, "code" | "message"> & Partial<Failure>) {
    super(failure.message);
    this.code = failure.code;
    this.hint = failure.hint ?? null;
    this.line = failure.line ?? null;
    this.column = failure.column ?? null;
    this.serverCode = failure.serverCode ?? null;
    this.finished = failure.finished ?? [];
  }
}

export function badArgument(message: string): KeywiseError {
  return new KeywiseError({ code: "bad_argument", message });
}
