//! When two specifications mean the same index, however each is spelt.

use bson::{Bson, Document, bson};

use super::{
    Index, Kind,
    options::{GeoOptions, TextOptions},
    same_collation,
};
use crate::{
    query::{self, Logic},
    value,
};

/// The names of the BSON types that are numbered from 1.
const NUMBERED_TYPES: [&str; 19] = [
    "double",
    "string",
    "object",
    "array",
    "binData",
    "undefined",
    "objectId",
    "bool",
    "date",
    "null",
    "regex",
    "dbPointer",
    "javascript",
    "symbol",
    "javascriptWithScope",
    "int",
    "timestamp",
    "long",
    "decimal",
];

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
        for run in fields.chunk_by_mut(|(_, a), (_, b)| *a == Kind::Text && *b == Kind::Text) {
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
    let mut numbered = (1..).zip(NUMBERED_TYPES);
    let known = numbered.find(|(number, _)| value::integer(given) == Some(*number));
    known.map_or_else(|| given.clone(), |(_, name)| name.into())
}

/// A partial filter as a sorted list of `[path, operator, operand]`.
fn conditions(filter: &Document) -> Vec<Bson> {
    let mut all = Vec::new();
    for (name, condition) in filter {
        let clauses = value::documents_at(filter, name).map(conditions);
        match (Logic::named(name), query::operators(condition)) {
            (Some(Logic::And), _) => all.extend(clauses.flatten()),
            (Some(Logic::Or), _) => {
                all.push(bson!([name, sorted(clauses.map(Bson::Array).collect())]))
            }
            (_, None) => all.push(bson!([name, "$eq", condition])),
            (_, Some(tests)) => all.extend(
                tests.iter().map(|(operator, operand)| spelt_one_way(name, operator, operand)),
            ),
        }
    }
    sorted(all)
}

/// One test as `[path, operator, operand]`, the same for each way to write it.
fn spelt_one_way(path: &str, operator: &str, operand: &Bson) -> Bson {
    match (operator, operand) {
        ("$in", Bson::Array(values)) if values.len() == 1 => bson!([path, "$eq", &values[0]]),
        ("$in", Bson::Array(values)) => bson!([path, "$in", sorted(values.clone())]),
        ("$type", types) => {
            let names = value::one_or_many(types).iter().map(type_name);
            bson!([path, "$type", sorted(names.collect())])
        }
        ("$exists", flag) => bson!([path, "$exists", value::truthy(flag)]),
        _ => bson!([path, operator, operand]),
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    fn index(spec: &str) -> Index {
        Index::try_from(document(spec)).unwrap()
    }

    /// Whether two indexes on one key, with these options, hold the same entries.
    fn hold_same(a: &str, b: &str) -> bool {
        let [a, b] = [a, b].map(|options| index(&format!("{{ key: {{ k: 1 }}, {options} }}")));
        assert_eq!(a.holds_same(&b), b.holds_same(&a));
        a.holds_same(&b)
    }

    fn same_filter(a: &str, b: &str) -> bool {
        let [a, b] = [a, b].map(|filter| format!("partialFilterExpression: {filter}"));
        hold_same(&a, &b)
    }

    #[test]
    fn the_spelling_of_an_option_does_not_matter() {
        for (a, b) in [
            ("sparse: 1", "sparse: true"),
            ("sparse: false", ""),
            ("bits: 26", "bits: 26.0"),
            ("collation: { locale: 'simple' }", ""),
            (
                "collation: { locale: 'de' }",
                "collation: { locale: 'de', strength: 3, caseFirst: 'off' }",
            ),
            ("collation: { locale: 'fr_CA' }", "collation: { locale: 'fr_CA', backwards: true }"),
            (
                "wildcardProjection: { a: { b: 1 }, c: 1 }",
                "wildcardProjection: { c: true, 'a.b': 1 }",
            ),
        ] {
            assert!(hold_same(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn each_fixed_option_sets_an_index_apart() {
        for option in [
            "sparse: true",
            "bits: 20",
            "min: 0",
            "max: 9",
            "coarsestIndexedLevel: 1",
            "finestIndexedLevel: 9",
            "weights: { k: 2 }",
            "default_language: 'german'",
            "language_override: 'tongue'",
            "wildcardProjection: { a: 1 }",
            "collation: { locale: 'de' }",
            "partialFilterExpression: { a: 1 }",
        ] {
            assert!(!hold_same(option, ""), "{option}");
        }
        assert!(!hold_same("bits: 20", "bits: 21"));
        assert!(!hold_same("wildcardProjection: { a: 1 }", "wildcardProjection: { a: 0 }"));
        assert!(!hold_same(
            "collation: { locale: 'de' }",
            "collation: { locale: 'de', strength: 2 }"
        ));
    }

    #[test]
    fn options_that_can_change_make_another_index_with_the_same_entries() {
        let plain = index("{ k: 1 }");
        assert!(plain.is_same(&index("{ key: { k: 1 }, name: 'other' }")));
        for option in ["unique: true", "hidden: true", "expireAfterSeconds: 5"] {
            let other = index(&format!("{{ key: {{ k: 1 }}, {option} }}"));
            assert!(plain.holds_same(&other) && !plain.is_same(&other), "{option}");
        }
    }

    #[test]
    fn partial_filters_are_compared_by_what_they_test() {
        for (a, b) in [
            ("{ a: 1, b: 2 }", "{ $and: [{ b: { $eq: 2 } }, { a: 1.0 }] }"),
            ("{ a: { $in: [1] } }", "{ a: 1 }"),
            ("{ a: { $in: [1, 2, 2] } }", "{ a: { $in: [2, 1] } }"),
            ("{ a: { $type: 2 } }", "{ a: { $type: ['string'] } }"),
            ("{ a: { $type: 19 } }", "{ a: { $type: 'decimal' } }"),
            ("{ a: { $exists: 1 } }", "{ a: { $exists: true } }"),
            ("{ $or: [{ a: 1 }, { b: 1 }] }", "{ $or: [{ b: 1 }, { a: 1 }] }"),
        ] {
            assert!(same_filter(a, b), "{a} and {b}");
        }
        assert!(!same_filter("{ a: { $gt: 1 } }", "{ a: { $gte: 1 } }"));
        assert!(!same_filter("{ $or: [{ a: 1 }, { b: 1 }] }", "{ a: 1, b: 1 }"));
        assert!(!same_filter("{ a: { x: 1, y: 1 } }", "{ a: { y: 1, x: 1 } }"));
    }

    #[test]
    fn the_order_of_fields_matters_except_among_text_fields() {
        assert!(!index("{ a: 1, b: 1 }").holds_same(&index("{ b: 1, a: 1 }")));
        assert!(!index("{ a: 1 }").holds_same(&index("{ a: -1 }")));
        assert!(index("{ a: 'text', b: 'text' }").holds_same(&index("{ b: 'text', a: 'text' }")));
    }
}
