//! When two specifications mean the same index, however each is spelt.

use bson::{Bson, Document, bson};

use super::{
    Index, Kind,
    options::{GeoOptions, TextOptions},
    same_collation,
};
use crate::{query, value};

impl Index {
    /// Whether both hold the same entries. They may differ in name, TTL, `hidden` and `unique`.
    pub(crate) fn holds_same(&self, other: &Index) -> bool {
        self.ordered_fields() == other.ordered_fields()
            && self.options.sparse == other.options.sparse
            && same_text(&self.options.text, &other.options.text)
            && same_geo(&self.options.geo, &other.options.geo)
            && self.wildcard_paths() == other.wildcard_paths()
            && self.same_partial(other)
            && same_collation(self.collation(), other.collation())
    }

    /// Whether they differ in nothing but the name.
    pub(crate) fn is_same(&self, other: &Index) -> bool {
        self.holds_same(other)
            && self.ttl() == other.ttl()
            && self.options.unique == other.options.unique
            && self.options.hidden == other.options.hidden
    }

    pub(crate) fn same_partial(&self, other: &Index) -> bool {
        let [a, b] =
            [self, other].map(|index| conditions(index.partial().unwrap_or(&Document::new())));
        value::equal(&a.into(), &b.into())
    }

    fn wildcard_paths(&self) -> Option<Vec<(String, bool)>> {
        self.options.wildcard_projection.as_ref().map(|projection| projected(projection, ""))
    }

    /// The text fields are a set.
    fn ordered_fields(&self) -> Vec<&(String, Kind)> {
        let mut fields: Vec<_> = self.fields.iter().collect();
        for run in fields.chunk_by_mut(|a, b| a.1 == Kind::Text && b.1 == Kind::Text) {
            run.sort_by_key(|(path, _)| path);
        }
        fields
    }
}

fn same_text(a: &TextOptions, b: &TextOptions) -> bool {
    same_setting(&a.weights.as_ref().map(Bson::from), &b.weights.as_ref().map(Bson::from))
        && a.default_language == b.default_language
        && a.language_override == b.language_override
}

fn same_geo(a: &GeoOptions, b: &GeoOptions) -> bool {
    same_setting(&a.bits, &b.bits)
        && same_setting(&a.min, &b.min)
        && same_setting(&a.max, &b.max)
        && same_setting(&a.coarsest_level, &b.coarsest_level)
        && same_setting(&a.finest_level, &b.finest_level)
}

fn same_setting(a: &Option<Bson>, b: &Option<Bson>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => value::equal(a, b),
        _ => a.is_none() && b.is_none(),
    }
}

fn sorted(mut values: Vec<Bson>) -> Vec<Bson> {
    values.sort_by(value::compare);
    values.dedup_by(|a, b| value::equal(a, b));
    values
}

/// `$type` takes a type's number or its name.
fn type_name(given: &Bson) -> Bson {
    let names = "double string object array binData undefined objectId bool date null regex dbPointer \
                 javascript symbol javascriptWithScope int timestamp long decimal";
    let name = value::integer(given)
        .and_then(|number| names.split(' ').nth(usize::try_from(number.checked_sub(1)?).ok()?));
    name.map_or_else(|| given.clone(), Bson::from)
}

/// A partial filter as a sorted list of `[path, operator, operand]`.
fn conditions(filter: &Document) -> Vec<Bson> {
    let mut all = Vec::new();
    for (name, condition) in filter {
        let clauses = value::documents_at(filter, name).map(conditions);
        match (name.as_str(), query::operators(condition)) {
            ("$and", _) => all.extend(clauses.flatten()),
            ("$or", _) => all.push(bson!([name, sorted(clauses.map(Bson::Array).collect())])),
            (_, None) => all.push(bson!([name, "$eq", condition])),
            (_, Some(tests)) => {
                all.extend(tests.iter().map(|test| match (test.0.as_str(), test.1) {
                    ("$in", Bson::Array(one)) if one.len() == 1 => bson!([name, "$eq", &one[0]]),
                    ("$in", Bson::Array(values)) => bson!([name, "$in", sorted(values.clone())]),
                    ("$type", types) => {
                        let types =
                            types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
                        bson!([name, "$type", sorted(types.iter().map(type_name).collect())])
                    }
                    ("$exists", flag) => bson!([name, "$exists", value::truthy(flag)]),
                    (operator, operand) => bson!([name, operator, operand]),
                }))
            }
        }
    }
    sorted(all)
}

/// A projection as sorted dotted paths, each in or out.
pub(crate) fn projected(projection: &Document, prefix: &str) -> Vec<(String, bool)> {
    let entry = |(name, value): (&String, &Bson)| match value {
        Bson::Document(inner) => projected(inner, &format!("{prefix}{name}.")),
        flag => vec![(format!("{prefix}{name}"), value::truthy(flag))],
    };
    let mut paths: Vec<_> = projection.iter().flat_map(entry).collect();
    paths.sort();
    paths
}
