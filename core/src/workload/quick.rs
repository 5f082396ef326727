//! The quick way through a log. Most lines repeat an earlier command with other values, so each
//! is boiled down to its form in one pass, and only a new form is parsed into a document.
//!
//! Whether a line can be read must not depend on which forms came before it. So once the scan has
//! accepted a line, the full parser gets just the part that was scanned, and forgives its values.

use std::sync::{Arc, LazyLock};

use bson::DateTime;
use memchr::{memchr2, memmem, memrchr};

use super::{
    cost::{Cost, Counter},
    form::{self, Keep},
    json::Json,
    lines::SERVER_LINE_START,
    record::{ByHash, Text, stable_hash},
    tally::Known,
};
use crate::syntax;

/// Past this many bytes of forms, the cache starts afresh.
const MAX_CACHED_BYTES: usize = 4 << 20;
/// About what a cached form takes besides its own bytes: its slot in the map, and its `Known`.
const ENTRY_OVERHEAD_BYTES: usize = 300;
/// How the last field of a server's line starts.
const DURATION: &[u8] = br#","durationMillis":"#;

/// How a server's line goes on after its time and its source.
const MESSAGE: &[u8] = br#","msg":"Slow query","attr":"#;

static MESSAGE_FINDER: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(MESSAGE));
static OUTCOME_FINDER: LazyLock<memmem::Finder> =
    LazyLock::new(|| memmem::Finder::new(br#""ok":"#));

/// The forms that have been parsed, by their hashes.
#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    forms: ByHash<(Box<[u8]>, Arc<Known>)>,
    bytes: usize,
    /// The form of the line that was scanned last.
    form: Vec<u8>,
    clock: Clock,
}

/// What differs between the lines of one form.
pub(super) struct Scanned<'a> {
    pub time: DateTime,
    pub cost: Cost,
    pub text: Text<'a>,
}

impl Seen {
    /// What the line that was scanned last adds to, if its form has come before.
    pub(super) fn known(&self) -> Option<Arc<Known>> {
        let (form, known) = self.forms.get(&stable_hash(&self.form))?;
        (**form == *self.form).then(|| known.clone())
    }

    /// Remembers what the line that was scanned last added to.
    pub(super) fn remember(&mut self, known: Known) {
        if self.bytes > MAX_CACHED_BYTES {
            self.forms.clear();
            self.bytes = 0;
        }
        self.bytes += self.form.len() + ENTRY_OVERHEAD_BYTES;
        self.forms.insert(stable_hash(&self.form), (self.form.as_slice().into(), known.into()));
    }

    /// Scans a slow query's line. `None` if it is damaged, cut short, or unusual in any way.
    pub(super) fn scan<'a>(&mut self, line: &'a [u8]) -> Option<Scanned<'a>> {
        self.form.clear();
        match MESSAGE_FINDER.find(line) {
            Some(at) if line.starts_with(SERVER_LINE_START) => self.scan_as_written(line, at),
            _ => self.scan_rewritten(line),
        }
    }

    /// Scans a line that is laid out as a server does, and passes over what is of no use in it.
    fn scan_as_written<'a>(&mut self, line: &'a [u8], message_at: usize) -> Option<Scanned<'a>> {
        let (head, body) = line.split_at(message_at);
        let mut json = Json::new(&head[br#"{"t":"#.len().min(head.len())..]);
        let time = self.scan_time(&mut json)?;
        let (start, source) = head.split_at(head.len() - json.rest().len());
        // A brace shows a line that was cut short, with the next one joined to it.
        if memchr2(b'{', b'}', source).is_some() {
            return None;
        }
        let mut json = Json::new(&body[MESSAGE.len()..]);
        let Attributes { cost, tail } = self.scan_attributes(&mut json, true)?;
        let pieces = match tail {
            Some(tail) => [start, &body[..body.len() - json.rest().len()], b"0", tail],
            None if json.rest() == b"}" => [start, body, b"", b""],
            None => return None,
        };
        Some(Scanned { time, cost, text: Text::of_pieces(line, pieces) })
    }

    /// Scans all of a line that a tool has given blanks, or another order.
    fn scan_rewritten<'a>(&mut self, line: &'a [u8]) -> Option<Scanned<'a>> {
        let mut json = Json::new(line);
        let (mut time, mut cost, mut is_slow_query) = (None, None, false);
        let mut has_more = json.open(b'{', b'}')?;
        while has_more {
            match json.name()? {
                b"t" => time = Some(self.scan_time(&mut json)?),
                b"msg" => is_slow_query = json.string()? == b"Slow query",
                b"s" | b"c" | b"id" | b"ctx" | b"svc" | b"tags" => json.skip()?,
                b"attr" if cost.is_none() => {
                    cost = Some(self.scan_attributes(&mut json, false)?.cost)
                }
                _ => return None,
            }
            has_more = json.has_more(b'}')?;
        }
        let scanned = Scanned { time: time?, cost: cost?, text: Text::whole(line) };
        (is_slow_query && json.rest().is_empty()).then_some(scanned)
    }

    fn scan_time(&mut self, json: &mut Json) -> Option<DateTime> {
        if !json.open(b'{', b'}')? || json.name()? != b"$date" {
            return None;
        }
        let time = self.clock.read(json.string()?);
        if json.has_more(b'}')? { None } else { time }
    }

    #[inline(always)]
    fn scan_attributes<'a>(
        &mut self,
        json: &mut Json<'a>,
        may_stop: bool,
    ) -> Option<Attributes<'a>> {
        let mut counts = [None; Counter::COUNT];
        let (mut sorts_in_memory, mut has_yields, mut has_plan) = (false, false, false);
        let mut tail = None;
        let mut has_more = json.open(b'{', b'}')?;
        while has_more {
            let name = json.name()?;
            match name {
                b"ns" | b"resolvedViews" | b"ok" | b"errCode" | b"errName" => {
                    self.scan_field(name, json, Keep::All)?
                }
                b"command" | b"originatingCommand" => self.scan_field(name, json, Keep::Command)?,
                b"planSummary" | b"nShards" | b"errMsg" => {
                    has_plan |= name == b"planSummary";
                    self.scan_field(name, json, Keep::Nothing)?
                }
                b"hasSortStage" => sorts_in_memory = flag(json.value()?)?,
                b"numYields" => {
                    has_yields = may_stop;
                    json.skip()?;
                }
                // A server has written all its counters before these. Another writer may not have.
                b"locks" | b"planCacheShapeHash" | b"queryHash" => {
                    self.form.push(name[0]);
                    let is_done = has_yields
                        && (name == b"locks"
                            || has_plan && OUTCOME_FINDER.find(json.rest()).is_none());
                    if is_done && let Some((last, millis)) = last_field(json.rest()) {
                        counts[Counter::Millis as usize] = Some(millis);
                        tail = Some(last);
                        break;
                    }
                    json.skip()?;
                }
                _ => match Counter::named(name) {
                    Some(counter) => counts[counter as usize] = Some(json.count()?),
                    None => json.skip()?,
                },
            }
            has_more = json.has_more(b'}')?;
        }
        let cost = Cost::of_counts(&counts, sorts_in_memory);
        self.form.push(u8::from(cost.examined() > 0));
        Some(Attributes { cost, tail })
    }

    #[inline(always)]
    fn scan_field(&mut self, name: &[u8], json: &mut Json, keep: Keep) -> Option<()> {
        self.form.extend_from_slice(name);
        // A copy is lent, so that the caller's cursor can stay in registers.
        let mut lent = json.clone();
        form::append(&mut lent, keep, &mut self.form)?;
        *json = lent;
        Some(())
    }
}

struct Attributes<'a> {
    cost: Cost,
    /// The end of the line, if the scan stopped before a field's value and went on there.
    tail: Option<&'a [u8]>,
}

fn flag(text: &[u8]) -> Option<bool> {
    match text {
        b"true" => Some(true),
        b"false" => Some(false),
        _ => None,
    }
}

/// The duration that ends a line, as text and as a number, given the line after its counters.
///
/// Nothing between them bears on advice, though it is half of the line. Its braces are counted,
/// because a line that was cut short may have the next one joined to it.
fn last_field(rest: &[u8]) -> Option<(&[u8], u64)> {
    let (between, last) = rest.split_at(memrchr(b',', rest)?);
    let mut json = Json::new(last.strip_prefix(DURATION)?);
    let millis = json.count()?;
    (json.rest() == b"}}" && is_balanced(between)).then_some((last, millis))
}

/// Whether there are as many `{` as `}`. Counting in one byte lets the compiler use vectors.
fn is_balanced(text: &[u8]) -> bool {
    let add = |open: u8, byte: &u8| {
        open.wrapping_add(u8::from(*byte == b'{')).wrapping_sub(u8::from(*byte == b'}'))
    };
    text.iter().fold(0, add) == 0
}

/// Reads times such as `2024-03-10T09:00:07.123+01:00`. The calendar is asked once for each minute.
#[derive(Clone, Debug, Default)]
struct Clock {
    /// The text before the seconds, and the zone after them, of the last time.
    minute: Vec<u8>,
    zone: Vec<u8>,
    minute_millis: i64,
}

impl Clock {
    const MINUTE_BYTES: usize = "2024-03-10T09:00:".len();
    const SECONDS_BYTES: usize = "07.123".len();

    fn read(&mut self, text: &[u8]) -> Option<DateTime> {
        let in_full = || syntax::iso_date(str::from_utf8(text).ok()?);
        let Some((minute, millis, zone)) = Clock::split(text) else { return in_full() };
        if minute != self.minute || zone != self.zone {
            self.minute_millis = in_full()?.timestamp_millis() - millis;
            minute.clone_into(&mut self.minute);
            zone.clone_into(&mut self.zone);
        }
        Some(DateTime::from_millis(self.minute_millis + millis))
    }

    /// The minute, the milliseconds since it began, and the zone.
    fn split(text: &[u8]) -> Option<(&[u8], i64, &[u8])> {
        let (minute, rest) = text.split_at_checked(Clock::MINUTE_BYTES)?;
        let (seconds, zone) = rest.split_at_checked(Clock::SECONDS_BYTES)?;
        let [b'0'..=b'5', _, b'.', ..] = seconds else { return None };
        let mut millis = 0;
        for digit in seconds[..2].iter().chain(&seconds[3..]) {
            millis = millis * 10 + i64::from(char::from(*digit).to_digit(10)?);
        }
        minute.ends_with(b":").then_some((minute, millis, zone))
    }
}
