//! Requests: structs that are read from a host's arguments.
//!
//! serde would do this in fewer lines, but it reads a stored `{"$oid": …}` as an ObjectId, and
//! its errors lose their codes and hints.

use std::time::Duration;

use bson::{Bson, DateTime, Document};

#[cfg(test)]
use super::schema::{Schema, Spelling};
use crate::{
    error::{Error, Result},
    index::Index,
    query::Sort,
    target::{Namespace, Version},
    value::{Fields, FromValue},
};

/// A type that a field of a request can have. Only an `Option` may be absent or null.
pub(crate) trait Argument: Sized {
    fn take(fields: &mut Fields, name: &str) -> Result<Self>;

    #[cfg(test)]
    const IS_OPTIONAL: bool = false;

    #[cfg(test)]
    fn spelling(schema: &mut Schema) -> Spelling;
}

impl<T: Argument + FromValue> Argument for Option<T> {
    fn take(fields: &mut Fields, name: &str) -> Result<Option<T>> {
        fields.optional(name)
    }

    #[cfg(test)]
    const IS_OPTIONAL: bool = true;

    #[cfg(test)]
    fn spelling(schema: &mut Schema) -> Spelling {
        T::spelling(schema).or_null()
    }
}

impl<T: Argument + FromValue> Argument for Vec<T> {
    fn take(fields: &mut Fields, name: &str) -> Result<Vec<T>> {
        fields.required(name)
    }

    #[cfg(test)]
    fn spelling(schema: &mut Schema) -> Spelling {
        T::spelling(schema).sequence()
    }
}

/// Each line is a type, and how TypeScript and Python spell what it can be read from.
macro_rules! arguments {
    ($($type:ty => $typescript:literal, $python:literal;)*) => {$(
        impl Argument for $type {
            fn take(fields: &mut Fields, name: &str) -> Result<Self> {
                fields.required(name)
            }

            #[cfg(test)]
            fn spelling(_: &mut Schema) -> Spelling {
                Spelling::new($typescript, $python)
            }
        }
    )*};
}

arguments! {
    bool => "boolean", "bool";
    i64 => "number", "int";
    u64 => "number", "int";
    String => "string", "str";
    Namespace => "string", "str";
    Version => "string", "str";
    DateTime => "Date", "datetime";
    Duration => "Length", "object";
    crate::value::ByteSize => "number | string", "int | str";
    Document => "Document", "Filter";
    Sort => "Keys", "Keys";
    Pattern => "Keys", "Keys";
    Bson => "unknown", "object";
    super::Rows => "Uint8Array", "bytes";
}

impl FromValue for Version {
    fn from_value(value: Bson) -> Result<Version> {
        String::from_value(value)?.parse()
    }
}

impl FromValue for Namespace {
    fn from_value(value: Bson) -> Result<Namespace> {
        String::from_value(value)?.parse()
    }
}

impl FromValue for super::Rows {
    fn from_value(value: Bson) -> Result<super::Rows> {
        match value {
            Bson::Binary(rows) => crate::job::Row::all_in(&rows.bytes).map(super::Rows),
            other => Err(Error::expected("the bytes of documents", &other)),
        }
    }
}

/// An index, given by its key pattern or its specification.
pub(crate) struct Pattern(pub Index);

impl FromValue for Pattern {
    fn from_value(value: Bson) -> Result<Pattern> {
        Index::from_value(value).map(Pattern)
    }
}

/// Declares a request. An argument that is not one of its fields is an error.
macro_rules! request {
    ($(#[doc = $doc:literal])* struct $name:ident {
        $($(#[doc = $field_doc:literal])* $field:ident: $type:ty,)*
    }) => {
        $(#[doc = $doc])*
        pub(crate) struct $name {
            $($(#[doc = $field_doc])* $field: $type,)*
        }

        impl $crate::value::FromValue for $name {
            #[allow(unused_mut, unused_variables)]
            fn from_value(value: bson::Bson) -> $crate::error::Result<$name> {
                let known = [$(stringify!($field).trim_start_matches("r#")),*];
                let mut fields = $crate::value::Fields::new(value, &known)?;
                Ok($name {$(
                    $field: $crate::operation::Argument::take(&mut fields, stringify!($field).trim_start_matches("r#"))?,
                )*})
            }
        }

        impl $crate::operation::Argument for $name {
            fn take(fields: &mut $crate::value::Fields, name: &str) -> $crate::error::Result<$name> {
                fields.required(name)
            }

            #[cfg(test)]
            fn spelling(schema: &mut $crate::operation::schema::Schema) -> $crate::operation::schema::Spelling {
                schema.define_request::<$name>()
            }
        }

        #[cfg(test)]
        impl $crate::operation::schema::Struct for $name {
            const NAME: &str = stringify!($name);
            const DOC: &[&str] = &[$($doc),*];

            #[allow(unused_variables)]
            fn fields(schema: &mut $crate::operation::schema::Schema) -> Vec<$crate::operation::schema::Field> {
                vec![$($crate::operation::schema::Field {
                    name: stringify!($field).trim_start_matches("r#"),
                    doc: &[$($field_doc),*],
                    spelling: <$type as $crate::operation::Argument>::spelling(schema),
                    is_optional: <$type as $crate::operation::Argument>::IS_OPTIONAL,
                }),*]
            }
        }
    };
}
pub(crate) use request;

request! {
    struct NoArguments {}
}
