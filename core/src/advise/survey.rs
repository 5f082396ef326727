//! What a server can add to advice: its profiler, indexes, sizes, samples and use counts.
//! Nothing here writes.

use bson::{Bson, DateTime, Document, doc};

use crate::{
    advise::{Advice, Catalog, Facts},
    error::Result,
    job::{Conn, Job, Sharding, refusal, unless},
    query,
    target::{Namespace, Topology},
    value::{self, count_at},
    workload::{Shape, Workload},
};

const SAMPLE: i32 = 2000;
/// The most entries that are read of a profiler, the latest first. By default it holds far fewer.
const MAX_PROFILED: i32 = 200_000;

impl Workload {
    /// Adds what a database's profiler has recorded.
    pub fn read_profiler(mut self, database: &str) -> Job<Workload> {
        let profile = Namespace::new(database, "system.profile");
        Job::new(|conn| async move {
            let older =
                conn.estimated_count(&profile).await?.saturating_sub(MAX_PROFILED as u64) as i64;
            let bulky = ["execStats", "locks", "command.documents", "command.u", "command.lsid"];
            let pipeline = vec![doc! { "$skip": older }, doc! { "$unset": &bulky[..] }];
            conn.read(&profile, pipeline)
                .await?
                .iter()
                .try_for_each(|entry| self.add_document(entry))?;
            Ok(self)
        })
    }

    /// [`advise`] for one database, or for each that the workload names, with what the server
    /// knows: indexes, sizes, a sample of each collection and `$indexStats`.
    /// What `existing` holds is used in place of the server's own indexes.
    pub fn advise_on(&self, database: Option<&str>, existing: Catalog) -> Job<Advice> {
        let workload = database.map_or_else(|| self.clone(), |it| self.only(it));
        let database = database.map(str::to_owned);
        Job::new(|conn| async move {
            let (hello, by_namespace) = (conn.hello().await?, workload.by_namespace());
            let mut databases: Vec<&str> =
                by_namespace.keys().map(|it| it.database()).chain(database.as_deref()).collect();
            databases.dedup();
            let mut catalog = Catalog { now: hello.now, ..Catalog::default() };
            let stated = existing.resolve(&Vec::from_iter(by_namespace.keys().copied()))?;
            for database in databases {
                let listed = unless(&[refusal::UNAUTHORIZED], conn.catalogue(database).await)?;
                catalog.left_out.extend(listed.is_none().then_some("some of the databases"));
                let listed = listed.unwrap_or_default();
                for (at, (name, is_view)) in listed.iter().enumerate() {
                    conn.report(at as u64, listed.len() as u64);
                    let namespace = Namespace::new(database, name);
                    let shapes = by_namespace.get(&namespace).map_or(&[][..], Vec::as_slice);
                    let facts = match () {
                        () if !workload.wants(&namespace.to_string()) => continue,
                        () if *is_view => Facts { is_view: true, ..Facts::default() },
                        () => {
                            conn.facts(&namespace, shapes, hello.topology, &mut catalog.left_out)
                                .await?
                        }
                    };
                    catalog.facts.insert(namespace.to_string(), facts);
                }
            }
            for (namespace, stated) in stated.into_iter().filter(|it| it.1.is_complete) {
                let facts = catalog.facts.entry(namespace.to_string()).or_default();
                (facts.indexes, facts.is_complete) = (stated.indexes, true);
            }
            catalog.left_out.sort_unstable();
            catalog.left_out.dedup();
            super::advise(&workload, &catalog)
        })
    }
}

impl Conn {
    async fn facts(
        &self,
        namespace: &Namespace,
        shapes: &[&Shape],
        topology: Topology,
        left_out: &mut Vec<&'static str>,
    ) -> Result<Facts> {
        let mut facts = Facts::of(self.indexes(namespace).await?);
        let sharding = self.sharding(namespace, topology).await?;
        facts.shard_key = sharding.key().cloned();
        for index in
            facts.indexes.iter().filter(|it| it.fields.len() > 1 && it.is_plain() && it.is_whole())
        {
            facts.array_paths.extend(self.array_paths(namespace, index).await?);
        }
        match self.index_sizes(namespace).await? {
            Some(sizes) => {
                facts.sizes =
                    facts.indexes.iter().map(|it| (it.name.clone(), sizes.of(it))).collect()
            }
            None => left_out.push("the sizes of indexes"),
        }
        match unless(
            &[refusal::UNAUTHORIZED],
            self.read(namespace, vec![doc! { "$indexStats": {} }]).await,
        )? {
            // An index that a shard key rests on can look unused.
            Some(_) if matches!(sharding, Sharding::Unknown) => left_out.push("shard keys"),
            Some(stats) => {
                facts.unused = facts
                    .indexes
                    .iter()
                    .filter_map(|it| Some((it.name.clone(), idle_since(&stats, it.name())?)))
                    .collect()
            }
            None => left_out.push("$indexStats, which shows unused indexes"),
        }
        let mut paths: Vec<&str> = shapes
            .iter()
            .flat_map(|it| {
                query::paths(&it.example.filter).into_iter().chain(it.example.sort.paths())
            })
            .collect();
        paths.retain(|path| value::check_path(path).is_ok());
        paths.sort_unstable();
        paths.dedup();
        if !paths.is_empty() {
            let roots: Document = paths
                .iter()
                .filter_map(|it| it.split('.').next())
                .map(|it| (it.to_owned(), 1.into()))
                .collect();
            facts.count = Some(self.estimated_count(namespace).await?);
            facts.sample = self
                .read(
                    namespace,
                    vec![doc! { "$sample": { "size": SAMPLE } }, doc! { "$project": roots }],
                )
                .await?;
            let steps = paths.iter().flat_map(|path| value::steps(path));
            let holds_array = |path: &&str| {
                facts.sample.iter().any(|it| matches!(value::at(it, path), Some(Bson::Array(_))))
            };
            facts
                .array_paths
                .extend(steps.filter(holds_array).map(str::to_owned).collect::<Vec<_>>());
        }
        Ok(facts)
    }
}

/// If no shard has used the index, the time since which all of them have been counting.
fn idle_since(stats: &[Document], name: &str) -> Option<DateTime> {
    let on_shards = stats.iter().filter(|it| it.get_str("name").ok() == Some(name));
    let since = |it: &Document| {
        value::at(it, "accesses.since")?
            .as_datetime()
            .copied()
            .filter(|_| count_at(it, "accesses.ops") == Some(0))
    };
    on_shards.map(since).collect::<Option<Vec<_>>>()?.into_iter().max()
}
