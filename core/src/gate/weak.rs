//! Tells, with no statistics, that an index bounds only a part of a filter which narrows little.
//!
//! A flag, a state, an exclusion or an absence is true of many documents in nearly any collection.
//! That is a fault only beside an equality which names few, and which no plan bounds. Where the
//! query alone cannot tell which part is the narrow one, it passes.

use crate::{
    index::Index,
    plan::{Plan, Prediction},
    query::{Conjunction, Leaf, Test},
};

/// How the names end of fields that have a handful of values.
const FEW_VALUED: [&str; 22] = [
    "status",
    "state",
    "stage",
    "phase",
    "type",
    "kind",
    "role",
    "level",
    "severity",
    "priority",
    "tier",
    "visibility",
    "gender",
    "currency",
    "locale",
    "language",
    "lang",
    "country",
    "active",
    "enabled",
    "deleted",
    "archived",
];

/// The weak paths, if every plan that is narrowed at all is narrowed only by those.
pub(super) fn only_bound(
    filter: &Conjunction,
    prediction: &Prediction,
    indexes: &[Index],
) -> Option<Vec<String>> {
    let leaves = filter.all_leaves();
    let is_weak_path =
        |path: &String| leaves.iter().filter(|leaf| leaf.path == *path).all(|leaf| is_weak(leaf));
    let is_telling = |path: &String| {
        filter.leaves.iter().any(|leaf| leaf.path == *path && leaf.is_equality() && !is_weak(leaf))
    };
    // Whoever builds an index of only some documents has found them to be few.
    let is_of_all =
        |name: &String| indexes.iter().all(|index| index.name != *name || index.is_whole());
    let is_weak_plan = |plan: &Plan| {
        !plan.bounds.is_empty()
            && plan.bounds.iter().all(is_weak_path)
            && plan.filter.iter().any(is_telling)
            && plan.indexes.iter().all(is_of_all)
    };
    let narrow: Vec<&Plan> = prediction.plans.iter().filter(|plan| plan.is_narrow()).collect();
    let first = narrow.first().filter(|_| narrow.iter().all(|plan| is_weak_plan(plan)))?;
    Some(first.bounds.iter().map(|path| format!("`{path}`")).collect())
}

/// Whether each row that passes must have one of a few values that are not weak.
pub(super) fn names_few(filter: &Conjunction) -> bool {
    filter.leaves.iter().any(|leaf| leaf.is_equality() && !is_weak(leaf))
        || filter.ors.iter().any(|branches| branches.iter().all(names_few))
}

/// Whether it tests nothing but flags, nulls and exclusions, as a soft delete does. A state is not
/// among those, since a queue asks for its rarest.
pub(super) fn is_only_flags(filter: &Conjunction) -> bool {
    let is_of_a_flag = |leaf: &&Leaf| match &leaf.test {
        Test::In(values) if !leaf.negated => values.iter().all(is_flag),
        _ => is_weak(leaf),
    };
    let is_plain = |clause: &Conjunction| clause.opaque.is_empty();
    is_plain(filter)
        && filter.ors.iter().flatten().all(is_only_flags)
        && filter.all_leaves().iter().all(is_of_a_flag)
}

fn is_flag(value: &bson::Bson) -> bool {
    value.as_bool().is_some() || value.as_null().is_some()
}

fn is_weak(leaf: &Leaf) -> bool {
    match &leaf.test {
        _ if leaf.negated => true,
        Test::Exists | Test::Type(_) => true,
        Test::In(values) => values.iter().all(is_flag) || has_few_values(&leaf.path),
        _ => false,
    }
}

/// Whether the last word of a name is one of those, as in `paymentStatus`, `pay_status` or `pay.status`.
fn has_few_values(path: &str) -> bool {
    let starts_word = |(at, letter): &(usize, char)| {
        *at == 0 || letter.is_uppercase() || path[..*at].ends_with(['_', '.', '-'])
    };
    let last_word = path.char_indices().rfind(starts_word).map_or(path, |(at, _)| &path[at..]);
    FEW_VALUED.contains(&last_word.to_lowercase().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_last_word_counts() {
        assert!(
            ["status", "paymentStatus", "pay_status", "pay.status"].into_iter().all(has_few_values)
        );
        assert!(
            !["estate", "statusId", "prototype", "type.code", ""].into_iter().any(has_few_values)
        );
    }
}
