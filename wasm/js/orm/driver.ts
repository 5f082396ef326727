// The driver under a Mongoose connection. Mongoose brings its own, whose major version may not be
// the application's, and the BSON classes of one major version are refused by another.

import { BSON, type CollectionOptions, type Document } from "mongodb";
import { decode, type Ejson, encode } from "../codec.js";
import { badArgument } from "../error.js";
import type { Target } from "../job/send.js";
import { type Collection, type Connection, isCollection, isConnection } from "./mongoose.js";

const VERSION = Symbol.for("@@mdb.bson.version");
const versionOf = (value: unknown) => (value as Record<symbol, unknown>)[VERSION];
const OWN_VERSION = versionOf(new BSON.MinKey());

/** The options of a query that a collection can hold for all of its reads. */
const READ_OPTIONS = [
  "readPreference",
  "readConcern",
  "timeoutMS",
  "useBigInt64",
  "promoteLongs",
  "promoteValues",
  "promoteBuffers",
  "bsonRegExp",
  "ignoreUndefined",
];

interface Reading extends Collection {
  readOptions?: CollectionOptions;
  maxTimeMS?: number;
}

/** A collection that is read with a query's read preference, read concern and time limit. */
export function readingWith({ conn, collectionName }: Collection, options: Document): Reading {
  const stated = READ_OPTIONS.filter((name) => options[name] != null);
  const readOptions = Object.fromEntries(stated.map((name) => [name, options[name]]));
  return { conn, collectionName, readOptions, maxTimeMS: options.maxTimeMS };
}

/** The server's time limit for each of a job's queries. A driver's collection cannot hold one. */
export function maxTimeOf(target: unknown): number | undefined {
  return isCollection(target) ? (target as Reading).maxTimeMS : undefined;
}

function connectionOf(target: unknown): Connection | undefined {
  if (isCollection(target)) return target.conn;
  return isConnection(target) ? target : undefined;
}

/** What to wait for, if the target is Mongoose's and has not connected yet. */
export function opening(target: unknown): Promise<unknown> | undefined {
  const connection = connectionOf(target);
  if (!connection || connection.db) return undefined;
  return connection._waitForConnect?.() ?? connection.asPromise();
}

/** As a host's `nameOf`. Before there is a connection, only the kind of the target is known. */
export function nameInMongoose(target: unknown, kind: "collection" | "database") {
  const database = connectionOf(target)?.db?.databaseName ?? "";
  if (kind === "database") return isConnection(target) ? database : undefined;
  return isCollection(target) ? `${database}.${target.collectionName}` : undefined;
}

/** The driver's own collection or database. */
export function native(target: unknown): Target {
  const connection = connectionOf(target);
  if (!connection) return target as Target;
  if (!connection.db) throw badArgument("Mongoose has no open connection; connect first");
  if (!isCollection(target)) return connection.db;
  return connection.db.collection(target.collectionName, (target as Reading).readOptions);
}

export function bsonOf(target: unknown): typeof BSON {
  return connectionOf(target)?.base.mongo.BSON ?? BSON;
}

/** Makes values of the target's driver. It takes those too, and the ones that keywise returns. */
export function ejsonOf(target: unknown): Ejson {
  const theirs: Ejson = bsonOf(target).EJSON;
  if (theirs === BSON.EJSON) return theirs;
  return {
    serialize: (value, options) =>
      (versionOf(value) === OWN_VERSION ? BSON.EJSON : theirs).serialize(value, options),
    deserialize: (value, options) => theirs.deserialize(value, options),
  };
}

function converted<T>(target: unknown, value: T, into: Ejson): T {
  const { ignoreUndefined } = connectionOf(target)?.db?.bsonOptions ?? {};
  return decode(encode(value, ejsonOf(target), { ignoreUndefined }), into) as T;
}

/** The value, with the BSON classes of the target's driver. */
export function forDriver<T>(target: unknown, value: T): T {
  return connectionOf(target) ? converted(target, value, ejsonOf(target)) : value;
}

/** The value, with the BSON classes that keywise's offline calls take. */
export function fromDriver<T>(target: unknown, value: T): T {
  return converted(target, value, BSON.EJSON);
}
