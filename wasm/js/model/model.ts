// Key models.

import type { Db, Document, IndexDescription } from "mongodb";
import { type Core, core, host, named } from "../core.js";
import { naming } from "../files.js";
import { run, type WithSession } from "../job/live.js";
import type { MongooseQuery } from "../orm/types.js";
import { INSPECT, listed } from "../report.js";
import { TimeKey } from "../time.js";
import type { Keys } from "../value.js";
import type { Finding } from "../wire.js";

/** The declared keys of one collection, and what follows from them. */
export class CollectionModel {
  readonly #core: Core;
  readonly name: string;
  /** The specifications for `createIndexes`, apart from the index on `_id`. */
  readonly indexes: IndexDescription[];
  /** The shard key, if the model has one. */
  readonly shardKey: Document | null;
  /** The paths that identify a document: the primary key's parts, or else `_id`. */
  readonly components: string[];
  /** The declared time key. */
  readonly time: TimeKey | null;

  /** @internal */
  constructor(opened: Core) {
    const described = opened.call("collection.describe");
    this.#core = opened;
    this.name = described.name;
    this.indexes = described.indexes;
    this.shardKey = described.shardKey;
    this.components = described.components;
    const time = opened.call("collection.time");
    this.time = time === null ? null : TimeKey.fromJson(time);
  }

  /**
   * The filter, with its tests on the primary key and time key restated to use an index. In Node
   * it also takes a Mongoose query, and gives a copy that is restated as it is sent.
   */
  rewrite<Query extends MongooseQuery>(query: Query): Query;
  rewrite(filter: Document): Document;
  rewrite(given: Document): Document {
    const rewrite = (filter: Document) => this.#core.call("collection.rewrite", { filter });
    return host.rewriting?.(given, rewrite) ?? rewrite(given);
  }

  /** The sort, with the primary key expanded into its parts. */
  rewriteSort(sort: Keys): Record<string, 1 | -1> {
    return this.#core.call("collection.rewrite_sort", { sort });
  }

  /** The filter for an update or delete of this document. It reaches one shard. */
  keyFilter(document: Document): Document {
    return this.#core.call("collection.key_filter", { document });
  }

  /** The filter and update for `updateOne(…, { upsert: true })`, which keep the key in order. */
  upsert(document: Document): [filter: Document, update: Document] {
    const { filter, update } = this.#core.call("collection.upsert", { document });
    return [filter, update];
  }

  /** A copy to write: with its derived fields set, and its key in the declared order. */
  stamp(document: Document): Document {
    return this.#core.call("collection.stamp", { document });
  }

  toString(): string {
    return this.#core.call("collection.text");
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

/** The keys and indexes of a database's collections. */
export class Model {
  /** @internal */
  readonly core: Core;

  /** @internal */
  constructor(opened: Core) {
    this.core = opened;
    // `model.people` as well, wherever the name is not one of the model's own.
    for (const name of this.names.filter((name) => !(name in this))) {
      Object.defineProperty(this, name, { get: () => this.collection(name) });
    }
  }

  /** Reads a model file's text. */
  static parse(text: string): Model {
    return new Model(core.call("model.parse", { text }));
  }

  /** Reads a model file. */
  static load(path: string): Model {
    return naming(path, () => Model.parse(host.readText(path)));
  }

  /** The collections' names, in the order of the file. */
  get names(): string[] {
    return this.core.call("model.names");
  }

  /** What a server of this version would refuse or do badly. The default is 8.0. */
  lint(options?: { version?: string }): Finding[];
  /** The same for this database's server, and what is wrong with its stored keys. */
  lint(db: Db, options?: WithSession): Promise<Finding[]>;
  lint(on: object = {}, { session }: WithSession = {}): Finding[] | Promise<Finding[]> {
    if (host.nameOf(on, "database") === undefined)
      return listed(this.core.call("model.lint", named(on)));
    return run(on, {
      subject: this.core,
      operation: "model.lint_data",
      on: "database",
      session,
      finish: listed,
    });
  }

  /** The model as a file's text. */
  toToml(): string {
    return this.core.call("model.to_toml");
  }

  /** The mongosh script that sets up an empty database. */
  toScript(): string {
    return this.core.call("model.describe").script;
  }

  collection(name: string): CollectionModel {
    return new CollectionModel(this.core.call("model.collection", { name }));
  }

  toString(): string {
    return this.core.call("model.describe").text;
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}
