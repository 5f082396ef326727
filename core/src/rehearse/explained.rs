//! What an `explain` with `executionStats` says that a command read, and through which indexes.

use std::collections::BTreeSet;

use bson::{Bson, Document};

use crate::value::{self, count_at};

/// The parts of an explain that are not of the plan that ran, or that quote the user's own documents.
const NOT_OF_THE_RUN: [&str; 7] = [
    "rejectedPlans",
    "allPlansExecution",
    "command",
    "parsedQuery",
    "filter",
    "indexBounds",
    "let",
];

#[derive(Default)]
pub(super) struct Explained {
    /// What it read of its own collection.
    pub keys: u64,
    pub documents: u64,
    /// The rows that this read passed on.
    pub found: u64,
    /// Whether it read every match before it returned one.
    pub sorts_in_memory: bool,
    /// Whether it hopped from one distinct value to the next.
    pub hops: bool,
    pub joins: Vec<Joined>,
    /// A join that the slot-based engine ran inside the read, whose counts are in the read's own.
    inner_join: Option<Joined>,
    scans_collection: bool,
    /// Whether a stage so far would pass on no more rows if it were given more.
    rows_are_bounded: bool,
    /// Each a collection's name and an index's.
    pub indexes: BTreeSet<(String, String)>,
}

/// What one stage read of another collection.
pub(super) struct Joined {
    pub collection: String,
    pub reads: u64,
    /// Whether it reads more as its own collection grows, as a `$lookup` of every row does.
    pub is_per_row: bool,
}

/// The collection that a part of an explain is about.
#[derive(Clone, Copy)]
struct Place<'a> {
    collection: &'a str,
    is_joined: bool,
    /// Whether a part around it has given the totals already.
    is_counted: bool,
}

impl Explained {
    pub(super) fn of(explain: &Document, collection: &str) -> Explained {
        let mut explained = Explained::default();
        explained.add(explain, Place { collection, is_joined: false, is_counted: false });
        explained
    }

    /// Moves the counts of a join inside the read to `joins`. They are all but what the read itself
    /// takes, which for a scan is the collection's `documents`.
    pub(super) fn with_joins_apart(mut self, documents: u64) -> Explained {
        let Some(join) = self.inner_join.take() else { return self };
        let (own_keys, own_documents) =
            if self.scans_collection { (0, documents) } else { (self.found, self.found) };
        let total = self.keys + self.documents;
        self.keys = self.keys.min(own_keys);
        self.documents = self.documents.min(own_documents);
        self.joins.push(Joined { reads: total - self.keys - self.documents, ..join });
        self
    }

    fn add<'a>(&mut self, part: &'a Document, mut place: Place<'a>) {
        let text_at = |path| value::at(part, path).and_then(Bson::as_str);
        let qualified = text_at("foreignCollection").and_then(|name| Some(name.split_once('.')?.1));
        let looked_up = text_at("$lookup.from").or(text_at("$graphLookup.from"));
        let outer = place;
        if let Some(collection) = looked_up.or(text_at("$unionWith.coll")).or(qualified) {
            place = Place { collection, is_joined: true, ..place };
        }
        if let Some(collection) = qualified {
            let is_per_row = text_at("strategy") != Some("HashJoin");
            self.inner_join = Some(Joined { collection: collection.into(), reads: 0, is_per_row });
        }
        if !place.is_counted && part.contains_key("totalDocsExamined") {
            self.add_totals(part, place, looked_up.is_some() && !self.rows_are_bounded);
            place.is_counted = true;
        }
        let used = ["indexName", "indexesUsed"]
            .into_iter()
            .filter_map(|name| part.get(name))
            .flat_map(value::one_or_many);
        self.indexes.extend(
            used.filter_map(Bson::as_str)
                .map(|name| (place.collection.to_owned(), name.to_owned())),
        );
        if !place.is_joined {
            self.note_stage(part, place.collection);
        }
        for (name, inner) in
            part.iter().filter(|(name, _)| !NOT_OF_THE_RUN.contains(&name.as_str()))
        {
            // What a join of the slot-based engine has under it is the read of the outer collection.
            let place =
                if qualified.is_some() && name.starts_with("input") { outer } else { place };
            value::one_or_many(inner)
                .iter()
                .filter_map(Bson::as_document)
                .for_each(|inner| self.add(inner, place));
        }
    }

    fn add_totals(&mut self, part: &Document, place: Place, is_per_row: bool) {
        let count = |name| count_at(part, name).unwrap_or(0);
        let (keys, documents) = (count("totalKeysExamined"), count("totalDocsExamined"));
        if place.is_joined {
            self.joins.push(Joined {
                collection: place.collection.to_owned(),
                reads: keys + documents,
                is_per_row,
            });
        } else {
            self.keys += keys;
            self.documents += documents;
            self.found += count("nReturned");
        }
    }

    fn note_stage(&mut self, stage: &Document, collection: &str) {
        match stage.get_str("stage").unwrap_or_default() {
            "SORT" => self.sorts_in_memory = true,
            "COLLSCAN" => self.scans_collection = true,
            "DISTINCT_SCAN" => self.hops = true,
            "IDHACK" => _ = self.indexes.insert((collection.to_owned(), "_id_".to_owned())),
            _ => {}
        }
        if let Some(passed_on) = count_at(stage, "nReturned") {
            let limit = count_at(stage, "$limit").or(count_at(stage, "$sort.limit"));
            let has_few_groups = stage.contains_key("$group") && passed_on * 2 < self.found;
            self.rows_are_bounded |= has_few_groups || limit.is_some_and(|most| passed_on >= most);
        }
        // A write and a count return no rows.
        let acted_on = ["nMatched", "nWouldDelete", "nCounted"]
            .into_iter()
            .filter_map(|name| count_at(stage, name));
        self.found = acted_on.fold(self.found, u64::max);
    }
}
