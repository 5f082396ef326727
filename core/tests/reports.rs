//! A name from a user's data cannot start a line of a report.

use keywise::{Catalog, Index, Model, Reply, Step, Version, Workload, bson::doc};

#[track_caller]
fn assert_escaped(report: impl ToString) {
    let text = report.to_string();
    assert!(text.contains(r"x\nFORGED") && !text.contains("\nFORGED"), "{text}");
    assert!(text.lines().all(|line| !line.trim_start().starts_with("FORGED")), "{text}");
    assert!(text.lines().count() > 1, "our own newlines stay: {text}");
}

fn model() -> Model {
    let text = r#"
        version = 1
        [collections."x\nFORGED"]
        primary_key.fields = ["x\nFORGED"]
        indexes = [{ fields = ["a"], name = "x\nFORGED" }, { fields = ["a", "b"] }]
    "#;
    Model::parse(text).unwrap()
}

fn on_empty_server<T: 'static>(mut job: keywise::Job<T>) -> T {
    let mut reply = None;
    loop {
        if let Step::Done(result) = job.step(reply).unwrap() {
            return result;
        }
        reply = Some(Reply::Command(doc! { "ok": 1 }));
    }
}

#[test]
fn in_a_model_and_its_steps() {
    let model = model();
    assert_escaped(&model);
    let mut changes = on_empty_server(keywise::diff("shop", &model));
    assert_escaped(on_empty_server(keywise::apply("shop", &changes).job()));
    changes.findings = model.lint(Version::default());
    assert!(!changes.findings.is_empty());
    assert_escaped(changes);
}

#[test]
fn in_plans() {
    let indexes = [doc! { "x\nFORGED": 1 }, doc! { "key": { "a": 1 }, "name": "x\nFORGED" }];
    let indexes = indexes.map(|spec| Index::try_from(spec).unwrap());
    assert_escaped(keywise::predict(&indexes, &doc! { "a": 1 }).plan().unwrap());
    let plan = doc! { "stage": "IXSCAN", "indexName": "x\nFORGED" };
    let explain = doc! { "queryPlanner": { "winningPlan": plan } };
    assert_escaped(keywise::read_explain(&explain).unwrap());
}

#[test]
fn in_advice() {
    let mut catalog = Catalog::default();
    catalog.insert("shop.x\nFORGED", model().collections()[0].indexes());
    let advice = keywise::advise(&Workload::new(), &catalog).unwrap();
    assert_eq!(advice.drop.len(), 1);
    assert_escaped(advice);
}
