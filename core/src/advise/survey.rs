//! What a server can add to advice: its indexes, sizes, samples and use counts.
//!
//! Nothing here writes. Whatever the server withholds is left out, and the advice says so.

use std::{collections::BTreeSet, sync::Arc};

use bson::{Bson, DateTime, Document, doc};

use super::{
    Advice, Budget, Catalog, Facts, advisor::advise_within, demand::Demand,
    terms::without_reference_part,
};
use crate::{
    error::Result,
    index::Index,
    job::{Conn, Job, Members, Probe, Sharding, Storage, optional},
    query,
    stats::analyze_database,
    target::{Namespace, Topology, Version},
    value::{self, count_at, documents_at},
    workload::{Shape, TimeSeries, Workload},
};

/// The search for a rare array reads at most this many documents, which takes about a second.
const MAX_DOCUMENTS_SEARCHED: u64 = 1_000_000;
/// And it looks at this many paths.
const MAX_PATHS_SEARCHED: usize = 200;
/// A server refuses views that nest more deeply.
const MAX_VIEW_DEPTH: usize = 20;

pub(super) fn advise_on(
    workload: &Workload,
    database: Option<&str>,
    existing: Catalog,
    budget: Budget,
) -> Job<Advice> {
    let workload = database.map_or_else(|| workload.clone(), |database| workload.only(database));
    let database = database.map(str::to_owned);
    Job::new(|conn| async move {
        let hello = conn.hello().await?;
        let catalog = Catalog {
            now: hello.now.map(DateTime::from_millis),
            stats: existing.stats.clone(),
            ..Catalog::default()
        };
        let mut survey = Survey {
            conn: &conn,
            topology: hello.topology,
            version: hello.version,
            members: None,
            catalog,
        };
        let views = survey.views(&workload).await?;
        let workload = workload.with_views_resolved(&views);
        let workload = workload.with_data_keys_folded();
        let queried: Vec<&Namespace> = workload.by_namespace().into_keys().collect();
        let mut databases: BTreeSet<&str> =
            queried.iter().map(|namespace| namespace.database()).collect();
        databases.extend(database.as_deref());
        let given = existing.resolve(&queried)?;
        let has_stats = |namespace: &Namespace| {
            given.get(namespace).is_some_and(|facts| facts.sample.is_some())
        };
        for database in databases {
            survey.add_database(database, &workload, has_stats).await?;
        }
        let mut catalog = survey.catalog;
        let stated = Catalog { stats: Vec::new(), ..existing.clone() }.resolve(&queried)?;
        for (namespace, stated) in stated.into_iter().filter(|(_, facts)| facts.is_complete) {
            let facts = catalog.facts.entry(namespace.to_string()).or_default();
            (facts.indexes, facts.is_complete) = (stated.indexes, true);
        }
        catalog.left_out.sort_unstable();
        catalog.left_out.dedup();
        advise_within(&workload, &catalog, budget)
    })
}

struct Survey<'a> {
    conn: &'a Conn,
    topology: Topology,
    version: Version,
    /// They are looked for once, when the first collection needs them.
    members: Option<Members>,
    catalog: Catalog,
}

impl Survey<'_> {
    /// The outcome of a read that the advice can do without.
    fn or_left_out<T>(&mut self, what: &'static str, outcome: Result<T>) -> Result<Option<T>> {
        let found = optional(outcome)?;
        if found.is_none() {
            self.catalog.left_out.push(what);
        }
        Ok(found)
    }

    /// The views that the workload reads, and those that they are on: each with its collection
    /// and its pipeline.
    async fn views(
        &mut self,
        workload: &Workload,
    ) -> Result<Vec<(Namespace, Namespace, Vec<Document>)>> {
        let mut views: Vec<(Namespace, Namespace, Vec<Document>)> = Vec::new();
        for mut name in workload.by_namespace().into_keys().cloned() {
            for _ in 0..MAX_VIEW_DEPTH {
                let listed = optional(self.conn.describe(&name).await)?;
                let Some(view) = listed.filter(|listed| listed.storage == Storage::View) else {
                    break;
                };
                let on = Namespace::new(
                    name.database(),
                    view.options.get_str("viewOn").unwrap_or_default(),
                );
                views.push((
                    name,
                    on.clone(),
                    documents_at(&view.options, "pipeline").cloned().collect(),
                ));
                name = on;
            }
        }
        Ok(views)
    }

    async fn add_database(
        &mut self,
        database: &str,
        workload: &Workload,
        has_stats: impl Fn(&Namespace) -> bool,
    ) -> Result<()> {
        let listed = self.conn.collections(database).await;
        let collections = self.or_left_out("some of the databases", listed)?.unwrap_or_default();
        let by_namespace = workload.by_namespace();
        for (position, collection) in collections.iter().enumerate() {
            self.conn.report(position as u64, collections.len() as u64);
            let namespace = Namespace::new(database, &collection.name);
            if !by_namespace.contains_key(&namespace) && !workload.wants(&namespace.to_string()) {
                continue;
            }
            let mut facts =
                Facts { is_view: collection.storage == Storage::View, ..Facts::default() };
            if !facts.is_view {
                self.add_indexes(&namespace, &mut facts).await?;
            }
            facts.version = self.version;
            match (collection.storage, by_namespace.get(&namespace)) {
                (Storage::View, _) | (_, None) => {}
                (Storage::TimeSeries, _) => {
                    facts.time_series = self.time_series(&namespace).await?
                }
                (_, Some(shapes)) => {
                    let paths = mentioned_paths(shapes);
                    if !has_stats(&namespace) {
                        self.add_sample(&namespace, &paths, by_namespace.len(), &mut facts).await?;
                    }
                    self.add_rare_arrays(&namespace, &paths, &mut facts).await?;
                    facts.writes_per_second = self.writes_per_second(&namespace).await?;
                }
            }
            self.catalog.facts.insert(namespace.to_string(), facts);
        }
        Ok(())
    }

    async fn time_series(&self, namespace: &Namespace) -> Result<Option<TimeSeries>> {
        let options = optional(self.conn.describe(namespace).await)?
            .map(|listed| listed.options)
            .unwrap_or_default();
        let field = |path| value::at(&options, path).and_then(Bson::as_str).map(str::to_owned);
        let meta_field = field("timeseries.metaField");
        Ok(field("timeseries.timeField").map(|time_field| TimeSeries { time_field, meta_field }))
    }

    async fn add_indexes(&mut self, namespace: &Namespace, facts: &mut Facts) -> Result<()> {
        let checked = self.conn.checked_indexes(namespace).await;
        let Some(checked) = self.or_left_out("the indexes of some collections", checked)? else {
            return Ok(());
        };
        *facts = Facts { unsure: checked.unsure, ..Facts::of(checked.indexes) };
        let could_replace =
            |index: &&Index| index.fields.len() > 1 && index.is_plain() && index.is_whole();
        for index in facts.indexes.iter().filter(could_replace) {
            match self.conn.probe(namespace, index).await? {
                Probe::Usable { array_paths } => facts.array_paths.extend(array_paths),
                // The member that answered does not have it yet.
                Probe::Unusable => facts.unsure.push(index.name.clone()),
                Probe::Unknown => {
                    self.catalog.left_out.push("explain, which shows the arrays in an index")
                }
            }
        }
        match checked.sizes {
            Some(sizes) => {
                facts.sizes = facts
                    .indexes
                    .iter()
                    .map(|index| (index.name.clone(), sizes.of(index)))
                    .collect();
            }
            None => self.catalog.left_out.push("the sizes of indexes"),
        }
        let sharding = self.conn.sharding(namespace, self.topology).await?;
        facts.shard_key = sharding.key().cloned();
        if facts.indexes.iter().all(Index::is_id) {
            return Ok(());
        }
        // An index that a shard key rests on can look unused.
        if matches!(sharding, Sharding::Unknown) {
            self.catalog.left_out.push("shard keys");
            return Ok(());
        }
        let members = match self.members.take() {
            Some(members) => members,
            None => self.conn.members(self.topology).await?,
        };
        let uses = self.conn.index_uses(namespace, &members).await;
        self.members = Some(members);
        facts.uses =
            self.or_left_out("$indexStats, which shows unused indexes", uses)?.unwrap_or_default();
        if facts.uses.may_miss_hidden {
            self.catalog
                .left_out
                .push("the list of hidden members, whose queries also use indexes");
        }
        Ok(())
    }

    async fn add_sample(
        &mut self,
        namespace: &Namespace,
        paths: &BTreeSet<String>,
        collections: usize,
        facts: &mut Facts,
    ) -> Result<()> {
        let mut kept: Vec<&str> = paths.iter().map(String::as_str).collect();
        for index in &facts.indexes {
            kept.extend(index.paths().chain(index.partial().map(query::paths).unwrap_or_default()));
        }
        kept.retain(|path| value::check_path(path).is_ok());
        let analysis = analyze_database(namespace.database()).paths(kept);
        let sample = analysis
            .sample_of(self.conn, namespace.collection(), collections as u64, self.version)
            .await;
        if let Some(sample) = self.or_left_out("a sample of the documents", sample)?.flatten() {
            facts.add_sample(Arc::new(sample));
        }
        Ok(())
    }

    /// One document with two arrays is enough to fail a build or a write, and a sample can miss it.
    async fn add_rare_arrays(
        &mut self,
        namespace: &Namespace,
        paths: &BTreeSet<String>,
        facts: &mut Facts,
    ) -> Result<()> {
        let steps: BTreeSet<&str> = paths.iter().flat_map(|path| value::steps(path)).collect();
        let is_open = |path: &&str| *path != "_id" && !value::within_any(path, &facts.array_paths);
        let open: Vec<&str> = steps.into_iter().filter(is_open).take(MAX_PATHS_SEARCHED).collect();
        if paths.len() < 2 || open.is_empty() {
            return Ok(());
        }
        let mut group = doc! { "_id": null };
        for (position, path) in open.iter().enumerate() {
            group.insert(
                format!("at{position}"),
                doc! { "$max": { "$isArray": format!("${path}") } },
            );
        }
        let holds_array =
            query::or(open.iter().map(|path| doc! { *path: { "$type": "array" } }).collect());
        let pipeline = vec![
            doc! { "$limit": MAX_DOCUMENTS_SEARCHED as i64 },
            doc! { "$match": holds_array },
            doc! { "$group": group },
        ];
        let found = self.conn.read(namespace, pipeline).await;
        let Some(found) = self.or_left_out("which fields hold arrays", found)? else {
            return Ok(());
        };
        let is_whole = optional(self.conn.estimated_count(namespace).await)?
            .is_some_and(|count| count <= MAX_DOCUMENTS_SEARCHED);
        for (position, path) in open.into_iter().enumerate() {
            let is_array =
                found.iter().any(|row| row.get_bool(format!("at{position}")).unwrap_or(false));
            // What lies under an array looks like one too.
            if is_array && !value::within_any(path, &facts.array_paths) {
                facts.array_paths.push(path.to_owned());
            } else if !is_array && is_whole {
                facts.paths_without_arrays.push(path.to_owned());
            }
        }
        Ok(())
    }

    /// A server counts a collection's writes, and its indexes' uses, from the same moment.
    async fn writes_per_second(&mut self, namespace: &Namespace) -> Result<Option<f64>> {
        // A secondary does not count the writes that it copies.
        let conn = self.conn.for_metadata().on_primary();
        let counts = optional(
            conn.read(namespace, vec![doc! { "$collStats": { "latencyStats": {} } }]).await,
        )?;
        let uses = optional(conn.read(namespace, vec![doc! { "$indexStats": {} }]).await)?;
        let (Some(counts), Some(uses), Some(now)) = (counts, uses, self.catalog.now) else {
            return Ok(None);
        };
        let writes: u64 =
            counts.iter().filter_map(|shard| count_at(shard, "latencyStats.writes.ops")).sum();
        let since =
            uses.iter().filter_map(|index| value::at(index, "accesses.since")?.as_datetime()).min();
        let seconds = |since: &DateTime| {
            now.timestamp_millis().saturating_sub(since.timestamp_millis()) as f64 / 1000.0
        };
        Ok(since.map(|since| writes as f64 / seconds(since).max(1.0)))
    }
}

/// The paths that could be keys for these shapes. A wildcard stands for its root, and a part of a
/// DBRef for the whole.
fn mentioned_paths(shapes: &[&Shape]) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for demand in shapes.iter().map(|shape| Demand::of(shape, false)) {
        for key in &demand.terms.mentioned {
            paths.insert(without_reference_part(key.trim_end_matches(".$**")).to_owned());
        }
        paths.extend(crate::stats::paths_of(&demand.runs[0].query));
    }
    paths.retain(|path| value::check_path(path).is_ok());
    paths
}
