//! Each collection's indexes, as the commands that build and drop them leave them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bson::{Bson, Document, doc};

use super::{
    Query,
    run::scanned_patterns,
    view::{self, View},
};
use crate::{
    index::{Collation, Index},
    target::Namespace,
    value::{self, FromValue, documents_at},
};

/// One collection at one time.
#[derive(Clone, Debug, Default)]
pub(crate) struct CollectionState {
    /// The one on `_id` is listed only if it has the collection's collation, or a server listed it.
    pub indexes: Vec<Index>,
    pub shard_key: Option<Index>,
    pub is_time_series: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    /// By database, and then by name.
    collections: HashMap<String, BTreeMap<String, Arc<CollectionState>>>,
    views: Vec<View>,
}

impl History {
    pub(crate) fn of(&self, namespace: &Namespace) -> Arc<CollectionState> {
        let known = self.collections.get(namespace.database());
        known.and_then(|known| known.get(namespace.collection())).cloned().unwrap_or_default()
    }

    pub(crate) fn change(&mut self, namespace: &Namespace) -> &mut CollectionState {
        let database = self.collections.entry(namespace.database().to_owned()).or_default();
        Arc::make_mut(database.entry(namespace.collection().to_owned()).or_default())
    }

    /// The reads of collections that a query comes to, through any views.
    pub(crate) fn resolved(&self, query: Query) -> Vec<Query> {
        view::resolved(query, &self.views)
    }

    /// Takes in a command that succeeded. False if it is not one that changes what is known.
    pub(crate) fn apply(&mut self, database: &str, command: &Document) -> bool {
        let Some((name, target)) = command.iter().next() else { return false };
        let target = target.as_str().unwrap_or_default();
        let namespace = Namespace::new(database, target);
        match name.as_str() {
            "create" => self.create(&namespace, command),
            "createIndexes" => {
                let specs = documents_at(command, "indexes").cloned();
                let indexes = specs.filter_map(|spec| Index::try_from(spec).ok());
                indexes.for_each(|index| self.change(&namespace).add(index));
            }
            "dropIndexes" | "deleteIndexes" => {
                let named = command.get("index").map(value::one_or_many).unwrap_or_default();
                let is_dropped = |index: &Index| {
                    named.iter().any(|name| name.as_str() == Some("*") || is_named(index, name))
                };
                self.change(&namespace).indexes.retain(|index| index.is_id() || !is_dropped(index));
            }
            "collMod" => self.modify(&namespace, command),
            "drop" => _ = self.remove(&namespace),
            "dropDatabase" => {
                self.collections.remove(database);
                self.views.retain(|view| view.name.database() != database);
            }
            "renameCollection" => {
                let to = command.get_str("to").unwrap_or_default().parse();
                if let (Ok(from), Ok(to)) = (target.parse(), to) {
                    *self.change(&to) = CollectionState::clone(&self.remove(&from));
                }
            }
            "shardCollection" | "reshardCollection" | "refineCollectionShardKey" => {
                let key = command.get("key").cloned().map(Index::of_pattern);
                if let (Ok(sharded), Some(Ok(key))) = (target.parse(), key) {
                    let state = self.change(&sharded);
                    state.add(key.clone());
                    state.shard_key = Some(key);
                }
            }
            _ => return false,
        }
        true
    }

    /// `options` are those of `create`, or of an entry of `listCollections`.
    pub(crate) fn create(&mut self, namespace: &Namespace, options: &Document) {
        if let Ok(on) = options.get_str("viewOn") {
            let pipeline = documents_at(options, "pipeline").cloned().collect();
            let on = Namespace::new(namespace.database(), on);
            self.views.retain(|view| view.name != *namespace);
            return self.views.push(View::new(namespace.clone(), on, pipeline));
        }
        let state = self.change(namespace);
        state.is_time_series |= options.contains_key("timeseries");
        if let Ok(collation) = options.get_document("collation") {
            state.add(Index::id().with_collation(Collation::of(collation.clone())));
        }
    }

    fn modify(&mut self, namespace: &Namespace, command: &Document) {
        if command.contains_key("viewOn") {
            return self.create(namespace, command);
        }
        let named = value::at(command, "index.name").or(value::at(command, "index.keyPattern"));
        let (Some(named), Some(hidden)) = (named, value::at(command, "index.hidden")) else {
            return;
        };
        let indexes = self.change(namespace).indexes.iter_mut();
        for index in indexes.filter(|index| is_named(index, named)) {
            index.options.hidden = value::truthy(hidden);
        }
    }

    fn remove(&mut self, namespace: &Namespace) -> Arc<CollectionState> {
        self.views.retain(|view| view.name != *namespace);
        let database = self.collections.get_mut(namespace.database());
        database.and_then(|known| known.remove(namespace.collection())).unwrap_or_default()
    }

    /// A logged plan shows the indexes that were built before the log began.
    pub(super) fn learn_from_plan(&mut self, query: &Query, plan: &str) {
        for mut pattern in scanned_patterns(plan) {
            let is_wildcard = pattern.remove("$_path").is_some();
            let Ok(mut index) = Index::of_pattern(pattern.into()) else { continue };
            let explains_it = |known: &Index| {
                known.fields == index.fields
                    || (is_wildcard && known.is_wildcard())
                    || (index.is_text() && known.is_text())
            };
            if !index.is_id() && !self.of(&query.namespace).indexes.iter().any(explains_it) {
                index.options.collation = query.collation.clone().map(Collation::of);
                self.change(&query.namespace).add(index);
            }
        }
    }
}

impl CollectionState {
    /// As on a server, an index of a name that is taken adds nothing.
    pub(crate) fn add(&mut self, mut index: Index) {
        if self.indexes.iter().any(|known| known.name == index.name) {
            return;
        }
        if index.options.collation.is_none() && !index.is_text() {
            let inherited = Index::default_collation(&self.indexes);
            index.options.collation = inherited.cloned().map(Collation::of);
        }
        if self.indexes.len() < Index::MAX_COUNT {
            self.indexes.push(index);
        }
    }

    /// Text that is the same for two collections on which every query has the same plans.
    pub(super) fn fingerprint(&self) -> String {
        let indexes = Vec::from_iter(self.indexes.iter().map(Index::to_document));
        let shard_key = self.shard_key.as_ref().map(Index::key);
        doc! { "indexes": indexes, "key": shard_key, "series": self.is_time_series }.to_string()
    }
}

fn is_named(index: &Index, name: &Bson) -> bool {
    match name {
        Bson::String(name) => index.name == *name,
        pattern => Index::from_value(pattern.clone()).is_ok_and(|key| key.fields == index.fields),
    }
}
