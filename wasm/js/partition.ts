// Parts of a collection for workers.

import type { Collection, Document, FindCursor, FindOptions, WithId } from "mongodb";
import { type Core, core, host, named, withClock } from "./core.js";
import type { Length, TimeOptions, When } from "./id.js";
import { batchOf, job, run, type WithProgress, type WithSession } from "./job/live.js";
import { OF_A_PART } from "./orm/types.js";
import { INSPECT, printing } from "./report.js";
import type { Batch } from "./time.js";
import type { Keys } from "./value.js";
import type * as wire from "./wire.js";

/** One worker's share of a collection. It goes to JSON for any queue. */
export class Part {
  readonly #saved: string;
  #opened?: Core;

  /** @internal */
  constructor(saved: string) {
    this.#saved = saved;
  }

  /** @internal */
  get core(): Core {
    this.#opened ??= core.call("partition.open", { json: this.#saved });
    return this.#opened;
  }

  /** Opens what `toJson` wrote. */
  static fromJson(text: string): Part {
    return new Part(new Part(text).toJson());
  }

  /** The filter that selects exactly this part, in any command. */
  get filter(): Document {
    return Object.defineProperty(this.core.call("part.filter"), OF_A_PART, { value: true });
  }

  /** `hint`, `min` and `max` as options for `find`. They only make the filter fast. */
  get findOptions(): FindOptions {
    return this.core.call("part.shell_find_options");
  }

  /** Whether the server would find the document in this part. */
  contains(document: Document): boolean {
    return this.core.call("part.contains", { document });
  }

  /** `findOptions`, fitted to the built indexes that the collection really has. */
  checkedFindOptions<T extends Document>(
    collection: Collection<T>,
    { session }: WithSession = {},
  ): Promise<FindOptions> {
    return run(collection, { ...this.#check, session });
  }

  get #check() {
    const finish = (fitted: Document) => fitted;
    return { subject: this.core, operation: "part.checked_find_options", finish } as const;
  }

  /** A cursor over the part, after checking that its index is there and holds every document. */
  find<T extends Document>(
    collection: Collection<T>,
    options: FindOptions = {},
  ): FindCursor<WithId<T>> {
    const check = job(collection, this.#check);
    return host.find(
      { target: collection, session: options.session },
      this.filter,
      options,
      check,
    ) as FindCursor<WithId<T>>;
  }

  /**
   * The part in batches of at most `size`, with no cursor held between them. Pass a batch's token
   * as `resume` to go on after it, with nothing missed or repeated.
   */
  batches<T extends Document>(
    collection: Collection<T>,
    size: number,
    { session, ...options }: WithSession & { resume?: string | null } = {},
  ): AsyncIterable<Batch<WithId<T>>> {
    return host.repeat<Batch<WithId<T>>>({ target: collection, session }, (last) =>
      job(collection, {
        subject: this.core,
        operation: "part.next_batch",
        request: { ...named(options), size, ...(last && { resume: last.token }) },
        finish: (reply) => reply && batchOf<WithId<T>>(collection, reply),
      }),
    );
  }

  /** The part as JSON, which every later release opens. */
  toJson(): string {
    return this.core.call("part.to_json");
  }

  /** Lets `JSON.stringify` write what `fromJson` opens. */
  toJSON(): unknown {
    return JSON.parse(this.#saved);
  }

  toString(): string {
    return this.core.call("part.text");
  }

  /** @internal */
  [INSPECT](): string {
    return `<Part ${this}>`;
  }
}

/** A list of parts. `sizes` is empty unless a server was asked. */
export type Parts = Part[] & Pick<wire.Parts, "sizes" | "findings">;

function listed(planned: wire.Parts): Parts {
  const parts = planned.parts.map((saved) => new Part(saved));
  Object.defineProperties(parts, {
    sizes: { value: planned.sizes },
    findings: { value: planned.findings },
  });
  return printing(parts as Parts, () => planned.text);
}

export interface SplitOptions extends WithProgress, WithSession {
  /** The fields to split by: `_id` by default. */
  key?: Keys;
  /** Only the documents that match. */
  where?: Document;
  /** Cuts at random keys, which is quick and can be 20% off. */
  sample?: boolean;
}

/** `n` even ranges of an existing index, or fewer if there are too few distinct keys. */
export function split<T extends Document>(
  collection: Collection<T>,
  n: number,
  { progress, session, ...options }: SplitOptions = {},
): Promise<Parts> {
  const request = { ...named(options), n };
  return run(collection, {
    subject: core,
    operation: "partition.split",
    request,
    progress,
    session,
    finish: listed,
  });
}

/** Windows of `_id`, each `every` long, from `start` up to `end`. Their ends are closed. */
export function timeParts(start: When, end: When, every: Length, options: TimeOptions = {}): Parts {
  return listed(core.call("partition.time_parts", { ...withClock(options), start, end, every }));
}

/** Postgres's `('x' || substr(md5(text), 1, 8))::bit(32)::int`, which is signed. */
export function md5Int32(text: string): number {
  return core.call("partition.md5_int32", { text });
}

/** `md5Int32` modulo `n`, from 0 to `n - 1`. */
export function md5Bucket(text: string, n: number): number {
  return core.call("partition.md5_bucket", { text, n });
}

export interface HashPartsOptions {
  /** Only the documents that match. */
  where?: Document;
  /** A compound hashed index whose leading fields `where` fixes. */
  index?: Keys;
}

/** `n` parts by the server's hash of `key`, read through a hashed index. It needs no server. */
export function hashParts(key: string, n: number, options: HashPartsOptions = {}): Parts {
  return listed(core.call("partition.hash_parts", { ...named(options), key, n }));
}

/** Which of `hashParts(key, n)` holds this key. The mapping never changes. */
export function partOf(value: unknown, n: number): number {
  return core.call("partition.part_of", { value, n });
}
