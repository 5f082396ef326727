// Time queries through `_id`.

import type { Binary, Collection, Document, WithId } from "mongodb";
import { Core, core, named } from "./core.js";
import { type IdOptions, type Length, type When, withClock } from "./ids.js";
import { found, run, type WithProgress, type WithSession } from "./live.js";
import { type Finding, INSPECT, report } from "./report.js";

/** Documents, and the token that continues after them. Save it once they are dealt with. */
export interface Batch<T = Document> {
  documents: T[];
  token: string;
}

/** A change to a collection's validator. It prints as the shell command. */
export interface Enforcement {
  command: Document;
  validator: Document;
  applied: boolean;
  findings: Finding[];
}

export interface TailOptions extends WithSession {
  /** The token of the last poll. With none, it starts at `since` or at the first id. */
  after?: string | null;
  since?: When;
  tz?: string;
  where?: Document;
  limit?: number;
  /** How late an id may arrive: by default the skew in both directions, and at least 5 s. */
  lag?: Length;
}

/** @internal */
export function batchOf<T>(
  collection: unknown,
  reply: { documents: Binary; token: string },
): Batch<T> {
  return { documents: found(collection, reply.documents), token: reply.token };
}

/** How a date field follows the time in `_id`. `auditTime` measures one. */
export class TimeKey {
  readonly #core: Core;
  declare readonly field: string;
  declare readonly kind: "objectid" | "uuid7" | "ulid";
  /** The larger of `behindMs` and `aheadMs`. */
  declare readonly skewMs: number;
  /** How far the field may lie before its id's time. */
  declare readonly behindMs: number;
  /** How far the field may lie after its id's time. */
  declare readonly aheadMs: number;
  /** A steady distance from the ids to the field, such as a time zone. */
  declare readonly offsetMs: number;
  /** False when ids say nothing about the field. Filters then stay as they are. */
  declare readonly follows: boolean;
  /** Whether it was measured on a sample, which can miss exceptions. */
  declare readonly estimate: boolean;
  /** Stretches of `_id` outside the skew: `first`, `last`, `earliest`, `latest`, `count`. */
  declare readonly exceptions: Document[];
  /** What must be true for a rewrite to return the same rows. */
  declare readonly assumption: string;
  /** What the audit noticed, and its verdict on each index that holds the field. */
  declare readonly findings: Finding[];

  /** Declares that every `_id` was made within `skew` of the date in `field`. */
  constructor(field: string, options: IdOptions & { skew: Length });
  /** @internal */
  constructor(opened: Core);
  constructor(field: string | Core, options: object = {}) {
    const declare = () => core.call("time_key.declare", { ...named(options), field });
    this.#core = field instanceof Core ? field : core.call("time_key.open", { json: declare() });
    Object.assign(this, report(this.#core.call("describe")));
  }

  /** Opens what `toJson` wrote. */
  static fromJson(text: string): TimeKey {
    return new TimeKey(core.call<Core>("time_key.open", { json: text }));
  }

  /** The filter, or a pipeline's leading `$match`, with `_id` bounds added. The rows stay. */
  rewrite(pipeline: Document[]): Document[];
  rewrite(filter: Document): Document;
  rewrite(filter: Document): Document {
    return this.#core.call("rewrite", { filter });
  }

  /** The `n` documents with the latest dates in the field, newest first. */
  latest<T extends Document>(
    collection: Collection<T>,
    n: number,
    { session, ...options }: WithSession & { where?: Document } = {},
  ): Promise<WithId<T>[]> {
    return run(collection, {
      subject: this.#core,
      operation: "latest",
      args: { ...named(options), n },
      session,
      finish: (rows: Binary) => found(collection, rows),
    });
  }

  /** One poll for inserts. Pass its token as `after` to the next. */
  tail<T extends Document>(
    collection: Collection<T>,
    { session, ...options }: TailOptions = {},
  ): Promise<Batch<WithId<T>>> {
    return run(collection, {
      subject: this.#core,
      operation: "tail",
      args: withClock(options),
      session,
      finish: (reply: { documents: Binary; token: string }) => batchOf(collection, reply),
    });
  }

  /**
   * Makes the server refuse any write that a rewrite would lose. An existing validator stays.
   * `dryRun` only shows the command, `remove` takes the rule out again, and `required` also
   * refuses a document with no date in the field.
   */
  enforce<T extends Document>(
    collection: Collection<T>,
    {
      session,
      ...options
    }: WithSession & { dryRun?: boolean; remove?: boolean; required?: boolean } = {},
  ): Promise<Enforcement> {
    return run(collection, {
      subject: this.#core,
      operation: "enforce",
      args: named(options),
      session,
      finish: report<Enforcement>,
    });
  }

  /** A new key that also covers the ids made since the audit, without reading the old ones. */
  refresh<T extends Document>(
    collection: Collection<T>,
    { progress, session }: WithProgress & WithSession = {},
  ): Promise<TimeKey> {
    return run(collection, {
      subject: this.#core,
      operation: "refresh",
      progress,
      session,
      finish: TimeKey.fromJson,
    });
  }

  /** The key as JSON, which every later release opens. */
  toJson(): string {
    return this.#core.call("to_json");
  }

  /** Lets `JSON.stringify` write what `fromJson` opens. */
  toJSON(): unknown {
    return JSON.parse(this.toJson());
  }

  toString(): string {
    return this.#core.call<{ text: string }>("describe").text;
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

export interface AuditOptions extends IdOptions, WithProgress, WithSession {
  /** Reads only that many random documents (10,000 for true), and gives an estimate. */
  sample?: number | boolean;
}

/** Measures how the date in `field` follows `_id`, over the whole collection. */
export function auditTime<T extends Document>(
  collection: Collection<T>,
  field: string,
  { progress, session, ...options }: AuditOptions = {},
): Promise<TimeKey> {
  const args = { ...named(options), field };
  return run(collection, {
    subject: core,
    operation: "time_key.audit",
    args,
    progress,
    session,
    finish: TimeKey.fromJson,
  });
}
