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

impl TimeKey {
    /// The key as JSON. Every later release opens it.
    pub fn to_json(&self) -> String {
        let (kind, form) = self.kind.names();
        let segment = |it: &Segment| {
            doc! { "first": &it.first, "last": &it.last, "earliest_ms": it.earliest, "latest_ms": it.latest, "count": it.count as i64 }
        };
        let saved = doc! {
            "format": FORMAT,
            "version": 1,
            "field": &self.field,
            "kind": kind,
            "form": form,
            "offset_ms": self.offset,
            "behind_ms": self.behind,
            "ahead_ms": self.ahead,
            "exceptions": self.exceptions.iter().map(segment).collect::<Bson>(),
            "audit": self.audit.as_ref().map(audit),
        };
        syntax::to_json(&saved.into()).to_string()
    }

    /// Opens what [`TimeKey::to_json`] wrote, or fails with [`Code::BadFormat`](crate::Code::BadFormat).
    pub fn from_json(text: &str) -> Result<TimeKey> {
        let known =
            ["field", "kind", "form", "offset_ms", "behind_ms", "ahead_ms", "exceptions", "audit"];
        syntax::open_saved(text, FORMAT, &known, |mut saved| {
            let mut millis = |name, least: i64| match saved.required::<i64>(name)? {
                millis if (least..=1 << 52).contains(&millis) => Ok(millis),
                millis => Err(error!(BadFormat, "`{name}` cannot be {millis}")),
            };
            Ok(TimeKey {
                offset: millis("offset_ms", -(1 << 52))?,
                behind: millis("behind_ms", 0)?,
                ahead: millis("ahead_ms", 0)?,
                kind: IdKind::from_fields(&mut saved)?,
                exceptions: saved.required("exceptions")?,
                audit: saved.optional("audit")?,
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

fn audit(audit: &Audit) -> Document {
    let index = |it: &FieldIndex| {
        doc! { "index": it.index.to_document(), "bytes": it.bytes.map(|n| n as i64), "shard_key": it.is_shard_key }
    };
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
