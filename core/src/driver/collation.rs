//! A collation in the driver's own type, which cannot be read from a document.

use std::str::FromStr;

use bson::Document;
use mongodb::options::{Collation, CollationStrength};

use crate::{
    error::{Result, error},
    value::Fields,
};

const FIELDS: [&str; 10] = [
    "locale",
    "strength",
    "caseLevel",
    "caseFirst",
    "numericOrdering",
    "alternate",
    "maxVariable",
    "normalization",
    "backwards",
    "version",
];

pub(super) fn typed_collation(stated: Document) -> Result<Collation> {
    let mut fields = Fields::new(stated, &FIELDS)?;
    let mut collation = Collation::builder().locale(fields.required::<String>("locale")?).build();
    collation.strength = fields.optional("strength")?.map(strength).transpose()?;
    collation.case_level = fields.optional("caseLevel")?;
    collation.case_first = choice(&mut fields, "caseFirst")?;
    collation.numeric_ordering = fields.optional("numericOrdering")?;
    collation.alternate = choice(&mut fields, "alternate")?;
    collation.max_variable = choice(&mut fields, "maxVariable")?;
    collation.normalization = fields.optional("normalization")?;
    collation.backwards = fields.optional("backwards")?;
    Ok(collation)
}

fn strength(level: u64) -> Result<CollationStrength> {
    let typed = u32::try_from(level).ok().and_then(|level| level.try_into().ok());
    typed.ok_or_else(|| error!(BadArgument, "a collation's strength is 1 to 5, not {level}"))
}

fn choice<T: FromStr>(fields: &mut Fields, name: &str) -> Result<Option<T>> {
    let Some(text) = fields.optional::<String>(name)? else { return Ok(None) };
    text.parse()
        .map(Some)
        .map_err(|_| error!(BadArgument, "a collation's {name} cannot be {text:?}"))
}
