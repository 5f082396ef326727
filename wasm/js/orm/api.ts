// The calls that in Node also take Mongoose's models and queries.

import type { Collection, Document, WithId } from "mongodb";
import { Model as KeyModel } from "../model/model.js";
import * as paging from "../page.js";
import * as partition from "../partition.js";
import * as plan from "../plan.js";
import * as time from "../time.js";
import type { Keys } from "../value.js";
import type { Call } from "../wire.js";
import { fromOrm } from "./declared.js";
import { isModel, isModelOrQuery, isQuery, queryOf } from "./mongoose.js";
import { storedPath } from "./names.js";
import { pageOf, predictionOf, splitOf } from "./reads.js";
import { scoped } from "./scope.js";
import type { MongooseModel, MongooseQuery } from "./types.js";

/** The keys and indexes of a database's collections. */
export type Model = KeyModel;
export const Model = Object.assign(KeyModel, {
  /** The indexes that Mongoose would create for these models and their discriminators. */
  fromOrm: (...models: MongooseModel[]): Model => fromOrm(models),
});

/** A copy of a Mongoose query, narrowed to a part or a filter. It can be chained further. */
export function scope<Query extends MongooseQuery>(
  query: Query,
  part: partition.Part | Document,
): Query;
/** All of a model's documents that are in a part, or match a filter. For types, give `Model.find()`. */
export function scope<Hydrated>(
  model: MongooseModel<Hydrated>,
  part: partition.Part | Document,
): MongooseQuery<Hydrated[]> & PromiseLike<Hydrated[]>;
export function scope(subject: unknown, part: unknown): unknown {
  return scoped(subject, part);
}

/** A page of `sort`, which costs the same however deep it lies. Ties are broken by `_id`. */
export function page<T extends Document>(
  collection: Collection<T>,
  sort: Keys,
  options?: paging.PageOptions,
): Promise<paging.Page<WithId<T>>>;
/** A page of a Mongoose query or model. Its items are what the query itself would give. */
export function page<Item>(
  query: MongooseQuery<Item[]> | MongooseModel<Item>,
  sort: Keys,
  options?: paging.PageOptions,
): Promise<paging.Page<Item>>;
export function page(subject: unknown, sort: Keys, options: paging.PageOptions = {}) {
  if (isModelOrQuery(subject)) return pageOf(queryOf(subject), sort, options);
  return paging.page(subject as Collection, sort, options);
}

/**
 * `n` even ranges of an existing index, or fewer if there are too few distinct keys. In place of `n`,
 * `{ size }` asks for parts of at most about that many documents.
 */
export function split<T extends Document>(
  subject: Collection<T> | MongooseModel | MongooseQuery,
  n: number | partition.SizeOptions,
  options: partition.SplitOptions = {},
): Promise<partition.Parts> {
  if (isModelOrQuery(subject)) return splitOf(queryOf(subject), n, options);
  return partition.split(subject as Collection<T>, n, options);
}

/** The plans for a Mongoose query after its `pre` hooks, on its schema's indexes. Needs no server. */
export function predict(
  query: MongooseQuery,
  options?: plan.PredictOptions,
): Promise<plan.Prediction>;
/** The same on other indexes. */
export function predict(
  indexes: plan.Indexes | null,
  query: MongooseQuery,
  options?: plan.PredictOptions,
): Promise<plan.Prediction>;
/** The same for a model's `find` with this filter. */
export function predict(
  model: MongooseModel,
  filter: Document,
  options?: plan.PredictOptions,
): Promise<plan.Prediction>;
/**
 * What the server would do with a query on a collection with these indexes. Needs no server.
 *
 * `query` is a filter, or a whole call as text or from `parseQuery`. With `stats`, each plan has its
 * counts and one wins, and `indexes` may be null for the collection's own.
 */
export function predict(
  indexes: plan.Indexes | null,
  query: Document | Call | string,
  options?: plan.PredictOptions,
): plan.Prediction;
export function predict(first: unknown, second?: unknown, options: plan.PredictOptions = {}) {
  if (isQuery(first)) return predictionOf(null, first, second ?? {});
  if (isModel(first)) return predictionOf(null, scoped(first, second), options);
  const indexes = first as plan.Indexes | null;
  if (isQuery(second)) return predictionOf(indexes, second, options);
  return plan.predict(indexes, second as Document, options);
}

/** Measures how the date in `field` follows `_id`, over the whole collection, even given a query. */
export async function auditTime<T extends Document>(
  subject: Collection<T> | MongooseModel | MongooseQuery,
  field: string,
  options: time.AuditOptions = {},
): Promise<time.TimeKey> {
  if (!isModelOrQuery(subject)) return time.auditTime(subject as Collection<T>, field, options);
  const { model } = queryOf(subject);
  const collection = model.collection as unknown as Collection;
  return time.auditTime(collection, storedPath(model, field), options);
}
