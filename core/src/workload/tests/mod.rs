//! Tests of what advice reads from a workload, which is not public.

mod data_keys;
mod laws;
mod runs;
mod servers;

use super::Workload;

/// A slow query's line on `d.c`, as a server writes it. `rest` holds its plan and its counts.
fn line(command: &str, rest: &str) -> String {
    line_on("d.c", command, rest)
}

fn line_on(namespace: &str, command: &str, rest: &str) -> String {
    let head = r#"{"t":{"$date":"2024-03-10T09:00:07.123+01:00"},"s":"I",  "c":"COMMAND",  "id":51803,   "ctx":"conn1","msg":"Slow query""#;
    let tail = r#""numYields":0,"locks":{"Global":{"acquireCount":{"r":1}}},"durationMillis":7"#;
    format!(r#"{head},"attr":{{"ns":"{namespace}","command":{command},{rest},{tail}}}}}"#) + "\n"
}

const SCAN: &str = r#""planSummary":"COLLSCAN","docsExamined":100,"nreturned":1"#;

fn find(filter: &str) -> String {
    line(&format!(r#"{{"find":"c","filter":{filter}}}"#), SCAN)
}

fn add(workload: &mut Workload, text: &str) {
    workload.feed(text.as_bytes()).unwrap();
    workload.end_file().unwrap();
}

fn read(lines: impl IntoIterator<Item = String>) -> Workload {
    let mut workload = Workload::new();
    add(&mut workload, &String::from_iter(lines));
    workload
}

/// All that advice can read, as text. With `has_runs`, that includes what a line's hash decides.
fn learnt(workload: &Workload, has_runs: bool) -> Vec<String> {
    let mut all = Vec::new();
    for shape in workload.shapes() {
        let totals = [shape.count, shape.millis, shape.keys_examined, shape.docs_examined];
        let others = (shape.returned, shape.most_examined, shape.sorts_in_memory);
        all.push(format!("{shape} {totals:?} {others:?} {:?}", shape.constant_flags()));
        if has_runs {
            all.push(format!("{shape} {:?} {} {:?}", shape.example, shape.plan, shape.runs()));
        }
    }
    all.sort();
    all.push(format!("{:?} {:?} {}", workload.read(), workload.writes, workload.blind_writes));
    all.push(format!("{:?} {:?}", workload.span(), workload.fastest_millis()));
    all
}
