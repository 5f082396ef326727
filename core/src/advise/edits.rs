//! The small changes by which the search improves one index.

use super::{
    design::{Condition, Design, Holds, Key},
    terms::{Terms, ascending},
};

/// A shape that reads more than it need, and that a change may help.
pub(super) struct Wish<'w, 'a> {
    pub terms: &'a Terms,
    /// Its conditions that few documents meet.
    pub rare: &'w [Condition<'a>],
    /// Whether it can use the index as that stands.
    pub sees_it: bool,
}

/// Changes that make the index smaller, or turn it, and that no shape need have asked for.
pub(super) fn trims<'a>(design: &Design<'a>, rare: &[Condition<'a>]) -> Vec<Design<'a>> {
    let mut edits = Vec::new();
    for (position, key) in design.keys.iter().enumerate() {
        edits.push(design.without_key_at(position));
        if position > 0 {
            edits.push(design.with_key_at(position - 1, *key));
        }
    }
    let held = design.holds.conditions();
    for left_out in held {
        let others = held.iter().copied().filter(|condition| condition != left_out).collect();
        edits.push(design.holding(match design.holds {
            Holds::AnyOf(_) => Holds::any_of(others),
            _ => Holds::all_of(others),
        }));
    }
    for condition in rare {
        edits.push(design.holding(Holds::all_of(vec![*condition])));
        if matches!(design.holds, Holds::AllOf(_)) {
            edits.push(design.holding(Holds::all_of([held, &[*condition]].concat())));
        }
    }
    edits
}

/// Changes that let the index do more for one shape.
pub(super) fn widenings<'a>(design: &Design<'a>, wish: &Wish<'_, 'a>) -> Vec<Design<'a>> {
    let terms = wish.terms;
    let mut edits = Vec::new();
    if !design.holds.conditions().is_empty() && terms.leads.contains(design.keys[0].path) {
        edits.push(design.holding(Holds::Every));
        if !matches!(&design.holds, Holds::AllOf(conditions) if conditions.len() > 1) {
            let widened =
                |condition| Holds::any_of([design.holds.conditions(), &[condition]].concat());
            edits.extend(wish.rare.iter().map(|condition| design.holding(widened(*condition))));
        }
    }
    if !wish.sees_it {
        // Only a new first key can bring it in, and the others then lose unless they have that key.
        let is_held =
            |key: &Key| design.has(key.path) || terms.own.equal.iter().any(|path| path == key.path);
        edits.extend(terms.keys().filter(is_held).map(|key| design.with_key_at(0, key)));
        return edits;
    }
    let is_pinned = |path: &str| terms.own.equal.iter().any(|equal| equal == path);
    let pinned = design.keys.iter().take_while(|key| is_pinned(key.path)).count();
    for key in
        terms.keys().filter(|key| !design.keys[..pinned].iter().any(|held| held.path == key.path))
    {
        // It narrows the scan most just after the keys that the shape pins, and harms least at the end.
        let held = design.keys.iter().position(|held| held.path == key.path);
        let is_sorted = terms.sort.iter().any(|(path, _)| path == key.path);
        let key = held.filter(|_| !is_sorted).map_or(key, |position| design.keys[position]);
        let places = [pinned, pinned + 1, held.unwrap_or(design.keys.len())];
        edits.extend(
            places
                .into_iter()
                .filter(|place| *place <= places[2])
                .map(|place| design.with_key_at(place, key)),
        );
    }
    // A sort or a cover pays only once all its keys are there.
    edits.push(design.clone().followed_by(terms.keys()));
    edits.push(
        design
            .clone()
            .followed_by(terms.own.paths().map(Key::ascending).chain(ascending(&terms.wanted))),
    );
    let sorted = Design::on(
        design.keys[..pinned].iter().copied().chain(terms.sort_keys()),
        design.collation,
    );
    edits.push(sorted.followed_by(design.keys.iter().copied()).holding(design.holds.clone()));
    edits.retain(|edit| edit != design);
    edits
}
