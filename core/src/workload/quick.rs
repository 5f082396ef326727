//! The quick way through a log. Most lines repeat an earlier command with other values, so each
//! is boiled down to its form as it is scanned, and only a new form is parsed into a document.
//!
//! A form may tell apart more than a shape does, and never less.

use std::{borrow::Cow, collections::HashMap, fmt};

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use super::{Workload, entry::Cost};
use crate::query::is_anchored;

/// Past this many bytes of forms, the cache starts afresh.
const MAX_CACHED_BYTES: usize = 16 << 20;
/// About what a cached form takes besides its own bytes: its slot in the map, and its `Known`.
const ENTRY_OVERHEAD_BYTES: usize = 100;
/// A run that examines over this many times what its shape's example did is parsed in full, to
/// become the example. Doubling keeps such runs few, even when costs only rise.
const COSTLIER_FACTOR: u64 = 2;
/// Room for the form of most commands, so that it seldom grows.
const USUAL_FORM_BYTES: usize = 256;

/// How the form of one statement of a write starts: with its filter, `q`.
const STATEMENT_START: &[u8] = b"{q\0";

/// What each entry of one form adds to.
#[derive(Clone, Debug, Default)]
pub(super) struct Known {
    pub shapes: Vec<usize>,
    pub writes: bool,
    pub continues: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    forms: HashMap<Vec<u8>, Known>,
    bytes: usize,
}

impl Seen {
    pub(super) fn remember(&mut self, form: Vec<u8>, known: Known) {
        if self.bytes > MAX_CACHED_BYTES {
            *self = Seen::default();
        }
        self.bytes += form.len() + ENTRY_OVERHEAD_BYTES;
        self.forms.insert(form, known);
    }
}

pub(super) enum Outcome {
    Added,
    /// The line must be parsed in full. Its form, if it has one that can be remembered.
    New(Option<Vec<u8>>),
}

impl Workload {
    pub(super) fn add_if_seen(&mut self, line: &str) -> Outcome {
        let Ok(Line { t, attr, truncated: None }) = serde_json::from_str(line) else {
            return Outcome::New(None);
        };
        if !self.wants(attr.namespace) || !self.is_in_period(|| crate::syntax::iso_date(t.date)) {
            return Outcome::Added;
        }
        let is_usual_for = |at: &usize| {
            attr.cost.examined() <= self.shapes[*at].most_examined.saturating_mul(COSTLIER_FACTOR)
        };
        let is_usual = |known: &&Known| known.shapes.iter().all(is_usual_for);
        match self.seen.forms.get(&attr.form).filter(is_usual).cloned() {
            Some(known) => self.charge(attr.namespace, &known, attr.cost),
            None => return Outcome::New(Some(attr.form)),
        }
        Outcome::Added
    }
}

#[derive(serde::Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    t: Time<'a>,
    attr: Attributes<'a>,
    truncated: Option<IgnoredAny>,
}

#[derive(serde::Deserialize)]
struct Time<'a> {
    #[serde(rename = "$date")]
    date: &'a str,
}

#[derive(Default)]
struct Attributes<'a> {
    namespace: &'a str,
    form: Vec<u8>,
    cost: Cost,
}

impl<'de: 'a, 'a> Deserialize<'de> for Attributes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Attributes {
            form: Vec::with_capacity(USUAL_FORM_BYTES),
            ..Attributes::default()
        })
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Attributes<'a> {
    type Value = Attributes<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a slow query")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(name) = fields.next_key::<&str>()? {
            match name {
                "ns" => {
                    self.namespace = fields.next_value()?;
                    self.form.extend_from_slice(self.namespace.as_bytes());
                }
                "command" | "originatingCommand" => {
                    fields.next_value_seed(Form { out: &mut self.form, keep: Keep::Command })?
                }
                "hasSortStage" => self.cost.sorts_in_memory = fields.next_value()?,
                _ if Cost::COUNTERS.contains(&name) => self.cost.add(name, fields.next_value()?),
                // Which of these a line has tells a mongos from a mongod.
                "locks" | "planSummary" | "nShards" => {
                    self.form.push(name.as_bytes()[0]);
                    fields.next_value::<IgnoredAny>()?;
                }
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(self)
    }
}

/// How much of a value belongs to the form.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    /// The fields of a command that bear on its plan.
    Command,
    /// Its structure, and the kind of each value.
    Kinds,
    /// Whether it is an anchored pattern.
    Pattern,
    All,
}

impl Keep {
    /// How much to keep of a field of such a value, or `None` to skip it.
    fn of_field(self, name: &str) -> Option<Keep> {
        match (self, name) {
            (Keep::All, _) => Some(Keep::All),
            (Keep::Command, "sort" | "hint" | "collation") => Some(Keep::All),
            (Keep::Command, "filter" | "query" | "q" | "pipeline") => Some(Keep::Kinds),
            (Keep::Command, "updates" | "deletes") => Some(Keep::Command),
            (Keep::Command, _) => None,
            (_, "$regex" | "pattern") => Some(Keep::Pattern),
            (
                _,
                "$sort" | "as" | "$exists" | "$options" | "options" | "from" | "coll"
                | "foreignField" | "connectToField",
            ) => Some(Keep::All),
            _ => Some(Keep::Kinds),
        }
    }
}

/// Writes the form of the value that it visits.
struct Form<'a> {
    out: &'a mut Vec<u8>,
    keep: Keep,
}

impl Form<'_> {
    fn scalar<E>(self, value: impl fmt::Display) -> Result<(), E> {
        match self.keep {
            Keep::All => self.out.extend_from_slice(value.to_string().as_bytes()),
            _ => self.out.push(b'?'),
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Form<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Form<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.out.push(b'0');
        Ok(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        match self.keep {
            // The flags may come later, and `m` decides whether a `^` anchors.
            Keep::Pattern => {
                self.out.extend(["", "m"].map(|flags| b'0' + u8::from(is_anchored(text, flags))))
            }
            keep if keep == Keep::All || text.starts_with('$') => {
                self.out.extend(text.bytes().chain([0]))
            }
            _ => self.out.push(b'?'),
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.out.push(b'[');
        let mut last = self.out.len()..self.out.len();
        while items.next_element_seed(Form { out: self.out, keep: self.keep })?.is_some() {
            // A list of like values has the form of one. Statements count, so they all stay.
            let item = &self.out[last.end..];
            let is_repeat = self.out[last.clone()] == *item && !item.starts_with(STATEMENT_START);
            if is_repeat { self.out.truncate(last.end) } else { last = last.end..self.out.len() }
        }
        self.out.push(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        self.out.push(b'{');
        while let Some(Name(name)) = fields.next_key()? {
            self.out.extend_from_slice(name.as_bytes());
            self.out.push(0);
            match self.keep.of_field(&name) {
                Some(keep) => fields.next_value_seed(Form { out: self.out, keep })?,
                None => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        self.out.push(b'}');
        Ok(())
    }
}
