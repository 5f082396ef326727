//! What a server can add to advice: its indexes, sizes, samples and use counts.
//!
//! Nothing here writes. Whatever the server withholds is left out, and the advice says so.

use bson::{Bson, DateTime, Document, doc};

use super::{Advice, Catalog, Facts};
use crate::{
    error::Result,
    index::Index,
    job::{Conn, Job, Probe, Sharding, Storage, optional},
    query,
    target::{Namespace, Topology},
    value::{self, count_at},
    workload::{Shape, Workload},
};

const SAMPLE: i32 = 2000;

impl Workload {
    /// [`advise`](super::advise) with what a server knows: indexes, sizes, samples and `$indexStats`.
    ///
    /// It covers one database, or each that the workload names. What `existing` holds is used in
    /// place of the server's own indexes.
    ///
    /// A read that the server withholds is left out, with a finding. The job fails with
    /// [`Code::ServerRefused`](crate::Code::ServerRefused) on any other refusal.
    ///
    /// ```no_run
    /// # #[cfg(feature = "driver")]
    /// # async fn example(client: mongodb::Client, workload: keywise::Workload) -> Result<(), Box<dyn std::error::Error>> {
    /// let advice = workload.advise_on(Some("shop"), keywise::Catalog::default()).run(&client).await?;
    /// println!("{} indexes to build", advice.create.len());
    /// # Ok(()) }
    /// ```
    pub fn advise_on(&self, database: Option<&str>, existing: Catalog) -> Job<Advice> {
        let workload = database.map_or_else(|| self.clone(), |database| self.only(database));
        let database = database.map(str::to_owned);
        Job::new(|conn| async move {
            let hello = conn.hello().await?;
            let queried: Vec<&Namespace> = workload.by_namespace().into_keys().collect();
            let stated = existing.resolve(&queried)?;
            let mut databases: Vec<&str> =
                queried.iter().map(|namespace| namespace.database()).collect();
            databases.extend(database.as_deref());
            databases.dedup();
            let catalog =
                Catalog { now: hello.now.map(DateTime::from_millis), ..Catalog::default() };
            let mut survey = Survey { conn: &conn, topology: hello.topology, catalog };
            for database in databases {
                survey.add_database(database, &workload).await?;
            }
            let mut catalog = survey.catalog;
            for (namespace, stated) in stated.into_iter().filter(|(_, facts)| facts.is_complete) {
                let facts = catalog.facts.entry(namespace.to_string()).or_default();
                facts.indexes = stated.indexes;
                facts.is_complete = true;
            }
            catalog.left_out.sort_unstable();
            catalog.left_out.dedup();
            super::advise(&workload, &catalog)
        })
    }
}

struct Survey<'a> {
    conn: &'a Conn,
    topology: Topology,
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

    async fn add_database(&mut self, database: &str, workload: &Workload) -> Result<()> {
        let listed = self.conn.collections(database).await;
        let collections = self.or_left_out("some of the databases", listed)?.unwrap_or_default();
        let by_namespace = workload.by_namespace();
        for (position, collection) in collections.iter().enumerate() {
            self.conn.report(position as u64, collections.len() as u64);
            let namespace = Namespace::new(database, &collection.name);
            if !workload.wants(&namespace.to_string()) {
                continue;
            }
            let mut facts =
                Facts { is_view: collection.storage == Storage::View, ..Facts::default() };
            if !facts.is_view {
                self.add_indexes(&namespace, &mut facts).await?;
                let shapes = by_namespace.get(&namespace).map_or(&[][..], Vec::as_slice);
                self.add_sample(&namespace, shapes, &mut facts).await?;
            }
            self.catalog.facts.insert(namespace.to_string(), facts);
        }
        Ok(())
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
        let uses = self.conn.for_metadata().read(namespace, vec![doc! { "$indexStats": {} }]).await;
        let Some(uses) = self.or_left_out("$indexStats, which shows unused indexes", uses)? else {
            return Ok(());
        };
        // An index that a shard key rests on can look unused.
        if matches!(sharding, Sharding::Unknown) {
            self.catalog.left_out.push("shard keys");
            return Ok(());
        }
        for index in facts.indexes.iter().filter(|index| !index.is_building) {
            if let Some(since) = idle_since(&uses, index.name()) {
                facts.unused.push((index.name.clone(), since));
            }
        }
        Ok(())
    }

    async fn add_sample(
        &mut self,
        namespace: &Namespace,
        shapes: &[&Shape],
        facts: &mut Facts,
    ) -> Result<()> {
        let paths = queried_paths(shapes);
        if paths.is_empty() {
            return Ok(());
        }
        let count = self.conn.estimated_count(namespace).await;
        facts.count = self.or_left_out("the sizes of collections", count)?;
        let roots = paths.iter().filter_map(|path| value::steps(path).next());
        let projection: Document = roots.map(|root| (root.to_owned(), 1.into())).collect();
        let pipeline =
            vec![doc! { "$sample": { "size": SAMPLE } }, doc! { "$project": projection }];
        let rows = self.conn.rows(namespace, pipeline).await;
        let rows = self.or_left_out("a sample of the documents", rows)?.unwrap_or_default();
        // A sample loses nothing by a document that cannot be decoded.
        facts.sample = rows.iter().filter_map(|row| row.decode().ok()).collect();
        for path in paths.into_iter().flat_map(value::steps) {
            if facts
                .sample
                .iter()
                .any(|document| matches!(value::at(document, path), Some(Bson::Array(_))))
            {
                facts.array_paths.push(path.to_owned());
            }
        }
        Ok(())
    }
}

fn queried_paths<'a>(shapes: &[&'a Shape]) -> Vec<&'a str> {
    let mut paths = Vec::new();
    for shape in shapes {
        paths.extend(query::paths(&shape.example.filter));
        paths.extend(shape.example.sort.paths());
    }
    paths.retain(|path| value::check_path(path).is_ok());
    paths.sort_unstable();
    paths.dedup();
    paths
}

/// If no shard has used the index, the time since which all of them have been counting.
fn idle_since(uses: &[Document], name: &str) -> Option<DateTime> {
    let mut latest_start = None;
    for on_shard in uses.iter().filter(|row| row.get_str("name").ok() == Some(name)) {
        if count_at(on_shard, "accesses.ops") != Some(0) {
            return None;
        }
        let since = *value::at(on_shard, "accesses.since")?.as_datetime()?;
        latest_start = latest_start.max(Some(since));
    }
    latest_start
}
