//! Every name that a release exported still resolves. A name that is gone fails to compile.

#![allow(unused_imports)]

#[test]
fn the_names_of_the_first_release_resolve() {
    #[cfg(feature = "driver")]
    use keywise::RunError;
    #[cfg(feature = "wire")]
    use keywise::wire;
    use keywise::{
        Action, Advice, Applied, Apply, AuditTime, Backfill, Backfilled, Batch, Catalog, Change,
        Changes, Code, Collection, CreateIndex, DropIndex, Enforce, Enforcement, Error, Explain,
        Finding, HashParts, IdKind, Index, Inspection, Job, Model, Namespace, Page, Paging, Part,
        Parts, Predict, Prediction, Progress, ReadCounts, Reply, Request, Result, Scan, Severity,
        Shape, Sort, Split, Step, Tail, TimeKey, Topology, Version, Workload, advise, apply,
        audit_time, backfill, bson, compare, diff, hash_key, hash_parts, id_range, id_time,
        inspect, lint, md5_bucket, md5_int32, min_id, page, parse, part_of, predict, print, pull,
        read_explain, read_explain_text, redundant, split, time_parts,
    };
}
