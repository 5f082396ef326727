//! What a log alone shows of a collection: its size, its indexes, and what its conditions let through.

use bson::{Bson, Document};

use super::{Facts, demand::Demand, join::documents_per_scan};
use crate::{
    index::Index,
    plan::{Guesses, Observation, Trust},
    query::{Conjunction, Leaf, Test},
    value,
    workload::{Run, Shape, scanned_patterns},
};

/// The size of a collection of which the log shows no read at all, as a mongos's does not.
const UNKNOWN_DOCUMENTS: f64 = 10_000.0;
/// A collection that was only read through indexes is taken to be this many times its longest read.
const UNSEEN_FACTOR: f64 = 10.0;
/// A count of none says that the truth lies below one.
const LEAST_COUNT: f64 = 0.5;
/// The logged values of fewer runs than this say nothing of how many values a field has.
const RUNS_FOR_A_HINT: usize = 8;
/// A value that every run asks for is taken to be a state or a kind, of which there are few.
const SHARE_OF_A_CONSTANT: f64 = 0.2;

impl Run {
    pub(super) fn scanned_collection(&self) -> bool {
        self.plan == "COLLSCAN" && !self.query.is_joined
    }

    /// The indexes that its logged plan used. It is a run of `shape`.
    pub(super) fn used_indexes(&self, shape: &Shape) -> Vec<Index> {
        let plan = if self.query.is_joined { "" } else { &self.plan };
        let index = |pattern| Index::of_pattern(with_wildcard(pattern, shape).into()).ok();
        scanned_patterns(plan).into_iter().filter_map(index).collect()
    }

    /// Whether its counts have a join's reads in them too.
    pub(super) fn has_join(&self) -> bool {
        let joins = |stage: &Document| {
            ["$lookup", "$graphLookup", "$unionWith", "$facet"]
                .iter()
                .any(|name| stage.contains_key(name))
        };
        value::documents_at(&self.command, "pipeline").any(joins)
    }

    /// Whether it found all that it wanted, and so may have stopped early.
    pub(super) fn is_cut_short(&self) -> bool {
        self.left_cursor_open || self.query.limit.is_some_and(|limit| self.returned >= limit)
    }
}

/// A plan shows a wildcard as `$_path`, and then the one path that it was read for. The index holds
/// at least that path, or all those of its kind if its key is data.
fn with_wildcard(fields: Document, shape: &Shape) -> Document {
    let (mut pattern, mut is_wild) = (Document::new(), false);
    for (path, kind) in fields {
        if path == "$_path" {
            is_wild = true;
        } else if std::mem::take(&mut is_wild) {
            pattern.insert(format!("{}.$**", shape.data_root_of(&path).unwrap_or(&path)), kind);
        } else {
            pattern.insert(path, kind);
        }
    }
    pattern
}

/// The most documents that one scan of the collection read, with no join in its count.
pub(super) fn longest_scan(demands: &[Demand]) -> Option<f64> {
    let runs = demands.iter().flat_map(|demand| &demand.runs);
    let scans = runs.filter(|run| run.scanned_collection() && !run.has_join());
    scans.map(|run| run.documents as f64).reduce(f64::max).filter(|longest| *longest > 0.0)
}

/// The collection's size, from the surest sign of it that the log has.
fn documents(demands: &[Demand]) -> f64 {
    let runs = demands.iter().flat_map(|demand| &demand.runs).filter(|run| run.is_measured);
    let (joining, plain): (Vec<&Run>, Vec<&Run>) = runs.partition(|run| run.has_join());
    let longest_read =
        plain.iter().map(|run| run.documents.max(run.keys) as f64).fold(0.0, f64::max);
    let has_whole_scan = plain.iter().any(|run| {
        run.scanned_collection() && (!run.is_cut_short() || !run.query.sort.0.is_empty())
    });
    if has_whole_scan {
        return longest_scan(demands).unwrap_or(1.0);
    }
    let in_joins = joining.into_iter().filter_map(documents_per_scan);
    match longest_scan(demands).into_iter().chain(in_joins).reduce(f64::max) {
        Some(scanned) => scanned.max(longest_read),
        None => UNKNOWN_DOCUMENTS.max(longest_read * UNSEEN_FACTOR),
    }
}

/// The guesses know each demand by its position.
pub(super) fn guesses(demands: &[Demand], facts: &Facts) -> Guesses {
    let documents = documents(demands);
    let filters: Vec<Conjunction> =
        demands.iter().map(|demand| Conjunction::of(demand.filter()).unwrap_or_default()).collect();
    let mut observations = Vec::new();
    for (query, (demand, filter)) in demands.iter().zip(&filters).enumerate() {
        let observer = Observer { query, demand, filter, documents };
        observations.extend(observer.hints());
        if demand.is_joined() {
            continue;
        }
        if facts.time_series.is_some() {
            observations.extend(observer.of_buckets());
        } else {
            observations.extend(observer.of_bounds());
            observations.extend(observer.of_matches());
        }
    }
    Guesses::fit(documents, &observations)
}

struct Observer<'a> {
    query: usize,
    demand: &'a Demand<'a>,
    filter: &'a Conjunction<'a>,
    documents: f64,
}

fn mean(counts: impl Iterator<Item = f64>) -> Option<f64> {
    let counts: Vec<f64> = counts.collect();
    (!counts.is_empty())
        .then(|| (counts.iter().sum::<f64>() / counts.len() as f64).max(LEAST_COUNT))
}

impl<'a> Observer<'a> {
    fn runs(&self) -> impl Iterator<Item = &'a Run> + Clone {
        self.demand.runs.iter().filter(|run| run.is_measured && !run.has_join())
    }

    fn observation(&self, leaves: Vec<&'a Leaf<'a>>, share: f64, trust: Trust) -> Observation<'a> {
        Observation { query: self.query, leaves, ors: &[], share, trust }
    }

    /// That the whole filter passes this share. Under a lone `$or`, each branch passes its part.
    fn of_filter(&self, share: f64, trust: Trust) -> Vec<Observation<'a>> {
        if let [branches] = &self.filter.ors[..]
            && self.filter.is_one_or()
        {
            let each = share / branches.len() as f64;
            return branches
                .iter()
                .map(|branch| self.observation(branch.leaves.iter().collect(), each, trust))
                .collect();
        }
        let leaves = self.filter.leaves.iter().collect();
        vec![Observation { ors: &self.filter.ors, ..self.observation(leaves, share, trust) }]
    }

    /// Users ask most for the values that most documents have, so two runs name the same value
    /// about as often as two documents hold it.
    fn hints(&self) -> Vec<Observation<'a>> {
        let mut hints = Vec::new();
        let runs = &self.demand.runs;
        if runs.len() < RUNS_FOR_A_HINT || self.demand.is_joined() {
            return hints;
        }
        for leaf in self
            .filter
            .leaves
            .iter()
            .filter(|leaf| !leaf.negated && matches!(leaf.test, Test::In(_)))
        {
            let mut asked: Vec<&Bson> = runs
                .iter()
                .filter_map(|run| crate::query::pinned(&run.query.filter, &leaf.path))
                .collect();
            if asked.len() < runs.len()
                || asked.iter().any(|asked| matches!(asked, Bson::Boolean(_) | Bson::Null))
            {
                continue;
            }
            asked.sort_by(|a, b| value::compare(a, b));
            let pairs = |count: usize| (count * (count - 1)) as f64;
            let equal: f64 =
                asked.chunk_by(|a, b| value::equal(a, b)).map(|same| pairs(same.len())).sum();
            let share = (equal.max(LEAST_COUNT) / pairs(asked.len())).min(SHARE_OF_A_CONSTANT);
            hints.push(self.observation(vec![leaf], share, Trust::Hint));
        }
        hints
    }

    /// What the filter matches, from what its runs returned.
    fn of_matches(&self) -> Vec<Observation<'a>> {
        let runs = self.runs().filter(|run| !run.query.reduces);
        let Some(returned) = mean(runs.clone().map(|run| run.returned as f64)) else {
            return Vec::new();
        };
        let cut = runs.clone().filter(|run| run.is_cut_short()).count();
        if cut * 2 <= runs.clone().count() {
            return self.of_filter(returned / self.documents, Trust::Exact);
        }
        // A scan with no sort stops at its limit, and so shows how thick its matches lie.
        let in_order = runs.filter(|run| run.scanned_collection() && run.query.sort.0.is_empty());
        match mean(in_order.map(|run| run.documents as f64)) {
            Some(read) => self.of_filter(returned / read, Trust::Exact),
            // The matches lie between the limit and the whole collection, and too few is the worse guess.
            None => self.of_filter((returned / self.documents).sqrt(), Trust::AtLeast),
        }
    }

    /// What the conditions on the fields of the logged index let through, and what the others then do.
    fn of_bounds(&self) -> Vec<Observation<'a>> {
        let Some(first) = self.runs().next() else { return Vec::new() };
        let [index] = &first.used_indexes(self.demand.shape)[..] else { return Vec::new() };
        let runs = self.runs().filter(|run| run.plan == first.plan);
        let is_bound =
            |leaf: &&Leaf| !leaf.is_open() && index.paths().any(|path| path == leaf.path);
        let (bounds, others): (Vec<&Leaf>, Vec<&Leaf>) =
            self.filter.leaves.iter().partition(is_bound);
        let passed = |run: &Run| if run.documents > 0 { run.documents } else { run.keys } as f64;
        let Some(read) = mean(runs.clone().map(passed)) else { return Vec::new() };
        let stops_early = !self.demand.shape.sorts_in_memory && runs.clone().any(Run::is_cut_short);
        let trust = if stops_early { Trust::AtLeast } else { Trust::Exact };
        let mut observations = vec![self.observation(bounds, read / self.documents, trust)];
        if stops_early && !first.query.reduces {
            let returned = mean(runs.map(|run| run.returned as f64)).unwrap_or(read);
            observations.push(Observation {
                ors: &self.filter.ors,
                ..self.observation(others, returned / read, Trust::Exact)
            });
        }
        observations
    }

    /// A time series counts the buckets that it reads and the rows that it returns. No more buckets
    /// than rows can have matched.
    fn of_buckets(&self) -> Vec<Observation<'a>> {
        let whole = self.runs().filter(|run| !run.query.reduces && !run.is_cut_short());
        match mean(whole.map(|run| run.returned as f64)) {
            Some(rows) => self.of_filter(rows / self.documents, Trust::AtMost),
            None => Vec::new(),
        }
    }
}
