// The ways in which an application sends a query. A comment names the line that each must be blamed on.
// It is TypeScript, so that under Vitest the lines are right only if its source maps are followed.

import { once } from "node:events";
import type { Collection, Document } from "mongodb";
import type { Model } from "mongoose";

interface Application {
  users: Collection;
  User: Model<Document>;
}

type Senders = Record<string, (application: Application) => Promise<unknown>>;

const filter = { city: "Oslo" };

export const AWAITED: Senders = {
  async findOne({ users }) {
    await users.findOne(filter); // findOne
  },
  async toArray({ users }) {
    await users.find(filter).toArray(); // toArray
  },
  async next({ users }) {
    const cursor = users.find(filter);
    await cursor.next(); // next
  },
  async forAwait({ users }) {
    for await (const _ of users.find(filter)) break; // forAwait
  },
  async aggregate({ users }) {
    await users.aggregate([{ $match: filter }]).toArray(); // aggregate
  },
  async count({ users }) {
    await users.countDocuments(filter); // count
  },
  async update({ users }) {
    await users.updateMany(filter, { $set: { seen: true } }); // update
  },
  async bulkWrite({ users }) {
    await users.bulkWrite([{ insertOne: { document: {} } }, { deleteOne: { filter } }]); // bulkWrite
  },
  async all({ users }) {
    await Promise.all([users.findOne({ mail: "a" }), users.findOne(filter)]); // all
  },
  async mongooseFind({ User }) {
    await User.find(filter); // mongooseFind
  },
  async mongooseExec({ User }) {
    await User.findOne(filter).lean().exec(); // mongooseExec
  },
  async mongooseUpdate({ User }) {
    await User.updateOne(filter, { city: "Bergen" }); // mongooseUpdate
  },
  async mongooseAggregate({ User }) {
    await User.aggregate([{ $match: filter }]); // mongooseAggregate
  },
  async mongooseBulk({ User }) {
    await User.bulkWrite([{ deleteOne: { filter } }]); // mongooseBulk
  },
};

/** V8's stack does not have these lines. */
export const UNAWAITED: Senders = {
  returned({ users }) {
    return users.findOne(filter); // returned
  },
  async stream({ users }) {
    await once(users.find(filter).stream().resume(), "end"); // stream
  },
  async mongooseCursor({ User }) {
    for await (const _ of User.find(filter).cursor()) break; // mongooseCursor
  },
};
