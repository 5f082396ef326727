// Keeps a client's next operations back while the server is asked about a query.
//
// A listener cannot wait. Without this, a test that drops or builds an index straight after a query
// would race with the gate's reads, and be judged by the indexes of a later moment. The driver has
// no public way to delay an operation, but each one starts by asking its topology for a server.

import type { MongoClient } from "mongodb";

type Select = (...args: unknown[]) => Promise<unknown>;
/** Early releases of driver 6 use the second name, and have a callback under the first. */
type Topology = { selectServer?: Select; selectServerAsync?: Select };

const holds = new WeakMap<Topology, Set<Promise<unknown>>>();

function holdsOf(topology: Topology): Set<Promise<unknown>> {
  const known = holds.get(topology);
  if (known) return known;
  const pending = new Set<Promise<unknown>>();
  holds.set(topology, pending);
  const name = topology.selectServerAsync ? "selectServerAsync" : "selectServer";
  const select = topology[name]?.bind(topology);
  if (select) {
    topology[name] = (...args) =>
      pending.size === 0 ? select(...args) : Promise.all(pending).then(() => select(...args));
  }
  return pending;
}

/** `judged` must not reject. */
export function holdUntil(client: MongoClient, judged: Promise<unknown>): void {
  const { topology } = client as { topology?: Topology };
  if (!topology) return;
  const pending = holdsOf(topology);
  pending.add(judged);
  judged.then(() => pending.delete(judged));
}
