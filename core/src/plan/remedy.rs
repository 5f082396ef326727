//! What would make a query cheaper. Each fix is planned before it is offered.

use bson::{Document, doc};

use super::{
    CollectionFacts, Confidence, Need, Plan, Question, obstacle,
    weigh::{Weighed, weigh},
    whole_subdocument,
};
use crate::{
    finding::thousands,
    index::{Collation, Index, Kind, same_collation},
    query::{Conjunction, Leaf, Sort, Test},
    syntax::print_document,
    value,
    workload::OtherOrder,
};

/// A fix must leave at most this share of the reads, since an estimate can be off by the rest.
const WORTH_BUILDING: f64 = 0.7;
/// A later proposal has more keys or options, and must save this much more to be preferred.
const WORTH_PREFERRING: f64 = 0.85;

pub(super) const LATE_SORT: &str = "an index can serve a $sort only at the start of a pipeline, so move it to just after the first $match";

/// The plan that a fix must beat.
#[derive(Clone, Copy)]
pub(crate) struct Baseline {
    pub slack: usize,
    pub sorts_in_memory: bool,
    /// Whether it reads an index from end to end.
    pub walks: bool,
    /// Measured or estimated.
    pub reads: Option<f64>,
}

impl Baseline {
    pub(crate) fn of(plan: &Plan) -> Baseline {
        Baseline {
            slack: plan.slack,
            sorts_in_memory: plan.blocking_sort,
            walks: plan.walks,
            reads: plan.reads(),
        }
    }

    fn is_beaten_by(&self, plan: &Plan) -> bool {
        let spares_sort = self.sorts_in_memory && !plan.blocking_sort;
        if let (Some(before), Some(after)) = (self.reads, plan.reads()) {
            return after
                <= before * if spares_sort { 1.0 / WORTH_PREFERRING } else { WORTH_BUILDING };
        }
        if plan.walks {
            // With nothing to test, a walk reads only what it returns.
            return spares_sort && !plan.tests_documents();
        }
        let adds_sort = plan.blocking_sort && !self.sorts_in_memory;
        spares_sort || (plan.slack < self.slack && (self.walks || !adds_sort))
    }
}

/// A fix in words, or what stands in the way of any.
pub(crate) fn remedy(
    question: &Question,
    filter: &Conjunction,
    collection: &CollectionFacts,
    baseline: &Baseline,
) -> Option<String> {
    if let Some((path, index)) = whole_subdocument(filter, collection.indexes) {
        return Some(format!(
            "{} holds parts of `{path}`, so filter on those dotted paths, or let a model's `rewrite` do it",
            index.name
        ));
    }
    let trial =
        Trial { question: Question { hint: None, ..*question }, filter, collection, baseline };
    if question.hint.is_some()
        && trial.plan_among(collection.indexes).is_some_and(|plan| baseline.is_beaten_by(&plan))
    {
        return Some("without its hint, it has a cheaper plan".into());
    }
    if let Some(fix) = trial.best_fix() {
        let first = if question.hint.is_some() { "without its hint, " } else { "" };
        return Some(format!("{first}{}", trial.in_words(&fix)));
    }
    if question.other_order == Some(OtherOrder::Computed) && baseline.sorts_in_memory {
        return Some(
            "no index can help a sort by a computed value; store that value, and index it".into(),
        );
    }
    if question.other_order == Some(OtherOrder::Late) {
        return Some(LATE_SORT.into());
    }
    if filter.special_operator().is_some() && baseline.sorts_in_memory {
        return Some(
            "a text or geo index gives no other order, so narrow the search to sort fewer rows"
                .into(),
        );
    }
    let is_unindexable = Need::of(filter, question.sort, collection.array_paths).is_empty();
    match obstacle(filter) {
        Some(obstacle) if is_unindexable || obstacle.is_specific => {
            Some(obstacle.remedy.into_owned())
        }
        _ if collection.sample.is_none() => {
            Some("only statistics can tell whether some index would read less".into())
        }
        _ => Some("keywise finds no index that would read clearly less".into()),
    }
}

struct Trial<'a> {
    question: Question<'a>,
    filter: &'a Conjunction<'a>,
    collection: &'a CollectionFacts<'a>,
    baseline: &'a Baseline,
}

/// Indexes to build, and the plan that they give.
struct Fix {
    indexes: Vec<Index>,
    plan: Plan,
}

impl Trial<'_> {
    fn weighed<'i>(&'i self, indexes: &'i [Index]) -> Option<Weighed<'i>> {
        weigh(&self.question, self.filter, &CollectionFacts { indexes, ..*self.collection }).ok()
    }

    fn plan_among(&self, indexes: &[Index]) -> Option<Plan> {
        self.weighed(indexes)?.likeliest().cloned()
    }

    fn best_fix(&self) -> Option<Fix> {
        let mut best: Option<Fix> = None;
        for fix in self.proposals().into_iter().filter_map(|proposal| self.tried(proposal)) {
            let is_better = |best: &Fix| match (best.plan.reads(), fix.plan.reads()) {
                (Some(before), Some(after)) => after < before * WORTH_PREFERRING,
                _ => best.plan.blocking_sort && !fix.plan.blocking_sort,
            };
            if best.as_ref().is_none_or(is_better) {
                best = Some(fix);
            }
        }
        best
    }

    /// The fix that these indexes are, if the server would use them and read less.
    fn tried(&self, proposal: Vec<Index>) -> Option<Fix> {
        let mut all = self.collection.indexes.to_vec();
        let mut indexes = Vec::new();
        for index in proposal {
            if !all.iter().any(|existing| existing.is_usable() && existing.holds_same(&index)) {
                let index = index.named_apart(all.iter());
                all.push(index.clone());
                indexes.push(index);
            }
        }
        if indexes.is_empty() {
            return None;
        }
        let is_used = |index: &Index, plan: &Plan| plan.indexes.contains(&index.name);
        let mut weighed = self.weighed(&all)?;
        if weighed.winner.is_none() {
            weighed.plans.retain(|plan| indexes.iter().any(|index| is_used(index, plan)));
        }
        let plan = weighed.likeliest()?.clone();
        indexes.retain(|index| is_used(index, &plan));
        (!indexes.is_empty() && self.baseline.is_beaten_by(&plan)).then_some(Fix { indexes, plan })
    }

    /// Sets of indexes to try, the plainest first.
    fn proposals(&self) -> Vec<Vec<Index>> {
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

    fn in_words(&self, fix: &Fix) -> String {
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
