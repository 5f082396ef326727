//! How an index stores one field: in order, hashed, or for text or geo queries.

use bson::Bson;

use crate::{
    error::{Result, error},
    syntax::print,
    value,
};

/// How an index stores one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Ascending,
    Descending,
    Hashed,
    Text,
    /// `2dsphere`, `2d` and the like.
    Other(String),
}

impl Kind {
    pub(crate) fn ordered(direction: i32) -> Kind {
        if direction < 0 { Kind::Descending } else { Kind::Ascending }
    }

    /// 1 or -1, for a field that is stored in the order of its values.
    pub(crate) fn direction(&self) -> Option<i32> {
        match self {
            Kind::Ascending => Some(1),
            Kind::Descending => Some(-1),
            _ => None,
        }
    }

    /// The kind that the same field has when the index is read backwards.
    pub(super) fn reversed(&self) -> Kind {
        self.direction().map_or_else(|| self.clone(), |direction| Kind::ordered(-direction))
    }

    pub(super) fn as_str(&self) -> &str {
        match self {
            Kind::Ascending => "1",
            Kind::Descending => "-1",
            Kind::Hashed => "hashed",
            Kind::Text => "text",
            Kind::Other(name) => name,
        }
    }

    pub(crate) fn to_bson(&self) -> Bson {
        self.direction().map_or_else(|| self.as_str().into(), Bson::Int32)
    }

    /// The kind that a key pattern names with a string.
    pub(super) fn named(name: &str) -> Option<Kind> {
        match name {
            "hashed" => Some(Kind::Hashed),
            "text" => Some(Kind::Text),
            "2dsphere" | "2d" | "geoHaystack" | "2dsphere_bucket" | "columnstore" => {
                Some(Kind::Other(name.to_owned()))
            }
            _ => None,
        }
    }

    /// Old servers took `0`, `true` and `""` as ascending, and their dumps still hold them.
    pub(super) fn read(path: &str, value: &Bson) -> Result<Kind> {
        let kind = match value {
            Bson::String(name) if !name.is_empty() => Kind::named(name),
            Bson::Document(_) => None,
            _ if value::number(value).is_some_and(|direction| direction < 0.0) => {
                Some(Kind::Descending)
            }
            _ => Some(Kind::Ascending),
        };
        kind.ok_or_else(|| {
            let known = ["1", "-1", "hashed", "text", "2dsphere", "2d"];
            error!(BadKey, "`{path}` cannot be indexed as {}", print(value))
                .suggesting(value.as_str().unwrap_or_default(), &known)
        })
    }
}
