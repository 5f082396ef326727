// Mongoose in the public signatures. Its own types are not named, since it may not be installed.

/** A Mongoose query that gives a `Result`. */
export interface MongooseQuery<Result = unknown> {
  exec(): Promise<Result>;
  getFilter(): unknown;
}

/** A Mongoose model whose documents are `Hydrated`. */
export interface MongooseModel<Hydrated = unknown> {
  modelName: string;
  hydrate(stored: never): Hydrated;
}

/** A Mongoose connection, which stands for its database. */
export interface MongooseConnection {
  modelNames(): string[];
  getClient(): unknown;
}

/** @internal Marks a part's filter, which holds values of every type and must not be cast. */
export const OF_A_PART: unique symbol = Symbol.for("keywise.part.filter");
