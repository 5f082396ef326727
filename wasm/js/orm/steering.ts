// What happens between a Mongoose query and its driver, after middleware and casting: the filter is
// rewritten, and a part's read gets its index.

import type { Document, FindCursor } from "mongodb";
import { guarded } from "../job/guarded.js";
import { run } from "../job/live.js";
import type { Part } from "../partition.js";
import { keysOf } from "./declared.js";
import { forDriver, fromDriver, readingWith } from "./driver.js";
import { copyOf, type Model, type Query, type QueryCursor } from "./mongoose.js";
import { Sealed } from "./sealed.js";

export type Rewrite = (filter: Document) => Document;
export type Method = (...args: unknown[]) => unknown;

interface ScopedPart {
  part: Part;
  sealed: Sealed;
}

/** Where each of a collection's methods takes its filter. The options always come last. */
export const FILTER_POSITIONS: Record<string, number> = {
  find: 0,
  findOne: 0,
  countDocuments: 0,
  distinct: 1,
  updateOne: 0,
  updateMany: 0,
  replaceOne: 0,
  deleteOne: 0,
  deleteMany: 0,
  findOneAndUpdate: 0,
  findOneAndReplace: 0,
  findOneAndDelete: 0,
};
/** The server takes `min` and `max` on no other command. */
const FINDS = ["find", "findOne"];
const STEERING = Symbol("steering");

export class Steering {
  constructor(
    private readonly model: Model,
    private readonly parts: ScopedPart[],
    private readonly rewrites: Rewrite[],
  ) {}

  /** What a query carries already, or else the rewrites that its schema declares. */
  static of(query: Query): Steering {
    const carried = (query as { [STEERING]?: Steering })[STEERING];
    if (carried) return carried;
    const keys = keysOf(query.model);
    return new Steering(query.model, [], keys ? [(filter) => keys.rewrite(filter)] : []);
  }

  withPart(part: ScopedPart): Steering {
    return new Steering(this.model, [...this.parts, part], this.rewrites);
  }

  withRewrite(rewrite: Rewrite): Steering {
    return new Steering(this.model, this.parts, [...this.rewrites, rewrite]);
  }

  /** The filter to send. A part is never rewritten, and holds even if a hook replaced the filter. */
  filter(conditions: Document): Document {
    const { $and, ...own } = conditions ?? {};
    const branches: unknown[] = $and ?? [];
    const open = branches.filter((branch) => !(branch instanceof Sealed));
    const sealed = new Set(branches.filter((branch) => branch instanceof Sealed));
    for (const scoped of this.parts) sealed.add(scoped.sealed);
    const filter = this.#rewritten(open.length > 0 ? { ...own, $and: open } : own);
    return sealed.size > 0 ? { $and: [filter, ...sealed] } : filter;
  }

  #rewritten(filter: Document): Document {
    if (this.rewrites.length === 0) return filter;
    const { collection } = this.model;
    let rewritten = fromDriver(collection, filter);
    for (const rewrite of this.rewrites) rewritten = rewrite(rewritten);
    return forDriver(collection, rewritten);
  }

  /** The `hint`, `min` and `max` to add. It fails if the query's collation would move a part's ends. */
  async indexOptions(filter: Document, options: Document, isFind: boolean): Promise<Document> {
    const { collation, session, hint, min, max } = options;
    const target = readingWith(this.model.collection, options);
    let found: Document = {};
    for (const [position, { part }] of this.parts.entries()) {
      // Of parts within parts, the last is likely the narrowest.
      const wantsHint = isFind && !(hint || min || max) && position === this.parts.length - 1;
      if (!wantsHint && !collation) continue;
      found = await run(target, {
        subject: part.core,
        operation: "part.scoped_options",
        request: { filter, collation, wants_hint: wantsHint },
        session,
        finish: (fitted) => fitted,
      });
    }
    return found;
  }

  /** A copy of the query that is steered so, as are its clones and its cursors. */
  applied(query: Query): Query {
    const copy = copyOf(query);
    return Object.assign(copy, {
      [STEERING]: this,
      mongooseCollection: this.#collection(),
      clone: () => this.applied(copy),
      cursor: (options?: object) => this.#cursor(copy, options),
    });
  }

  #collection(): object {
    const own = this.model.collection as unknown as Record<string, Method>;
    const steered = Object.create(own);
    for (const [name, position] of Object.entries(FILTER_POSITIONS)) {
      steered[name] = async (...args: unknown[]) => {
        const filter = this.filter(args[position] as Document);
        const options = args.at(-1) as Document;
        const added = await this.indexOptions(filter, options, FINDS.includes(name));
        return own[name]?.(...args.with(position, filter).with(-1, { ...options, ...added }));
      };
    }
    return steered;
  }

  /** A cursor goes straight to the model's collection, so the driver's cursor is steered instead. */
  #cursor(query: Query, options?: object): QueryCursor {
    const opened = this.model.Query.prototype.cursor.call(query, options);
    const steer = (cursor: FindCursor | null) => {
      if (!cursor) return;
      const filter = this.filter(query.getFilter());
      const fitted = () => this.indexOptions(filter, opened.options, true);
      guarded(cursor.filter(filter), opened.options, fitted);
    };
    if (opened.cursor) steer(opened.cursor);
    else opened.once("cursor", steer);
    return opened;
  }
}
