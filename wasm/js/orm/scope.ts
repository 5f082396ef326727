// Narrows or rewrites a Mongoose query, and leaves the old one as it is.

import { Part } from "../partition.js";
import { copyOf, isQuery, type Query, queryOf } from "./mongoose.js";
import { storedFilter } from "./names.js";
import { Sealed } from "./sealed.js";
import { type Rewrite, Steering } from "./steering.js";

export function scoped(subject: unknown, part: unknown): Query {
  const query = queryOf(subject);
  const steering = Steering.of(query);
  // The copy that `applied` makes keeps Mongoose from casting the caller's own filter in place.
  const narrowedTo = (branch: object) => copyOf(query).and([branch]);
  if (!(part instanceof Part)) return steering.applied(narrowedTo(storedFilter(query.model, part)));
  const sealed = new Sealed(query.model, part.filter);
  return steering.withPart({ part, sealed }).applied(narrowedTo(sealed));
}

/** Undefined unless it is given a query. */
export function rewriting(query: unknown, rewrite: Rewrite): Query | undefined {
  return isQuery(query) ? Steering.of(query).withRewrite(rewrite).applied(query) : undefined;
}
