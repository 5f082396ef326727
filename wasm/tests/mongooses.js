// The two major versions of Mongoose. Version 8 has another major version of the driver than ours.

import { after } from "node:test";
import nine from "mongoose";
import eight from "mongoose-8";
import { URIS } from "./servers.js";

export const MONGOOSES = [eight, nine];

const connections = [];

after(async () => {
  for (const connection of connections) {
    await Promise.allSettled(Object.values(connection.models).map((model) => model.init()));
    await connection.dropDatabase();
  }
  await Promise.all(connections.map((connection) => connection.close()));
});

/** A connection that is still opening, to a database that is dropped when the file's tests end. */
export function open(mongoose, { uri = URIS.standalone, ...options } = {}) {
  const dbName = `test_${Math.random().toString(36).slice(2)}`;
  const connection = mongoose.createConnection(uri, { dbName, monitorCommands: true, ...options });
  connections.push(connection);
  return connection;
}

/** The commands of this name that `work` sends. */
export async function sent(connection, name, work) {
  const commands = [];
  const record = (event) => event.commandName === name && commands.push(event.command);
  connection.getClient().on("commandStarted", record);
  try {
    await work();
  } finally {
    connection.getClient().off("commandStarted", record);
  }
  return commands;
}
