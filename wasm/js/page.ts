// Keyset paging.

import type { Collection, Document, WithId } from "mongodb";
import { core, named } from "./core.js";
import { run } from "./live.js";
import { found } from "./time.js";
import type { Keys } from "./values.js";

/** Documents in the order of a sort. Pass `next` as `after`, or `previous` as `before`. */
export interface Page<T = Document> {
  items: T[];
  next: string | null;
  previous: string | null;
}

export interface PageOptions {
  where?: Document;
  /** The most documents on the page. The default is 20. */
  limit?: number;
  after?: string | null;
  before?: string | null;
  /** The page at the end of the sort. */
  last?: boolean;
  /** The sort's fields and `_id` always come back. */
  projection?: Document;
}

/** A page of `sort`, which costs the same however deep it lies. Ties are broken by `_id`. */
export function page<T extends Document>(
  collection: Collection<T>,
  sort: Keys,
  options: PageOptions = {},
): Promise<Page<WithId<T>>> {
  return run(collection, {
    subject: core,
    operation: "model.page",
    args: { ...named(options), sort },
    finish: (it: Page) => ({ ...it, items: found(collection, it.items) }),
  });
}
