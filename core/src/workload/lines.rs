//! A file's bytes, in chunks of any size, as lines and then as entries.

use std::sync::LazyLock;

use bson::Bson;
use memchr::{memchr, memchr_iter, memmem};

use super::{Workload, entry::Entry, quick};
use crate::{
    error::{Result, error},
    syntax, value,
};

/// The longest line, and the longest export that is not an entry to a line.
const MAX_LINE_BYTES: usize = 64 << 20;
/// After this many lines of a text log and no readable one, the rest is not worth reading.
const MAX_OLD_STYLE_LINES: u64 = 100;
/// A text log's line has its date and its thread's name within this many bytes.
const OLD_STYLE_HEAD_BYTES: usize = 200;

/// The file that is being read.
#[derive(Clone, Debug, Default)]
pub(super) struct File {
    /// The start of a line whose end has not come yet, or all of an export so far.
    pending: Vec<u8>,
    /// Whether entries span lines, as Compass and mongosh print them.
    is_export: bool,
    lines: u64,
    readable: u64,
    old_style: u64,
}

static LOG_START: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(br#"{"t":"#));
static SLOW: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(br#""Slow query""#));

impl Workload {
    /// Reads the next bytes of a log, or of an export of the profiler. A chunk may end anywhere.
    ///
    /// A line that cannot be read is counted and skipped. Fails with
    /// [`Code::TooLarge`](crate::Code::TooLarge) past 64 MB in a line or 100,000 shapes, and with
    /// [`Code::TextLog`](crate::Code::TextLog) once it is plain that the log is from before 4.4.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "#)?;
    /// workload.feed(b"\"command\": {\"find\": \"orders\"}}\n")?;
    /// assert_eq!(workload.read().queries, 1);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn feed(&mut self, mut chunk: &[u8]) -> Result<()> {
        if self.file.pending.is_empty() {
            // A log that was truncated under a running server starts with a hole.
            chunk = &chunk[chunk.iter().take_while(|byte| **byte == 0).count()..];
        }
        while let Some(end) = memchr(b'\n', chunk).filter(|_| !self.file.is_export) {
            let (line, rest) = chunk.split_at(end + 1);
            if self.file.pending.is_empty() {
                self.line(line)?;
            } else {
                self.keep(line)?;
                let line = std::mem::take(&mut self.file.pending);
                self.line(&line)?;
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
    /// [`Code::Syntax`](crate::Code::Syntax) if it is an indented export that cannot be parsed.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(b"not a log")?;
    /// assert_eq!(workload.end_file().unwrap_err().code(), keywise::Code::BadLog);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn end_file(&mut self) -> Result<()> {
        let rest = std::mem::take(&mut self.file.pending);
        let read = if self.file.is_export { self.export(&rest) } else { self.line(&rest) };
        let outcome = read.and_then(|()| self.check_format());
        self.file = File::default();
        outcome
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<()> {
        if self.file.pending.len() + bytes.len() > MAX_LINE_BYTES {
            return Err(error!(TooLarge, "a line or an indented export is over 64 MB")
                .with_hint("export one entry to a line, as mongoexport does"));
        }
        self.file.pending.extend_from_slice(bytes);
        Ok(())
    }

    fn check_format(&self) -> Result<()> {
        match &self.file {
            File { readable: 1.., .. } | File { lines: 0, .. } => Ok(()),
            File { old_style: 1.., .. } => Err(error!(
                TextLog,
                "this is a text log from before MongoDB 4.4, and keywise reads JSON logs"
            )
            .with_hint("turn on the profiler and read that instead")),
            _ => Err(error!(BadLog, "no line of this is from a MongoDB JSON log or the profiler")
                .with_hint("give the log as UTF-8 text, or gzipped with a name that ends in .gz")),
        }
    }

    fn line(&mut self, whole: &[u8]) -> Result<()> {
        let line = whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(whole).trim_ascii();
        if line.is_empty() {
            return Ok(());
        }
        // An indented export starts with a lone bracket, perhaps after the prompt of a shell.
        if self.file.readable == 0 && self.file.lines <= 1 && matches!(line, b"[" | b"{" | b"[{") {
            self.read.lines -= self.file.lines;
            self.read.unreadable -= self.file.lines;
            self.file = File { is_export: true, pending: whole.to_vec(), ..File::default() };
            return Ok(());
        }
        if line.starts_with(b"[{") && self.file.lines == 0 && self.export(line).is_ok() {
            return Ok(());
        }
        // `docker compose logs` and journald put their own words first.
        let json = LOG_START
            .find(line)
            .filter(|_| !line.starts_with(b"{\"op\""))
            .or_else(|| memchr(b'{', line));
        let is_read = match json.map(|start| &line[start..]) {
            Some(json) if json.starts_with(br#"{"t":"#) && SLOW.find(json).is_none() => {
                is_whole(json)
            }
            Some(json) => self.entry(json)?,
            None => false,
        };
        self.read.lines += 1;
        self.read.unreadable += u64::from(!is_read);
        self.file.lines += 1;
        self.file.readable += u64::from(is_read);
        self.file.old_style += u64::from(!is_read && self.file.readable == 0 && is_old_style(line));
        Ok(())
    }

    fn entry(&mut self, json: &[u8]) -> Result<bool> {
        // `from_utf8` is several times quicker on text that is valid, as nearly all is.
        let text = str::from_utf8(json).map_or_else(|_| String::from_utf8_lossy(json), Into::into);
        let form = match self.add_if_seen(&text) {
            quick::Outcome::Added => return Ok(true),
            quick::Outcome::New(form) => form,
        };
        let Ok(Bson::Document(document)) = syntax::parse_logged(&text) else { return Ok(false) };
        let Some(entry) = Entry::of(&document) else { return Ok(false) };
        if let Some((form, known)) = form.zip(self.add(&entry)?) {
            self.seen.remember(form, known);
        }
        Ok(true)
    }

    fn export(&mut self, bytes: &[u8]) -> Result<()> {
        for value in syntax::parse_all(&syntax::without_prompts(&String::from_utf8_lossy(bytes)))? {
            for entry in value::one_or_many(&value).iter().filter_map(Bson::as_document) {
                self.file.lines += 1;
                self.file.readable += u64::from(Entry::of(entry).is_some());
                self.add_document(entry)?;
            }
        }
        Ok(())
    }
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
