//! Lists the plans that a server would build for a query.

use bson::Bson;

use super::{
    CollectionFacts, Question,
    candidate::{Candidate, other_tests},
    rules::Rules,
    scan::IndexScan,
    view::{View, wildcard_holds},
};
use crate::{
    error::Result,
    index::{Index, same_collation},
    query::{Conjunction, Leaf, Test, operators},
    value,
    workload::Wanted,
};

/// The server stops listing plans at this many.
const MAX_PLANS: usize = 64;
/// And it stops at this many ways to join the branches of one `$or`.
const MAX_UNIONS: usize = 10;

/// Each index that the query may use. A wildcard index has a view for each path that is tested.
pub(super) fn views<'a>(
    question: &Question<'a>,
    collection: &CollectionFacts<'a>,
    indexes: impl Iterator<Item = &'a Index>,
    filter: &'a Conjunction<'a>,
) -> Result<Vec<View<'a>>> {
    let collation = question.collation_in(collection);
    let is_hinted =
        |index: &Index| question.index_hint().is_none_or(|hint| is_named_by(index, hint));
    let mut views = Vec::new();
    for index in
        indexes.filter(|index| index.is_usable() && is_hinted(index) && !question.is_natural())
    {
        let mut wild_paths = Vec::new();
        if index.is_wildcard() && !index.is_text() {
            wild_paths.extend(filter.all_leaves().into_iter().map(|leaf| &*leaf.path));
            wild_paths.retain(|path| wildcard_holds(index, path));
            wild_paths.sort_unstable();
            wild_paths.dedup();
        }
        for wild in wild_paths.into_iter().map(Some).chain([None]) {
            views.push(View {
                index,
                wild,
                partial: index.partial().map(Conjunction::of).transpose()?,
                same_collation: same_collation(index.collation(), collation),
                array_paths: collection.array_paths,
                rules: Rules::of(collection.version),
            });
        }
    }
    Ok(views)
}

fn is_named_by(index: &Index, hint: &Bson) -> bool {
    match hint {
        Bson::String(name) => index.name == *name,
        pattern => value::equal(pattern, &index.key().into()),
    }
}

pub(super) struct Planner<'a> {
    pub question: &'a Question<'a>,
    pub filter: &'a Conjunction<'a>,
    pub views: &'a [View<'a>],
    pub rules: Rules,
}

impl<'a> Planner<'a> {
    /// Every plan that uses an index. With none, the server reads the collection.
    pub(super) fn candidates(&self) -> Vec<Candidate<'a>> {
        self.shortlist().0
    }

    /// The candidates, and whether they are one that the server takes whatever other indexes offer.
    pub(super) fn shortlist(&self) -> (Vec<Candidate<'a>>, bool) {
        let mut plans = self.driven_by(self.filter, &[]);
        if self.filter.all_leaves().iter().any(|leaf| leaf.needs_its_index()) {
            plans
                .retain(|plan| plan.scans().flat_map(IndexScan::leaves).any(Leaf::needs_its_index));
            return (plans, false);
        }
        if let Some(only) = self.short_cut(&plans) {
            return (vec![only], true);
        }
        let unique = self.unique_lookup(&plans);
        let is_unique = unique.is_some();
        if let Some(unique) = unique {
            plans = vec![unique];
        }
        if self.question.index_hint().is_some() && plans.is_empty() {
            let walks = self.views.iter().take(1).map(|view| self.walk(view, self.filter));
            return (walks.collect(), false);
        }
        let is_planned_apart = self.is_planned_apart() && !plans.is_empty();
        if !is_planned_apart && plans.iter().all(|plan| plan.sorts_in_memory(self.question)) {
            plans.extend(self.walks_in_order(self.filter));
        }
        match self.hopping(&plans) {
            Some(hopping) => (vec![hopping], true),
            None => (plans, is_unique),
        }
    }

    /// Whether the filter is one `$or`, each of whose branches the server plans by itself.
    pub(super) fn is_planned_apart(&self) -> bool {
        self.filter.is_one_or() && self.question.index_hint().is_none()
    }

    /// The plans that a condition drives. The conditions `outer` an `$or` hold in each branch too.
    pub(super) fn driven_by(
        &self,
        filter: &'a Conjunction<'a>,
        outer: &[&'a Leaf<'a>],
    ) -> Vec<Candidate<'a>> {
        let leaves: Vec<&Leaf> = filter.leaves.iter().chain(outer.iter().copied()).collect();
        let mut plans = Vec::new();
        for view in self.views {
            if let Some(mut scan) = IndexScan::of(view, &leaves, |path| self.wants(path))
                && (outer.is_empty() || filter.leaves.iter().any(|leaf| view.serves(leaf)))
                && view.holds_all_of(filter, outer)
            {
                // Above an `$or`, the server tests the partial filter again.
                scan.note_partial_filter(&leaves, outer.is_empty());
                plans.push(Candidate::of_scan(scan, filter));
            }
        }
        for or in &filter.ors {
            if plans.len() >= MAX_PLANS {
                break;
            }
            let for_branch =
                |branch| Some(self.driven_by(branch, &leaves)).filter(|plans| !plans.is_empty());
            let Some(choices) = or.iter().map(for_branch).collect::<Option<Vec<_>>>() else {
                continue;
            };
            for picks in self.ways_to_join(&choices) {
                let picked = choices.iter().zip(picks).map(|(plans, pick)| &plans[pick]);
                plans.push(Candidate::union(or.iter().zip(picked), filter, outer.len()));
            }
        }
        plans
    }

    fn wants(&self, path: &str) -> bool {
        match self.question.wanted {
            Wanted::Documents | Wanted::Distinct { .. } => true,
            Wanted::Fields(paths) => {
                self.question.sort.has(path) || paths.iter().any(|wanted| wanted == path)
            }
        }
    }

    /// Which plan each branch takes, for each way to join them. The ways that are best in some
    /// respect come first, then enough to use every plan once, and then others while there is room.
    fn ways_to_join(&self, choices: &[Vec<Candidate>]) -> Vec<Vec<usize>> {
        let question = self.question;
        let best_by = |rank: &dyn Fn(&Candidate) -> usize| -> Vec<usize> {
            let best = |plans: &Vec<Candidate>| {
                (0..plans.len())
                    .min_by_key(|pick| (rank(&plans[*pick]), plans[*pick].slack()))
                    .unwrap_or(0)
            };
            choices.iter().map(best).collect()
        };
        let most = choices.iter().map(Vec::len).max().unwrap_or(0);
        let in_step =
            (0..most).map(|step| choices.iter().map(|plans| step.min(plans.len() - 1)).collect());
        let leading = [
            best_by(&|plan| usize::from(!plan.is_bounded())),
            best_by(&|plan| usize::from(!plan.follows_sort(question))),
            best_by(&|plan| plan.merged_scans(question).unwrap_or(usize::MAX)),
            best_by(&|plan| usize::from(!plan.is_covered(question))),
        ];
        let mut ways: Vec<Vec<usize>> = Vec::new();
        for way in leading.into_iter().chain(in_step) {
            if !ways.contains(&way) {
                ways.push(way);
            }
        }
        let mut way = vec![0; choices.len()];
        while ways.len() < MAX_UNIONS && advance(&mut way, choices) {
            if !ways.contains(&way) {
                ways.push(way.clone());
            }
        }
        ways
    }

    fn is_one_test(&self) -> bool {
        self.filter.leaves.len() == 1 && other_tests(self.filter) == 0
    }

    /// The plan of a lone equality that wants one document, which the server takes without planning.
    fn short_cut(&self, plans: &[Candidate<'a>]) -> Option<Candidate<'a>> {
        let question = self.question;
        if !self.is_one_test() || question.hint.is_some() || question.skip > 0 {
            return None;
        }
        let by_id = question
            .filter
            .get("_id")
            .filter(|id| operators(id).is_none_or(|tests| tests.contains_key("$eq")));
        let is_express = self.rules.has_express && !question.is_sorted();
        let is_taken = |scan: &IndexScan| {
            let index = scan.view.index;
            if index.is_id() && by_id.is_some() {
                return scan.view.same_collation;
            }
            is_express && index.is_plain() && (is_unique_field(scan) || question.limit == Some(1))
        };
        let lookups = plans.iter().filter(|plan| {
            plan.only_scan().is_some_and(|scan| starts_at_one_value(scan) && is_taken(scan))
        });
        let mut plan = lookups.min_by_key(|plan| plan.field_count())?.clone();
        plan.is_id_lookup = by_id.is_some() && plan.scans().all(|scan| scan.view.index.is_id());
        Some(plan)
    }

    /// Beside an equality on a unique field the server gives other indexes no condition, unless
    /// there is a projection that one of them might cover.
    fn unique_lookup(&self, plans: &[Candidate<'a>]) -> Option<Candidate<'a>> {
        if self.is_one_test() || *self.question.wanted != Wanted::Documents {
            return None;
        }
        let is_lookup = |scan: &IndexScan| is_unique_field(scan) && starts_at_one_value(scan);
        plans.iter().find(|plan| plan.only_scan().is_some_and(is_lookup)).cloned()
    }

    fn walk(&self, view: &'a View<'a>, filter: &'a Conjunction<'a>) -> Candidate<'a> {
        let leaves: Vec<&Leaf> = filter.leaves.iter().collect();
        Candidate::of_scan(IndexScan::whole(view, &leaves), filter)
    }

    fn can_walk(&self, view: &View, filter: &Conjunction) -> bool {
        view.index.is_plain()
            && !view.is_sparse()
            && view.same_collation
            && view.holds_all_of(filter, &[])
    }

    /// A walk of each index that is in the query's order.
    pub(super) fn walks_in_order(&self, filter: &'a Conjunction<'a>) -> Vec<Candidate<'a>> {
        if self.question.sort.0.is_empty() {
            return Vec::new();
        }
        let walks = self
            .views
            .iter()
            .filter(|view| self.can_walk(view, filter))
            .map(|view| self.walk(view, filter));
        walks.filter(|walk| walk.follows_sort(self.question)).collect()
    }

    /// The plan that hops from each distinct value to the next, which the server takes if it can.
    fn hopping(&self, plans: &[Candidate<'a>]) -> Option<Candidate<'a>> {
        let Wanted::Distinct { path, beside } = self.question.wanted else { return None };
        let mut plans = plans.to_vec();
        if self.filter.is_empty() && !self.question.is_sorted() {
            let leads = |view: &&View| {
                view.path(0) == path && view.partial.is_none() && view.index.is_plain()
            };
            plans.extend(self.views.iter().filter(leads).map(|view| self.walk(view, self.filter)));
        }
        let hopping = plans.into_iter().filter_map(|plan| {
            let scan = plan.only_scan()?;
            let at = (0..scan.fields.len()).find(|at| scan.view.path(*at) == path)?;
            let is_whole_array = self.filter.is_empty() && beside.is_empty();
            let can_hop = plan.is_settled()
                && !plan.sorts_in_memory(self.question)
                && (scan.holds(path) || (is_whole_array && scan.view.array_of(path).is_some()))
                && (beside.is_empty() || at <= scan.point_prefix());
            can_hop.then_some(Candidate { hops_at: Some(at), ..plan })
        });
        hopping.min_by_key(Candidate::field_count)
    }
}

fn is_unique_field(scan: &IndexScan) -> bool {
    let index = scan.view.index;
    (index.options.unique || index.is_id()) && !index.is_compound()
}

fn starts_at_one_value(scan: &IndexScan) -> bool {
    let is_equality =
        |leaf: &&Leaf| !leaf.negated && matches!(&leaf.test, Test::In(values) if values.len() == 1);
    scan.fields[0].leaves.iter().any(is_equality)
}

/// Counts `way` on by one, as an odometer does. False once it has been through them all.
fn advance(way: &mut [usize], choices: &[Vec<Candidate>]) -> bool {
    for (pick, plans) in way.iter_mut().zip(choices) {
        *pick = (*pick + 1) % plans.len();
        if *pick > 0 {
            return true;
        }
    }
    false
}
