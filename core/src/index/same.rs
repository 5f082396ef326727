//! When two specifications mean the same index, however each is spelt.

use bson::{Bson, Document, bson};

use super::{Index, Kind};
use crate::{query, value};

/// The options that are fixed once an index is built, apart from its filter and collation.
const FIXED: [&str; 10] = [
    "sparse",
    "weights",
    "default_language",
    "language_override",
    "wildcardProjection",
    "bits",
    "min",
    "max",
    "coarsestIndexedLevel",
    "finestIndexedLevel",
];

impl Index {
    /// Whether both hold the same entries. They may differ in name, TTL, `hidden` and `unique`.
    pub(crate) fn holds_same(&self, other: &Index) -> bool {
        let agrees = |option: &&str| match (self.options.get(*option), other.options.get(*option)) {
            (Some(Bson::Document(a)), Some(Bson::Document(b)))
                if *option == "wildcardProjection" =>
            {
                projected(a, "") == projected(b, "")
            }
            (a, b) => a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| value::equal(a, b)),
        };
        self.ordered_fields() == other.ordered_fields()
            && FIXED.iter().all(agrees)
            && self.same_partial(other)
            && same_collation(self.collation(), other.collation())
    }

    /// Whether they differ in nothing but the name.
    pub(crate) fn is_same(&self, other: &Index) -> bool {
        self.holds_same(other)
            && self.ttl() == other.ttl()
            && ["unique", "hidden"].iter().all(|flag| self.is(flag) == other.is(flag))
    }

    pub(crate) fn same_partial(&self, other: &Index) -> bool {
        let [a, b] =
            [self, other].map(|index| conditions(index.partial().unwrap_or(&Document::new())));
        value::equal(&a.into(), &b.into())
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

/// Whether two collations are one, though either may leave its defaults out. `None` is simple.
pub(crate) fn same_collation(a: Option<&Document>, b: Option<&Document>) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none() && b.is_none() };
    let locale = a.get_str("locale").unwrap_or_default();
    let defaults = [
        ("locale", Bson::Null),
        ("strength", 3.into()),
        ("caseLevel", false.into()),
        ("numericOrdering", false.into()),
        ("maxVariable", "punct".into()),
        ("backwards", (locale == "fr_CA").into()),
        ("caseFirst", if matches!(locale, "da" | "mt") { "upper" } else { "off" }.into()),
        ("alternate", if locale == "th" { "shifted" } else { "non-ignorable" }.into()),
    ];
    let agrees = |(name, default): &(&str, Bson)| {
        value::equal(a.get(*name).unwrap_or(default), b.get(*name).unwrap_or(default))
    };
    // Dozens of locales normalise by default, so that counts only where both sides state it.
    let normalisation = a.get("normalization").zip(b.get("normalization"));
    defaults.iter().all(agrees) && normalisation.is_none_or(|(a, b)| a == b)
}
