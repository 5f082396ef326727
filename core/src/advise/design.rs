//! An index that could be built, in the form in which the search changes it.

use bson::{Bson, Document, doc};

use crate::{
    index::{Collation, Index, Kind, same_collation},
    query,
};

/// A server allows 32. Keys past these save next to nothing, and each would slow the search.
pub(super) const MAX_KEYS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Design<'a> {
    pub keys: Vec<Key<'a>>,
    pub holds: Holds<'a>,
    /// Its position among the collations that the collection's queries use. With `None` the index
    /// states none, and has the collection's own.
    pub collation: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key<'a> {
    pub path: &'a str,
    pub descends: bool,
}

/// Which documents an index holds. Each list is sorted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holds<'a> {
    Every,
    AllOf(Vec<Condition<'a>>),
    AnyOf(Vec<Condition<'a>>),
}

/// What a partial filter may ask. Neither can hold a user's value, which any other equality might.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Condition<'a> {
    pub path: &'a str,
    /// The boolean that the field must equal. With `None` it must only exist.
    pub flag: Option<bool>,
}

impl<'a> Key<'a> {
    pub(super) fn ascending(path: &'a str) -> Key<'a> {
        Key { path, descends: false }
    }
}

impl Condition<'_> {
    fn filter(&self) -> Document {
        doc! { self.path: self.flag.map_or_else(|| doc! { "$exists": true }.into(), Bson::from) }
    }
}

impl<'a> Holds<'a> {
    pub(super) fn all_of(mut conditions: Vec<Condition<'a>>) -> Holds<'a> {
        conditions.sort_unstable();
        conditions.dedup();
        if conditions.is_empty() { Holds::Every } else { Holds::AllOf(conditions) }
    }

    pub(super) fn any_of(mut conditions: Vec<Condition<'a>>) -> Holds<'a> {
        conditions.sort_unstable();
        conditions.dedup();
        if conditions.len() < 2 { Holds::all_of(conditions) } else { Holds::AnyOf(conditions) }
    }

    pub(super) fn conditions(&self) -> &[Condition<'a>] {
        match self {
            Holds::Every => &[],
            Holds::AllOf(conditions) | Holds::AnyOf(conditions) => conditions,
        }
    }
}

impl<'a> Design<'a> {
    /// An index of every document. A path that comes again keeps its first place.
    pub(super) fn on(
        keys: impl IntoIterator<Item = Key<'a>>,
        collation: Option<usize>,
    ) -> Design<'a> {
        Design { keys: Vec::new(), holds: Holds::Every, collation }.followed_by(keys)
    }

    /// The design of an index that exists, hidden or not, if it is an ordinary one: of every
    /// document, and with its collection's collation.
    pub(super) fn of_index(index: &'a Index, inherited: Option<&Document>) -> Option<Design<'a>> {
        let key =
            |(path, kind): &'a (String, Kind)| Some(Key { path, descends: kind.direction()? < 0 });
        let keys: Vec<Key> = index.fields.iter().map(key).collect::<Option<_>>()?;
        let is_ordinary = index.is_plain()
            && !index.options.sparse
            && index.partial().is_none()
            && same_collation(index.collation(), inherited);
        is_ordinary.then(|| Design::on(keys, None))
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.keys.iter().any(|key| key.path == path)
    }

    /// The same with those of `more` that it lacks, while there is room.
    pub(super) fn followed_by(mut self, more: impl IntoIterator<Item = Key<'a>>) -> Design<'a> {
        for key in more {
            if self.keys.len() < MAX_KEYS && !self.has(key.path) {
                self.keys.push(key);
            }
        }
        self
    }

    /// The same with `key` at `position`, and nowhere else.
    pub(super) fn with_key_at(&self, position: usize, key: Key<'a>) -> Design<'a> {
        let mut changed = self.clone();
        changed.keys.retain(|held| held.path != key.path);
        changed.keys.insert(position.min(changed.keys.len()), key);
        changed
    }

    pub(super) fn without_key_at(&self, position: usize) -> Design<'a> {
        let mut changed = self.clone();
        changed.keys.remove(position);
        changed
    }

    pub(super) fn holding(&self, holds: Holds<'a>) -> Design<'a> {
        Design { keys: self.keys.clone(), holds, collation: self.collation }
    }

    pub(super) fn is_wildcard(&self) -> bool {
        self.keys.iter().any(|key| key.path.ends_with("$**"))
    }

    pub(super) fn index(&self, collations: &[Document]) -> Index {
        let field =
            |key: &Key| (key.path.to_owned(), Kind::ordered(if key.descends { -1 } else { 1 }));
        let mut index = Index::on(self.keys.iter().map(field).collect());
        index.options.collation = self.collation.map(|at| Collation::of(collations[at].clone()));
        let filters = self.holds.conditions().iter().map(Condition::filter);
        match &self.holds {
            Holds::Every => {}
            // This is the same as a sparse index, which more servers and tools know.
            Holds::AllOf(conditions) if self.is_sparse(conditions) => index.options.sparse = true,
            Holds::AllOf(_) => index.options.partial = filters.reduce(query::and),
            Holds::AnyOf(_) => index.options.partial = Some(query::or(filters.collect())),
        }
        index
    }

    fn is_sparse(&self, conditions: &[Condition]) -> bool {
        matches!((&self.keys[..], conditions), ([key], [Condition { path, flag: None }]) if key.path == *path)
    }
}
