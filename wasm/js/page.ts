// Keyset paging.

import type { Binary, CollationOptions, Collection, Document, WithId } from "mongodb";
import { core, named } from "./core.js";
import { found, run, type WithSession } from "./live.js";
import type { Keys } from "./values.js";

/** Documents in the order of a sort. Pass `next` as `after`, or `previous` as `before`. */
export interface Page<T = Document> {
  items: T[];
  next: string | null;
  previous: string | null;
}

export interface PageOptions extends WithSession {
  where?: Document;
  /** The most documents on the page. The default is 20. */
  limit?: number;
  after?: string | null;
  before?: string | null;
  /** The page at the end of the sort. */
  last?: boolean;
  /** The sort's fields and `_id` always come back. */
  projection?: Document;
  /** How strings compare, in the sort and in `where`. */
  collation?: CollationOptions;
}

/** A page of `sort`, which costs the same however deep it lies. Ties are broken by `_id`. */
export function page<T extends Document>(
  collection: Collection<T>,
  sort: Keys,
  { session, ...options }: PageOptions = {},
): Promise<Page<WithId<T>>> {
  return run(collection, {
    subject: core,
    operation: "model.page",
    args: { ...named(options), sort },
    session,
    finish: (reply: Omit<Page, "items"> & { items: Binary }) => ({
      ...reply,
      items: found(collection, reply.items),
    }),
  });
}
