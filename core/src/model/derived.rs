//! Fields that are computed from another, standing in for an index on an expression.

use bson::{Bson, Document};

use crate::{
    error::{Result, error},
    partition::{check_count, md5_bucket},
    syntax::print,
    value::{self, Fields, FromValue},
};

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
        let text = match (value::at(document, &self.source), self.buckets) {
            (None | Some(Bson::Null), _) => return Ok(None),
            (Some(Bson::String(text)), None) => return Ok(Some(text.to_lowercase().into())),
            (Some(Bson::String(text)), _) => text.clone(),
            (Some(Bson::ObjectId(id)), Some(_)) => id.to_hex(),
            (Some(Bson::Binary(it)), Some(_)) if let Ok(uuid) = it.to_uuid() => uuid.to_string(),
            (Some(number), Some(_)) if let Some(whole) = value::integer(number) => {
                whole.to_string()
            }
            (Some(other), _) => {
                let (field, source) = (&self.field, &self.source);
                return Err(error!(
                    BadKeyValue,
                    "`{field}` cannot be derived from `{source}`, which is {}",
                    print(other)
                )
                .with_hint(
                    "lower takes text; md5_bucket also takes whole numbers, ObjectIds and UUIDs",
                ));
            }
        };
        Ok(Some((md5_bucket(&text, self.buckets.unwrap_or(1))? as i32).into()))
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
            let others =
                all.iter().map(|it| &it.source).chain(all[..at].iter().map(|it| &it.field));
            let overlaps = |path: &&str| {
                value::within(path, &derived.field) || value::within(&derived.field, path)
            };
            if let Some(path) = others.map(String::as_str).chain(["_id"]).find(overlaps) {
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

impl FromValue for Derived {
    fn from_value(value: Bson) -> Result<Derived> {
        let mut fields = Fields::new(value, &["field", "md5_bucket", "n", "lower"])?;
        let field: String = fields.required("field")?;
        let (source, buckets): (String, _) = match (
            fields.optional("md5_bucket")?,
            fields.optional::<i64>("n")?,
            fields.optional("lower")?,
        ) {
            (Some(source), Some(count), None) => {
                (source, Some(check_count(count.into(), i32::MAX as u64)?))
            }
            (None, None, Some(source)) => (source, None),
            _ => {
                return Err(error!(
                    BadModel,
                    "give `{field}` either `md5_bucket` and `n`, or `lower`"
                ));
            }
        };
        value::check_path(&field).and(value::check_path(&source))?;
        Ok(Derived { field, source, buckets })
    }
}
