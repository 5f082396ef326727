// Prints each outcome of a `node:test` run as a line of JSON.

export default async function* (events) {
  for await (const { type, data } of events) {
    if (!["test:pass", "test:fail"].includes(type) || data.details.type === "suite") continue;
    const { error } = data.details;
    yield `${JSON.stringify([data.name, error ? String(error.cause?.stack ?? error) : null])}\n`;
  }
}
