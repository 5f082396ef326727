//! The quick way through a log. Most lines repeat an earlier command with other values, so each
//! is boiled down to its form in one pass, and only a new form is parsed into a document.
//!
//! Whether a line can be read must not depend on which forms came before it. So once the scan has
//! accepted a line, the full parser gets just the part that was scanned, and forgives its values.

use std::{collections::HashMap, sync::Arc};

use bson::DateTime;
use memchr::{memchr_iter, memrchr};

use super::{
    cost::{Cost, Counter},
    form::{self, Keep},
    json::Json,
    record::{Text, stable_hash},
    tally::Known,
};
use crate::syntax;

/// Past this many bytes of forms, the cache starts afresh.
const MAX_CACHED_BYTES: usize = 4 << 20;
/// About what a cached form takes besides its own bytes: its slot in the map, and its `Known`.
const ENTRY_OVERHEAD_BYTES: usize = 300;
/// How the last field of a server's line starts.
const DURATION: &[u8] = br#","durationMillis":"#;

/// The forms that have been parsed, by their hashes.
#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    forms: HashMap<u64, (Box<[u8]>, Arc<Known>)>,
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
        let mut json = Json::new(line);
        let (mut time, mut cost, mut is_slow_query) = (None, None, false);
        let mut has_more = json.open(b'{', b'}')?;
        while has_more {
            match json.name()? {
                b"t" => time = Some(self.scan_time(&mut json)?),
                b"msg" => is_slow_query = json.string()? == b"Slow query",
                b"s" | b"c" | b"id" | b"ctx" | b"svc" | b"tags" => json.skip()?,
                b"attr" if cost.is_none() => {
                    let Attributes { cost: own, tail } = self.scan_attributes(&mut json)?;
                    if let Some(tail) = tail {
                        let text = Text::without(line, json.rest().len(), tail);
                        return is_slow_query.then_some(Scanned { time: time?, cost: own, text });
                    }
                    cost = Some(own);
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

    fn scan_attributes<'a>(&mut self, json: &mut Json<'a>) -> Option<Attributes<'a>> {
        let mut counts = [None; Counter::COUNT];
        let (mut sorts_in_memory, mut has_yields, mut tail) = (false, false, None);
        let mut has_more = json.open(b'{', b'}')?;
        while has_more {
            let name = json.name()?;
            match name {
                b"ns" | b"resolvedViews" | b"ok" | b"errCode" | b"errName" => {
                    self.scan_field(name, json, Keep::All)?
                }
                b"command" | b"originatingCommand" => self.scan_field(name, json, Keep::Command)?,
                b"planSummary" | b"nShards" | b"errMsg" => {
                    self.scan_field(name, json, Keep::Nothing)?
                }
                b"hasSortStage" => sorts_in_memory = flag(json.value()?)?,
                b"numYields" => {
                    has_yields = true;
                    json.skip()?;
                }
                b"locks" => {
                    self.form.extend_from_slice(name);
                    // A server writes its counters first. Another writer may not.
                    if has_yields && let Some((last, millis)) = last_field(json.rest()) {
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

    fn scan_field(&mut self, name: &[u8], json: &mut Json, keep: Keep) -> Option<()> {
        self.form.extend_from_slice(name);
        form::append(json, keep, &mut self.form)
    }
}

struct Attributes<'a> {
    cost: Cost,
    /// The end of the line, if the scan stopped at `locks` and went on there.
    tail: Option<&'a [u8]>,
}

fn flag(text: &[u8]) -> Option<bool> {
    match text {
        b"true" => Some(true),
        b"false" => Some(false),
        _ => None,
    }
}

/// The duration that ends a line, as text and as a number, given the line from its locks on.
///
/// Nothing between them bears on advice, though it is half of the line. Its braces are counted,
/// because a line that was cut short may have the next one joined to it.
fn last_field(rest: &[u8]) -> Option<(&[u8], u64)> {
    let (between, last) = rest.split_at(memrchr(b',', rest)?);
    let mut json = Json::new(last.strip_prefix(DURATION)?);
    let millis = json.count()?;
    let is_balanced = memchr_iter(b'{', between).count() == memchr_iter(b'}', between).count();
    (json.rest() == b"}}" && is_balanced).then_some((last, millis))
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
