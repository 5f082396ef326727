//! What a server would do with a query, told from the index definitions alone.

use bson::{Bson, Document};

use super::{
    Need, Scan,
    access::{Access, MAX_MERGED_SCANS, View},
};
use crate::{
    error::Result,
    finding::{Finding, Severity, finding},
    index::{Collation, Index, projected, same_collation},
    query::{Conjunction, Leaf, Sort, Test},
    value,
};

/// The plans that MongoDB 8.0 would choose among. Which one wins depends on the data.
///
/// ```
/// use keywise::{Index, bson::doc};
/// let indexes = [Index::try_from(doc! { "a": 1 })?];
/// let prediction = keywise::predict(&indexes, &doc! { "a": 1 }).plan()?;
/// assert_eq!(prediction.to_string(), "Bounded scan of a_1.");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// How the query finds its documents.
    pub scan: Scan,
    /// The names of the indexes that it can use.
    pub indexes: Vec<String>,
    /// Whether some plan reads only a part of its index, and does not walk all of it.
    pub bounded: bool,
    /// Whether every plan sorts in memory.
    pub blocking_sort: bool,
    /// Whether some plan answers from an index alone.
    pub covered: bool,
    /// What is wrong, and why each other index is of no use.
    pub findings: Vec<Finding>,
}

impl Prediction {
    const NOTHING: Prediction = Prediction {
        scan: Scan::Unknown,
        indexes: Vec::new(),
        bounded: false,
        blocking_sort: false,
        covered: false,
        findings: Vec::new(),
    };

    pub(crate) fn unknown(what: &str) -> Prediction {
        let finding =
            finding!(Info, NotModelled, "keywise does not model how the server plans {what}");
        Prediction {
            findings: vec![finding.with_hint("ask the server, with explain")],
            ..Prediction::NOTHING
        }
    }
}

/// The options of [`predict`].
///
/// ```
/// let filter = keywise::bson::doc! { "_id": 1 };
/// let options: keywise::Predict = keywise::predict(&[], &filter);
/// assert!(options.plan()?.bounded);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Predict<'a> {
    indexes: &'a [Index],
    filter: &'a Document,
    sort: &'a Sort,
    projection: Option<&'a Document>,
    collation: Option<&'a Document>,
    array_paths: &'a [String],
}

static UNSORTED: Sort = Sort(Vec::new());

/// Predicts the plans for a filter on a collection with these indexes, and the one on `_id`.
///
/// ```
/// use keywise::{Index, Sort, bson::doc};
/// let indexes = [Index::try_from(doc! { "status": 1, "placed": -1 })?];
/// let (filter, sort) = (doc! { "status": "open" }, Sort::ascending("placed")?);
/// assert!(!keywise::predict(&indexes, &filter).sort(&sort).plan()?.blocking_sort);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn predict<'a>(indexes: &'a [Index], filter: &'a Document) -> Predict<'a> {
    Predict {
        indexes,
        filter,
        sort: &UNSORTED,
        projection: None,
        collation: None,
        array_paths: &[],
    }
}

/// One way to run the query.
#[derive(Clone, Default)]
struct Plan {
    /// Positions in the list of views.
    views: Vec<usize>,
    sorts: bool,
    merged_scans: Option<usize>,
    covers: bool,
    is_bounded: bool,
    is_empty: bool,
}

impl Plan {
    fn avoids_sort(&self) -> bool {
        self.sorts || self.merged_scans.is_some_and(|scans| scans <= MAX_MERGED_SCANS)
    }
}

impl<'a> Predict<'a> {
    /// The query's sort.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?];
    /// let sort = keywise::Sort::ascending("b")?;
    /// assert!(keywise::predict(&indexes, &doc! { "a": 1 }).sort(&sort).plan()?.blocking_sort);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn sort(self, sort: &'a Sort) -> Predict<'a> {
        Predict { sort, ..self }
    }

    /// The query's projection.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?];
    /// let only_a = doc! { "a": 1, "_id": 0 };
    /// assert!(keywise::predict(&indexes, &doc! { "a": 1 }).projection(&only_a).plan()?.covered);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn projection(self, projection: &'a Document) -> Predict<'a> {
        Predict { projection: Some(projection), ..self }
    }

    /// The query's collation. The default is that of the index on `_id`.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?];
    /// let (filter, french) = (doc! { "a": "é" }, doc! { "locale": "fr" });
    /// assert!(keywise::predict(&indexes, &filter).collation(&french).plan()?.indexes.is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collation(self, collation: &'a Document) -> Predict<'a> {
        Predict { collation: Some(collation).filter(|it| !it.is_empty()), ..self }
    }

    /// The paths that hold arrays, which make an index multikey.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?];
    /// let (filter, only_a) = (doc! { "a": 1 }, doc! { "a": 1, "_id": 0 });
    /// let query = keywise::predict(&indexes, &filter).projection(&only_a);
    /// assert!(!query.array_paths(&["a".into()]).plan()?.covered);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn array_paths(self, array_paths: &'a [String]) -> Predict<'a> {
        Predict { array_paths, ..self }
    }

    /// The prediction.
    ///
    /// Fails with [`Code::BadFilter`](crate::Code::BadFilter) on a malformed filter.
    ///
    /// ```
    /// let filter = keywise::bson::doc! { "$or": [] };
    /// let error = keywise::predict(&[], &filter).plan().unwrap_err();
    /// assert_eq!(error.code(), keywise::Code::BadFilter);
    /// ```
    pub fn plan(self) -> Result<Prediction> {
        value::check_depth(self.filter)?;
        self.projection.map_or(Ok(()), value::check_depth)?;
        let filter = Conjunction::of(self.filter)?;
        if let Some(operator) = filter.unmodelled {
            return Ok(Prediction::unknown(operator));
        }
        let mut prediction = Prediction { scan: Scan::None, bounded: true, ..Prediction::NOTHING };
        let stated = self.indexes.iter().find(|index| index.is_id());
        let collation =
            self.collation.or(stated.and_then(Index::collation)).and_then(Collation::unless_simple);
        let leaves = filter.all_leaves();
        let implied = (stated.is_none()
            && (self.sort.has("_id") || leaves.iter().any(|it| it.path == "_id")))
        .then(Index::id);
        let mut views = Vec::new();
        for index in self.indexes.iter().chain(&implied).filter(|index| index.is_usable()) {
            let view = |wild| View {
                index,
                wild,
                same_collation: same_collation(index.collation(), collation),
                array_paths: self.array_paths,
            };
            if index.is_plain() {
                views.push(view(None));
            } else if index.is_wildcard() {
                let mut paths: Vec<&str> = leaves
                    .iter()
                    .map(|it| &*it.path)
                    .filter(|it| wildcard_holds(index, it))
                    .collect();
                paths.sort_unstable();
                paths.dedup();
                views.extend(paths.into_iter().map(Some).chain([None]).map(view));
            }
        }
        let partials =
            views.iter().map(|view| view.index.partial().map(Conjunction::of).transpose());
        let planner = Planner {
            views: &views,
            partials: partials.collect::<Result<_>>()?,
            sort: self.sort,
            projected: self.projected(),
        };
        let plans = planner.plans(&filter);
        if filter.is_impossible || (!plans.is_empty() && plans.iter().all(|plan| plan.is_empty)) {
            return Ok(prediction);
        }
        for (at, view) in views.iter().enumerate() {
            if plans.iter().any(|plan| plan.views.contains(&at))
                && !prediction.indexes.contains(&view.index.name)
            {
                prediction.indexes.push(view.index.name.clone());
            }
        }
        prediction.scan = if plans.is_empty() { Scan::Collection } else { Scan::Index };
        prediction.bounded = plans.iter().any(|plan| plan.is_bounded);
        prediction.blocking_sort = !self.sort.0.is_empty() && !plans.iter().any(Plan::avoids_sort);
        prediction.covered = plans.iter().any(|plan| plan.covers);
        prediction.findings = self.faults(&filter, &prediction);
        for index in
            self.indexes.iter().filter(|it| !it.is_id() && !prediction.indexes.contains(&it.name))
        {
            let reason = planner.objection(index, &filter, &leaves);
            let message = [&index.name, " is of no use: ", &reason].concat();
            prediction.findings.push(
                Finding::new(Severity::Info, crate::code::Code::IndexUnusable, message)
                    .on_index(&index.name),
            );
        }
        Ok(prediction)
    }

    /// The paths that a covered plan must supply, if the projection could be covered at all.
    fn projected(&self) -> Option<Vec<String>> {
        let projection = self.projection?;
        let is_plain = |it: &Bson| {
            value::is_flag(it)
                || it.as_document().is_some_and(|it| {
                    it.iter().all(|(name, it)| !name.starts_with('$') && value::is_flag(it))
                })
        };
        let stated = projected(projection, "");
        let id =
            (!stated.iter().any(|(path, _)| value::within(path, "_id"))).then(|| "_id".to_owned());
        let wanted: Vec<String> = stated.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        (!wanted.is_empty() && projection.values().all(is_plain))
            .then(|| wanted.into_iter().chain(id).collect())
    }

    fn faults(&self, filter: &Conjunction, prediction: &Prediction) -> Vec<Finding> {
        let mut faults = Vec::new();
        match prediction.scan {
            Scan::Collection => faults.push(finding!(
                Warning,
                CollectionScan,
                "the query reads the whole collection"
            )),
            _ if !prediction.bounded => {
                faults.push(
                    finding!(Warning, IndexWalk, "the query walks a whole index, with no bounds")
                        .on_index(&prediction.indexes[0]),
                );
            }
            _ => {}
        }
        if filter.is_empty() {
            faults.iter_mut().for_each(|it| it.severity = Severity::Info);
        }
        if prediction.blocking_sort {
            faults.push(finding!(
                Warning,
                BlockingSort,
                "the query sorts in memory before it returns anything"
            ));
        }
        if let Some(fault) = faults.iter_mut().find(|it| it.severity == Severity::Warning) {
            fault.hint = Need::remedy(filter, self.sort, self.indexes, self.array_paths);
        }
        faults
    }
}

fn wildcard_holds(index: &Index, path: &str) -> bool {
    let root = index
        .paths()
        .find_map(|it| it.strip_suffix("$**"))
        .unwrap_or_default()
        .trim_end_matches('.');
    if !root.is_empty() {
        return value::within(path, root);
    }
    let stated =
        index.options.wildcard_projection.as_ref().map(|it| projected(it, "")).unwrap_or_default();
    let excludes = !stated.iter().any(|(name, is_in)| *is_in && name != "_id")
        && stated != [("_id".into(), true)];
    stated
        .iter()
        .find(|(name, _)| value::within(path, name))
        .map_or(excludes && !value::within(path, "_id"), |it| it.1)
}

struct Planner<'a> {
    views: &'a [View<'a>],
    partials: Vec<Option<Conjunction<'a>>>,
    sort: &'a Sort,
    projected: Option<Vec<String>>,
}

impl<'a> Planner<'a> {
    fn plans(&self, filter: &'a Conjunction<'a>) -> Vec<Plan> {
        let mut plans = self.bounded(filter, &[]);
        // An equality on a unique field has at most one match, and the server looks no further.
        let finds_one = |plan: &Plan| {
            let view = &self.views[plan.views[0]];
            let is_point = |it: &Leaf| {
                it.path == view.path(0)
                    && !it.negated
                    && matches!(&it.test, Test::In(one) if one.len() == 1)
                    && view.objection(0, it).is_none()
            };
            (view.index.options.unique || view.index.is_id())
                && view.index.fields.len() == 1
                && plan.views.len() == 1
                && filter.leaves.iter().any(is_point)
        };
        if let Some(at) = plans.iter().position(finds_one) {
            let view = &self.views[plans[at].views[0]];
            let is_alone =
                filter.leaves.len() == 1 && filter.ors.is_empty() && filter.opaque.is_empty();
            let may_be_covered = plans.iter().any(|it| it.covers);
            if view.index.is_id() && is_alone && view.same_collation {
                return vec![Plan { sorts: true, covers: false, ..plans.swap_remove(at) }];
            } else if is_alone || !may_be_covered {
                plans = vec![plans.swap_remove(at)];
            }
        }
        // A rooted `$or` is planned a branch at a time, and the whole is not planned again.
        let is_planned_apart = filter.leaves.is_empty()
            && filter.opaque.is_empty()
            && filter.ors.len() == 1
            && !plans.is_empty();
        if !self.sort.0.is_empty() && !is_planned_apart && !plans.iter().any(Plan::avoids_sort) {
            for (at, view) in self.views.iter().enumerate() {
                let is_whole =
                    view.index.is_plain() && !view.index.options.sparse && view.same_collation;
                if is_whole && self.allows(at, filter, &[]) && view.whole().sorts(self.sort) {
                    plans.push(self.plan(at, &view.whole(), filter.is_empty()));
                }
            }
        }
        plans
    }

    fn allows(&self, at: usize, filter: &Conjunction, outer: &[&Leaf]) -> bool {
        self.partials[at]
            .as_ref()
            .is_none_or(|it| filter.implies(outer, it, self.views[at].same_collation))
    }

    fn plan(&self, at: usize, access: &Access, is_settled: bool) -> Plan {
        let mut plan = Plan {
            views: vec![at],
            sorts: access.sorts(self.sort),
            merged_scans: access.merged_scans(self.sort),
            covers: false,
            is_bounded: access.is_bounded,
            is_empty: access.is_empty(),
        };
        plan.covers = is_settled
            && self.projected.as_ref().is_some_and(|paths| paths.iter().all(|it| access.holds(it)))
            && (plan.avoids_sort() || self.sort.paths().all(|it| access.holds(it)));
        plan
    }

    /// The plans that a condition drives. The conditions `outer` an `$or` hold in each branch too.
    fn bounded(&self, filter: &'a Conjunction<'a>, outer: &[&'a Leaf<'a>]) -> Vec<Plan> {
        let leaves: Vec<&Leaf> = filter.leaves.iter().chain(outer.iter().copied()).collect();
        let mut plans = Vec::new();
        for (at, view) in self.views.iter().enumerate() {
            let helps = |leaf: &Leaf| {
                (0..view.index.fields.len())
                    .any(|it| view.path(it) == leaf.path && view.objection(it, leaf).is_none())
            };
            let Some(access) = view.access(&leaves) else { continue };
            if (outer.is_empty() || filter.leaves.iter().any(helps))
                && self.allows(at, filter, outer)
            {
                // A test that is the partial filter itself holds for every key.
                let is_given = |leaf: &&Leaf| {
                    outer.is_empty()
                        && !helps(leaf)
                        && self.partials[at]
                            .iter()
                            .flat_map(|it| &it.leaves)
                            .any(|it| it.path == leaf.path && it.is_like(leaf))
                };
                let settled = access.settled + leaves.iter().copied().filter(is_given).count();
                plans.push(self.plan(
                    at,
                    &access,
                    settled == leaves.len() && filter.ors.is_empty() && filter.opaque.is_empty(),
                ));
            }
        }
        for or in &filter.ors {
            let branches = or
                .iter()
                .map(|branch| Some(self.bounded(branch, &leaves)).filter(|it| !it.is_empty()));
            let Some(branches) = branches.collect::<Option<Vec<_>>>() else { continue };
            let each =
                |test: fn(&Plan) -> bool| branches.iter().all(|plans| plans.iter().any(test));
            let scans = |plans: &Vec<Plan>| plans.iter().filter_map(|it| it.merged_scans).min();
            let mut views: Vec<usize> =
                branches.iter().flatten().flat_map(|it| it.views.iter().copied()).collect();
            views.sort_unstable();
            views.dedup();
            plans.push(Plan {
                views,
                sorts: each(|it| it.sorts),
                merged_scans: branches
                    .iter()
                    .try_fold(0usize, |sum, it| Some(sum.saturating_add(scans(it)?))),
                covers: each(|it| it.covers) && filter.ors.len() == 1 && filter.opaque.is_empty(),
                is_bounded: each(|it| it.is_bounded),
                is_empty: each(|it| it.is_empty),
            });
        }
        plans
    }

    fn objection(
        &self,
        index: &Index,
        filter: &Conjunction,
        leaves: &[&Leaf],
    ) -> std::borrow::Cow<'static, str> {
        let Some(at) = self.views.iter().position(|view| std::ptr::eq(view.index, index)) else {
            return if index.options.hidden {
                "it is hidden"
            } else if index.is_building {
                "it is still being built"
            } else {
                "it serves only text or geo queries"
            }
            .into();
        };
        let (view, first) = (&self.views[at], self.views[at].path(0));
        let mut on_first = leaves.iter().filter(|leaf| leaf.path == first).peekable();
        let gives_sort = !self.sort.0.is_empty() && self.sort.0[0].0 == first;
        match () {
            () if on_first.peek().is_none() && !gives_sort => {
                ["the query does not test or sort by its first field, ", first].concat().into()
            }
            () if !self.allows(at, filter, &[]) => {
                "the filter does not imply its partial filter".into()
            }
            () if on_first.peek().is_none() && index.options.sparse => {
                "a sparse index cannot serve a sort alone".into()
            }
            () if on_first.peek().is_none() && !view.same_collation => {
                "its collation is not the query's".into()
            }
            () if on_first.peek().is_none() => {
                "it does not give the whole sort, or a bounded plan is preferred".into()
            }
            () => match on_first.map(|leaf| view.objection(0, leaf)).min().flatten() {
                Some(reason) => reason.into(),
                None if filter.leaves.iter().any(|leaf| leaf.path == first) => {
                    "a unique index finds the one match".into()
                }
                None => "another branch of the $or has no index".into(),
            },
        }
    }
}
