//! Why an index serves none of a query's plans.

use std::borrow::Cow;

use super::planner::Planner;
use crate::{index::Index, query::Leaf};

impl Planner<'_> {
    /// `leaves` are all of the filter's, at any depth.
    pub(super) fn why_not(&self, index: &Index, leaves: &[&Leaf]) -> Cow<'static, str> {
        let Some(view) = self.views.iter().find(|view| std::ptr::eq(view.index, index)) else {
            return why_unseen(index).into();
        };
        let first = view.path(0);
        let on_first: Vec<&&Leaf> = leaves.iter().filter(|leaf| leaf.path == first).collect();
        let leads_sort = self.question.sort.paths().next() == Some(first);
        let is_wanted = |leaf: &&Leaf| leaf.is_special() && view.serves(leaf);
        if view.is_special() && on_first.is_empty() && !leaves.iter().any(is_wanted) {
            return "it serves only text or geo queries".into();
        }
        if on_first.is_empty() && !leads_sort {
            return ["the query does not test or sort by its first field, ", first].concat().into();
        }
        if !view.holds_all_of(self.filter, &[]) {
            return "the filter does not imply its partial filter".into();
        }
        let Some(objection) = on_first.iter().map(|leaf| view.objection(0, leaf)).min() else {
            return if view.is_sparse() {
                "a sparse index cannot serve a sort alone".into()
            } else if !view.same_collation {
                "its collation is not the query's".into()
            } else {
                "it does not give the whole sort, or a bounded plan is preferred".into()
            };
        };
        Cow::Borrowed(if let Some(reason) = objection {
            reason
        } else if view.is_special() {
            "it needs a text or geo condition, and a text index an equality on each field before it"
        } else if leaves.iter().any(|leaf| leaf.needs_its_index()) {
            "$text and $near use only their own index"
        } else if self.filter.leaves.iter().any(|leaf| leaf.path == first) {
            "the server takes another index with no trial"
        } else {
            "another branch of the $or has no index"
        })
    }
}

fn why_unseen(index: &Index) -> &'static str {
    if index.options.hidden {
        "it is hidden"
    } else if index.is_building {
        "it is still being built"
    } else {
        "the query's hint or order rules it out"
    }
}
