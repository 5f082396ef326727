//! Tries a filter's conditions, or a scan's bounds, on a sample.

use std::{borrow::Cow, collections::BTreeMap, rc::Rc};

use bson::{Bson, Document};

use super::{
    Estimator,
    column::{Column, Found},
    repeats::Repeats,
    rows::RowSet,
    selection::{FEW_HITS, GUESSED_SHARE, Selection},
};
use crate::{
    query::{self, Check, Conjunction, Form, Intervals, Leaf, Search, TEXT, Test},
    stats::shortened,
    value::{self, Class},
};

/// Each path costs a pass over the sample, and a filter on more than this is no hand-written one.
const MAX_PATHS_TRIED: usize = 100;

/// What leaves are tried as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// Tests of a document.
    Filter,
    /// The bounds of a scan, which may let more through, and which one key must meet together.
    Bounds,
}

/// Names some leaves that have been tried.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Tried {
    role: Role,
    addresses: Vec<usize>,
}

impl<'a> Estimator<'a> {
    /// The documents that a whole filter matches.
    pub(in crate::plan) fn matching(
        &self,
        filter: &Document,
        conditions: &Conjunction,
    ) -> Selection {
        let mut found = self.all(&self.parts_of(conditions));
        if !is_tried_in_part(conditions) {
            return found;
        }
        // The leaves let through all that the filter does, so only their rows need the slow test.
        let mut is_guess = self.table.guesses().is_some() && !conditions.opaque.is_empty();
        let rows = RowSet::of(self.size(), |row| {
            found.rows.has(row)
                && (is_guess
                    || query::matches(filter, &self.table.rows()[row], false).unwrap_or_else(
                        |_| {
                            is_guess = true;
                            true
                        },
                    ))
        });
        if is_guess {
            found.count *= GUESSED_SHARE;
            found.guessed_share *= GUESSED_SHARE;
        }
        if is_guess || self.table.guesses().is_some() {
            return found;
        }
        let exact = self.selection(rows);
        Selection { count: exact.count.min(found.count), ..exact }
    }

    /// A selection for each path that the conditions test, and for each of their `$or`s.
    pub(super) fn parts_of(&self, conditions: &Conjunction) -> Vec<Rc<Selection>> {
        let mut by_path: BTreeMap<&str, Vec<&Leaf>> = BTreeMap::new();
        // A negation inside `$elemMatch` is met by one element, whatever the others are.
        for leaf in
            conditions.leaves.iter().filter(|leaf| !(leaf.negated && leaf.element.is_some()))
        {
            by_path.entry(&leaf.path).or_default().push(leaf);
        }
        let mut parts: Vec<Rc<Selection>> = by_path
            .values()
            .take(MAX_PATHS_TRIED)
            .map(|leaves| self.on_path(leaves, Role::Filter))
            .collect();
        if by_path.len() > MAX_PATHS_TRIED {
            parts.push(Rc::new(self.guess(GUESSED_SHARE)));
        }
        for or in &conditions.ors {
            let branches: Vec<Selection> =
                or.iter().map(|branch| self.all(&self.parts_of(branch))).collect();
            parts.push(Rc::new(self.any(branches)));
        }
        parts
    }

    /// The documents that meet one or more leaves, which are all on one path.
    pub(super) fn on_path(&self, leaves: &[&Leaf], role: Role) -> Rc<Selection> {
        let addresses = leaves.iter().map(|leaf| std::ptr::from_ref(*leaf).addr()).collect();
        let key = Tried { role, addresses };
        if let Some(known) = self.selections.borrow().get(&key) {
            return known.clone();
        }
        let mut selection = self.tried(leaves, role).unwrap_or_else(|| self.untried(leaves, role));
        if let Some((path, factor)) = &self.correction
            && leaves
                .iter()
                .any(|leaf| leaf.path == *path && !(leaf.is_open() && role == Role::Bounds))
        {
            selection.count = (selection.count * factor).min(self.total());
            selection.guessed_share *= factor;
        }
        let selection = Rc::new(selection);
        self.selections.borrow_mut().insert(key, selection.clone());
        selection
    }

    fn untried(&self, leaves: &[&Leaf], role: Role) -> Selection {
        let narrows = |leaf: &&Leaf| role == Role::Filter || !leaf.is_open();
        let narrowing: Vec<&Leaf> = leaves.iter().copied().filter(narrows).collect();
        let share = match self.table.guesses() {
            Some(guesses) => guesses.share(self.query, &narrowing),
            None if narrowing.is_empty() => 1.0,
            None => GUESSED_SHARE,
        };
        Selection { path: leaves.first().map(|leaf| leaf.path.to_string()), ..self.guess(share) }
    }

    fn tried(&self, leaves: &[&Leaf], role: Role) -> Option<Selection> {
        let path = &*leaves.first()?.path;
        if let Test::Text(search) = leaves[0].test {
            return self.searched(&Search::of(search)?, role);
        }
        if !self.table.knows(path) {
            return None;
        }
        let compared_as: Form = if self.ignores_case { lower_case } else { as_it_is };
        let checked = |leaf: &&'_ Leaf<'_>| Check::of(leaf, shortened, compared_as);
        let exclusion = joined_exclusions(leaves);
        let others =
            leaves.iter().copied().filter(|leaf| exclusion.is_none() || !is_exclusion(leaf));
        let leaves: Vec<&Leaf> = others.chain(&exclusion).collect();
        let checks: Vec<Check> = leaves.iter().map(checked).collect::<Option<_>>()?;
        let tests = || leaves.iter().zip(&checks);
        let column = self.column(path);
        let Found { rows, keys } = if role == Role::Filter || matches!(leaves[0].test, Test::Geo(_))
        {
            let passing = tests().map(|(leaf, check)| self.passing(leaf, check, &column));
            Found { rows: passing.reduce(|rows, more| rows.and(&more))?, keys: 0 }
        } else {
            let is_within = |key: &Bson| tests().all(|(leaf, check)| is_read(leaf, check, key));
            column.find(self.turning_points(&leaves, &column), is_within)
        };
        let reads_whole_text =
            leaves.iter().any(|leaf| matches!(leaf.test, Test::Regex { anchored: false, .. }));
        if self.is_mostly_cut(path, reads_whole_text, &rows) {
            return None;
        }
        let keys_each = (keys as f64 / rows.len().max(1) as f64).max(1.0);
        let mut selection =
            Selection { keys_each, path: Some(path.to_owned()), ..self.selection(rows) };
        if leaves.iter().all(|leaf| matches!(leaf.test, Test::In(_) | Test::Compare { .. })) {
            let bounds =
                Intervals::common(&leaves.iter().map(|leaf| leaf.key_bounds()).collect::<Vec<_>>());
            self.refine(&mut selection, &bounds, path);
        }
        Some(selection)
    }

    /// The rows whose documents pass one leaf.
    fn passing(&self, leaf: &Leaf, check: &Check, column: &Column) -> RowSet {
        // An array or an end of the order compares with a whole array, which no key stands for.
        let compares_keys = |operand: &Bson| {
            !matches!(operand, Bson::Array(_) | Bson::MinKey | Bson::MaxKey | Bson::Undefined)
        };
        let is_told_by_keys = match leaf.test {
            Test::In(_) | Test::Compare { .. } => leaf.operands().iter().all(compares_keys),
            Test::Regex { .. } => !check.accepts(&Bson::Null),
            _ => false,
        };
        let met = if matches!(leaf.test, Test::Exists) {
            column.present.clone()
        } else if is_told_by_keys {
            column.find(self.turning_points(&[leaf], column), |key| check.accepts(key)).rows
        } else {
            RowSet::of(self.size(), |row| is_met(leaf, check, column.reached(row)))
        };
        if leaf.negated { self.table.all_rows.without(&met) } else { met }
    }

    /// Where among the column's keys the leaves' answer can change, if they follow their order.
    fn turning_points(&self, leaves: &[&Leaf], column: &Column) -> Option<Vec<usize>> {
        let mut operands = vec![Cow::Owned(Bson::Null)];
        for leaf in leaves {
            if self.ignores_case
                || !matches!(leaf.test, Test::In(_) | Test::Compare { .. } | Test::Exists)
            {
                return None;
            }
            operands.extend(leaf.operands().iter().chain(leaf.keys_of_arrays()).map(shortened));
        }
        Some(column.turning_points(operands.iter().map(Cow::as_ref)))
    }

    /// Whether more rows may have lost their match to a cut than still show one.
    fn is_mostly_cut(&self, path: &str, counts_text: bool, found: &RowSet) -> bool {
        let mut cut = 0;
        for step in
            value::steps(path).filter(|step| *step == path || self.table.holds_arrays_at(step))
        {
            let column = self.column(step);
            cut += column.long_arrays.without(found).len();
            if counts_text {
                cut += column.long_texts.without(found).len();
            }
        }
        cut > found.len()
    }

    /// Improves the count of a selection that few rows, or only rare values, are in.
    fn refine(&self, selection: &mut Selection, bounds: &Intervals, path: &str) {
        let hits = selection.rows.len();
        // Null also stands for every document that lacks the field, so it is no rare value.
        selection.points =
            bounds.point_count().filter(|points| *points > 0 && !bounds.contains(&Bson::Null));
        if self.is_whole() {
            return;
        }
        let column = self.column(path);
        let estimate = match selection.points {
            Some(points) if hits < FEW_HITS.saturating_mul(points) => {
                let ranks = selection.rows.iter().flat_map(|row| column.ranks(row)).copied();
                let listed = ranks.filter(|rank| bounds.contains(column.value(*rank)));
                let met = Repeats::of_prints(listed.map(u64::from).collect());
                let unseen = (points as f64 - met.distinct).max(0.0);
                let each_unseen = self.documents_per_rare_value(&[path]);
                // Queries favour common values, and one that a row has is the likelier to be common.
                let each_seen_once = 2.0 * each_unseen - 1.0;
                (met.total - met.once) * self.scale
                    + met.once * each_seen_once
                    + unseen * each_unseen
            }
            None if hits < FEW_HITS
                && let Some(rows) = rows_between(&column, bounds) =>
            {
                rows * self.scale
            }
            _ => return,
        };
        selection.count = estimate.min((hits + 1) as f64 * self.scale).max(hits as f64);
    }

    fn searched(&self, search: &Search, role: Role) -> Option<Selection> {
        let text_paths = self.text_paths.as_ref()?;
        if !text_paths.iter().all(|path| self.table.knows(path)) {
            return None;
        }
        let columns: Vec<Rc<Column>> = text_paths.iter().map(|path| self.column(path)).collect();
        let mut keys = 0;
        let rows = RowSet::of(self.size(), |row| {
            let mut text = String::new();
            if text_paths.iter().any(|path| path.ends_with("$**")) {
                self.table.rows()[row].values().for_each(|stored| add_text(stored, &mut text));
            }
            columns
                .iter()
                .flat_map(|column| column.keys(row))
                .for_each(|stored| add_text(stored, &mut text));
            keys += search.keys_in(&text);
            if role == Role::Filter { search.matches(&text) } else { search.keys_in(&text) > 0 }
        });
        if text_paths.iter().any(|path| self.is_mostly_cut(path, true, &rows)) && rows.len() == 0 {
            return None;
        }
        let keys_each = (keys as f64 / rows.len().max(1) as f64).max(1.0);
        Some(Selection { keys_each, path: Some(TEXT.to_owned()), ..self.selection(rows) })
    }
}

fn is_exclusion(leaf: &Leaf) -> bool {
    leaf.negated && matches!(leaf.test, Test::In(_))
}

/// Several `$ne` and `$nin` as one, which is tried in one search.
fn joined_exclusions<'l>(leaves: &[&'l Leaf<'l>]) -> Option<Leaf<'l>> {
    let exclusions: Vec<&Leaf> = leaves.iter().copied().filter(|leaf| is_exclusion(leaf)).collect();
    let [first, _, ..] = exclusions[..] else { return None };
    let values: Vec<Bson> = exclusions.iter().flat_map(|leaf| leaf.operands()).cloned().collect();
    Some(Leaf { test: Test::In(values.into()), ..first.clone() })
}

/// Whether the leaves leave out a part of what the conditions ask.
fn is_tried_in_part(conditions: &Conjunction) -> bool {
    !conditions.opaque.is_empty()
        || conditions.unmodelled.is_some()
        || conditions.leaves.iter().any(|leaf| leaf.element.is_some())
        || conditions.ors.iter().flatten().any(is_tried_in_part)
}

/// Whether some value that a row's path reaches meets the leaf, were it not negated.
fn is_met(leaf: &Leaf, check: &Check, reached: &[Option<&Bson>]) -> bool {
    reached.iter().any(|reached| match reached {
        None => {
            matches!(leaf.test, Test::In(_) | Test::Compare { .. }) && check.accepts(&Bson::Null)
        }
        Some(whole @ Bson::Array(items)) => {
            check.accepts(whole) || items.iter().any(|item| check.accepts(item))
        }
        Some(stored) => check.accepts(stored),
    })
}

/// Whether a key lies within the bounds that the leaf gives a scan.
fn is_read(leaf: &Leaf, check: &Check, key: &Bson) -> bool {
    match &leaf.test {
        Test::Exists => !leaf.negated || *key == Bson::Null,
        Test::Mod(_) => Class::of(key) == Class::Number,
        _ if leaf.keys_of_arrays().any(|first| value::equal(first, key)) => true,
        _ => check.has_prefix(key).unwrap_or_else(|| check.accepts(key) != leaf.negated),
    }
}

/// How many rows would lie within a narrow range, if they were as dense there as around it.
fn rows_between(column: &Column, bounds: &Intervals) -> Option<f64> {
    let (low, high) = bounds.ends()?;
    let mut keys =
        column.keys_around(column.ranks_of(low).start..column.ranks_of(high).end, FEW_HITS);
    keys.retain(|key| Class::of(key) == Class::of(low));
    let around: Vec<f64> = keys.into_iter().filter_map(place_of).collect();
    let (low, high) = (place_of(low)?, place_of(high)?);
    let (least, greatest) = (*around.first()?, *around.last()?);
    let gap = (greatest - least) / (around.len() - 1).max(1) as f64;
    let width = high.min(greatest + gap) - low.max(least - gap);
    Some(width.max(0.0) / gap).filter(|rows| rows.is_finite())
}

/// Where a value lies on a line, if its kind has distances.
fn place_of(stored: &Bson) -> Option<f64> {
    match stored {
        Bson::DateTime(time) => Some(time.timestamp_millis() as f64),
        Bson::ObjectId(id) => Some(id.timestamp().timestamp_millis() as f64),
        other => value::number(other).filter(|number| number.is_finite()),
    }
}

fn add_text(stored: &Bson, text: &mut String) {
    match stored {
        Bson::String(words) => {
            text.push_str(&words.to_lowercase());
            text.push(' ');
        }
        Bson::Array(items) => items.iter().for_each(|item| add_text(item, text)),
        Bson::Document(fields) => fields.values().for_each(|field| add_text(field, text)),
        _ => {}
    }
}

fn as_it_is(stored: &Bson) -> Cow<'_, Bson> {
    Cow::Borrowed(stored)
}

fn lower_case(stored: &Bson) -> Cow<'_, Bson> {
    match stored {
        Bson::String(text) => Cow::Owned(text.to_lowercase().into()),
        other => Cow::Borrowed(other),
    }
}
