// What keywise uses of Mongoose 8 and 9. Nothing imports it: its objects bring all that is needed.

import type { BSON, ClientSession, Db, Document, FindCursor } from "mongodb";
import { tag } from "../codec.js";
import { badArgument } from "../error.js";

type Class = abstract new (...args: never[]) => object;

interface Mongoose {
  mongo: { BSON: typeof BSON };
  Model: Class;
  Query: Class;
}

export interface Connection {
  base: Mongoose;
  /** It is absent until the connection first opens. */
  db?: Db;
  models: Record<string, Model>;
  getClient(): unknown;
  asPromise(): Promise<unknown>;
  /** Waits as Mongoose's own commands do. Early releases of 8 lack it. */
  _waitForConnect?(): Promise<void>;
}

export interface Collection {
  conn: Connection;
  collectionName: string;
}

export interface SchemaType {
  instance: string;
  selected?: boolean;
  /** That of a subdocument, or of those in an array. */
  schema?: Schema;
}

export type SchemaIndex = [key: Document, options: Document];

export interface Schema {
  options: Document;
  paths: Record<string, SchemaType>;
  nested: Record<string, boolean>;
  aliases: Record<string, string>;
  discriminators?: Record<string, Schema>;
  discriminatorMapping?: { key: string; value: unknown };
  indexes(): SchemaIndex[];
}

export interface Model {
  modelName: string;
  /** Only a discriminator has one. */
  baseModelName?: string;
  base: Mongoose;
  db: Connection;
  schema: Schema;
  collection: Collection;
  discriminators?: Record<string, Model>;
  Query: { prototype: Query };
  find(): Query;
}

export interface QueryCursor {
  /** The driver's, once the middleware has run. */
  cursor: FindCursor | null;
  options: Document;
  once(event: "cursor", listener: (cursor: FindCursor | null) => void): unknown;
}

export interface Query {
  model: Model;
  op?: string;
  /** What the query calls with its final filter and options, after middleware and casting. */
  mongooseCollection: object;
  _mongooseOptions: Document;
  _userProvidedFields?: Document;
  _transforms: unknown[];
  _hooks: { clone(): Query["_hooks"] };
  and(filters: object[]): Query;
  clone(): Query;
  collation(collation: object): Query;
  cursor(options?: object): QueryCursor;
  error(error?: unknown): unknown;
  exec(): Promise<unknown>;
  getFilter(): Document;
  getOptions(): Document;
  limit(limit: number): Query;
  select(projection: Document): Query;
  session(session: ClientSession): Query;
}

export function isModel(value: unknown): value is Model {
  const { base, prototype } = (value ?? {}) as Partial<Model> & { prototype?: unknown };
  return typeof base?.Model === "function" && prototype instanceof base.Model;
}

export function isQuery(value: unknown): value is Query {
  const model = (value as Partial<Query> | null)?.model;
  return isModel(model) && value instanceof model.base.Query;
}

export function isModelOrQuery(value: unknown): value is Model | Query {
  return isModel(value) || isQuery(value);
}

export function isConnection(value: unknown): value is Connection {
  const { base, getClient } = (value ?? {}) as Partial<Connection>;
  return base?.mongo !== undefined && typeof getClient === "function";
}

export function isCollection(value: unknown): value is Collection {
  return isConnection((value as Partial<Collection> | null)?.conn);
}

/** The name of a value's class, for an error. */
export function described(value: unknown): string {
  return (value as object | null)?.constructor?.name ?? tag(value);
}

/** The query itself, or one for all of a model's documents. */
export function queryOf(subject: unknown): Query {
  if (isQuery(subject)) return subject;
  if (isModel(subject)) return subject.find();
  throw badArgument(`expected a Mongoose model or query, found ${described(subject)}`);
}

/** The model that a discriminator extends, or else the model itself. */
export function rootOf(model: Model): Model {
  return (model.baseModelName && model.db.models[model.baseModelName]) || model;
}

/** Mongoose's own `clone` forgets some of a query, and in version 8 shares its `lean` and `populate`. */
export function copyOf(query: Query): Query {
  const copy = query.model.Query.prototype.clone.call(query);
  const { populate } = query._mongooseOptions;
  copy._mongooseOptions = {
    ...query._mongooseOptions,
    ...(populate && { populate: { ...populate } }),
  };
  copy._userProvidedFields = query._userProvidedFields && { ...query._userProvidedFields };
  copy._transforms = [...query._transforms];
  copy._hooks = query._hooks.clone();
  if (query.error()) copy.error(query.error());
  return copy;
}
