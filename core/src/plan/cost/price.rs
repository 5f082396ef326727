//! What one plan reads, and where it can stop.

use std::{cell::OnceCell, rc::Rc};

use super::{
    Cost, Estimator,
    column::Column,
    conditions::Role,
    pace::{Pace, Place},
    rows::RowSet,
    selection::Selection,
};
use crate::{
    plan::{Confidence, Question, candidate::Candidate, scan::IndexScan},
    query::{Leaf, Test},
    value,
};

/// A scan lands on a key outside its bounds as it enters a group of keys, as it leaves one, or both.
const STRAY_KEYS_PER_GROUP: f64 = 1.5;
/// A geo index reads whole cells, which reach beyond the shape.
const GEO_OVERSHOOT: f64 = 1.5;
/// With no sample, a plan that fetches 100 times its matches is priced as if that were 400.
const DOUBT: f64 = 0.3;
/// With no sample, an array is taken to hold this many elements.
pub(super) const GUESSED_ELEMENTS: f64 = 3.0;
/// With this many sampled rows behind it, a count is within a fifth two times in three.
const CONFIDENT_HITS: usize = 25;
/// A [`Place`] has room for the ranks of three fields, and for the row's own position.
const FIELDS_IN_A_PLACE: usize = 3;

/// A plan, with what it would read if it ran to its end.
pub(super) struct Priced<'p, 'sample> {
    estimator: &'p Estimator<'sample>,
    question: &'p Question<'p>,
    plan: &'p Candidate<'p>,
    keys: f64,
    /// Those fetched to be tested.
    documents: f64,
    /// Whether it fetches each match only once that is known to be returned.
    fetches_late: bool,
    scanned: Selection,
    matched: &'p Selection,
    matches: f64,
    pace: OnceCell<Pace>,
}

/// What one scan reads.
struct Reading {
    within: Selection,
    keys: f64,
    /// The conditions on the documents whose keys it passes on.
    passed: Vec<Rc<Selection>>,
}

impl<'p, 'sample> Priced<'p, 'sample> {
    pub(super) fn of(
        estimator: &'p Estimator<'sample>,
        question: &'p Question<'p>,
        plan: &'p Candidate<'p>,
        matched: &'p Selection,
    ) -> Priced<'p, 'sample> {
        let mut priced = Priced {
            estimator,
            question,
            plan,
            keys: 0.0,
            documents: estimator.total(),
            fetches_late: false,
            scanned: estimator.everything(),
            matched,
            matches: matched.count,
            pace: OnceCell::new(),
        };
        if !plan.legs.is_empty() {
            priced.read_legs();
            if estimator.table.guesses().is_some() && !plan.is_settled() {
                priced.allow_for_doubt();
            }
        }
        priced
    }

    fn read_legs(&mut self) {
        let (estimator, plan) = (self.estimator, self.plan);
        let (mut scanned, mut found) = (Vec::new(), Vec::new());
        self.documents = 0.0;
        for leg in &plan.legs {
            let Reading { within, keys, mut passed } = estimator.reading(&leg.scan);
            self.keys += keys;
            scanned.push(within);
            if let Some(branch) = leg.tests {
                self.documents += estimator.all(&passed).count;
                passed.extend(estimator.parts_of(branch));
            }
            found.push(estimator.all(&passed));
        }
        self.scanned = estimator.any(scanned);
        let mut found = estimator.any(found).count;
        if plan.only_scan().is_some_and(IndexScan::finds_one) {
            self.keys = self.keys.min(1.0);
            found = found.min(1.0);
        }
        if let (Some(at), Some(scan)) = (plan.hops_at, plan.only_scan()) {
            found = self.keys.min(estimator.hops(scan, at, &self.scanned));
            self.keys = self.keys_when_hopping(scan, at, found);
            self.matches = found;
        }
        self.matches = self.matches.min(found);
        if plan.is_settled() {
            self.matches = found;
            self.fetches_late = !plan.is_covered(self.question);
        } else if plan.tests_documents() || plan.legs.iter().any(|leg| leg.tests.is_none()) {
            self.documents += found;
        }
        if plan.scans().flat_map(IndexScan::leaves).any(|leaf| matches!(leaf.test, Test::Geo(_))) {
            self.keys *= GEO_OVERSHOOT;
            self.documents *= GEO_OVERSHOOT;
        }
    }

    /// The keys that it reads to find this many values of the field at `at`.
    ///
    /// A hop skips only keys that share a value that has been found. Where a bounded field follows
    /// an open one, it still lands on those outside the bounds on its way to each next value.
    fn keys_when_hopping(&self, scan: &IndexScan, at: usize, values: f64) -> f64 {
        let last_bounded = scan.fields.iter().rposition(|field| !field.leaves.is_empty());
        let Some(last_bounded) = last_bounded.filter(|last| *last > scan.point_prefix()) else {
            return values;
        };
        let strays = (self.keys - self.scanned.count).max(0.0);
        let share_met = if last_bounded > at { values / self.scanned.count.max(1.0) } else { 1.0 };
        self.keys.min(values + strays * share_met)
    }

    /// A log shows what conditions pass together, and not which of them does the work. It may well
    /// be one that this plan leaves to the documents, so what those add is taken to be larger.
    fn allow_for_doubt(&mut self) {
        let fetched = self.documents.max(1.0);
        let doubt = (fetched / self.matches.max(1.0))
            .powf(DOUBT)
            .min(self.estimator.total() / fetched)
            .max(1.0);
        self.keys *= doubt;
        self.documents *= doubt;
    }

    pub(super) fn matches(&self) -> f64 {
        self.matches
    }

    /// The share of its reads that it takes to find this many matches.
    fn share_read(&self, needed: f64) -> f64 {
        if needed >= self.matches || self.plan.sorts_in_memory(self.question) {
            return 1.0;
        }
        if self.plan.is_settled() && self.matches >= self.scanned.count
            || self.plan.hops_at.is_some()
        {
            return needed / self.matches;
        }
        if self.scanned.rows.len() == 0 && !self.estimator.is_whole() {
            return needed / self.matches;
        }
        let asked =
            (self.order(), self.matched.rows.print(), needed.to_bits(), self.matches.to_bits());
        self.estimator.once(&self.scanned.rows, asked, || {
            let pace = self.pace.get_or_init(|| self.pace());
            if self.estimator.is_whole() && self.matched.guessed_share == 1.0 {
                pace.exact_share_read(needed)
            } else {
                pace.share_read(needed / self.matches)
            }
        })
    }

    /// The keys that it reads to find this many matches.
    pub(super) fn keys_for(&self, needed: f64) -> f64 {
        // A merge reads one key of each scan before it can return any.
        let merged =
            self.plan.merged_scans(self.question).filter(|_| !self.question.sort.0.is_empty());
        let ahead = merged.unwrap_or(1).saturating_sub(1) as f64;
        self.keys.min(self.keys * self.share_read(needed) + ahead)
    }

    pub(super) fn cost(&self) -> Cost {
        let Priced { question, plan, .. } = *self;
        let needed = question.rows_needed();
        let found = self.matches.min(needed);
        let returned = (found - question.skip as f64).max(0.0);
        let sorts = plan.sorts_in_memory(question);
        let mut documents = self.documents * self.share_read(needed);
        if self.fetches_late {
            let fetches_to_sort = sorts && !plan.holds_sort(question);
            documents += if fetches_to_sort { self.matches } else { returned };
        }
        // A clustered collection is its own index on `_id`.
        let is_clustered = plan.only_scan().is_some_and(|scan| scan.view.index.options.clustered);
        let keys = self.keys_for(needed);
        Cost {
            keys: if is_clustered { 0.0 } else { keys },
            documents: if is_clustered { keys } else { documents },
            sorted: if sorts { self.matches } else { 0.0 },
            found,
            returned,
            confidence: self.confidence(needed),
        }
    }

    fn confidence(&self, needed: f64) -> Confidence {
        let stops_early = needed < self.matches && !self.plan.sorts_in_memory(self.question);
        let basis = if stops_early { self.matched } else { &self.scanned };
        let lacks_a_key = |scan: &IndexScan| {
            !scan.view.index.paths().all(|path| self.estimator.table.knows(path))
        };
        let counts_keys = |scan: &IndexScan| scan.view.is_sparse() || self.plan.hops_at.is_some();
        let is_guess = self.estimator.is_guess(self.matched)
            || self.estimator.is_guess(&self.scanned)
            || self.plan.scans().any(|scan| {
                counts_keys(scan) && !scan.view.index.is_wildcard() && lacks_a_key(scan)
            });
        if self.plan.only_scan().is_some_and(IndexScan::finds_one) {
            Confidence::High
        } else if is_guess || self.estimator.is_approximate {
            Confidence::Low
        } else if self.estimator.is_whole() || basis.rows.len() >= CONFIDENT_HITS {
            Confidence::High
        } else {
            Confidence::Medium
        }
    }

    /// The fields by which it meets its rows. A collection is taken to lie in the order of `_id`.
    fn order(&self) -> Vec<(&str, i32)> {
        if !self.question.sort.0.is_empty() {
            return self
                .question
                .sort
                .0
                .iter()
                .map(|(path, direction)| (path.as_str(), *direction))
                .collect();
        }
        let Some(scan) = self.plan.only_scan() else {
            return if self.plan.legs.is_empty() { vec![("_id", 1)] } else { Vec::new() };
        };
        let varying = (0..scan.fields.len()).filter(|at| scan.points(*at) != Some(1));
        let fields =
            varying.map_while(|at| Some((scan.view.path(at), scan.view.kind(at).direction()?)));
        // Equal keys lie in the order of their documents.
        fields.chain([("_id", 1)]).collect()
    }

    fn pace(&self) -> Pace {
        let is_near = self.plan.scans().flat_map(IndexScan::leaves).any(Leaf::needs_its_index);
        let order = self.order();
        if is_near
            || order.is_empty()
            || !order.iter().all(|(path, _)| self.estimator.table.knows(path))
        {
            return Pace::default();
        }
        let fields = order.iter().take(FIELDS_IN_A_PLACE);
        let columns: Vec<(Rc<Column>, i32)> =
            fields.map(|(path, direction)| (self.estimator.column(path), *direction)).collect();
        let place_of = |row: usize| {
            let mut place: Place = 0;
            for (column, direction) in &columns {
                let rank = column.first_rank(row);
                place = place << u32::BITS | Place::from(if *direction < 0 { !rank } else { rank });
            }
            place << u32::BITS | row as Place
        };
        let matches = self.scanned.rows.and(&self.matched.rows);
        Pace::of(
            self.scanned.rows.iter().map(place_of).collect(),
            matches.iter().map(place_of).collect(),
        )
    }
}

impl Estimator<'_> {
    fn reading(&self, scan: &IndexScan) -> Reading {
        if scan.view.index.options.clustered && scan.combinations() > 1 {
            return self.reading_between_ends(scan);
        }
        let mut parts = self.held_by(scan);
        let point_prefix = scan.point_prefix();
        let mut stretch = None;
        for (at, field) in
            scan.fields.iter().enumerate().filter(|(_, field)| !field.leaves.is_empty())
        {
            if at > point_prefix && stretch.is_none() {
                stretch = Some(self.all(&parts));
            }
            parts.push(self.on_path(&field.leaves, Role::Bounds));
        }
        let within = self.all(&parts);
        // It lands on one key too many at the end of each listed value but the last.
        let seeks = scan.combinations().saturating_sub(1) as f64;
        let mut keys = within.count * within.keys_each.max(self.keys_of_open_arrays(scan, &within));
        keys += seeks.min(keys + 1.0);
        if let Some(stretch) = stretch {
            keys += self.stray_keys(scan, &stretch, &within);
        }
        let is_tried_on_keys = |leaf: &&Leaf| {
            matches!(leaf.test, Test::Regex { .. } | Test::Mod(_))
                && scan.view.array_of(&leaf.path).is_none()
        };
        parts.extend(
            scan.leaves().filter(is_tried_on_keys).map(|leaf| self.on_path(&[leaf], Role::Filter)),
        );
        Reading { within, keys, passed: parts }
    }

    /// How many combinations of values a scan meets in its fields up to the one at `last`.
    fn hops(&self, scan: &IndexScan, last: usize, scanned: &Selection) -> f64 {
        let Some(guesses) = self.table.guesses() else {
            let paths: Vec<&str> = (0..=last).map(|at| scan.view.path(at)).collect();
            return self.distinct(&paths, scanned);
        };
        let values = |at: usize| match scan.points(at) {
            Some(listed) => listed as f64,
            None => 1.0 / guesses.share_of_value(scan.view.path(at)),
        };
        scanned.count.min((0..=last).map(values).product())
    }

    /// A clustered collection is read from the least of the listed ids to the greatest.
    fn reading_between_ends(&self, scan: &IndexScan) -> Reading {
        let listed = || scan.leaves().flat_map(Leaf::operands);
        let ends = listed()
            .min_by(|a, b| value::compare(a, b))
            .zip(listed().max_by(|a, b| value::compare(a, b)));
        let ids = self.column("_id");
        let within = self.selection(RowSet::of(self.size(), |row| {
            let id = ids.value(ids.first_rank(row));
            ends.is_some_and(|(least, greatest)| {
                value::compare(least, id).is_le() && value::compare(id, greatest).is_le()
            })
        }));
        Reading {
            keys: within.count,
            within,
            passed: vec![self.on_path(&scan.fields[0].leaves, Role::Bounds)],
        }
    }

    /// What a partial or sparse index asks of the documents that it holds.
    fn held_by(&self, scan: &IndexScan) -> Vec<Rc<Selection>> {
        let view = scan.view;
        let mut parts = self.table.parts_of_partial(view.index);
        // Bounds on the same path already say as much, and would be counted twice.
        let narrows =
            |path: &String| scan.leaves().any(|leaf| leaf.path == *path && !leaf.is_open());
        parts.retain(|part| !part.path.as_ref().is_some_and(narrows));
        if view.is_sparse()
            && !view.is_special()
            && scan.leaves().all(|leaf| leaf.is_open() || leaf.negated)
        {
            let paths: Vec<&str> = (0..view.field_count()).map(|at| view.path(at)).collect();
            parts.push(Rc::new(self.having_any(&paths)));
        }
        parts
    }

    /// The documents that a sparse index on these paths holds.
    pub(super) fn having_any(&self, paths: &[&str]) -> Selection {
        if let Some(guesses) = self.table.guesses() {
            let shares = paths.iter().map(|path| guesses.share_present(self.query, path));
            return self.guess(shares.fold(0.0, f64::max));
        }
        let none = RowSet::of_positions(self.size(), []);
        self.selection(paths.iter().fold(none, |rows, path| rows.or(&self.column(path).present)))
    }

    /// How many keys a document has for an array that the scan puts no bounds on.
    fn keys_of_open_arrays(&self, scan: &IndexScan, within: &Selection) -> f64 {
        let view = scan.view;
        let is_bounded = |array| scan.leaves().any(|leaf| view.array_of(&leaf.path) == Some(array));
        let mut paths = (0..view.field_count()).map(|at| view.path(at));
        let Some(path) =
            paths.find(|path| view.array_of(path).is_some_and(|array| !is_bounded(array)))
        else {
            return 1.0;
        };
        if self.table.guesses().is_some() {
            return GUESSED_ELEMENTS;
        }
        let column = self.column(path);
        let keys: usize = within.rows.iter().map(|row| column.ranks(row).len()).sum();
        keys as f64 / within.rows.len().max(1) as f64
    }

    /// The keys outside its bounds that a scan lands on, when a bounded field follows a range. It
    /// then seeks once for each group of keys in the `stretch` that the leading fields allow.
    fn stray_keys(&self, scan: &IndexScan, stretch: &Selection, within: &Selection) -> f64 {
        let last = scan.fields.iter().rposition(|field| !field.leaves.is_empty()).unwrap_or(0);
        let paths: Vec<&str> = (0..last).map(|at| scan.view.path(at)).collect();
        let outside = (stretch.count * stretch.keys_each - within.count).max(0.0);
        if outside <= STRAY_KEYS_PER_GROUP {
            return outside;
        }
        outside.min(self.distinct(&paths, stretch) * STRAY_KEYS_PER_GROUP)
    }
}
