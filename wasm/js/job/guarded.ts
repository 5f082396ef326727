// A cursor of the Node driver that gets its part's index options just before its first read.

import { Readable } from "node:stream";
import type { Document, FindCursor } from "mongodb";

const READS = ["next", "tryNext", "hasNext", "toArray", "forEach", "explain"] as const;

/** The driver's own cursor, each of whose reads waits for the check. So do those of its clones. */
export function guarded(
  cursor: FindCursor,
  stated: Document,
  fittedOptions: () => Promise<Document>,
) {
  const fit = async (): Promise<void> => {
    const fitted = await fittedOptions();
    for (const name of ["hint", "min", "max"] as const) {
      if (fitted[name] && !(name in stated)) cursor[name](fitted[name]);
    }
  };
  let fitting: Promise<void> | undefined;
  const ready = (): Promise<void> => {
    fitting ??= fit();
    return fitting;
  };
  const clone = cursor.clone.bind(cursor);
  cursor.clone = () => guarded(clone(), stated, fittedOptions);
  for (const name of READS) {
    const read = cursor[name].bind(cursor) as (...args: unknown[]) => unknown;
    Object.assign(cursor, { [name]: (...args: unknown[]) => ready().then(() => read(...args)) });
  }
  const iterate = cursor[Symbol.asyncIterator].bind(cursor);
  cursor[Symbol.asyncIterator] = async function* () {
    await ready();
    yield* iterate();
  };
  // In early releases of driver 6, a stream reads through none of the methods above.
  const stream = cursor.stream.bind(cursor) as (...args: unknown[]) => Readable;
  async function* streamed(args: unknown[]) {
    await ready();
    yield* stream(...args);
  }
  cursor.stream = (...args) => Readable.from(streamed(args));
  return cursor;
}
