// A filter that passes through Mongoose untouched.

import type { Document } from "mongodb";
import { INSPECT } from "../report.js";
import { ejsonOf, forDriver } from "./driver.js";
import type { Model } from "./mongoose.js";

/**
 * One branch of a query's `$and`. A part's filter names values of every type, so casting would change
 * it or fail, `sanitizeFilter` would disarm it, and `strictQuery` might drop it. This has no property
 * for those to find, and the driver calls `toBSON` as it sends the command.
 *
 * It stands among the conditions so that whatever copies them, such as `getFilter`, keeps the part.
 */
export class Sealed {
  readonly #model: Model;
  readonly #filter: Document;

  constructor(model: Model, filter: Document) {
    this.#model = model;
    this.#filter = forDriver(model.collection, filter);
  }

  toBSON(): Document {
    return this.#filter;
  }

  /** A cache that is keyed by a query's conditions must tell the parts apart. */
  toJSON(): unknown {
    return ejsonOf(this.#model.collection).serialize(this.#filter, { relaxed: false });
  }

  [INSPECT](): Document {
    return this.#filter;
  }
}
