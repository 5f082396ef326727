//! Every index that the search has met on one collection, each under a small number.

use std::{cell::OnceCell, collections::HashMap};

use bson::Document;

use super::{Facts, arrays::Arrays, design::Design, upkeep::Upkeep};
use crate::{
    index::{Collation, Index, Needs},
    plan::Table,
    value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct IndexId(usize);

/// A path's number. A shape asks millions of times whether it tests an index's keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PathId(usize);

pub(super) struct Entry<'a> {
    /// As the planner must see it: built, and with the collation that it inherits.
    pub index: Index,
    /// `None` for an index that exists.
    pub design: Option<Design<'a>>,
    /// Those of the design's keys.
    pub paths: Vec<PathId>,
    /// The same without its last key, unless that key holds arrays and so multiplies the others.
    pub shorter: Option<IndexId>,
    burden: OnceCell<Option<Burden>>,
    bytes: OnceCell<f64>,
}

/// What an index costs whether or not a query uses it.
#[derive(Clone, Copy)]
pub(super) struct Burden {
    /// Its writes, in reads, less those of an existing index that it replaces.
    pub writes: f64,
    pub keys_per_document: f64,
    /// The squares of the sizes of its fields after the first, summed.
    pub squared_bytes: f64,
    pub place: Place,
}

/// The place that an index would have among those of its collection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    New,
    /// That of an existing index, which it makes redundant.
    OfAnother,
    /// It is there, and only needs to be unhidden.
    Hidden,
}

pub(super) struct Pool<'a> {
    pub facts: &'a Facts,
    pub table: &'a Table<'a>,
    pub upkeep: &'a Upkeep,
    arrays: Arrays,
    collations: Vec<Document>,
    entries: Vec<Entry<'a>>,
    ids: HashMap<Design<'a>, IndexId>,
    path_ids: HashMap<&'a str, PathId>,
}

impl<'a> std::ops::Index<IndexId> for Pool<'a> {
    type Output = Entry<'a>;

    fn index(&self, id: IndexId) -> &Entry<'a> {
        &self.entries[id.0]
    }
}

impl<'a> Pool<'a> {
    pub(super) fn new(
        facts: &'a Facts,
        table: &'a Table<'a>,
        upkeep: &'a Upkeep,
        arrays: Arrays,
    ) -> Pool<'a> {
        let mut pool = Pool {
            facts,
            table,
            upkeep,
            arrays,
            collations: Vec::new(),
            entries: Vec::new(),
            ids: HashMap::new(),
            path_ids: HashMap::new(),
        };
        // One that is being built will serve its queries sooner than any that is advised.
        for index in facts.indexes.iter().filter(|index| !index.options.hidden) {
            pool.add(Index { is_building: false, ..index.clone() }, None, None);
        }
        pool
    }

    fn add(
        &mut self,
        index: Index,
        design: Option<Design<'a>>,
        shorter: Option<IndexId>,
    ) -> IndexId {
        let keys = design.iter().flat_map(|design| &design.keys);
        let paths = keys.map(|key| self.path_id(key.path)).collect();
        self.entries.push(Entry {
            index,
            design,
            paths,
            shorter,
            burden: OnceCell::new(),
            bytes: OnceCell::new(),
        });
        IndexId(self.entries.len() - 1)
    }

    pub(super) fn path_id(&mut self, path: &'a str) -> PathId {
        let next = PathId(self.path_ids.len());
        *self.path_ids.entry(path).or_insert(next)
    }

    pub(super) fn existing(&self) -> impl Iterator<Item = IndexId> {
        (0..self.entries.len()).map(IndexId).take_while(|id| self[*id].design.is_none())
    }

    /// The number by which designs name a collation.
    pub(super) fn collation_number(&mut self, collation: Document) -> usize {
        let is_same = |known: &Document| {
            crate::index::same_collation(
                Collation::unless_simple(known),
                Collation::unless_simple(&collation),
            )
        };
        self.collations.iter().position(is_same).unwrap_or_else(|| {
            self.collations.push(collation);
            self.collations.len() - 1
        })
    }

    /// The design's number, if it is safe to build and is not there already.
    pub(super) fn admit(&mut self, design: Design<'a>) -> Option<IndexId> {
        let id = match self.ids.get(&design) {
            Some(known) => *known,
            None if self.is_safe(&design) => self.intern(design),
            None => return None,
        };
        self.burden(id).map(|_| id)
    }

    pub(super) fn is_safe(&self, design: &Design) -> bool {
        // A compound wildcard index refuses a document with an array in any other of its fields.
        let is_lone = design.keys.len() == 1 && design.holds.conditions().is_empty();
        !design.keys.is_empty()
            && design.keys.len() <= super::design::MAX_KEYS
            && (is_lone || !design.is_wildcard())
            && self.arrays.allow(design)
            && self
                .facts
                .time_series
                .as_ref()
                .is_none_or(|series| super::series::suits(series, design))
    }

    fn intern(&mut self, design: Design<'a>) -> IndexId {
        if let Some(known) = self.ids.get(&design) {
            return *known;
        }
        let mut shorter = None;
        if let [_, .., last] = design.keys[..]
            && !value::within_any(last.path, &self.facts.array_paths)
        {
            // Alone with its own condition a key makes a sparse index, which is planned otherwise.
            let id = self.intern(design.without_key_at(design.keys.len() - 1));
            shorter = Some(id).filter(|id| !self[*id].index.options.sparse);
        }
        let mut index = design.index(&self.collations);
        if design.collation.is_none() {
            index.options.collation = self.facts.collation().cloned().map(Collation::of);
        }
        let id = self.add(index, Some(design.clone()), shorter);
        self.ids.insert(design, id);
        id
    }

    /// The index as it is to be created, which states no collation that it would inherit.
    pub(super) fn to_create(&self, id: IndexId) -> Index {
        match &self[id].design {
            Some(design) if !self.facts.is_collation_inferred => design.index(&self.collations),
            _ => self[id].index.clone(),
        }
    }

    /// `None` if the server would refuse it, or has it.
    pub(super) fn burden(&self, id: IndexId) -> Option<Burden> {
        *self[id].burden.get_or_init(|| {
            let index = &self[id].index;
            let twin = self.facts.indexes.iter().find(|existing| existing.holds_same(index));
            let is_id_alone = index.paths().eq(["_id"]);
            if is_id_alone || twin.is_some_and(|twin| !twin.options.hidden) {
                return None;
            }
            let keys_per_document = self.table.keys_per_document(index, &self.facts.array_paths);
            let replaced = twin.or_else(|| self.replaced_by(id).next());
            let spared = replaced.map_or(0.0, |old| self.upkeep.cost(old, keys_per_document));
            let writes = (self.upkeep.cost(index, keys_per_document) - spared).max(0.0);
            let squared_bytes =
                index.paths().skip(1).map(|path| self.table.key_bytes_at(path).powi(2)).sum();
            let place = match (twin, replaced) {
                (Some(_), _) => Place::Hidden,
                (None, Some(_)) => Place::OfAnother,
                (None, None) => Place::New,
            };
            Some(Burden { writes, keys_per_document, squared_bytes, place })
        })
    }

    /// The existing indexes that could go once this one is built.
    pub(super) fn replaced_by(&self, id: IndexId) -> impl Iterator<Item = &'a Index> {
        let facts = self.facts;
        let needs = Needs {
            shard_key: facts.shard_key.as_ref(),
            array_paths: &facts.array_paths,
            hinted: &facts.hinted,
        };
        facts.indexes.iter().filter(move |old| {
            facts.is_complete && old.is_usable() && self[id].index.replaces(old, &needs)
        })
    }

    /// What it adds to the collection's indexes.
    pub(super) fn bytes(&self, id: IndexId) -> f64 {
        if self.burden(id).is_some_and(|burden| burden.place == Place::Hidden) {
            return 0.0;
        }
        *self[id]
            .bytes
            .get_or_init(|| self.table.bytes_of(&self[id].index, &self.facts.array_paths))
    }
}
