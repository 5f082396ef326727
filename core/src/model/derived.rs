//! Fields that are computed from another, standing in for an index on an expression.

use bson::{Bson, Document};

use crate::{
    error::{Error, Result, error},
    partition::{check_count, md5_bucket},
    syntax::print,
    value::{self, Fields, FromValue},
};

/// A bucket's number is stored as a 32-bit integer.
const MAX_BUCKETS: u64 = i32::MAX as u64;

#[derive(Clone, Debug)]
pub(crate) struct Derived {
    pub field: String,
    pub source: String,
    /// The number of MD5 buckets, or `None` for lower case.
    pub buckets: Option<u64>,
}

impl Derived {
    /// The value that the field should have: none when the source is null or missing.
    pub(crate) fn value(&self, document: &Document) -> Result<Option<Bson>> {
        let source = match value::at(document, &self.source) {
            None | Some(Bson::Null) => return Ok(None),
            Some(source) => source,
        };
        let derived = match self.buckets {
            None => source.as_str().ok_or_else(|| self.unfit(source))?.to_lowercase().into(),
            Some(buckets) => {
                let text = text_to_hash(source).ok_or_else(|| self.unfit(source))?;
                Bson::Int32(md5_bucket(&text, buckets)? as i32)
            }
        };
        Ok(Some(derived))
    }

    fn unfit(&self, found: &Bson) -> Error {
        let Derived { field, source, .. } = self;
        error!(
            BadKeyValue,
            "`{field}` cannot be derived from `{source}`, which is {}",
            print(found)
        )
        .with_hint("lower takes text; md5_bucket also takes whole numbers, ObjectIds and UUIDs")
    }

    /// Sets the field, or removes it when there is nothing to derive it from.
    pub(crate) fn stamp(&self, document: &mut Document) -> Result<()> {
        let Some(derived) = self.value(document)? else {
            value::remove_at(document, &self.field);
            return Ok(());
        };
        value::set_at(document, &self.field, derived)
    }

    /// Refuses fields that overlap, because stamping one would change another.
    pub(super) fn check_apart(all: &[Derived]) -> Result<()> {
        for (at, derived) in all.iter().enumerate() {
            let sources = all.iter().map(|other| other.source.as_str());
            let earlier_fields = all[..at].iter().map(|earlier| earlier.field.as_str());
            let overlaps = |path: &&str| value::overlap(path, &derived.field);
            if let Some(path) = sources.chain(earlier_fields).chain(["_id"]).find(overlaps) {
                return Err(error!(
                    BadModel,
                    "the derived field `{}` would overwrite `{path}`", derived.field
                )
                .within(at));
            }
        }
        Ok(())
    }
}

fn text_to_hash(source: &Bson) -> Option<String> {
    match source {
        Bson::String(text) => Some(text.clone()),
        Bson::ObjectId(id) => Some(id.to_hex()),
        Bson::Binary(binary) => binary.to_uuid().ok().map(|uuid| uuid.to_string()),
        number => value::integer(number).map(|whole| whole.to_string()),
    }
}

impl FromValue for Derived {
    fn from_value(value: Bson) -> Result<Derived> {
        let mut fields = Fields::new(value, &["field", "md5_bucket", "n", "lower"])?;
        let field: String = fields.required("field")?;
        let to_hash: Option<String> = fields.optional("md5_bucket")?;
        let count: Option<i64> = fields.optional("n")?;
        let to_lower: Option<String> = fields.optional("lower")?;
        let derived = match (to_hash, count, to_lower) {
            (Some(source), Some(count), None) => {
                Derived { field, source, buckets: Some(check_count(count.into(), MAX_BUCKETS)?) }
            }
            (None, None, Some(source)) => Derived { field, source, buckets: None },
            _ => {
                return Err(error!(
                    BadModel,
                    "give `{field}` either `md5_bucket` and `n`, or `lower`"
                ));
            }
        };
        value::check_path(&derived.field)?;
        value::check_path(&derived.source)?;
        Ok(derived)
    }
}
