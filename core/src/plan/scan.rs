//! One scan of one index: its bounds, the tests that its keys decide, and the order that it gives.

use super::view::View;
use crate::{
    index::Kind,
    query::{Intervals, Leaf, Sort, Test},
};

/// The most scans that the server merges to keep a sort under an `$in`.
pub(super) const MAX_MERGED_SCANS: usize = 200;

/// How well a scan serves one test. Each step down costs more reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Service {
    /// The scan reads no key that fails it.
    Narrows = 0,
    /// The scan reads keys that fail it, and spares their documents.
    Sifts = 1,
    /// Only the document can tell.
    None = 2,
}

pub(super) struct IndexScan<'a> {
    pub view: &'a View<'a>,
    pub fields: Vec<FieldBounds<'a>>,
    /// For each leaf that the scan was made for, in their order.
    pub outcomes: Vec<Outcome>,
    /// Whether the scan reads less than the whole index, or the index is not of all documents.
    pub is_bounded: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub service: Service,
    /// Whether the test need not be tried on the document again.
    pub is_settled: bool,
}

impl Outcome {
    const UNSERVED: Outcome = Outcome { service: Service::None, is_settled: false };
}

/// What one field of the index is held to.
#[derive(Default)]
pub(super) struct FieldBounds<'a> {
    pub leaves: Vec<&'a Leaf<'a>>,
    /// `None` if it has no leaves.
    pub intervals: Option<Intervals<'a>>,
}

impl<'a> IndexScan<'a> {
    /// The scan for these tests, if they can start one. `is_wanted` says whether the query needs
    /// the value at a path.
    pub(super) fn of(
        view: &'a View<'a>,
        leaves: &[&'a Leaf<'a>],
        is_wanted: impl Fn(&str) -> bool,
    ) -> Option<IndexScan<'a>> {
        let starts_it = |leaf: &&Leaf| {
            (leaf.path == view.path(0) && view.objection(0, leaf).is_none())
                || (leaf.needs_its_index() && view.serves(leaf))
        };
        if !leaves.iter().any(starts_it) {
            return None;
        }
        let outcomes = vec![Outcome::UNSERVED; leaves.len()];
        let mut scan = IndexScan { view, fields: Vec::new(), outcomes, is_bounded: false };
        let mut arrays = ArraysInUse::default();
        let mut follows_points = true;
        for at in 0..view.field_count() {
            let path = view.path(at);
            let mut field = FieldBounds::default();
            let is_repeat = at > 0 && view.path(at - 1) == path;
            for (position, leaf) in leaves.iter().enumerate() {
                let fits = !is_repeat && leaf.path == path && view.objection(at, leaf).is_none();
                if fits && arrays.take(view.array_of(path), leaf) {
                    let narrows =
                        !leaf.is_open() || (matches!(leaf.test, Test::Exists) && view.is_sparse());
                    scan.is_bounded |= at == 0 && (narrows || view.partial.is_some());
                    scan.outcomes[position] = Outcome {
                        service: service_of(leaf, narrows, follows_points),
                        is_settled: view.settles(at, leaf, is_wanted(path)),
                    };
                    field.leaves.push(leaf);
                }
            }
            field.intervals = intervals_of(&field.leaves);
            scan.fields.push(field);
            follows_points &= scan.points(at).is_some();
        }
        scan.is_bounded |= view.is_special();
        scan.suits_its_kind().then_some(scan)
    }

    /// The scan of every key, which the server makes only for a sort's or a hint's sake.
    pub(super) fn whole(view: &'a View<'a>, leaves: &[&Leaf]) -> IndexScan<'a> {
        let fields = (0..view.field_count()).map(|_| FieldBounds::default()).collect();
        let outcome = |leaf: &&Leaf| Outcome {
            service: if view.guarantees(leaf) { Service::Narrows } else { Service::None },
            is_settled: false,
        };
        let outcomes = leaves.iter().map(outcome).collect();
        IndexScan { view, fields, outcomes, is_bounded: view.partial.is_some() }
    }

    /// Takes in that every key meets the index's partial filter.
    pub(super) fn note_partial_filter(&mut self, leaves: &[&Leaf], may_settle: bool) {
        let view = self.view;
        for (leaf, outcome) in leaves.iter().zip(&mut self.outcomes) {
            if view.guarantees(leaf) {
                outcome.service = Service::Narrows;
                outcome.is_settled |=
                    may_settle && view.rules.trusts_partial_filter && !view.serves(leaf);
            }
        }
    }

    /// A text or geo index needs a test of its own kind, and a text index one value for each field
    /// before its text.
    fn suits_its_kind(&self) -> bool {
        let is_special = |at: &usize| matches!(self.view.kind(*at), Kind::Text | Kind::Other(_));
        let mut special = (0..self.fields.len()).filter(is_special).peekable();
        let Some(&first) = special.peek() else { return true };
        let has_prefix =
            !self.view.index.is_text() || (0..first).all(|at| self.points(at) == Some(1));
        has_prefix && special.any(|at| !self.fields[at].leaves.is_empty())
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = &'a Leaf<'a>> {
        self.fields.iter().flat_map(|field| field.leaves.iter().copied())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fields.iter().filter_map(|field| field.intervals.as_ref()).any(Intervals::is_empty)
    }

    /// Whether its first field only excludes some values, so that it reaches from end to end.
    pub(super) fn spans_index(&self) -> bool {
        let only_excludes =
            |leaf: &&Leaf| leaf.negated && matches!(leaf.test, Test::In(_) | Test::Compare { .. });
        let is_whole =
            self.view.partial.is_none() && !self.view.is_sparse() && !self.view.is_special();
        is_whole && self.fields[0].leaves.iter().all(only_excludes)
    }

    /// How many single values field `at` is held to, if it is held to nothing else.
    pub(super) fn points(&self, at: usize) -> Option<usize> {
        let intervals = self.fields[at].intervals.as_ref()?;
        let adds_undefined = self.view.rules.null_is_two_values
            && self.fields[at].leaves.iter().all(|leaf| leaf.names_null() && !leaf.negated);
        Some(intervals.point_count()? + usize::from(adds_undefined))
    }

    /// Whether a unique index is asked for one key.
    pub(super) fn finds_one(&self) -> bool {
        let index = self.view.index;
        (index.options.unique || index.is_id())
            && (0..self.fields.len()).all(|at| self.points(at) == Some(1))
    }

    fn may_hold_text(&self, at: usize) -> bool {
        self.fields[at].intervals.as_ref().is_none_or(Intervals::may_hold_text)
    }

    /// Whether the keys of field `at` compare as the query's sort compares its values.
    fn is_comparable(&self, at: usize) -> bool {
        let view = self.view;
        if !view.same_collation && self.may_hold_text(at) {
            return false;
        }
        // A document sorts by its least element, which bounds on the array may pass over.
        let Some(array) = view.array_of(view.path(at)) else { return true };
        let narrows_array = |other: usize| {
            self.fields[other].intervals.is_some() && view.array_of(view.path(other)) == Some(array)
        };
        !(0..self.fields.len()).any(narrows_array)
    }

    /// Whether these fields, read forwards or backwards, are in the order of `sort`.
    fn follows<'s>(
        &self,
        mut fields: impl Iterator<Item = usize>,
        sort: impl Iterator<Item = &'s (String, i32)>,
    ) -> bool {
        let mut travel = None;
        for (path, direction) in sort {
            let Some(at) = fields.next() else { return false };
            let Some(stored) = self.view.kind(at).direction() else { return false };
            let needed = stored * direction;
            if self.view.path(at) != path
                || !self.is_comparable(at)
                || *travel.get_or_insert(needed) != needed
            {
                return false;
            }
        }
        true
    }

    /// Whether one scan gives the order. A field with a single value can be skipped.
    pub(super) fn sorts(&self, sort: &Sort) -> bool {
        if self.leaves().any(Leaf::needs_its_index) {
            return false;
        }
        let all = 0..self.fields.len();
        let is_fixed = |at: usize| self.points(at) == Some(1);
        let is_moot = |path: &str| {
            all.clone()
                .any(|at| self.view.path(at) == path && is_fixed(at) && self.is_comparable(at))
        };
        self.follows(
            all.clone().filter(|at| !is_fixed(*at)),
            sort.0.iter().filter(|(path, _)| !is_moot(path)),
        )
    }

    /// How many of the leading fields are held to single values.
    pub(super) fn point_prefix(&self) -> usize {
        (0..self.fields.len()).take_while(|at| self.points(*at).is_some()).count()
    }

    /// How many combinations of values those leading fields have.
    pub(super) fn combinations(&self) -> usize {
        (0..self.fields.len()).map_while(|at| self.points(at)).fold(1, usize::saturating_mul)
    }

    /// How many scans, one for each of the [`combinations`](Self::combinations), would give the order.
    pub(super) fn merged_scans(&self, sort: &Sort) -> Option<usize> {
        let fixed = self.point_prefix();
        let has_array = sort.paths().any(|path| self.view.array_of(path).is_some());
        let gives_order =
            fixed > 0 && !has_array && self.follows(fixed..self.fields.len(), sort.0.iter());
        gives_order.then(|| self.combinations())
    }

    /// Whether the keys hold the value at `path`, as it is stored.
    pub(super) fn holds(&self, path: &str) -> bool {
        let view = self.view;
        (0..self.fields.len()).any(|at| {
            view.path(at) == path
                && view.kind(at).direction().is_some()
                && view.array_of(path).is_none()
                && !(view.index.collation().is_some() && self.may_hold_text(at))
        })
    }
}

fn service_of(leaf: &Leaf, narrows: bool, follows_points: bool) -> Service {
    let excludes_little = leaf.negated && !matches!(leaf.test, Test::Exists);
    if !narrows && matches!(leaf.test, Test::Exists) {
        Service::None
    } else if narrows && follows_points && !excludes_little {
        Service::Narrows
    } else {
        Service::Sifts
    }
}

fn intervals_of<'a>(leaves: &[&'a Leaf<'a>]) -> Option<Intervals<'a>> {
    match leaves {
        [] => None,
        [only] => Some(only.key_bounds()),
        _ => Some(Intervals::common(
            &leaves.iter().map(|leaf| leaf.key_bounds()).collect::<Vec<_>>(),
        )),
    }
}

/// Two tests on one array may be met by different elements, so only the first can bound a scan,
/// with those in its `$elemMatch`.
#[derive(Default)]
struct ArraysInUse<'a>(Vec<(&'a String, &'a Leaf<'a>)>);

impl<'a> ArraysInUse<'a> {
    /// Whether the leaf may bound the scan.
    fn take(&mut self, array: Option<&'a String>, leaf: &'a Leaf<'a>) -> bool {
        let Some(array) = array else { return true };
        match self.0.iter().find(|(used, _)| *used == array) {
            Some((_, first)) => {
                first.element.zip(leaf.element).is_some_and(|(a, b)| std::ptr::eq(a, b))
            }
            None => {
                self.0.push((array, leaf));
                true
            }
        }
    }
}
