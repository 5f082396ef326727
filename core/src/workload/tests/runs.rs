//! The sample, the flags, the writes, and what failures leave behind.

use super::{SCAN, add, find, learnt, line, read};
use crate::workload::{Run, Workload};

fn values(runs: &[Run]) -> Vec<i32> {
    runs.iter().map(|run| run.query.filter.get_i32("a").unwrap()).collect()
}

#[test]
fn a_line_that_repeats_has_its_share_of_the_sample() {
    let value = |at: i32| if at % 4 == 0 { at } else { -1 };
    let workload = read((0..4000).map(|at| find(&format!(r#"{{"a":{}}}"#, value(at)))));
    let values = values(&workload.shapes()[0].runs());
    assert_eq!(values.len(), 1024);
    let repeats = values.iter().filter(|value| **value == -1).count();
    assert!((728..808).contains(&repeats), "{repeats}");
}

#[test]
fn samples_shrink_as_shapes_are_added_in_any_order() {
    let padding = "x".repeat(9000);
    let long = (0..80).map(|at| find(&format!(r#"{{"a":{at},"b":"{padding}"}}"#)));
    let others = (0..200).map(|at| find(&format!(r#"{{"f{at}":1}}"#)));
    let lines: Vec<String> = long.chain(others).collect();
    let workload = read(lines.clone());
    assert_eq!(workload.shapes()[0].runs().len(), 5);
    assert_eq!(learnt(&workload, true), learnt(&read(lines.into_iter().rev()), true));
}

#[test]
fn a_huge_line_is_kept_short() {
    let list = vec!["123456789"; 20_000].join(",");
    let run = read([find(&format!(r#"{{"a":{{"$in":[{list}]}}}}"#))]).shapes()[0].runs().remove(0);
    assert!(run.is_truncated && run.command.to_string().len() < 20_000);
}

#[test]
fn a_get_more_is_a_run_only_where_there_is_no_other() {
    let more = line(r#"{"getMore":5},"originatingCommand":{"find":"c","filter":{"a":2}}"#, SCAN);
    let first = line(r#"{"find":"c","filter":{"a":1}},"cursorid":5"#, SCAN);
    assert_eq!(values(&read([more.clone()]).shapes()[0].runs()), [2]);
    let workload = read([more, first]);
    let (shape, runs) = (&workload.shapes()[0], workload.shapes()[0].runs());
    assert_eq!((shape.count, shape.docs_examined, values(&runs)), (1, 200, vec![1]));
    assert!(runs[0].left_cursor_open && runs[0].is_measured);
}

#[test]
fn one_run_in_thousands_ends_a_flag() {
    let with = |on: bool| find(&format!(r#"{{"on":{on},"$and":[{{"gone":{{"$eq":false}}}}]}}"#));
    let workload = read((0..3000).map(|at| with(at != 1500)));
    assert_eq!(workload.shapes()[0].constant_flags(), [("gone".to_owned(), false)]);
}

#[test]
fn a_refused_query_teaches_nothing_and_one_that_timed_out_is_a_run() {
    let (sound, command) = (find(r#"{"a":true}"#), r#"{"find":"c","filter":{"a":false}}"#);
    let refused = line(command, r#""docsExamined":900,"ok":0,"errCode":2"#);
    let mut with_refused = read([refused, sound.clone()]);
    with_refused.read.lines -= 1;
    assert_eq!(learnt(&with_refused, true), learnt(&read([sound.clone()]), true));

    let timed_out = line(command, r#""planSummary":"IXSCAN { b: 1 }","ok":0,"errCode":50"#);
    let workload = read([timed_out, sound]);
    let shape = &workload.shapes()[0];
    assert_eq!((shape.count, shape.plan.as_str()), (2, "COLLSCAN"));
    assert_eq!(shape.runs().iter().filter(|run| run.is_measured).count(), 1);
}

#[test]
fn a_file_that_fails_leaves_nothing() {
    let update = line(r#"{"q":{"a":true},"u":{"$push":{"b":1}}}"#, r#""nModified":1"#);
    let sound = [find(r#"{"a":true}"#), update.clone()].concat();
    let mut workload = read([sound.clone()]);
    workload.feed([find(r#"{"a":false}"#), find("{}"), sound.clone()].concat().as_bytes()).unwrap();
    assert!(workload.feed(&vec![b'x'; 65 << 20]).is_err() && workload.end_file().is_ok());
    workload.feed(b"not a log\n").unwrap();
    assert!(workload.end_file().is_err());
    let mut untouched = Workload::new();
    add(&mut untouched, &sound);
    for workload in [&mut workload, &mut untouched] {
        add(workload, &[sound.as_str(), &find("{}"), "damaged\n"].concat());
    }
    assert_eq!(learnt(&workload, true), learnt(&untouched, true));
    assert_eq!(workload.to_string(), untouched.to_string());
}

#[test]
fn writes_tell_their_paths_and_their_arrays() {
    let update = |update: &str| line(&format!(r#"{{"q":{{}},"u":{update}}}"#), r#""nModified":2"#);
    let workload = read([
        update(r#"{"$set":{"items.$[].n":1,"d":{"list":[]}},"$setOnInsert":{"born":1}}"#),
        update(r#"{"$addToSet":{"tags":1},"$inc":{"by.7":1}}"#),
        update(r#"[{"$set":{"a":1}}]"#),
        update(r#"{"whole":1}"#),
        line(r#"{"q":{},"u":{"$set":{"a":1}},"upsert":true}"#, r#""nUpserted":1"#),
        line(r#"{"insert":"c","documents":[{"rows":[{"cells":[]}]}]}"#, r#""ninserted":5"#),
        line(r#"{"q":{},"limit":0}"#, r#""ndeleted":3"#),
    ]);
    let writes = &workload.writes["d.c"];
    assert_eq!([writes.operations, writes.inserts, writes.inserted, writes.deleted], [7, 1, 6, 3]);
    assert_eq!(
        format!("{:?}", writes.changed),
        r#"{[]: 4, ["by", "tags"]: 2, ["d", "items.n"]: 2}"#
    );
    assert_eq!(
        Vec::from_iter(&writes.array_paths),
        ["d.list", "items", "rows", "rows.cells", "tags"]
    );
}
