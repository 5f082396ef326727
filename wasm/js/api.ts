// The public API, the same in Node and in mongosh. All that a feature's file exports is public.

export * from "./advise.js";
export { KeywiseError } from "./error.js";
export * from "./gate/check.js";
export * from "./id.js";
export * from "./job/inspect.js";
export type { WithProgress, WithSession } from "./job/live.js";
export * from "./model/deploy.js";
export * from "./model/model.js";
export * from "./page.js";
export * from "./partition.js";
export * from "./plan.js";
export * from "./rehearse.js";
export * from "./shard.js";
export * from "./stats.js";
export * from "./time.js";
export * from "./value.js";
export type { Finding } from "./wire.js";
export * from "./workload.js";
