//! The indexes that are worth trying for one query.

use bson::doc;

use super::Trial;
use crate::{
    index::{Collation, Index, Kind},
    plan::Need,
    query::{Leaf, Sort, Test},
    value,
};

impl Trial<'_> {
    /// Sets of indexes to try, the plainest first.
    pub(super) fn proposals(&self) -> Vec<Vec<Index>> {
        let Trial { filter, question, .. } = self;
        let arrays = self.collection.array_paths;
        let own: Vec<&Leaf> = filter.leaves.iter().collect();
        let mut sets = vec![
            vec![Need::of_leaves(&own, question.sort, arrays)],
            Need::of(filter, question.sort, arrays),
        ];
        let positive: Vec<&Leaf> = own.iter().copied().filter(|leaf| !leaf.negated).collect();
        if self.collection.sample.is_some() {
            // Only a cost can tell that an exclusion is not worth a key.
            sets.insert(0, vec![Need::of_leaves(&positive, question.sort, arrays)]);
        }
        // A narrow range can be worth a sort in memory.
        sets.push(vec![Need::of_leaves(&positive, &Sort::default(), arrays)]);
        sets.push(Need::of(filter, &Sort::default(), arrays));
        let mut proposals: Vec<Vec<Index>> = Vec::new();
        for (position, needs) in sets.iter().enumerate() {
            if sets[..position].contains(needs) {
                continue;
            }
            let whole: Vec<Index> = needs.iter().map(|need| self.with_geo(need.index())).collect();
            let partial: Option<Vec<Index>> =
                whole.iter().map(|index| self.of_present(index)).collect();
            // With no statistics, asking whether a field exists suggests that it seldom does.
            let in_order = if self.collection.sample.is_some() {
                [Some(whole), partial]
            } else {
                [partial, Some(whole)]
            };
            proposals.extend(in_order.into_iter().flatten());
        }
        proposals.retain(|indexes| indexes.iter().all(|index| !index.fields.is_empty()));
        let collation = question.collation_in(self.collection).cloned();
        for index in proposals.iter_mut().flatten() {
            index.options.collation = collation.clone().map(Collation::of);
        }
        proposals
    }

    /// The index with the field of a geo condition at its end.
    fn with_geo(&self, index: Index) -> Index {
        let mut fields = index.fields;
        for leaf in &self.filter.leaves {
            if let Test::Geo(geo) = leaf.test {
                let kind = if geo.suits("2dsphere") { "2dsphere" } else { "2d" };
                // A `2d` field must come first.
                fields.insert(
                    if kind == "2d" { 0 } else { fields.len() },
                    (leaf.path.to_string(), Kind::Other(kind.into())),
                );
                break;
            }
        }
        Index::on(fields)
    }

    /// The index of only the documents that have the fields which the filter asks to exist.
    fn of_present(&self, index: &Index) -> Option<Index> {
        let asks_presence = |leaf: &&Leaf| {
            matches!(leaf.test, Test::Exists)
                && !leaf.negated
                && leaf.element.is_none()
                && value::check_path(&leaf.path).is_ok()
        };
        let paths: Vec<&str> =
            self.filter.leaves.iter().filter(asks_presence).map(|leaf| &*leaf.path).collect();
        let first = paths.first()?;
        let mut index = if index.fields.is_empty() {
            Index::on(vec![(first.to_string(), Kind::Ascending)])
        } else {
            index.clone()
        };
        index.options.partial = Some(
            paths.iter().map(|path| (path.to_string(), doc! { "$exists": true }.into())).collect(),
        );
        Some(index)
    }
}
