// Paths, filters and sorts in the names that the server stores.
//
// A name that the schema lacks is refused. Under `strictQuery` Mongoose would drop its condition, and
// otherwise a misspelt `{ field: null }` would match every document.

import type { Document } from "mongodb";
import { tag } from "../codec.js";
import { badArgument, KeywiseError } from "../error.js";
import type { Keys } from "../value.js";
import { described, type Model, type Schema, type SchemaType } from "./mongoose.js";
import { Sealed } from "./sealed.js";
import { OF_A_PART } from "./types.js";

const LOGICAL = ["$and", "$or", "$nor"];
/** Stops a filter that holds itself. It is the core's limit too. */
const DEEPEST = 256;
const DIRECTIONS = new Map<unknown, number>([
  ["asc", 1],
  ["ascending", 1],
  ["desc", -1],
  ["descending", -1],
]);

/** The stored path for a path of the schema, an alias, or a path of one of its discriminators. */
export function storedPath({ schema, modelName }: Model, path: unknown): string {
  if (typeof path !== "string") throw badArgument(`expected a path, found ${described(path)}`);
  const stored = storedIn(schema, path.split("."));
  if (stored !== undefined) return stored;
  const known = Object.keys(schema.paths).join(", ");
  const message = `${modelName} has no path \`${path}\`; it has ${known}`;
  throw new KeywiseError({ code: "unknown_field", message });
}

function storedIn(schema: Schema, steps: string[]): string | undefined {
  for (const member of [schema, ...Object.values(schema.discriminators ?? {})]) {
    const stored = declaredIn(member, steps);
    if (stored !== undefined) return stored;
  }
  return schema.options.strict === false ? steps.join(".") : undefined;
}

function declaredIn({ aliases, paths, nested }: Schema, steps: string[]): string | undefined {
  for (let length = 1; length <= steps.length; length++) {
    const [name, rest] = [steps.slice(0, length).join("."), steps.slice(length)];
    const path = Object.hasOwn(aliases, name) ? (aliases[name] as string) : name;
    if (rest.length === 0 && Object.hasOwn(nested, path)) return path;
    if (!Object.hasOwn(paths, path)) continue;
    const inner = paths[path]?.schema;
    const position = /^\d+$/.test(rest[0] ?? "") ? rest.splice(0, 1) : [];
    // With no schema below it, as in a Mixed or a Map, any name may follow.
    if (!inner || rest.length === 0) return [path, ...position, ...rest].join(".");
    const below = storedIn(inner, rest);
    return below && [path, ...position, below].join(".");
  }
  return undefined;
}

/** A filter for Mongoose to cast. A part's filter within it is kept from the casting. */
export function storedFilter(model: Model, filter: unknown, depth = 0): object {
  if (depth > DEEPEST) {
    const message = "the filter nests too deeply, or holds itself";
    throw new KeywiseError({ code: "too_deep", message });
  }
  if (filter instanceof Sealed) return filter;
  if (filter && Object.hasOwn(filter, OF_A_PART)) return new Sealed(model, filter as Document);
  if (tag(filter) !== "Object" || described(filter) !== "Object") {
    throw badArgument(`expected a part or a filter, found ${described(filter)}`);
  }
  const conditions = new Map<string, unknown>();
  for (const [name, condition] of Object.entries(filter as object)) {
    const stored = name.startsWith("$") ? name : storedPath(model, name);
    if (conditions.has(stored)) throw badArgument(`the filter has \`${stored}\` and its alias too`);
    const isLogical = LOGICAL.includes(name) && Array.isArray(condition);
    const branches = () =>
      condition.map((branch: unknown) => storedFilter(model, branch, depth + 1));
    conditions.set(stored, isLogical ? branches() : condition);
  }
  return Object.fromEntries(conditions);
}

/** A sort or key as pairs. It may also be spelt as Mongoose does: `"-at name"` or `{ at: "desc" }`. */
export function storedKeys(model: Model, keys: Keys): [string, unknown][] {
  return pairsOf(keys).map(([path, way]) => [storedPath(model, path), DIRECTIONS.get(way) ?? way]);
}

function pairsOf(keys: unknown): [unknown, unknown][] {
  if (typeof keys === "string") {
    const names = keys.match(/\S+/g) ?? [];
    return names.map((name) => (name.startsWith("-") ? [name.slice(1), -1] : [name, 1]));
  }
  if (Array.isArray(keys)) {
    return keys.flatMap((item) =>
      Array.isArray(item) ? [item as [unknown, unknown]] : pairsOf(item),
    );
  }
  if (tag(keys) === "Map") return [...(keys as Map<unknown, unknown>)];
  if (tag(keys) === "Object") return Object.entries(keys as object);
  throw badArgument(`expected a sort or a key, found ${described(keys)}`);
}

export function arrayPaths(schema: Schema): string[] {
  return pathsWhere(schema, (type) => type.instance === "Array");
}

/** The paths that are declared with `select: false`. */
export function hiddenPaths(schema: Schema): string[] {
  return pathsWhere(schema, (type) => type.selected === false);
}

/** `within` has the schemas that enclose this one, which may hold itself. */
function pathsWhere(
  schema: Schema,
  isWanted: (type: SchemaType) => boolean,
  within: Schema[] = [],
): string[] {
  if (within.includes(schema)) return [];
  const members = [schema, ...Object.values(schema.discriminators ?? {})];
  const found = new Set<string>();
  for (const [path, type] of members.flatMap((member) => Object.entries(member.paths))) {
    // Those are a Map's values, whose names are data.
    if (path.includes("$")) continue;
    if (isWanted(type)) found.add(path);
    const inner = type.schema ? pathsWhere(type.schema, isWanted, [...within, schema]) : [];
    for (const below of inner) found.add(`${path}.${below}`);
  }
  return [...found];
}
