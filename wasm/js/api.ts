// The public API, the same in Node and in mongosh.

export type {
  Applied,
  ApplyOptions,
  Backfilled,
  BackfillOptions,
  Change,
  Changes,
} from "./deploy.js";
export { apply, backfill, diff, pull } from "./deploy.js";
export { KeywiseError } from "./error.js";
export type { IdOptions, Length, TimeOptions, When } from "./ids.js";
export { idRange, idTime, minId } from "./ids.js";
export type { WithSession } from "./live.js";
export { CollectionModel, Model } from "./model.js";
export type { Page, PageOptions } from "./page.js";
export { page } from "./page.js";
export type { HashPartsOptions, Parts, SplitOptions } from "./parts.js";
export { hashParts, md5Bucket, md5Int32, Part, partOf, split, timeParts } from "./parts.js";
export type { Explain, Indexes, Inspection, Prediction, PredictOptions, Scan } from "./plan.js";
export { inspect, predict, readExplain, redundant } from "./plan.js";
export type { Finding } from "./report.js";
export type { AuditOptions, Batch, Enforcement, TailOptions } from "./time.js";
export { auditTime, TimeKey } from "./time.js";
export type { Keys } from "./values.js";
export { compare, hashKey, hashKeys, parse, toShell } from "./values.js";
export type {
  Advice,
  AdviseOptions,
  CreateIndex,
  DropIndex,
  ReadCounts,
  Shape,
  WorkloadOptions,
} from "./workload.js";
export { advise, Workload } from "./workload.js";
