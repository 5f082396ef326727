// Parts of a collection for workers.

import type { Collection, Document, FindCursor, FindOptions, WithId } from "mongodb";
import { type Core, core, host, named } from "./core.js";
import { job } from "./live.js";
import { INSPECT, printing } from "./report.js";
import type { Keys } from "./values.js";

/** One worker's share of a collection. It goes to JSON for any queue. */
export class Part {
  readonly #saved: string;
  #opened?: Core;

  /** @internal */
  constructor(saved: string) {
    this.#saved = saved;
  }

  get #core(): Core {
    this.#opened ??= core.call<Core>("partition.open", { json: this.#saved });
    return this.#opened;
  }

  /** Opens what `toJson` wrote. */
  static fromJson(text: string): Part {
    return new Part(new Part(text).toJson());
  }

  /** The filter that selects exactly this part, in any command. */
  get filter(): Document {
    return this.#core.call("filter");
  }

  /** `hint`, `min` and `max` as options for `find`. They only make the filter fast. */
  get findOptions(): FindOptions {
    return this.#core.call("find_options");
  }

  /** Whether the server would find the document in this part. */
  contains(document: Document): boolean {
    return this.#core.call("contains", { document });
  }

  /** A cursor over the part, after checking that its index is there and holds every document. */
  find<T extends Document>(
    collection: Collection<T>,
    options: FindOptions = {},
  ): FindCursor<WithId<T>> {
    const check = job(collection, {
      subject: this.#core,
      operation: "checked_find_options",
      finish: (found: Document) => found,
    });
    return host.find(collection, this.filter, options, check) as FindCursor<WithId<T>>;
  }

  /** The part as JSON, which every later release opens. */
  toJson(): string {
    return this.#core.call("to_json");
  }

  /** Lets `JSON.stringify` write what `fromJson` opens. */
  toJSON(): unknown {
    return JSON.parse(this.#saved);
  }

  toString(): string {
    return this.#core.call("text");
  }

  /** @internal */
  [INSPECT](): string {
    return `<Part ${this}>`;
  }
}

function listed(planned: { parts: string[] }): Part[] {
  const parts = planned.parts.map((saved) => new Part(saved));
  return printing(parts, () => core.call<{ text: string }>("partition.report", planned).text);
}

export interface HashPartsOptions {
  /** Only the documents that match. */
  where?: Document;
  /** A compound hashed index whose leading fields `where` fixes. */
  index?: Keys;
}

/** `n` parts by the server's hash of `key`, read through a hashed index. It needs no server. */
export function hashParts(key: string, n: number, options: HashPartsOptions = {}): Part[] {
  return listed(core.call("partition.hash_parts", { ...named(options), key, n }));
}

/** Which of `hashParts(key, n)` holds this key. The mapping never changes. */
export function partOf(value: unknown, n: number): number {
  return core.call("partition.part_of", { value, n });
}
