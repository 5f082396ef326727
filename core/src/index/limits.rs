//! What a server refuses to build, told before it is asked.

use bson::{Bson, Document};

use super::{Index, Kind};
use crate::{
    finding::{Finding, finding},
    query,
    target::Version,
    value,
};

impl Index {
    /// The most indexes that a collection can have, `_id_` among them.
    pub(crate) const MAX_COUNT: usize = 64;
    pub(crate) const MAX_FIELDS: usize = 32;

    /// An error for each reason that this version would refuse the index.
    pub(crate) fn refusals(&self, version: Version) -> Vec<Finding> {
        let (compound, hashed) = (self.fields.len() > 1, self.count_of(&Kind::Hashed));
        let (wildcard, unique) = (self.is_wildcard(), self.options.unique);
        let text_runs =
            self.fields.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 == Kind::Text);
        let ttl_fits = |ttl: &Bson| ttl.as_i32().is_some_and(|seconds| seconds >= 0);
        let on_id = self.paths().eq(["_id"]);
        let mut broken = vec![
            (
                self.fields.len() > Index::MAX_FIELDS,
                "it has over 32 fields",
                "keep those that narrow queries most",
            ),
            (
                hashed > 0 && unique,
                "a hashed index cannot be unique",
                "add a ranged unique index on the same fields",
            ),
            (
                compound && self.ttl().is_some(),
                "a TTL index has one field",
                "give the date an index of its own",
            ),
            (
                !self.ttl().is_none_or(ttl_fits),
                "its TTL is out of range",
                "use 0 to 2,147,483,647 seconds",
            ),
            (
                self.options.sparse && self.partial().is_some(),
                "it is both sparse and partial",
                "put $exists in the partial filter",
            ),
            (
                wildcard && (unique || self.options.sparse || self.ttl().is_some() || hashed > 0),
                "a wildcard index cannot be unique, sparse, hashed or expire",
                "index that field by itself",
            ),
            (
                self.options.wildcard_projection.is_some()
                    && !self.paths().any(|path| path == "$**"),
                "only a `$**` index takes a projection",
                "remove the projection",
            ),
            (
                self.is_text() && self.collation().is_some(),
                "a text index cannot have a collation",
                "remove the collation",
            ),
            (
                text_runs.count() > 1,
                "its text fields are not next to each other",
                "move the other fields before or after them",
            ),
            (
                on_id && self.fields[0].1 == Kind::Descending,
                "`_id` cannot descend",
                "remove it; the index on `_id` is read both ways",
            ),
            (
                on_id && (self.ttl().is_some() || !self.is_whole()),
                "the index on `_id` takes no options",
                "remove it, or use another field",
            ),
            (
                !self.is_id() && ["", "*", "_id_"].contains(&self.name.as_str()),
                "its name is empty or reserved",
                "choose another",
            ),
        ]
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, reason, remedy)| (reason.to_owned(), remedy.to_owned()))
        .collect::<Vec<_>>();
        let used = self.partial().map(operators).unwrap_or_default();
        let is_allowed = |it: &&&str| {
            [
                "$and",
                "$or",
                "$in",
                "$eq",
                "$gt",
                "$gte",
                "$lt",
                "$lte",
                "$type",
                "$exists",
                "$geoWithin",
                "$geoIntersects",
            ]
            .contains(it)
        };
        broken.extend(used.iter().find(|it| !is_allowed(it)).map(|operator| {
            (
                format!("a partial filter cannot hold {operator}"),
                "use equality, ranges, $in, $or, $type or $exists: true".into(),
            )
        }));
        let features = [
            (wildcard, "a wildcard index", Version(4, 2)),
            (self.name.len() > 127, "a name of over 127 bytes", Version(4, 2)),
            (hashed > 0 && compound, "a compound hashed index", Version(4, 4)),
            (self.options.hidden, "a hidden index", Version(4, 4)),
            (
                used.contains(&"$in") || used.contains(&"$or"),
                "$in or $or in a partial filter",
                Version(6, 0),
            ),
            (wildcard && compound, "a compound wildcard index", Version(7, 0)),
        ];
        for (_, feature, since) in features.into_iter().filter(|it| it.0 && version < it.2) {
            broken.push((
                format!("{feature} needs {since}"),
                "upgrade the server, or do without".into(),
            ));
        }
        let name = &self.name;
        let twice = (hashed > 1).then(|| {
            finding!(
                Error,
                TwoHashedFields,
                "{name} has {hashed} hashed fields, and the server allows one"
            )
            .with_hint("hash the field with the most values, and leave the others ranged")
        });
        let refused = broken.into_iter().map(|(reason, remedy)| {
            finding!(Error, IndexRefused, "MongoDB {version} refuses {name}: {reason}")
                .with_hint(remedy)
        });
        twice.into_iter().chain(refused).map(|finding| finding.on_index(name)).collect()
    }
}

fn operators(filter: &Document) -> Vec<&str> {
    let mut used = Vec::new();
    for (name, condition) in filter {
        if name.starts_with('$') {
            used.push(name.as_str());
            used.extend(value::documents_at(filter, name).flat_map(operators));
        } else if let Bson::RegularExpression(_) = condition {
            used.push("$regex");
        }
        for (operator, operand) in query::operators(condition).into_iter().flatten() {
            let is_absence = operator == "$exists" && !value::truthy(operand);
            used.push(if is_absence { "$exists: false" } else { operator });
        }
    }
    used
}
