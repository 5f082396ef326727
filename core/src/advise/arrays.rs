//! Which fields hold arrays. A server refuses to store a document that has two arrays in one index,
//! so an index on two such fields would make writes fail.

use std::collections::BTreeSet;

use bson::{Bson, Document};

use super::{Facts, demand::Demand, design::Design};
use crate::{
    plan::Table,
    query::{Conjunction, Test},
    value,
};

/// A field that fewer sampled rows hold than this has not shown what it is.
const ROWS_TO_TELL: usize = 3;
/// Names that end as a plural does, and are none.
const SINGULAR_ENDINGS: [&str; 9] = ["ss", "us", "is", "_ts", "Ts", "_ms", "Ms", "os", "alias"];
/// The shortest plural, as `ids` is. `ts` and `ls` are times.
const LEAST_PLURAL_CHARS: usize = 3;
/// A longer number in a path is more likely a key, such as a year, than a position in an array.
const MOST_POSITION_DIGITS: usize = 2;

/// The paths that these shapes treat as arrays.
pub(super) fn tested_as_arrays(demands: &[Demand]) -> BTreeSet<String> {
    let mut arrays = BTreeSet::new();
    for run in demands.iter().map(|demand| &demand.runs[0]) {
        add_tested("", &run.query.filter, &mut arrays);
    }
    arrays
}

fn add_tested(parent: &str, filter: &Document, arrays: &mut BTreeSet<String>) {
    for (name, condition) in filter {
        if name.starts_with('$') {
            value::documents_at(filter, name).for_each(|clause| add_tested(parent, clause, arrays));
            continue;
        }
        let path = format!("{parent}{name}");
        for step in value::steps(&path) {
            if let Some((array, last)) = step.rsplit_once('.')
                && last.len() <= MOST_POSITION_DIGITS
                && last.parse::<usize>().is_ok()
            {
                arrays.insert(array.to_owned());
            }
        }
        if let Some(Ok(inner)) =
            condition.as_document().map(|tests| tests.get_document("$elemMatch"))
        {
            add_tested(&format!("{path}."), inner, arrays);
        }
        if expects_array(condition) {
            arrays.insert(path);
        }
    }
}

/// Whether nobody would ask this of a field that never holds an array.
fn expects_array(condition: &Bson) -> bool {
    let is_array = |operand: &Bson| operand.as_array().is_some();
    let Some(tests) = condition.as_document() else { return is_array(condition) };
    tests.iter().any(|(operator, operand)| match operator.as_str() {
        "$elemMatch" | "$all" | "$size" => true,
        "$eq" | "$ne" | "$gt" => is_array(operand),
        "$in" | "$nin" => operand.as_array().is_some_and(|listed| listed.iter().any(is_array)),
        "$type" => operand.as_str() == Some("array"),
        "$not" => expects_array(operand),
        _ => false,
    })
}

/// The paths that are arrays, or that nothing has shown not to be.
pub(super) struct Arrays(Vec<String>);

impl Arrays {
    pub(super) fn of(facts: &Facts, demands: &[Demand], table: &Table) -> Arrays {
        let mut paths = BTreeSet::from_iter(facts.array_paths.iter().cloned());
        let single = tested_as_single(demands);
        let mentioned: BTreeSet<&String> =
            demands.iter().flat_map(|demand| &demand.terms.mentioned).collect();
        for path in mentioned {
            let is_seen = |step: &str| {
                table.rows_with(step) >= ROWS_TO_TELL
                    || facts.paths_without_arrays.iter().any(|known| known == step)
            };
            for step in value::steps(path).filter(|step| *step != "_id" && !is_seen(step)) {
                // With no sample every field would be in doubt, and no index could be compound.
                let may_be_array = table.has_rows() || step != path || looks_plural(step);
                if may_be_array && !single.contains(step) {
                    paths.insert(step.to_owned());
                }
            }
        }
        Arrays(paths.into_iter().collect())
    }

    /// Whether no document can have two arrays in it, side by side. One inside another is allowed.
    pub(super) fn allow(&self, design: &Design) -> bool {
        let is_met = |array: &&String| design.keys.iter().any(|key| value::within(key.path, array));
        let met: Vec<&String> = self.0.iter().filter(is_met).collect();
        met.windows(2).all(|pair| value::within(pair[1], pair[0]))
    }
}

/// The paths that the shapes treat as holding one value: by a sort, a boolean, or a range.
fn tested_as_single(demands: &[Demand]) -> BTreeSet<String> {
    let mut single = BTreeSet::new();
    for demand in demands {
        single.extend(demand.terms.sort.iter().map(|(path, _)| path.clone()));
        let filter = Conjunction::of(demand.filter()).unwrap_or_default();
        for leaf in filter.all_leaves().into_iter().filter(|leaf| leaf.element.is_none()) {
            if matches!(leaf.test, Test::Compare { .. })
                || matches!(leaf.operands(), [Bson::Boolean(_)])
            {
                single.insert(leaf.path.to_string());
            }
        }
    }
    single
}

fn looks_plural(path: &str) -> bool {
    let name = path.rsplit('.').next().unwrap_or(path);
    let is_plural = name.len() >= LEAST_PLURAL_CHARS
        && name.ends_with('s')
        && !SINGULAR_ENDINGS.iter().any(|ending| name.ends_with(ending));
    is_plural || name.to_lowercase().ends_with("list")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    fn tested(filter: &str) -> Vec<String> {
        let mut arrays = BTreeSet::new();
        add_tested("", &document(filter), &mut arrays);
        arrays.into_iter().collect()
    }

    #[test]
    fn a_test_that_suits_only_an_array_shows_one() {
        for filter in [
            "{ a: [] }",
            "{ a: { $ne: [] } }",
            "{ a: { $in: [null, []] } }",
            "{ a: { $not: { $size: 0 } } }",
            "{ a: { $type: 'array' } }",
            "{ 'a.0': { $exists: true } }",
            "{ $or: [{ a: { $all: [1] } }, { b: { $in: [1, 2] } }, { 'c.2024': 1 }] }",
        ] {
            assert_eq!(tested(filter), ["a"], "{filter}");
        }
        assert_eq!(tested("{ a: { $elemMatch: { b: { $size: 1 }, c: 1 } } }"), ["a", "a.b"]);
    }
}
