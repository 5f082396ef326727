//! Views, time series and shards, as servers of 6.0 to 8.3 log them.

use super::{SCAN, add, learnt, line, line_on, read};
use crate::{
    syntax::document,
    target::Namespace,
    workload::{TimeSeries, Workload},
};

const ON_VIEW: &str = r#"{"find":"v","filter":{"a":{"$gt":3}},"sort":{"s":1},"limit":5}"#;
const RESOLVED: &str = r#""resolvedViews":[{"viewNamespace":"d.v","dependencyChain":["v","w","c"],"resolvedPipeline":[{"$match":{"live":true}},{"$match":{"b":1}}]}]"#;
const UNPACK: &str = r#""timeField":"at","metaField":"m","bucketMaxSpanSeconds":3600"#;

fn described(workload: &Workload) -> Vec<String> {
    workload.shapes().iter().map(ToString::to_string).collect()
}

#[test]
fn a_query_on_a_view_and_its_get_more_are_one_shape_on_the_collection() {
    let more = r#"{"getMore":1,"collection":"v"},"originatingCommand":{"aggregate":"c","pipeline":[{"$match":{"live":true}},{"$match":{"b":1}},{"$match":{"a":{"$gt":3}}},{"$sort":{"s":1}}],"collation":{"locale":"simple"}}"#;
    let lines = [line_on("d.v", ON_VIEW, RESOLVED), line_on("d.v", more, SCAN)].concat();
    for mut workload in ["d", "d.v", "d.c"].map(|name| Workload::new().namespace(name)) {
        add(&mut workload, &lines);
        assert_eq!(
            described(&workload),
            ["d.c: aggregate { a: { $gt: ? }, b: ?, live: ? } sort { s: 1 }"]
        );
        assert_eq!(workload.shapes()[0].runs()[0].query.limit, Some(5));
    }
}

#[test]
fn definitions_from_a_server_do_what_the_log_would_have() {
    let view = |name, on, stage| {
        (Namespace::new("d", name), Namespace::new("d", on), vec![document(stage)])
    };
    let views =
        [view("v", "w", "{ $match: { b: 1 } }"), view("w", "c", "{ $match: { live: true } }")];
    let join = r#"{"aggregate":"u","pipeline":[{"$lookup":{"from":"v","foreignField":"f"}}]}"#;
    let lines = |rest| [line_on("d.v", ON_VIEW, rest), line_on("d.u", join, rest)];
    let (logged, bare) = (read(lines(RESOLVED)), read(lines(r#""nreturned":0"#)));
    let resolved = bare.with_views_resolved(&views);
    assert_eq!(learnt(&resolved, false), learnt(&logged, false));
    assert_eq!(described(&resolved)[2], "d.c: $lookup { b: ?, f: ?, live: ? }");
    for shape in resolved.shapes() {
        assert_eq!(shape.runs()[0].query.describe(), shape.description);
    }
    let cycle = [view("v", "w", "{ $unionWith: { coll: 'v' } }"), view("w", "v", "{ $skip: 1 }")];
    assert!(!bare.with_views_resolved(&cycle).shapes().is_empty());
}

#[test]
fn a_time_series_has_its_users_names() {
    let resolved = format!(
        r#""resolvedViews":[{{"viewNamespace":"d.c","dependencyChain":["c","system.buckets.c"],"resolvedPipeline":[{{"$_internalUnpackBucket":{{{UNPACK}}}}}]}}]"#
    );
    let on_buckets = r#"{"$match":{"$and":[{"meta.k":{"$eq":3}},{"control.max.at":{"$_internalExprGt":1}},{"_id":{"$gt":1}}]}}"#;
    let sharded = format!(
        r#"{{"aggregate":"system.buckets.c","pipeline":[{on_buckets},{{"$_internalUnpackBucket":{{{UNPACK},"eventFilter":{{"at":{{"$gt":1}}}}}}}},{{"$sort":{{"at":-1}}}}]}}"#
    );
    let reopening = format!(r#"{{"aggregate":"system.buckets.c","pipeline":[{on_buckets}]}}"#);
    let workload = read([
        line(r#"{"q":{"m.k":4},"limit":0}"#, SCAN),
        line(r#"{"find":"c","filter":{"x":1}}"#, &resolved),
        line_on("d.system.buckets.c", &sharded, SCAN),
        line_on("d.system.buckets.c", &reopening, SCAN),
    ]);
    let wanted = [
        r#"d.c: delete { "m.k": ? }"#,
        "d.c: find { x: ? }",
        r#"d.c: aggregate { "m.k": ?, at: { $gt: ? } } sort { at: -1 }"#,
    ];
    assert_eq!(described(&workload), wanted);
    let series = TimeSeries { time_field: "at".into(), meta_field: Some("m".into()) };
    assert!(workload.shapes().iter().all(|shape| shape.time_series.as_ref() == Some(&series)));
}

#[test]
fn a_collation_is_one_shape_however_it_is_spelt() {
    let expanded = r#"{"locale":"en","caseLevel":false,"caseFirst":"off","strength":2,"numericOrdering":false,"alternate":"non-ignorable","maxVariable":"punct","normalization":false,"backwards":false,"version":"57.1"},"fromRouter":true"#;
    let with = |collation| {
        line(&format!(r#"{{"aggregate":"c","pipeline":[],"collation":{collation}}}"#), SCAN)
    };
    let workload = read([r#"{"strength":2.0,"locale":"en"}"#, expanded].map(with));
    assert_eq!(
        described(&workload),
        [r#"d.c: aggregate {} collation { locale: "en", strength: 2 }"#]
    );
    assert!(workload.shapes()[0].is_from_shard);
}
