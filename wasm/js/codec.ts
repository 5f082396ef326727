// Values as the flat token lists that `core/src/wire/codec.rs` describes.
//
// Containers and plain values are walked here, and only typed leaves go to the host's EJSON.
// Values are recognised by their tag, because a shell's come from another realm.

import { badArgument, KeywiseError } from "./error.js";

/** The host's own Extended JSON, which knows its BSON classes. */
export interface Ejson {
  serialize(value: unknown, options: { relaxed: false }): unknown;
  deserialize(value: object, options: { relaxed: false }): unknown;
}

const CANONICAL = { relaxed: false } as const;
/** Stops a value that holds itself. The core's own limit is lower. */
const DEEPEST = 1000;
const LATEST_DATE = "9223372036854775807";

export function tag(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

export interface Encoding {
  /** Leaves out a field that is `undefined`, as a driver with this option does. */
  ignoreUndefined?: boolean;
}

export interface Decoding {
  /** Gives values as a driver's `find` does, which loses the order of some keys and types. */
  asFound?: boolean;
}

export function encode(root: unknown, ejson: Ejson, { ignoreUndefined }: Encoding = {}): string {
  const tokens: unknown[] = [];
  const write = (value: unknown, depth: number): void => {
    if (depth > DEEPEST) {
      const message = "the value nests too deeply, or holds itself";
      throw new KeywiseError({ code: "too_deep", message });
    }
    const token = leaf(value, ejson);
    if (token !== undefined) {
      tokens.push(token);
    } else if (Array.isArray(value)) {
      tokens.push([value.length]);
      for (const item of value) write(item, depth + 1);
    } else if (typeof (value as { toBSON?: unknown }).toBSON === "function") {
      write((value as { toBSON(): unknown }).toBSON(), depth + 1);
    } else {
      const fields = entries(value).filter(([, item]) => !ignoreUndefined || item !== undefined);
      tokens.push([fields.length, 0]);
      for (const [name, item] of fields) {
        tokens.push(String(name));
        write(item, depth + 1);
      }
    }
  };
  write(root, 0);
  return JSON.stringify(tokens);
}

function entries(document: unknown): [unknown, unknown][] {
  if (tag(document) === "Map") return [...(document as Map<unknown, unknown>)];
  if (tag(document) === "Object") return Object.entries(document as object);
  throw badArgument(`a ${tag(document)} cannot be stored in MongoDB`);
}

/** The token for a value that is no container. */
function leaf(value: unknown, ejson: Ejson): unknown {
  if (value === null || value === undefined) return null;
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "bigint") return { $numberLong: String(value) };
  if (typeof value === "number") {
    if (Object.is(value, -0)) return { $numberDouble: "-0.0" };
    return Number.isFinite(value) ? value : { $numberDouble: String(value) };
  }
  if (typeof value === "object" && "_bsontype" in value) return ejson.serialize(value, CANONICAL);
  switch (tag(value)) {
    case "Date": {
      const millis = (value as Date).getTime();
      if (Number.isNaN(millis)) {
        throw new KeywiseError({ code: "bad_time", message: "this Date is invalid" });
      }
      return { $date: { $numberLong: millis < 2 ** 63 ? String(BigInt(millis)) : LATEST_DATE } };
    }
    case "RegExp": {
      // The flags that the driver would send, which spells the server's `s` as `g`.
      const { source, ignoreCase, multiline, global } = value as RegExp;
      const options = `${ignoreCase ? "i" : ""}${multiline ? "m" : ""}${global ? "s" : ""}`;
      return { $regularExpression: { pattern: source, options } };
    }
    case "Uint8Array":
      return { $binary: { base64: base64(value as Uint8Array), subType: "00" } };
    default:
      return undefined;
  }
}

function base64(bytes: Uint8Array): string {
  if (typeof Buffer === "function") return Buffer.from(bytes).toString("base64");
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export function decode(text: string, ejson: Ejson, { asFound }: Decoding = {}): unknown {
  const tokens: unknown[] = JSON.parse(text);
  let at = 0;
  const read = (): unknown => {
    const token = tokens[at++];
    if (typeof token !== "object" || token === null) return token;
    if (!Array.isArray(token)) return asFound ? promoted(token, ejson) : typed(token, ejson);
    const length: number = token[0];
    if (token.length === 1) return Array.from({ length }, read);
    const fields = Array.from({ length }, (): [string, unknown] => [read() as string, read()]);
    return asFound ? foundDocument(fields, ejson) : document(fields);
  };
  return read();
}

function typed(token: object, ejson: Ejson): unknown {
  const double = "$numberDouble" in token ? Number(token.$numberDouble) : 0;
  if (!Number.isFinite(double)) return double;
  const value = ejson.deserialize(token, CANONICAL);
  const isBeyondDates = "$date" in token && Number.isNaN((value as Date).getTime());
  return isBeyondDates ? farDate((token.$date as { $numberLong: string }).$numberLong) : value;
}

function promoted(token: object, ejson: Ejson): unknown {
  if ("$numberDouble" in token) return Number(token.$numberDouble);
  if ("$symbol" in token) return token.$symbol;
  if ("$undefined" in token) return undefined;
  if ("$regularExpression" in token) {
    const { pattern, options } = token.$regularExpression as { pattern: string; options: string };
    try {
      return new RegExp(pattern, options.replace(/[^ims]/g, "").replace("s", "g"));
    } catch {
      // A pattern that only the server understands stays a BSONRegExp.
    }
  }
  return ejson.deserialize(token, CANONICAL);
}

/** An object, or a DBRef where a driver would see one. */
function foundDocument(fields: [string, unknown][], ejson: Ejson): unknown {
  const object = Object.fromEntries(fields);
  if (typeof object.$ref !== "string") return object;
  const { $ref, $id = null, $db, ...others } = object;
  const hasOperators = Object.keys(others).some((name) => name.startsWith("$"));
  if ($id === null || typeof ($db ?? "") !== "string" || hasOperators) return object;
  const reference = ejson.deserialize({ $ref, $id: "", $db }, CANONICAL) as object;
  return Object.assign(reference, { oid: $id, fields: others });
}

/**
 * A date that MongoDB can store and JavaScript cannot. Drivers send what `getTime` says, and round
 * a number that is too large to the end of their range. Any other would go out as another date.
 */
function farDate(text: string): Date {
  const millis = Number(text);
  if (BigInt(millis) !== BigInt(text) && text !== LATEST_DATE) {
    const message = `a key holds the date ${text} ms, which JavaScript cannot send exactly`;
    throw new KeywiseError({ code: "time_out_of_range", message, hint: "use Python or Rust here" });
  }
  return Object.defineProperty(new Date(Number.NaN), "getTime", { value: () => millis });
}

/**
 * An object, or a Map where an object would move an integer-like key to the front, or would be
 * taken by a driver for one of its own values.
 */
function document(fields: [string, unknown][]): object {
  const object = Object.fromEntries(fields);
  const keepsOrder = Object.keys(object).every((name, at) => name === fields[at]?.[0]);
  return keepsOrder && !("_bsontype" in object) ? object : new Map(fields);
}
