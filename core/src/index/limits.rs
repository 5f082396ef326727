//! What a server refuses to build, told before it is asked.

use bson::{Bson, Document};

use super::{Index, Kind};
use crate::{
    finding::{Finding, finding},
    query::{self, Logic},
    target::Version,
    value,
};

/// The operators that a partial filter may hold besides `$and` and `$or`.
const PARTIAL_OPERATORS: [&str; 10] = [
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
];
/// The longest name before MongoDB 4.2.
const OLD_MAX_NAME_BYTES: usize = 127;

/// The reasons found so far that one version of the server refuses one index.
struct Refusals<'a> {
    index: &'a Index,
    version: Version,
    findings: Vec<Finding>,
}

impl Index {
    /// The most indexes that a collection can have, `_id_` among them.
    pub(crate) const MAX_COUNT: usize = 64;
    pub(crate) const MAX_FIELDS: usize = 32;

    /// An error for each reason that this version would refuse the index.
    pub(crate) fn refusals(&self, version: Version) -> Vec<Finding> {
        let mut refusals = Refusals { index: self, version, findings: Vec::new() };
        refusals.check_fields();
        refusals.check_options();
        refusals.check_wildcard();
        refusals.check_text();
        refusals.check_id_and_name();
        refusals.check_partial_filter();
        refusals.check_version();
        refusals.findings
    }
}

impl Refusals<'_> {
    fn refuse(&mut self, reason: &str, remedy: &str) {
        let (name, version) = (&self.index.name, self.version);
        let finding = finding!(Error, IndexRefused, "MongoDB {version} refuses {name}: {reason}");
        self.findings.push(finding.with_hint(remedy).on_index(name));
    }

    fn check_fields(&mut self) {
        let name = &self.index.name;
        let hashed = self.index.count_of(&Kind::Hashed);
        if hashed > 1 {
            self.findings.push(
                finding!(
                    Error,
                    TwoHashedFields,
                    "{name} has {hashed} hashed fields, and the server allows one"
                )
                .with_hint("hash the field with the most values, and leave the others ranged")
                .on_index(name),
            );
        }
        if self.index.fields.len() > Index::MAX_FIELDS {
            self.refuse("it has over 32 fields", "keep those that narrow queries most");
        }
    }

    fn check_options(&mut self) {
        let index = self.index;
        if index.is_hashed() && index.options.unique {
            self.refuse(
                "a hashed index cannot be unique",
                "add a ranged unique index on the same fields",
            );
        }
        if let Some(ttl) = index.ttl() {
            if index.is_compound() {
                self.refuse("a TTL index has one field", "give the date an index of its own");
            }
            if !matches!(ttl, Bson::Int32(0..)) {
                self.refuse("its TTL is out of range", "use 0 to 2,147,483,647 seconds");
            }
        }
        if index.options.sparse && index.partial().is_some() {
            self.refuse("it is both sparse and partial", "put $exists in the partial filter");
        }
    }

    fn check_wildcard(&mut self) {
        let index = self.index;
        let options = &index.options;
        let is_special =
            options.unique || options.sparse || options.ttl.is_some() || index.is_hashed();
        if index.is_wildcard() && is_special {
            self.refuse(
                "a wildcard index cannot be unique, sparse, hashed or expire",
                "index that field by itself",
            );
        }
        if options.wildcard_projection.is_some() && !index.paths().any(|path| path == "$**") {
            self.refuse("only a `$**` index takes a projection", "remove the projection");
        }
    }

    fn check_text(&mut self) {
        let index = self.index;
        if index.is_text() && index.collation().is_some() {
            self.refuse("a text index cannot have a collation", "remove the collation");
        }
        let mut kinds: Vec<&Kind> = index.fields.iter().map(|(_, kind)| kind).collect();
        kinds.dedup();
        if kinds.into_iter().filter(|kind| **kind == Kind::Text).count() > 1 {
            self.refuse(
                "its text fields are not next to each other",
                "move the other fields before or after them",
            );
        }
    }

    fn check_id_and_name(&mut self) {
        let index = self.index;
        if let [(path, kind)] = index.fields.as_slice()
            && path == "_id"
        {
            if *kind == Kind::Descending {
                self.refuse(
                    "`_id` cannot descend",
                    "remove it; the index on `_id` is read both ways",
                );
            }
            if index.ttl().is_some() || !index.is_whole() {
                self.refuse(
                    "the index on `_id` takes no options",
                    "remove it, or use another field",
                );
            }
        }
        if !index.is_id() && matches!(index.name.as_str(), "" | "*" | "_id_") {
            self.refuse("its name is empty or reserved", "choose another");
        }
    }

    fn check_partial_filter(&mut self) {
        let Some(filter) = self.index.partial() else { return };
        let is_allowed = |operator: &str| {
            matches!(Logic::named(operator), Some(Logic::And | Logic::Or))
                || PARTIAL_OPERATORS.contains(&operator)
        };
        if let Some(operator) = operators(filter).into_iter().find(|operator| !is_allowed(operator))
        {
            self.refuse(
                &format!("a partial filter cannot hold {operator}"),
                "use equality, ranges, $in, $or, $type or $exists: true",
            );
        }
    }

    fn check_version(&mut self) {
        let index = self.index;
        let used = index.partial().map(operators).unwrap_or_default();
        let has_choice = used.contains(&"$in") || used.contains(&Logic::Or.name());
        let features = [
            (index.is_wildcard(), "a wildcard index", Version(4, 2)),
            (index.name.len() > OLD_MAX_NAME_BYTES, "a name of over 127 bytes", Version(4, 2)),
            (index.is_hashed() && index.is_compound(), "a compound hashed index", Version(4, 4)),
            (index.options.hidden, "a hidden index", Version(4, 4)),
            (has_choice, "$in or $or in a partial filter", Version(6, 0)),
            (
                index.is_wildcard() && index.is_compound(),
                "a compound wildcard index",
                Version(7, 0),
            ),
        ];
        for (is_used, feature, since) in features {
            if is_used && self.version < since {
                self.refuse(
                    &format!("{feature} needs {since}"),
                    "upgrade the server, or do without",
                );
            }
        }
    }
}

/// Each operator in a filter, at any depth.
fn operators(filter: &Document) -> Vec<&str> {
    let mut used = Vec::new();
    for (name, condition) in filter {
        if name.starts_with('$') {
            used.push(name.as_str());
            used.extend(value::documents_at(filter, name).flat_map(operators));
        } else if let Bson::RegularExpression(_) = condition {
            used.push("$regex");
        }
        let Some(tests) = query::operators(condition) else { continue };
        for (operator, operand) in tests {
            let is_absence = operator == "$exists" && !value::truthy(operand);
            used.push(if is_absence { "$exists: false" } else { operator });
        }
    }
    used
}
