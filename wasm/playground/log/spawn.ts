// Starts the worker from text inside the page, which has no second file to load it from.

/** The bundle of `worker.ts`. The bundler fills it in. */
declare const WORKER_SOURCE: string;

interface TrustedTypes {
  createPolicy(name: string, rules: Policy): Policy;
}

interface Policy {
  createScriptURL(address: string): string;
}

const address = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
const { trustedTypes } = globalThis as { trustedTypes?: TrustedTypes };
const policy = trustedTypes?.createPolicy("log-worker", { createScriptURL: () => address });

export function spawn(): Worker {
  return new Worker(policy?.createScriptURL(address) ?? address);
}
