//! A time key as JSON.

use std::time::Duration;

use bson::{Bson, Document, doc};

use super::{Audit, Bin, FieldIndex, Segment, Tally, TimeKey};
use crate::{
    error::{Result, error},
    id::IdKind,
    syntax,
    value::{Fields, FromValue},
};

const FORMAT: &str = "keywise.time_key";
const FIELDS: [&str; 9] = [
    "field",
    "kind",
    "form",
    "offset_ms",
    "behind_ms",
    "ahead_ms",
    "exceptions",
    "audit",
    "collation_keeps_order",
];
/// The longest distance that can be added to any id's time without overflow.
const FARTHEST: i64 = 1 << 52;

impl TimeKey {
    /// The key as JSON. Every later release opens it.
    ///
    /// ```
    /// let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// assert!(key.to_json().starts_with(r#"{"format":"keywise.time_key""#));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_json(&self) -> String {
        let (kind, form) = self.kind.names();
        let fields = doc! {
            "field": &self.field,
            "kind": kind,
            "form": form,
            "offset_ms": self.offset,
            "behind_ms": self.behind,
            "ahead_ms": self.ahead,
            "exceptions": self.exceptions.iter().map(segment).collect::<Bson>(),
            "audit": self.audit.as_ref().map(audit),
        };
        let mut newer = Document::new();
        if self.audit.as_ref().is_some_and(|audit| audit.collation_keeps_order) {
            newer.insert("collation_keeps_order", true);
        }
        syntax::save(FORMAT, fields, newer)
    }

    /// Opens what [`TimeKey::to_json`] wrote.
    ///
    /// Fails with [`Code::BadFormat`](crate::Code::BadFormat) for any other text, or for a key from
    /// a later release.
    ///
    /// ```
    /// let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// assert_eq!(keywise::TimeKey::from_json(&key.to_json())?.skew(), key.skew());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn from_json(text: &str) -> Result<TimeKey> {
        syntax::open_saved(text, FORMAT, &FIELDS, |mut saved| {
            let collation_keeps_order = saved.or_default("collation_keeps_order")?;
            let audit: Option<Audit> = saved.optional("audit")?;
            let mut millis = |name, least: i64| match saved.required::<i64>(name)? {
                millis if (least..=FARTHEST).contains(&millis) => Ok(millis),
                millis => Err(error!(BadFormat, "`{name}` cannot be {millis}")),
            };
            Ok(TimeKey {
                offset: millis("offset_ms", -FARTHEST)?,
                behind: millis("behind_ms", 0)?,
                ahead: millis("ahead_ms", 0)?,
                kind: IdKind::from_fields(&mut saved)?,
                exceptions: saved.required("exceptions")?,
                audit: audit.map(|audit| Audit { collation_keeps_order, ..audit }),
                ..TimeKey::new(&saved.required::<String>("field")?, Duration::ZERO)?
            })
        })
    }

    /// A declaration: `field`, `skew`, and perhaps `kind` and `form`.
    pub(crate) fn declared(value: Bson) -> Result<TimeKey> {
        let mut fields = Fields::new(value, &["field", "skew", "kind", "form"])?;
        let key = TimeKey::new(&fields.required::<String>("field")?, fields.required("skew")?)?;
        Ok(key.with_kind(IdKind::from_fields(&mut fields)?))
    }
}

fn segment(segment: &Segment) -> Document {
    doc! {
        "first": &segment.first,
        "last": &segment.last,
        "earliest_ms": segment.earliest,
        "latest_ms": segment.latest,
        "count": segment.count as i64,
    }
}

fn index(held: &FieldIndex) -> Document {
    doc! {
        "index": held.index.to_document(),
        "bytes": held.bytes.map(|bytes| bytes as i64),
        "shard_key": held.is_shard_key,
    }
}

fn audit(audit: &Audit) -> Document {
    doc! {
        "follows": audit.follows,
        "estimate": audit.estimate,
        "through_ms": audit.through,
        "settled": tally(&audit.settled),
        "unsettled": tally(&audit.unsettled),
        "indexes": audit.indexes.iter().map(index).collect::<Bson>(),
    }
}

fn tally(tally: &Tally) -> Document {
    let bins = tally.bins.values().map(|bin| vec![bin.least, bin.most, bin.count as i64]);
    let mut saved = doc! { "bins": bins.collect::<Bson>() };
    saved.extend(tally.types().map(|(name, count)| (name.to_owned(), Bson::Int64(count as i64))));
    saved
}

impl FromValue for Segment {
    fn from_value(value: Bson) -> Result<Segment> {
        let mut fields =
            Fields::new(value, &["first", "last", "earliest_ms", "latest_ms", "count"])?;
        Ok(Segment {
            first: fields.value("first"),
            last: fields.value("last"),
            earliest: fields.required("earliest_ms")?,
            latest: fields.required("latest_ms")?,
            count: fields.required("count")?,
        })
    }
}

impl FromValue for Audit {
    fn from_value(value: Bson) -> Result<Audit> {
        let mut fields = Fields::new(
            value,
            &["follows", "estimate", "through_ms", "settled", "unsettled", "indexes"],
        )?;
        Ok(Audit {
            follows: fields.required("follows")?,
            estimate: fields.required("estimate")?,
            through: fields.required("through_ms")?,
            settled: fields.required("settled")?,
            unsettled: fields.required("unsettled")?,
            indexes: fields.required("indexes")?,
            collation_keeps_order: false,
        })
    }
}

impl FromValue for FieldIndex {
    fn from_value(value: Bson) -> Result<FieldIndex> {
        let mut fields = Fields::new(value, &["index", "bytes", "shard_key"])?;
        Ok(FieldIndex {
            index: fields.required("index")?,
            bytes: fields.optional("bytes")?,
            is_shard_key: fields.required("shard_key")?,
        })
    }
}

impl FromValue for Tally {
    fn from_value(value: Bson) -> Result<Tally> {
        let mut tally = Tally::default();
        let types = tally.types().map(|(name, _)| name);
        let mut fields = Fields::new(value, &[&types[..], &["bins"]].concat())?;
        for name in types {
            tally.add_type(name, fields.required(name)?);
        }
        for bin in fields.required::<Vec<Vec<i64>>>("bins")? {
            let [least, most, count @ 0..=i64::MAX] = bin[..] else {
                return Err(error!(BadFormat, "a bin is two distances and a count"));
            };
            tally.add_bin(Bin { least, most, count: count as u64 });
        }
        Ok(tally)
    }
}
