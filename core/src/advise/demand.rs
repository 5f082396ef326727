//! A shape as the search sees it: some of its real runs, and how many each stands for.

use bson::{Bson, Document};

use super::{Facts, terms::Terms};
use crate::{
    index::{Collation, Index, same_collation},
    plan::whole_subdocument,
    query::{Conjunction, Test},
    workload::{Run, Shape},
};

/// Enough for a busy tenant and a quiet one both to count.
const RUNS_WITH_A_SAMPLE: usize = 40;
/// With no sample, a run tells only what the log counted, and parsing it is most of its cost.
const RUNS_WITHOUT: usize = 16;

pub(super) struct Demand<'a> {
    pub shape: &'a Shape,
    /// Some of its runs, drawn at random.
    pub runs: Vec<Run>,
    /// How many of those are priced.
    pub priced: usize,
    /// How often the collection is asked. A `$lookup` asks once for each row that reaches it.
    pub asked: f64,
    /// The share of a scan of the collection that one asking costs, if there is no index. It is
    /// under 1 where the server reads a `$lookup`'s collection once, into a hash table.
    pub scan_share: f64,
    pub terms: Terms,
}

impl<'a> Demand<'a> {
    pub(super) fn of(shape: &'a Shape, has_sample: bool) -> Demand<'a> {
        let runs = shape.first_runs(if has_sample { RUNS_WITH_A_SAMPLE } else { RUNS_WITHOUT });
        let queries: Vec<_> = runs.iter().map(|run| &run.query).collect();
        Demand {
            shape,
            priced: runs.len(),
            asked: shape.count as f64,
            scan_share: 1.0,
            terms: Terms::of(shape, &queries),
            runs,
        }
    }

    pub(super) fn priced_runs(&self) -> &[Run] {
        &self.runs[..self.priced]
    }

    /// With no sample the values make no difference, so one run of each kind stands for the rest.
    pub(super) fn ignore_values(&mut self) {
        let first = &self.runs[0].query;
        let is_alike = |run: &Run| {
            run.query.limit == first.limit
                && run.query.wanted == first.wanted
                && run.query.skip == first.skip
        };
        if self.runs.iter().all(is_alike) {
            self.priced = 1;
        }
    }

    pub(super) fn filter(&self) -> &Document {
        &self.runs[0].query.filter
    }

    pub(super) fn is_joined(&self) -> bool {
        self.runs[0].query.is_joined
    }

    pub(super) fn is_hinted(&self) -> bool {
        self.runs[0].query.hint.is_some()
    }

    /// The collation that its index must state, if the collection's own will not do.
    pub(super) fn collation(&self, facts: &Facts) -> Option<Document> {
        let filter = Conjunction::of(self.filter()).ok()?;
        // A collated index cannot match a pattern.
        let only_patterns = !filter.leaves.is_empty()
            && filter.leaves.iter().all(|leaf| matches!(leaf.test, Test::Regex { .. }));
        let stated = self.runs[0].query.collation.as_ref().filter(|stated| !stated.is_empty());
        let wanted = stated
            .or(facts.collation())
            .and_then(Collation::unless_simple)
            .filter(|_| !only_patterns);
        if same_collation(wanted, facts.collation()) {
            return None;
        }
        let mut wanted = wanted.cloned().unwrap_or_else(|| Collation::simple().into_document());
        // The version belongs to the server's build, and another build refuses it.
        wanted.remove("version");
        Some(wanted)
    }

    /// A path that it compares as a whole, and the existing index that holds only its parts.
    pub(super) fn missed_parts<'f>(&self, facts: &'f Facts) -> Option<(String, &'f Index)> {
        whole_subdocument(&Conjunction::of(self.filter()).ok()?, &facts.indexes)
    }

    /// The date fields that it asks for a range of.
    pub(super) fn time_paths(&self) -> Vec<String> {
        let filter = Conjunction::of(self.filter()).unwrap_or_default();
        let is_range =
            |test: &Test| matches!(test, Test::Compare { operand: Bson::DateTime(_), .. });
        filter
            .leaves
            .iter()
            .filter(|leaf| is_range(&leaf.test))
            .map(|leaf| leaf.path.to_string())
            .collect()
    }

    /// Whether its filter has one of these operators, at any depth.
    pub(super) fn uses_any(&self, operators: &[&str]) -> bool {
        holds_operator(self.filter(), operators)
    }
}

/// The operators whose operand is data, whatever its fields are called.
const QUOTING_OPERATORS: [&str; 3] = ["$comment", "$literal", "$const"];

fn holds_operator(document: &Document, operators: &[&str]) -> bool {
    fn is_inside(operand: &Bson, operators: &[&str]) -> bool {
        match operand {
            Bson::Document(inner) => holds_operator(inner, operators),
            Bson::Array(items) => items.iter().any(|item| is_inside(item, operators)),
            _ => false,
        }
    }
    document.iter().any(|(name, operand)| {
        let name = name.as_str();
        operators.contains(&name)
            || (!QUOTING_OPERATORS.contains(&name) && is_inside(operand, operators))
    })
}
