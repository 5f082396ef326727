//! Whatever a person typed about time: an id gives its time, and times give a filter.

use std::time::Duration;

use bson::{Bson, DateTime, Document, doc};

use crate::{
    error::{Result, error},
    id::{self, IdKind, Rounding, When},
    report, syntax,
};

/// A date is at most this long when it is written without separators, so a longer word is an id.
const LONGEST_DATE_WORD: usize = 10;

pub(super) struct Typed {
    pub start: Option<String>,
    pub end: Option<String>,
    /// Stands for a start this long ago.
    pub last: Option<Duration>,
    pub clock: When,
}

/// The ids that were made in a period.
pub(super) struct Period {
    pub start: Option<DateTime>,
    pub end: Option<DateTime>,
    pub filter: Document,
}

impl Typed {
    /// The id, if one was typed with no end after it.
    pub(super) fn lone_id(&self) -> Option<Bson> {
        self.start.as_deref().filter(|_| self.end.is_none()).and_then(id_in)
    }

    pub(super) fn period(&self, kind: IdKind) -> Result<Period> {
        let start = match (&self.start, self.last) {
            (Some(_), Some(_)) => {
                return Err(error!(BadArgument, "give either a start or `last`, not both"));
            }
            (Some(start), None) => Some(self.instant(start, Rounding::Down)?),
            (None, Some(length)) => {
                let now = self.instant("now", Rounding::Down)?.timestamp_millis();
                Some(DateTime::from_millis(now.saturating_sub(id::millis(length))))
            }
            (None, None) => None,
        };
        let end = self.end.as_ref().map(|end| self.instant(end, Rounding::Up)).transpose()?;
        if start.is_none() && end.is_none() {
            return Err(error!(BadArgument, "give an id, a start and perhaps an end, or `last`"));
        }
        Ok(Period { start, end, filter: doc! { "_id": id::id_range(start, end, kind)? } })
    }

    fn instant(&self, text: &str, rounding: Rounding) -> Result<DateTime> {
        match id_in(text) {
            Some(id) => id::id_time(&id),
            None => self.clock.read(&text.into(), rounding),
        }
    }

    /// An instant on the typed zone's clock, or else in UTC.
    pub(super) fn show(&self, date: DateTime) -> String {
        self.clock.local(date).or(syntax::iso(date)).unwrap_or(date.to_string())
    }

    /// The filter for a shell, under a comment that says what it selects.
    pub(super) fn describe(&self, period: &Period) -> String {
        let from = period.start.map(|start| format!("from {}", self.show(start)));
        let before = period.end.map(|end| format!("before {}", self.show(end)));
        let ends: Vec<String> = [from, before].into_iter().flatten().collect();
        let filter = syntax::print_wrapped(&period.filter.clone().into());
        report::sections([format!("// ids made {}\n{filter}", ends.join(", "))])
    }
}

/// The id in `text`, if it looks more like an id, even a malformed one, than like a time.
fn id_in(text: &str) -> Option<Bson> {
    let text = text.trim();
    let inside = |call: &&str| text.strip_prefix(call)?.strip_suffix(')');
    let quoted = ["ObjectId(", "UUID("].iter().find_map(inside);
    let is_word = text.len() > LONGEST_DATE_WORD && text.chars().all(|c| c.is_ascii_alphanumeric());
    let is_uuid = text.matches('-').count() == 4;
    let is_short_hex =
        text.chars().all(|c| c.is_ascii_hexdigit()) && text.contains(char::is_alphabetic);
    let bare = (is_word || is_uuid || is_short_hex).then_some(text);
    quoted.or(bare).map(|id| id.trim_matches(['"', '\'']).into())
}
