//! A fix as a sentence: what to build, how it differs from an index that exists, and what it saves.

use bson::Document;

use super::{Fix, Trial, WORTH_BUILDING};
use crate::{
    finding::thousands,
    index::{Collation, Index, same_collation},
    plan::Confidence,
    syntax::print_document,
    value,
};

impl Trial<'_> {
    /// What the fix gains, as the end of a sentence.
    fn saving(&self, fix: &Fix) -> String {
        let is_guess = fix.plan.confidence == Some(Confidence::Low);
        match (self.baseline.reads, fix.plan.reads()) {
            (Some(before), Some(after)) if after < before * WORTH_BUILDING && !is_guess => {
                let [before, after] = [before, after].map(|reads| thousands(reads.round() as u64));
                format!(", with about {after} reads in place of {before}")
            }
            (_, Some(_)) if self.baseline.sorts_in_memory && !fix.plan.blocking_sort => {
                ", and spare the sort".into()
            }
            (_, None) if fix.indexes.iter().any(|index| self.may_hold_two_arrays(index)) => {
                ", unless two of its fields hold arrays, which no index can".into()
            }
            _ => String::new(),
        }
    }

    /// Without statistics, a dotted path or one known array is the only sign that there may be two.
    fn may_hold_two_arrays(&self, index: &Index) -> bool {
        let root = |path: &str| path.split('.').next().map(str::to_owned);
        let is_suspect =
            |path: &str| path.contains('.') || value::within_any(path, self.collection.array_paths);
        let first_root = index.paths().next().and_then(root);
        index.paths().any(is_suspect) && index.paths().any(|path| root(path) != first_root)
    }

    pub(super) fn in_words(&self, fix: &Fix) -> String {
        let saving = self.saving(fix);
        let specifications: Vec<String> =
            fix.indexes.iter().map(|index| self.specification(index)).collect();
        let [index] = fix.indexes.as_slice() else {
            return format!(
                "indexes on {} would serve the branches of its $or{saving}",
                specifications.join(" and ")
            );
        };
        let specification = &specifications[0];
        let Some(twin) =
            self.collection.indexes.iter().find(|existing| existing.fields == index.fields)
        else {
            return format!("an index on {specification} would serve it{saving}");
        };
        let name = &twin.name;
        if twin.holds_same(index) {
            let action = if twin.options.hidden {
                "is hidden; unhide it"
            } else {
                "is still being built; wait for it"
            };
            return format!("{name} would serve it{saving}, but {action}");
        }
        let (difference, instead) = self.difference(twin, index);
        let renamed = if twin.has_default_name() { "; give it a name of its own" } else { "" };
        format!(
            "{name} has the right key, but {difference}; an index on {specification}{instead} would serve it{saving}{renamed}"
        )
    }

    /// How an index with the right key falls short, and how to ask for one that does not.
    fn difference(&self, twin: &Index, wanted: &Index) -> (&'static str, &'static str) {
        if !same_collation(twin.collation(), wanted.collation()) {
            (
                "not the query's collation",
                if wanted.collation().is_none() && !self.states_collation(wanted) {
                    " with no collation"
                } else {
                    ""
                },
            )
        } else if twin.partial().is_some() && wanted.partial().is_none() {
            ("the filter does not imply its partial filter", " with no partialFilterExpression")
        } else if twin.options.sparse {
            ("it is sparse", " that is not sparse")
        } else {
            ("it holds other documents", "")
        }
    }

    /// An index takes its collection's collation. A query that states one suggests that it differs.
    fn states_collation(&self, index: &Index) -> bool {
        let is_stated = self.question.collation.is_some_and(|collation| !collation.is_empty());
        is_stated
            || !same_collation(index.collation(), Index::default_collation(self.collection.indexes))
    }

    /// The key, and the options that must be stated.
    fn specification(&self, index: &Index) -> String {
        let mut options = Document::new();
        if let Some(partial) = index.partial() {
            options.insert("partialFilterExpression", partial);
        }
        if self.states_collation(index) {
            options.insert(
                "collation",
                index.collation().unwrap_or(Collation::simple().as_document()),
            );
        }
        let key = print_document(&index.key());
        if options.is_empty() { key } else { format!("{key} with {}", print_document(&options)) }
    }
}
