//! How many documents meet some conditions, told from the sampled rows that do.
//!
//! Conditions are tried together on whole rows, so fields that go together are counted rightly. Only
//! where too few rows meet them does the estimate fall back on each condition's own share.

use std::rc::Rc;

use super::{Estimator, column::Column, repeats::Repeats, rows::RowSet};

/// One sampled row is no evidence of how many documents are like it: it may be the only one.
const ENOUGH_HITS: usize = 2;
/// With fewer hits than this, what is known of each condition says as much as the hits do.
pub(super) const FEW_HITS: usize = 8;
/// The documents that meet a condition that no row meets, as a share of what one row stands for.
pub(super) const UNSEEN_SHARE: f64 = 0.5;
/// The share that is taken to pass a condition that cannot be tried on the sample.
pub(super) const GUESSED_SHARE: f64 = 1.0 / 3.0;
/// More rows than this tell little more of how often their values repeat.
const MAX_ROWS_GROUPED: usize = 400;

/// The documents that meet some conditions.
#[derive(Clone)]
pub(in crate::plan) struct Selection {
    pub(super) rows: RowSet,
    /// In the whole collection.
    pub count: f64,
    /// How many keys of an index each of them has within the conditions.
    pub keys_each: f64,
    /// The share of `rows` that is taken to pass the conditions that could not be tried.
    pub guessed_share: f64,
    /// The path of its one condition.
    pub path: Option<String>,
    /// How many values that condition lists, if it is an equality.
    pub points: Option<usize>,
}

impl Estimator<'_> {
    pub(super) fn selection(&self, rows: RowSet) -> Selection {
        let count = match rows.len() {
            0 if !self.is_whole() => UNSEEN_SHARE * self.scale,
            hits => hits as f64 * self.scale,
        };
        Selection { rows, count, keys_each: 1.0, guessed_share: 1.0, path: None, points: None }
    }

    pub(super) fn everything(&self) -> Selection {
        Selection { count: self.total(), ..self.selection(self.table.all_rows.clone()) }
    }

    /// This share of the documents, with no telling which.
    pub(super) fn guess(&self, share: f64) -> Selection {
        Selection { count: self.total() * share, guessed_share: share, ..self.everything() }
    }

    /// The documents that are in every one of `parts`.
    pub(super) fn all(&self, parts: &[Rc<Selection>]) -> Selection {
        if let [only] = parts {
            return Selection::clone(only);
        }
        let mut all = self.everything();
        for part in parts {
            all.rows = all.rows.and(&part.rows);
            all.guessed_share *= part.guessed_share;
            all.keys_each = all.keys_each.max(part.keys_each);
        }
        let hits = all.rows.len();
        let estimate = if self.table.guesses().is_some() {
            // A query mostly asks for what exists, however unlikely its values are together.
            (self.total() * all.guessed_share).max(1.0)
        } else if hits >= FEW_HITS || self.is_whole() {
            hits as f64 * self.scale * all.guessed_share
        } else {
            self.few_in_all(parts, hits)
        };
        all.count = parts.iter().map(|part| part.count).fold(estimate, f64::min);
        all
    }

    fn few_in_all(&self, parts: &[Rc<Selection>], hits: usize) -> f64 {
        let (equalities, others): (Vec<_>, Vec<_>) =
            parts.iter().map(Rc::as_ref).partition(|part| part.points.is_some());
        let equal = self.count_of_equalities(&equalities);
        let share: f64 = others.iter().map(|part| part.count / self.total()).product();
        let guessed_share: f64 = parts.iter().map(|part| part.guessed_share).product();
        self.held_near(hits, equal * share / guessed_share) * guessed_share
    }

    /// An estimate, moved to within one row of what the sample shows.
    pub(super) fn held_near(&self, hits: usize, estimate: f64) -> f64 {
        let least = hits.saturating_sub(1) as f64 * self.scale + hits.min(1) as f64;
        estimate.min((hits + 1) as f64 * self.scale).max(least)
    }

    /// Equalities are often on fields that go together, so they are never taken to be independent.
    fn count_of_equalities(&self, equalities: &[&Selection]) -> f64 {
        let least = equalities.iter().map(|part| part.count).fold(self.total(), f64::min);
        if equalities.len() < 2 {
            return least;
        }
        let mut rows = equalities[0].rows.clone();
        for part in &equalities[1..] {
            rows = rows.and(&part.rows);
        }
        if rows.len() >= ENOUGH_HITS {
            return least.min(rows.len() as f64 * self.scale);
        }
        let paths: Vec<&str> = equalities.iter().filter_map(|part| part.path.as_deref()).collect();
        let combinations: f64 =
            equalities.iter().map(|part| part.points.unwrap_or(1) as f64).product();
        least.min(combinations * self.documents_per_rare_value(&paths))
    }

    /// How many documents share a combination of values that the sample met at most once.
    pub(super) fn documents_per_rare_value(&self, paths: &[&str]) -> f64 {
        let key = paths.join("\0");
        if let Some(known) = self.table.rare_values.borrow().get(&key) {
            return *known;
        }
        let columns: Vec<Rc<Column>> = paths.iter().map(|path| self.column(path)).collect();
        let columns: Vec<&Column> = columns.iter().map(Rc::as_ref).collect();
        let all_rows = self.table.all_rows.clone();
        let complete = columns.iter().fold(all_rows, |rows, column| rows.and(&column.present));
        let estimate = Repeats::of(&columns, complete.iter()).documents_per_rare_value(self.scale);
        let estimate = estimate.unwrap_or(self.scale * UNSEEN_SHARE).min(self.scale).max(1.0);
        self.table.rare_values.borrow_mut().insert(key, estimate);
        estimate
    }

    /// The documents that are in any of `parts`.
    pub(super) fn any(&self, mut parts: Vec<Selection>) -> Selection {
        if parts.len() == 1 {
            return Selection { keys_each: 1.0, path: None, points: None, ..parts.remove(0) };
        }
        if self.table.guesses().is_some() {
            let in_none: f64 = parts.iter().map(|part| 1.0 - part.count / self.total()).product();
            return self.guess(1.0 - in_none);
        }
        let mut rows = RowSet::of_positions(self.size(), []);
        let mut sampled_apart = 0;
        for part in &parts {
            rows = rows.or(&part.rows);
            sampled_apart += part.rows.len();
        }
        let apart: f64 = parts.iter().map(|part| part.count).sum();
        let overlap =
            if sampled_apart > 0 { rows.len() as f64 / sampled_apart as f64 } else { 1.0 };
        let largest = parts.iter().map(|part| part.count).fold(0.0, f64::max);
        let guessed_share = parts.iter().map(|part| part.guessed_share).fold(1.0, f64::min);
        let count = (apart * overlap).max(largest).min(self.total());
        Selection { count, guessed_share, ..self.selection(rows) }
    }

    /// How many combinations of values at `paths` the selected documents have.
    pub(super) fn distinct(&self, paths: &[&str], among: &Selection) -> f64 {
        let hits = among.rows.len();
        if hits < ENOUGH_HITS {
            return among.count;
        }
        self.once(&among.rows, (paths, among.count.to_bits()), || self.count_distinct(paths, among))
    }

    fn count_distinct(&self, paths: &[&str], among: &Selection) -> f64 {
        let hits = among.rows.len();
        let columns: Vec<Rc<Column>> = paths.iter().map(|path| self.column(path)).collect();
        let columns: Vec<&Column> = columns.iter().map(Rc::as_ref).collect();
        let is_unique =
            |column: &&Column| column.has_one_key_a_row() && column.distinct_keys() == self.size();
        if columns.iter().any(is_unique) && columns.iter().all(|column| column.has_one_key_a_row())
        {
            return among.count;
        }
        let step = if self.is_whole() { 1 } else { hits.div_ceil(MAX_ROWS_GROUPED) };
        let scale = (among.count / hits.div_ceil(step) as f64).max(1.0);
        Repeats::of(&columns, among.rows.iter().step_by(step)).distinct_in_all(scale)
    }
}
