//! Reads a document whose fields are fixed: a request, a model's table, something saved.
//!
//! A field that is not expected is an error, so a misspelling never passes in silence.

use bson::{Bson, DateTime, Document};

use super::{Class, integer};
use crate::error::{Error, Result, error};

/// A type that a field can be read as.
pub(crate) trait FromValue: Sized {
    fn from_value(value: Bson) -> Result<Self>;
}

/// The fields of a document, each taken at most once. Null counts as absent.
pub(crate) struct Fields(Document);

impl Fields {
    pub(crate) fn new(value: impl Into<Bson>, known: &[&str]) -> Result<Fields> {
        let document = Document::from_value(value.into())?;
        match document.keys().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(error!(UnknownField, "unknown field `{name}`")
                .suggesting(name, known)
                .within(name)),
            None => Ok(Fields(document)),
        }
    }

    pub(crate) fn optional<T: FromValue>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.remove(name).filter(|value| !matches!(value, Bson::Null));
        value.map(T::from_value).transpose().map_err(|error| {
            let is_innermost = error.path().iter().all(|step| step.parse::<usize>().is_ok());
            let (code, is_placed) = (error.code(), error.code() == crate::code::Code::Syntax);
            let named = is_innermost && !is_placed;
            if named { error.recoded(code, format_args!("`{name}`")) } else { error }.within(name)
        })
    }

    pub(crate) fn required<T: FromValue>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| error!(MissingField, "`{name}` is required"))
    }

    pub(crate) fn or_default<T: FromValue + Default>(&mut self, name: &str) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    /// A field that may hold any value, null included.
    pub(crate) fn value(&mut self, name: &str) -> Bson {
        self.0.remove(name).unwrap_or(Bson::Null)
    }
}

impl Error {
    pub(crate) fn expected(what: &str, found: &Bson) -> Error {
        error!(BadArgument, "expected {what}, found {}", Class::of(found).describe())
    }
}

macro_rules! from_variant {
    ($($type:ty: $variant:ident, $what:literal;)*) => {$(
        impl FromValue for $type {
            fn from_value(value: Bson) -> Result<Self> {
                match value {
                    Bson::$variant(inner) => Ok(inner),
                    other => Err(Error::expected($what, &other)),
                }
            }
        }
    )*};
}

from_variant! {
    bool: Boolean, "true or false";
    String: String, "a string";
    Document: Document, "a document";
    DateTime: DateTime, "a date";
}

impl FromValue for Bson {
    fn from_value(value: Bson) -> Result<Bson> {
        Ok(value)
    }
}

impl FromValue for i64 {
    fn from_value(value: Bson) -> Result<i64> {
        integer(&value).ok_or_else(|| match super::number(&value) {
            Some(number) => error!(BadArgument, "expected a whole number, found {number}"),
            None => Error::expected("a whole number", &value),
        })
    }
}

impl FromValue for u64 {
    fn from_value(value: Bson) -> Result<u64> {
        let number = i64::from_value(value)?;
        number.try_into().map_err(|_| error!(BadArgument, "expected 0 or more, found {number}"))
    }
}

impl FromValue for usize {
    fn from_value(value: Bson) -> Result<usize> {
        Ok(u64::from_value(value)?.try_into().unwrap_or(usize::MAX))
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Bson) -> Result<Vec<T>> {
        let Bson::Array(items) = value else { return Err(Error::expected("a list", &value)) };
        let read = |(at, item)| T::from_value(item).map_err(|error| error.within(at));
        items.into_iter().enumerate().map(read).collect()
    }
}
