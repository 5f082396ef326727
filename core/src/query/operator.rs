//! The operators that several readers of filters must tell apart, each named once.

use std::cmp::Ordering;

use bson::{Bson, Document};

use crate::error::{Result, error};

/// An operator that joins whole filters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Logic {
    And,
    Or,
    Nor,
}

impl Logic {
    /// The operator that a filter's field stands for, if it is one of these.
    pub(crate) fn named(name: &str) -> Option<Logic> {
        [Logic::And, Logic::Or, Logic::Nor].into_iter().find(|logic| logic.name() == name)
    }

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Logic::And => "$and",
            Logic::Or => "$or",
            Logic::Nor => "$nor",
        }
    }
}

/// `$gt`, `$gte`, `$lt` or `$lte`.
#[derive(Clone, Copy)]
pub(super) struct Inequality {
    /// Whether the values that pass lie above the operand.
    pub above: bool,
    /// Whether the operand itself passes.
    pub inclusive: bool,
}

impl Inequality {
    pub(super) fn named(name: &str) -> Option<Inequality> {
        match name {
            "$gt" => Some(Inequality { above: true, inclusive: false }),
            "$gte" => Some(Inequality { above: true, inclusive: true }),
            "$lt" => Some(Inequality { above: false, inclusive: false }),
            "$lte" => Some(Inequality { above: false, inclusive: true }),
            _ => None,
        }
    }

    /// The inequality that says the same with its two sides swapped.
    pub(super) fn flipped(self) -> Inequality {
        Inequality { above: !self.above, ..self }
    }

    /// Whether a value passes that compares so with the operand.
    pub(super) fn accepts(self, order: Ordering) -> bool {
        match order {
            Ordering::Less => !self.above,
            Ordering::Equal => self.inclusive,
            Ordering::Greater => self.above,
        }
    }
}

/// The operand of an `$elemMatch`.
pub(super) enum ElementMatch<'a> {
    /// Operators on the element itself, as in `{$gt: 1}`.
    Value(&'a Document),
    /// A filter on the element's fields, as in `{size: 1}`.
    Fields(&'a Document),
}

impl<'a> ElementMatch<'a> {
    pub(super) fn of(operand: &'a Bson) -> Result<ElementMatch<'a>> {
        let Bson::Document(inner) = operand else {
            return Err(error!(BadFilter, "$elemMatch needs a document"));
        };
        let joins_filters = inner.keys().any(|name| Logic::named(name).is_some());
        if operators(operand).is_some() && !joins_filters {
            Ok(ElementMatch::Value(inner))
        } else {
            Ok(ElementMatch::Fields(inner))
        }
    }
}

/// The operators of a field's condition, or `None` when it is a value to be equal to.
pub(crate) fn operators(condition: &Bson) -> Option<&Document> {
    let document = condition.as_document()?;
    let first = document.keys().next()?;
    let is_db_ref = matches!(first.as_str(), "$ref" | "$id");
    (first.starts_with('$') && !is_db_ref).then_some(document)
}

/// The clauses of an `$and`, `$or` or `$nor`.
pub(crate) fn clauses<'a>(operator: &str, operand: &'a Bson) -> Result<Vec<&'a Document>> {
    let clauses = operand.as_array().filter(|clauses| !clauses.is_empty());
    clauses
        .and_then(|clauses| clauses.iter().map(Bson::as_document).collect())
        .ok_or_else(|| error!(BadFilter, "{operator} needs a list of one or more filters"))
}

/// The values of an `$in`, `$nin` or `$all`.
pub(crate) fn list<'a>(operator: &str, operand: &'a Bson) -> Result<&'a [Bson]> {
    operand
        .as_array()
        .map(Vec::as_slice)
        .ok_or_else(|| error!(BadFilter, "{operator} needs a list"))
}
