//! A file's bytes, in chunks of any size, as lines and then as entries.

use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memmem};

use super::{Workload, gaps::Place, indented::Block};
use crate::{
    error::{Error, Result, error},
    syntax,
};

/// The longest line, and the longest entry that spans lines.
const MAX_LINE_BYTES: usize = 64 << 20;
/// Docker cuts a longer line into pieces of 16 kB, a little less if a character is in the way.
const LEAST_DOCKER_PIECE_BYTES: usize = 16_000;
/// How a server starts each line.
pub(super) const SERVER_LINE_START: &[u8] = br#"{"t":{"$date""#;
/// After this many lines of a text log and no readable one, the rest is not worth reading.
const MAX_OLD_STYLE_LINES: u64 = 100;
/// A text log's line has its date and its thread's name within this many bytes.
const OLD_STYLE_HEAD_BYTES: usize = 200;

/// The file that is being read.
#[derive(Clone, Debug, Default)]
pub(super) struct File {
    /// The start of a line whose end has not come yet.
    pending: Vec<u8>,
    /// The pieces so far of a line that Docker has cut.
    docker_pieces: Vec<u8>,
    /// An entry that spans lines, as Compass, mongosh and jq print them, if its end has not come yet.
    pub block: Option<Block>,
    /// Why the first such entry could not be parsed.
    pub first_error: Option<Error>,
    /// The number of the line that is being read, counting blank ones.
    pub line_number: u64,
    pub lines: u64,
    readable: u64,
    old_style: u64,
    /// Whether the last call was a `feed` that failed, so that there is no file left to end.
    has_failed: bool,
}

static LOG_START: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(br#"{"t":"#));
static SLOW: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(br#""Slow query""#));

impl Workload {
    /// Reads the next bytes of a log, or of an export of the profiler. A chunk may end anywhere.
    ///
    /// A line that cannot be read is counted and skipped. Fails with
    /// [`Code::TooLarge`](crate::Code::TooLarge) past 64 MB in a line or 100,000 shapes, and with
    /// [`Code::TextLog`](crate::Code::TextLog) once it is plain that the log is from before 4.4.
    /// A failure takes back all that this file had added, and the next bytes start another.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "#)?;
    /// workload.feed(b"\"command\": {\"find\": \"orders\"}}\n")?;
    /// assert_eq!(workload.read().queries, 1);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn feed(&mut self, chunk: &[u8]) -> Result<()> {
        self.open_file();
        let outcome = self.read_chunk(chunk);
        if outcome.is_err() {
            self.drop_file();
        }
        self.file.has_failed = outcome.is_err();
        outcome
    }

    fn read_chunk(&mut self, mut chunk: &[u8]) -> Result<()> {
        if self.file.pending.is_empty() {
            // A log that was truncated under a running server starts with a hole.
            chunk = &chunk[chunk.iter().take_while(|byte| **byte == 0).count()..];
        }
        while let Some(end) = memchr(b'\n', chunk) {
            let (line, rest) = chunk.split_at(end + 1);
            if self.file.pending.is_empty() {
                self.next_line(line)?;
            } else {
                self.keep(line)?;
                let line = std::mem::take(&mut self.file.pending);
                self.next_line(&line)?;
            }
            chunk = rest;
        }
        self.keep(chunk)?;
        if self.file.old_style >= MAX_OLD_STYLE_LINES { self.check_format() } else { Ok(()) }
    }

    /// Ends one file, and reads its last line.
    ///
    /// Fails with [`Code::TextLog`](crate::Code::TextLog) if the file is from before 4.4, with
    /// [`Code::BadLog`](crate::Code::BadLog) if none of it could be read, and with
    /// [`Code::Syntax`](crate::Code::Syntax) if it is an indented export of which no entry can be parsed.
    /// A failure takes back all that this file had added.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(b"not a log")?;
    /// assert_eq!(workload.end_file().unwrap_err().code(), keywise::Code::BadLog);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn end_file(&mut self) -> Result<()> {
        if std::mem::take(&mut self.file.has_failed) {
            return Ok(());
        }
        self.open_file();
        let outcome = self.read_last_line().and_then(|()| self.check_format());
        self.gaps.files += 1;
        match outcome {
            Ok(()) => self.keep_file(),
            Err(_) => self.drop_file(),
        }
        outcome
    }

    fn read_last_line(&mut self) -> Result<()> {
        let rest = std::mem::take(&mut self.file.pending);
        self.next_line(&rest)?;
        let pieces = std::mem::take(&mut self.file.docker_pieces);
        self.one_line_record(pieces.trim_ascii())?;
        self.end_block()
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<()> {
        append(&mut self.file.pending, bytes)
    }

    fn check_format(&self) -> Result<()> {
        match &self.file {
            File { readable: 1.., .. } | File { lines: 0, .. } => Ok(()),
            File { old_style: 1.., .. } => Err(error!(
                TextLog,
                "this is a text log from before MongoDB 4.4, and keywise reads JSON logs"
            )
            .with_hint("turn on the profiler and read that instead")),
            File { first_error: Some(error), .. } => Err(error.clone()),
            _ => Err(error!(BadLog, "this is not a MongoDB log: no line of it is from a server's JSON log or the profiler")
                .with_hint("give mongod's own log as UTF-8 text, or gzipped with a name that ends in .gz")),
        }
    }

    fn next_line(&mut self, whole: &[u8]) -> Result<()> {
        self.file.line_number += 1;
        let whole = whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(whole);
        if self.file.block.as_ref().is_some_and(|block| block.is_cut_off_by(whole)) {
            self.end_block()?;
        }
        let line = whole.trim_ascii();
        // A list on one line is an export only at the start. Later it is the tail of a damaged line.
        let is_list = line.starts_with(b"[{") && self.file.lines == 0;
        if self.file.block.is_some() || is_list || Block::is_opened_by(line) {
            self.add_to_blocks(whole)
        } else if line.starts_with(br#"{"log":"#) {
            self.docker_line(line)
        } else {
            self.one_line_record(line)
        }
    }

    /// Docker's `json-file` driver keeps each line as a string in a document of its own.
    fn docker_line(&mut self, line: &[u8]) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Wrapper {
            log: String,
        }
        let Ok(Wrapper { log }) = serde_json::from_slice(line) else {
            return self.one_line_record(line);
        };
        append(&mut self.file.docker_pieces, log.as_bytes())?;
        if log.len() >= LEAST_DOCKER_PIECE_BYTES && !log.ends_with('\n') {
            return Ok(());
        }
        let whole = std::mem::take(&mut self.file.docker_pieces);
        self.one_line_record(whole.trim_ascii())
    }

    fn one_line_record(&mut self, line: &[u8]) -> Result<()> {
        if matches!(line, b"" | b"[" | b"]" | b"[]") {
            return Ok(());
        }
        // `docker compose logs` and journald put their own words first.
        let start = match line {
            [b'{', ..] => Some(0),
            _ => LOG_START.find(line).or_else(|| memchr(b'{', line)),
        };
        let is_read = match start {
            Some(start) => self.record(&line[start..])?,
            None => false,
        };
        if is_read || !syntax::is_shell_talk(&String::from_utf8_lossy(line)) {
            self.count_record(self.file.line_number, is_read);
            self.file.old_style +=
                u64::from(!is_read && self.file.readable == 0 && is_old_style(line));
        }
        Ok(())
    }

    pub(super) fn count_record(&mut self, line: u64, is_read: bool) {
        self.read.lines += 1;
        self.file.lines += 1;
        self.file.readable += u64::from(is_read);
        if !is_read {
            self.count_unreadable(Place::Line { file: self.gaps.files + 1, line });
        }
    }

    /// Adds what a record tells of. False if it is not from a log or the profiler.
    pub(super) fn record(&mut self, json: &[u8]) -> Result<bool> {
        if SLOW.find(json).is_some() {
            self.add_line(json)
        } else if json.starts_with(SERVER_LINE_START) {
            Ok(is_whole(json))
        } else {
            self.add_unscanned(json)
        }
    }
}

pub(super) fn append(record: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
    if record.len() + bytes.len() > MAX_LINE_BYTES {
        return Err(error!(TooLarge, "a line or an entry is over 64 MB")
            .with_hint("export one entry to a line, as mongoexport does"));
    }
    record.extend_from_slice(bytes);
    Ok(())
}

/// Whether a line that holds no query is complete. Most show that by their braces alone.
fn is_whole(json: &[u8]) -> bool {
    (json.ends_with(b"}") && memchr_iter(b'{', json).count() == memchr_iter(b'}', json).count())
        || serde_json::from_slice::<serde::de::IgnoredAny>(json).is_ok()
}

/// A date, and soon after it a thread's name in brackets.
fn is_old_style(line: &[u8]) -> bool {
    static PATTERN: LazyLock<Option<regex_lite::Regex>> = LazyLock::new(|| {
        regex_lite::Regex::new(r"\d\d:\d\d:\d\d\S* +([IWEFD]\d? +\S+ +)?\[[^\]]+\] ").ok()
    });
    let head = String::from_utf8_lossy(&line[..line.len().min(OLD_STYLE_HEAD_BYTES)]);
    PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(&head))
}
