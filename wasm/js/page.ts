// Keyset paging.

import type { CollationOptions, Collection, Document, WithId } from "mongodb";
import { core, named } from "./core.js";
import { found, run, type WithSession } from "./job/live.js";
import type { Keys } from "./value.js";
import type * as wire from "./wire.js";

/** Documents in the order of a sort. Pass `next` as `after`, or `previous` as `before`. */
export interface Page<T = Document> extends Omit<wire.Page, "items"> {
  items: T[];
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
    operation: "page.read",
    request: { ...named(options), sort },
    session,
    finish: (reply) => ({
      ...reply,
      items: found<WithId<T>>(collection, reply.items),
    }),
  });
}
