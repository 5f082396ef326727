// Pages, splits and predictions of a Mongoose query.
//
// Each executes a copy of the query, and takes the place of its collection. So the filter is the one
// that Mongoose would send, after middleware and casting, and Mongoose itself finishes a page's rows.

import type { Collection, Document } from "mongodb";
import { badArgument } from "../error.js";
import { type Page, type PageOptions, page } from "../page.js";
import { type Parts, type SizeOptions, type SplitOptions, split } from "../partition.js";
import { type Indexes, type Prediction, type PredictOptions, predict } from "../plan.js";
import type { Keys } from "../value.js";
import { parseQuery } from "../workload.js";
import { fromOrm, keysOf } from "./declared.js";
import { fromDriver, readingWith } from "./driver.js";
import { copyOf, type Model, type Query } from "./mongoose.js";
import { arrayPaths, hiddenPaths, storedKeys } from "./names.js";
import { scoped } from "./scope.js";
import { FILTER_POSITIONS, Steering } from "./steering.js";

/** The options that change which rows a `find` gives, or what it gives, and that no filter can say. */
const BEYOND_A_FILTER = ["skip", "hint", "min", "max", "let", "tailable", "explain", "returnKey"];
const READS = ["find", "findOne", "countDocuments", "distinct"];

/** One call that a query makes on its collection. */
interface Sent {
  filter: Document;
  options: Document;
  /** The path of a `distinct`. */
  path?: unknown;
}

function refuseOptions(call: string, options: Document, names: string[]): void {
  const name = names.find((name) => options[name]);
  if (name) throw badArgument(`\`${call}\` cannot take a query that has \`${name}\``);
}

function requireOperation(call: string, { op = "find" }: Query, allowed: string[]): void {
  if (allowed.includes(op)) return;
  throw badArgument(`\`${call}\` cannot take a \`${op}\`; give it a \`find\` with the same filter`);
}

/** Executes the query with `answer` in place of the server. */
async function answered(query: Query, answer: (sent: Sent) => Promise<unknown>): Promise<unknown> {
  const [steering, copy, op] = [Steering.of(query), copyOf(query), query.op ?? "find"];
  let wasSent = false;
  const standIn = (...args: unknown[]) => {
    wasSent = true;
    const filter = steering.filter(args[FILTER_POSITIONS[op] ?? 0] as Document);
    return answer({ filter, options: args.at(-1) as Document, path: args[0] });
  };
  copy.op = op;
  copy.mongooseCollection = Object.create(query.model.collection, { [op]: { value: standIn } });
  const result = await copy.exec();
  if (wasSent) return result;
  throw badArgument("a hook or a plugin, such as a cache, answered the query before it was sent");
}

/** What the query would send. It stops there, so its `post` middleware never runs. */
function sentBy(query: Query): Promise<Sent> {
  return new Promise((resolve, reject) => {
    const stop = (sent: Sent) => new Promise(() => resolve(sent));
    answered(query, stop).catch(reject);
  });
}

function collectionFor(model: Model, options: Document): Collection {
  return readingWith(model.collection, options) as unknown as Collection;
}

/** A copy of the query with those options of a call that a query can hold. */
function withOptions(query: Query, given: PageOptions): Query {
  const copy = given.where == null ? Steering.of(query).applied(query) : scoped(query, given.where);
  if (given.session) copy.session(given.session);
  if (given.projection) copy.select(given.projection);
  if (given.collation) copy.collation(given.collation);
  // A hook that sets a default limit, or caps one, then does so for the page.
  if (given.limit != null) copy.limit(given.limit);
  return copy;
}

/** A page's rows and its tokens hold the sort's values, so a hidden path must be asked for. */
function refuseHidden(query: Query, sort: [string, unknown][]): void {
  const selected = query._userProvidedFields ?? {};
  for (const hidden of hiddenPaths(query.model.schema)) {
    const overlaps = ([path]: [string, unknown]) =>
      `${path}.`.startsWith(`${hidden}.`) || hidden.startsWith(`${path}.`);
    if (sort.some(overlaps) && !selected[hidden] && !selected[`+${hidden}`]) {
      throw badArgument(
        `a page would show \`${hidden}\`, which the schema hides; select "+${hidden}" to sort by it`,
      );
    }
  }
}

export async function pageOf(query: Query, sort: Keys, given: PageOptions): Promise<Page<unknown>> {
  requireOperation("page", query, ["find"]);
  refuseOptions("page", query.getOptions(), ["limit"]);
  const stored = storedKeys(query.model, sort);
  const order = keysOf(query.model)?.rewriteSort(stored) ?? stored;
  const paged = withOptions(query, given);
  refuseHidden(paged, stored);
  let tokens: Omit<Page, "items"> = { next: null, previous: null };
  const items = await answered(paged, async ({ filter, options }) => {
    refuseOptions("page", options, BEYOND_A_FILTER);
    await Steering.of(paged).indexOptions(filter, options, false);
    const { limit, projection, collation, session } = options;
    const reading = { ...given, where: filter, limit, projection, collation, session };
    const { items: rows, ...rest } = await page(
      collectionFor(query.model, options),
      order,
      reading,
    );
    tokens = rest;
    return { toArray: async () => rows };
  });
  return { items: items as unknown[], ...tokens };
}

export async function splitOf(
  query: Query,
  n: number | SizeOptions,
  more: SplitOptions,
): Promise<Parts> {
  const given = typeof n === "object" ? { ...n, ...more } : more;
  requireOperation("split", query, ["find"]);
  refuseOptions("split", query.getOptions(), ["limit", ...BEYOND_A_FILTER]);
  const key = given.key == null ? undefined : storedKeys(query.model, given.key);
  const { filter, options } = await sentBy(withOptions(query, given));
  const splitting = { ...given, key, where: filter, session: options.session };
  return split(collectionFor(query.model, options), n, splitting);
}

/** With no `indexes`, they are those of the statistics, or else of the schema. */
export async function predictionOf(
  indexes: Indexes | null,
  query: Query,
  given: PredictOptions,
): Promise<Prediction> {
  // The hooks of a write may themselves write, as in a cascade.
  requireOperation("predict", query, READS);
  const { model } = query;
  const command = fromDriver(model.collection, commandOf(query, await sentBy(query)));
  if (given.stats) return predict(indexes, parseQuery(command), given);
  const options = { arrayPaths: arrayPaths(model.schema), ...given };
  return predict(indexes ?? declaredIndexes(model), parseQuery(command), options);
}

function commandOf({ op, model }: Query, { filter, options, path }: Sent): Document {
  const name = model.collection.collectionName;
  const stated = (...names: string[]) =>
    Object.fromEntries(Object.entries(options).filter(([key, set]) => names.includes(key) && set));
  const shared = stated("hint", "collation");
  if (op === "distinct") return { distinct: name, key: path, query: filter, ...shared };
  const window = stated("limit", "skip");
  if (op === "countDocuments") return { count: name, query: filter, ...shared, ...window };
  const find = { find: name, filter, ...stated("sort", "projection"), ...shared, ...window };
  return op === "findOne" ? { ...find, limit: 1 } : find;
}

function declaredIndexes(model: Model): Document[] {
  const { collation } = model.schema.options;
  const id = { key: { _id: 1 }, name: "_id_", ...(collation && { collation }) };
  return [id, ...fromOrm([model]).collection(model.collection.collectionName).indexes];
}
