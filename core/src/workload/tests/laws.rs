//! The order of the lines is of no account, and the quick reader agrees with the full parser.

use proptest::{prelude::*, sample::Index, sample::select, test_runner::RngSeed};

use super::{add, learnt, line, read};
use crate::workload::{Workload, quick::Seen};

const CONDITIONS: [&str; 14] = [
    "N",
    "true",
    "false",
    r#"{"$eq":true}"#,
    r#""é\n\u00e9N""#,
    "null",
    r#"{"x":-N.5e-07}"#,
    r#"{"$in":[N,2]}"#,
    r#"{"$in":[N,null]}"#,
    r#"{"$exists":N}"#,
    r#"{"$regex":"^aN"}"#,
    r#"{"$regularExpression":{"pattern":"^\\dN","options":""}}"#,
    r#"{"$oid":"51c397800000000000000000"}"#,
    r#"{"$gt":{"$date":"2024-03-10T09:00:00Z"}}"#,
];
const COMMANDS: [&str; 14] = [
    r#"{"find":"c","filter":F,"limit":N}"#,
    r#"{"find":"c","filter":{"$and":[F,{"on":true}]},"sort":{"s":-1}}"#,
    r#"{"getMore":N},"originatingCommand":{"find":"c","filter":F}"#,
    r#"{"aggregate":"c","pipeline":[{"$project":{"a":"x"}},{"$match":F}]}"#,
    r#"{"aggregate":"c","pipeline":[{"$project":{"a":1}},{"$match":F}]}"#,
    r#"{"aggregate":"c","pipeline":[{"$match":F},{"$lookup":{"from":"o","foreignField":"fN"}}]}"#,
    r#"{"q":F,"u":{"$set":{"pN":1,"d":{"e":N}}}}"#,
    r#"{"q":F,"u":{"$set":{"pN":1,"d":{"e":[N]}}}}"#,
    r#"{"q":F,"u":{"whole":[{"kN":[]}]}}"#,
    r#"{"findAndModify":"c","query":F,"update":{"$rename":{"a":"bN"}}}"#,
    r#"{"update":"c","updates":[{"q":F,"u":[]},{"q":F,"u":[]}]},"nShards":1"#,
    r#"{"insert":"c","documents":[{"a":N},{"bN":[1]}]},"ninserted":2"#,
    r#"{"q":F,"limit":0},"ndeleted":N"#,
    r#"{"find":"c","filter":F},"resolvedViews":[{"viewNamespace":"d.c","dependencyChain":["c","bN"],"resolvedPipeline":[{"$match":{"v":N}}]}]"#,
];
const OUTCOMES: [&str; 5] = [
    r#""planSummary":"COLLSCAN","docsExamined":N0,"nModified":N"#,
    r#""planSummary":"IXSCAN { a: N }","keysExamined":N,"hasSortStage":true"#,
    r#""planSummary":"COLLSCAN","docsExamined":N,"cursorid":5,"numYields":0,"queryHash":"A""#,
    r#""planSummary":"COLLSCAN","numYields":0,"queryHash":"A","ok":0,"errName":"MaxTimeMSExpired","errCode":50"#,
    r#""ok":0,"errMsg":"bad","errName":"BadValue","errCode":2"#,
];

/// `N` in a template stands for a small number, and `F` for a filter.
fn any_line() -> impl Strategy<Value = String> {
    let parts = (select(&COMMANDS[..]), select(&CONDITIONS[..]), select(&OUTCOMES[..]), 1..6u32);
    parts.prop_map(|(command, condition, outcome, number)| {
        let numbered = |text: &str| {
            let names_kept = text.replace("Name", "\0");
            names_kept.replace('N', &number.to_string()).replace('\0', "Name")
        };
        let command = command.replace(":F", &format!(r#":{{"a":{condition}}}"#));
        let command = command.replace("[F", &format!(r#"[{{"a":{condition}}}"#));
        let outcome = numbered(&outcome.replace("SCAN", "\u{1}")).replace('\u{1}', "SCAN");
        let line = line(&numbered(&command), &outcome).replace(":07.", &format!(":0{number}."));
        // Some lines are as a tool would write them again.
        if number == 5 { line.replace("\":", "\": ") } else { line }
    })
}

fn damaged(line: &str, edits: &[(Index, Option<u8>)]) -> Vec<u8> {
    let mut bytes = line.trim_end().as_bytes().to_vec();
    for (at, byte) in edits {
        let at = at.index(bytes.len());
        bytes.splice(at..=at, *byte);
    }
    bytes
}

fn edits() -> impl Strategy<Value = Vec<(Index, Option<u8>)>> {
    let byte = prop_oneof![any::<u8>(), select(&b"{}[]\"\\,:$0-.e "[..])];
    prop::collection::vec((any::<Index>(), prop::option::of(byte)), 1..3)
}

/// How the lines are read, one by one.
#[derive(Clone, Copy)]
enum Reader {
    Quick,
    /// The scan, with no form remembered.
    Forgetful,
    Full,
}

fn read_by(reader: Reader, lines: &[Vec<u8>]) -> Workload {
    let mut workload = Workload::new();
    for line in lines {
        if let Reader::Forgetful = reader {
            workload.seen = Seen::default();
        }
        let is_read = match reader {
            Reader::Full => workload.add_unscanned(line),
            _ => workload.add_line(line),
        };
        workload.read.unreadable += u64::from(!is_read.unwrap());
    }
    workload.settle();
    workload
}

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn lines_in_any_order_and_any_files_teach_the_same(
        (lines, shuffled) in prop::collection::vec((any_line(), 1..90usize), 1..40)
            .prop_map(|lines| lines.into_iter().flat_map(|(line, copies)| vec![line; copies]).collect::<Vec<_>>())
            .prop_flat_map(|lines| (Just(lines.clone()), Just(lines).prop_shuffle())),
        file_lines in 1..500usize,
    ) {
        let mut workload = Workload::new();
        shuffled.chunks(file_lines).for_each(|file| add(&mut workload, &file.concat()));
        prop_assert_eq!(learnt(&workload, true), learnt(&read(lines), true));
    }

    #[test]
    fn the_quick_reader_learns_what_the_full_parser_does(lines in prop::collection::vec(any_line(), 300)) {
        let lines: Vec<Vec<u8>> = lines.iter().map(|line| line.trim_end().into()).collect();
        prop_assert!(lines.iter().all(|line| Seen::default().scan(line).is_some()));
        prop_assert_eq!(learnt(&read_by(Reader::Quick, &lines), true), learnt(&read_by(Reader::Full, &lines), true));
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_damaged_line_reads_the_same_after_a_sound_one(line in any_line(), edits in edits()) {
        let lines = [line.trim_end().into(), damaged(&line, &edits)];
        let quick = read_by(Reader::Quick, &lines);
        prop_assert_eq!(learnt(&quick, true), learnt(&read_by(Reader::Forgetful, &lines), true));
        // The scan forgives damage to what it skips, and the full parser does not.
        let full = read_by(Reader::Full, &lines);
        if full.read.unreadable == 0 {
            prop_assert_eq!(learnt(&quick, false), learnt(&full, false));
        }
    }
}
