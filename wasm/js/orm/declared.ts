// The indexes and keys that Mongoose's models declare, for the core to merge into a key model.

import type { Document } from "mongodb";
import { tag } from "../codec.js";
import { core, named } from "../core.js";
import { badArgument, KeywiseError } from "../error.js";
import { type CollectionModel, Model as KeyModel } from "../model/model.js";
import { compare } from "../value.js";
import { fromDriver } from "./driver.js";
import { described, isModel, type Model, rootOf, type SchemaIndex } from "./mongoose.js";
import { storedPath } from "./names.js";

/** What the driver's `createIndex` passes on. A schema's indexes hold Mongoose's own options too. */
const INDEX_OPTIONS = [
  "name",
  "unique",
  "sparse",
  "hidden",
  "expireAfterSeconds",
  "partialFilterExpression",
  "collation",
  "weights",
  "default_language",
  "language_override",
  "wildcardProjection",
  "bits",
  "min",
  "max",
  "storageEngine",
];

export function fromOrm(models: unknown[]): KeyModel {
  if (models.length === 0) throw badArgument("give at least one Mongoose model");
  const collections = models.flatMap((model) => {
    if (!isModel(model)) throw badArgument(`expected a Mongoose model, found ${described(model)}`);
    return declarations(model);
  });
  return new KeyModel(core.call("model.declared", { collections }));
}

/** A model and all its discriminators share one collection. */
function declarations(model: Model): Document[] {
  const root = rootOf(model);
  const name = root.collection.collectionName;
  const inherited = root.schema.indexes();
  const indexes = inherited.map((index) => specification(root, index));
  for (const child of Object.values(root.discriminators ?? {})) {
    const isInherited = (index: SchemaIndex) =>
      inherited.some(
        (other) => compare(...fromDriver(root.collection, [index, other] as const)) === 0,
      );
    const own = child.schema.indexes().filter((index) => !isInherited(index));
    indexes.push(...own.map((index) => specification(child, index)));
  }
  const others = [...indexes, ...madeByTheServer(root)].filter(
    ({ key }) => compare(key, { _id: 1 }) !== 0,
  );
  return [{ name, indexes: others, ...declaredKeys(root) }];
}

/** What `createIndexes` sends for one of a schema's indexes. */
function specification({ schema, collection }: Model, [key, given]: SchemaIndex): Document {
  const options = { ...given };
  const { key: discriminator, value } = schema.discriminatorMapping ?? {};
  if (discriminator && value && !("sparse" in options)) {
    options.partialFilterExpression = {
      ...options.partialFilterExpression,
      [discriminator]: value,
    };
  }
  if (!("collation" in options) && !Object.values(key).includes("text")) {
    options.collation = schema.options.collation;
  }
  const sent = Object.entries(options).filter(
    ([name, set]) => INDEX_OPTIONS.includes(name) && set != null,
  );
  return fromDriver(collection, { key, ...Object.fromEntries(sent) });
}

/** From 6.3 a time series starts with this index, and `syncIndexes` leaves it in place. */
function madeByTheServer({ schema }: Model): Document[] {
  const { metaField, timeField } = schema.options.timeseries ?? {};
  return metaField ? [{ key: { [metaField]: 1, [timeField]: 1 } }] : [];
}

/** The tables of a model file that the schema's `shardKey` and `keywise` options stand for. */
function declaredKeys(model: Model): Document {
  const { keywise, shardKey, shardkey } = model.schema.options;
  try {
    const { primaryKey, time, ...unknown } = table("keywise", keywise ?? {});
    const [stray] = Object.keys(unknown);
    if (stray) {
      const message = `\`keywise\` has no setting \`${stray}\`; it has primaryKey and time`;
      throw new KeywiseError({ code: "unknown_field", message });
    }
    const sharding = shardKey ?? shardkey;
    return {
      ...(primaryKey && { primary_key: storedPrimaryKey(model, table("primaryKey", primaryKey)) }),
      ...(time && { time: storedTime(model, table("time", time)) }),
      ...(sharding && { shard_key: storedShardKey(model, table("shardKey", sharding)) }),
    };
  } catch (error) {
    if (!(error instanceof KeywiseError)) throw error;
    throw new KeywiseError({ ...error, message: `${model.modelName}: ${error.message}` });
  }
}

function table(name: string, value: unknown): Document {
  if (tag(value) === "Object") return { ...(value as Document) };
  const message = `\`${name}\` must be an object, not ${described(value)}`;
  throw new KeywiseError({ code: "bad_model", message });
}

function storedPrimaryKey(model: Model, key: Document): Document {
  const holder = key.path === undefined ? undefined : storedPath(model, key.path);
  const stored = (field: unknown) =>
    holder
      ? storedPath(model, `${holder}.${field}`).slice(holder.length + 1)
      : storedPath(model, field);
  for (const setting of ["fields", "partition"]) {
    if (Array.isArray(key[setting])) key[setting] = key[setting].map(stored);
  }
  return { ...named(key), ...(holder && { path: holder }) };
}

function storedTime(model: Model, time: Document): Document {
  const skew = typeof time.skew?.ms === "number" ? { skew: `${Math.ceil(time.skew.ms)}ms` } : {};
  return { ...time, field: storedPath(model, time.field), ...skew };
}

/** Mongoose reads only the names of a `shardKey`, so schemas give them any value. */
function storedShardKey(model: Model, key: Document): Map<string, unknown> {
  const fields = Object.entries(key);
  return new Map(
    fields.map(([path, kind]) => [storedPath(model, path), kind === "hashed" ? kind : 1]),
  );
}

const keysByModel = new WeakMap<Model, CollectionModel>();

/** The model's primary key and time key alone, which can rewrite a query, if it declares any. */
export function keysOf(model: Model): CollectionModel | undefined {
  if (!model.schema.options.keywise) return undefined;
  let keys = keysByModel.get(model);
  if (!keys) {
    const name = model.collection.collectionName;
    const collections = [{ name, indexes: [], ...declaredKeys(model) }];
    keys = new KeyModel(core.call("model.declared", { collections })).collection(name);
    keysByModel.set(model, keys);
  }
  return keys;
}
