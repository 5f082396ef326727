// An event's command holds the application's own objects, and not what the driver made of them.

import { BSON, type Document } from "mongodb";
import { tag } from "../codec.js";

/** These say nothing of a plan, and their values are slow to encode. */
const OF_THE_SESSION = new Set(["lsid", "txnNumber", "$clusterTime", "readConcern", "$db"]);
const BSON_VERSION = Symbol.for("@@mdb.bson.version");
const OUR_BSON_VERSION = (new BSON.MinKey() as Typed)[BSON_VERSION];

interface Typed {
  [BSON_VERSION]?: number;
  toExtendedJSON?(options: { relaxed: false }): Document;
  toBSON?(): unknown;
}

/** The command as the server gets it, in values that the core's codec takes. */
export function asSent(command: Document, ignoreUndefined: boolean): Document {
  const isSent = (value: unknown) =>
    value === undefined ? !ignoreUndefined : !["function", "symbol"].includes(typeof value);

  function sent(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    const typed = value as Typed;
    if (typeof typed.toBSON === "function") {
      const stored = typed.toBSON();
      if (stored !== value) return sent(stored);
    }
    if (Array.isArray(value)) return Array.from(value, (it) => (isSent(it) ? sent(it) : null));
    if ("_bsontype" in value) {
      if (typed[BSON_VERSION] === OUR_BSON_VERSION || !typed.toExtendedJSON) return value;
      // Mongoose can bring a driver of another major version, whose classes ours refuses.
      return BSON.EJSON.deserialize(typed.toExtendedJSON({ relaxed: false }), { relaxed: false });
    }
    const kind = tag(value);
    if (kind === "Date") return new Date((value as Date).getTime() || 0);
    if (kind === "RegExp" || kind === "Uint8Array") return value;
    const fields = new Map<unknown, unknown>();
    const given = kind === "Map" ? (value as Map<unknown, unknown>) : Object.entries(value);
    for (const [name, item] of given) if (isSent(item)) fields.set(name, sent(item));
    return fields;
  }

  const fields = new Map<string, unknown>();
  for (const [name, value] of Object.entries(command)) {
    if (value !== undefined && isSent(value) && !OF_THE_SESSION.has(name)) {
      fields.set(name, sent(value));
    }
  }
  return fields;
}
