//! Gathers statistics from a server: which collections, which paths, and what goes with the rows.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Absence, LeftOut, Sample, Stats, draw::Draw, paths, placement};
use crate::{
    error::{Result, error},
    finding::thousands,
    index::Index,
    job::{Conn, Job, Probe, Storage, optional},
    target::{Namespace, Version},
    value,
    workload::Workload,
};

/// A condition that one document in a thousand meets is then seen about ten times.
const DEFAULT_SAMPLE: u64 = 10_000;
/// Every estimate walks the sample, so a larger one would be slower than asking the server.
const MAX_SAMPLE: u64 = 100_000;
/// The BSON that one collection's rows may fill: the default sample at 3 kB a row.
const COLLECTION_BYTES: u64 = 32_000_000;
/// The same for all of a database's collections together, so that a browser can hold them.
const DATABASE_BYTES: u64 = 128_000_000;

/// The options of [`analyze`] and [`analyze_database`].
///
/// ```
/// let analysis: keywise::Analyze = keywise::analyze_database("shop").sample(2000);
/// assert!(analysis.job().step(None).is_ok());
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `job` to get something to run"]
pub struct Analyze {
    database: String,
    collection: Option<String>,
    sample: u64,
    paths: Option<Vec<String>>,
    /// The paths that a workload uses, for each of this database's collections that it reads.
    queried: Option<BTreeMap<String, Vec<String>>>,
}

/// Samples a collection into [`Stats`]. It never writes.
///
/// The job fails with [`Code::UnknownCollection`](crate::Code::UnknownCollection) if the collection
/// is missing.
///
/// ```
/// let mut job = keywise::analyze(&"shop.orders".parse()?).job();
/// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn analyze(namespace: &Namespace) -> Analyze {
    let collection = Some(namespace.collection().to_owned());
    Analyze { collection, ..analyze_database(namespace.database()) }
}

/// Samples each collection of a database into [`Stats`], and leaves its views out.
///
/// The job fails with [`Code::UnknownCollection`](crate::Code::UnknownCollection) if the database
/// has no collections.
///
/// ```
/// let mut job = keywise::analyze_database("shop").job();
/// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn analyze_database(database: &str) -> Analyze {
    let database = database.to_owned();
    Analyze { database, collection: None, sample: DEFAULT_SAMPLE, paths: None, queried: None }
}

impl Analyze {
    /// How many documents to take from each collection. The default is 10,000.
    ///
    /// The job fails with [`Code::BadArgument`](crate::Code::BadArgument) for 0, and with
    /// [`Code::TooLarge`](crate::Code::TooLarge) past 100,000.
    ///
    /// ```
    /// assert!(keywise::analyze_database("shop").sample(0).job().step(None).is_err());
    /// ```
    pub fn sample(self, documents: u64) -> Analyze {
        Analyze { sample: documents, ..self }
    }

    /// Keeps only `_id` and these paths, beside any that a [`workload`](Analyze::workload) adds.
    ///
    /// The job fails with [`Code::BadKey`](crate::Code::BadKey) if one is no field path.
    ///
    /// ```
    /// let analysis = keywise::analyze_database("shop").paths(["status", "to.city"]);
    /// assert!(analysis.job().step(None).is_ok());
    /// ```
    pub fn paths(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Analyze {
        self.paths.get_or_insert_default().extend(paths.into_iter().map(Into::into));
        self
    }

    /// Keeps only the collections that the workload reads, and in them only the paths that its
    /// filters and sorts or the collection's indexes use.
    ///
    /// The job fails with [`Code::BadArgument`](crate::Code::BadArgument) if it reads none of them.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}}"#)?;
    /// workload.end_file()?;
    /// assert!(keywise::analyze_database("shop").workload(&workload).job().step(None).is_ok());
    /// assert!(keywise::analyze_database("blog").workload(&workload).job().step(None).is_err());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn workload(mut self, workload: &Workload) -> Analyze {
        let queried = self.queried.get_or_insert_default();
        for shape in workload.shapes() {
            let name = shape.namespace.collection();
            let is_wanted = self.collection.as_deref().is_none_or(|wanted| wanted == name);
            if is_wanted && shape.namespace.database() == self.database {
                queried.entry(name.to_owned()).or_default().extend(paths::of_query(&shape.example));
            }
        }
        self
    }

    /// The job that gathers the statistics.
    ///
    /// ```
    /// let job: keywise::Job<keywise::Stats> = keywise::analyze_database("shop").job();
    /// assert!(job.progress().is_none());
    /// ```
    pub fn job(self) -> Job<Stats> {
        Job::new(|conn| async move { self.gather(&conn).await })
    }

    pub(crate) async fn gather(&self, conn: &Conn) -> Result<Stats> {
        self.check()?;
        let hello = conn.hello().await?;
        let mut stats = match &self.collection {
            Some(name) => self.of_collection(conn, name, hello.version).await?,
            None => self.of_database(conn, hello.version).await?,
        };
        for sample in &mut stats.samples {
            placement::add_to(Arc::make_mut(sample), conn, &self.database, hello.topology).await?;
        }
        Ok(stats)
    }

    fn check(&self) -> Result<()> {
        if self.sample == 0 {
            return Err(error!(BadArgument, "cannot sample 0 documents; ask for at least 1"));
        }
        if self.sample > MAX_SAMPLE {
            let (asked, most) = (thousands(self.sample), thousands(MAX_SAMPLE));
            return Err(error!(
                TooLarge,
                "cannot sample {asked} documents; ask for at most {most}"
            ));
        }
        if self.queried.as_ref().is_some_and(BTreeMap::is_empty) {
            let target = match &self.collection {
                Some(name) => format!("{}.{name}", self.database),
                None => self.database.clone(),
            };
            return Err(error!(BadArgument, "the workload has no query on `{target}`")
                .with_hint("check the name, or give paths in place of a workload"));
        }
        self.paths.iter().flatten().try_for_each(|path| value::check_path(path))
    }

    async fn of_collection(&self, conn: &Conn, name: &str, version: Version) -> Result<Stats> {
        let turn = Turn { name, position: 0, collections: 1, room_bytes: COLLECTION_BYTES };
        let Some(taken) = self.take(conn, turn, version).await? else {
            let listed = optional(conn.collections(&self.database).await)?.unwrap_or_default();
            let names: Vec<String> = listed.into_iter().map(|listed| listed.name).collect();
            return Err(error!(
                UnknownCollection,
                "`{}` has no collection `{name}`", self.database
            )
            .suggesting(name, &names));
        };
        let samples = vec![Arc::new(taken.sample)];
        Ok(Stats { database: self.database.clone(), samples, left_out: Vec::new() })
    }

    async fn of_database(&self, conn: &Conn, version: Version) -> Result<Stats> {
        let listed = conn.collections(&self.database).await?;
        if listed.is_empty() {
            return Err(error!(UnknownCollection, "`{}` has no collections", self.database)
                .with_hint("check the database's name"));
        }
        let is_view = |name: &str| {
            listed.iter().any(|entry| entry.name == name && entry.storage == Storage::View)
        };
        let wanted: Vec<&str> = match &self.queried {
            Some(queried) => queried.keys().map(String::as_str).collect(),
            None => listed.iter().map(|entry| entry.name.as_str()).collect(),
        };
        let (views, names): (Vec<&str>, Vec<&str>) =
            wanted.into_iter().partition(|name| is_view(name));
        let absent = |name: &str, reason| LeftOut { name: name.to_owned(), reason };
        let mut left_out: Vec<_> = views.iter().map(|name| absent(name, Absence::View)).collect();
        let mut samples = Vec::new();
        let mut bytes_left = DATABASE_BYTES;
        let collections = names.len() as u64;
        for (position, name) in (0..).zip(names) {
            // Each gets an even share, and what it does not use goes to those after it.
            let room_bytes = COLLECTION_BYTES.min(bytes_left / (collections - position));
            let turn = Turn { name, position, collections, room_bytes };
            match optional(self.take(conn, turn, version).await)? {
                Some(Some(taken)) => {
                    bytes_left = bytes_left.saturating_sub(taken.bytes);
                    samples.push(Arc::new(taken.sample));
                }
                Some(None) => left_out.push(absent(name, Absence::Missing)),
                None => left_out.push(absent(name, Absence::Withheld)),
            }
        }
        Ok(Stats { database: self.database.clone(), samples, left_out })
    }

    /// The sample of one of several `collections`, for a job that goes on to use it.
    pub(crate) async fn sample_of(
        &self,
        conn: &Conn,
        name: &str,
        collections: u64,
        version: Version,
    ) -> Result<Option<Sample>> {
        let room_bytes = COLLECTION_BYTES.min(DATABASE_BYTES / collections.max(1));
        let turn = Turn { name, position: 0, collections: 0, room_bytes };
        Ok(self.take(&conn.unwatched(), turn, version).await?.map(|taken| taken.sample))
    }

    /// One collection's sample, or `None` if it is missing.
    async fn take(&self, conn: &Conn, turn: Turn<'_>, version: Version) -> Result<Option<Taken>> {
        let namespace = Namespace::new(&self.database, turn.name);
        let checked = conn.checked_indexes(&namespace).await?;
        if checked.storage == Storage::Missing {
            return Ok(None);
        }
        let kept_paths = self.kept_paths(turn.name, &checked.indexes);
        let draw = Draw {
            conn,
            namespace: &namespace,
            size: self.sample,
            kept_paths: kept_paths.as_deref(),
            room_bytes: turn.room_bytes,
            progress_before: turn.position * self.sample,
            progress_total: turn.collections * self.sample,
        };
        let drawn = draw.run(checked.storage).await?;
        conn.report(draw.progress_before + self.sample, draw.progress_total);
        let mut array_paths = paths::holding_arrays(&drawn.rows);
        // The indexes of a time series are on its buckets, whose paths are not its rows'.
        if !checked.storage.is_computed() {
            array_paths.extend(indexed_arrays(conn, &namespace, &checked.indexes).await?);
        }
        let sample = Sample {
            collection: turn.name.to_owned(),
            count: drawn.count,
            mean_document_bytes: drawn.stored_bytes / drawn.rows.len().max(1) as u64,
            rows: drawn.rows,
            array_paths: array_paths.into_iter().collect(),
            indexes: checked.indexes,
            version,
            kept_paths,
            shortfalls: drawn.shortfalls,
            ..Sample::default()
        };
        Ok(Some(Taken { sample, bytes: drawn.kept_bytes }))
    }

    fn kept_paths(&self, collection: &str, indexes: &[Index]) -> Option<Vec<String>> {
        let mut wanted = self.paths.clone();
        if let Some(queried) = self.queried.as_ref().and_then(|queried| queried.get(collection)) {
            let wanted = wanted.get_or_insert_default();
            wanted.extend_from_slice(queried);
            wanted.extend(indexes.iter().flat_map(paths::of_index));
        }
        wanted.as_deref().map(paths::to_project)
    }
}

/// One collection's place in the job, and its share of the bytes.
struct Turn<'a> {
    name: &'a str,
    position: u64,
    collections: u64,
    room_bytes: u64,
}

/// A sample, and the bytes of BSON that its rows fill.
struct Taken {
    sample: Sample,
    bytes: u64,
}

/// One array anywhere in the collection changes an index's plans, and a sample may well miss it.
async fn indexed_arrays(
    conn: &Conn,
    namespace: &Namespace,
    indexes: &[Index],
) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for index in indexes.iter().filter(|index| index.is_usable() && !index.is_id()) {
        if let Probe::Usable { array_paths } = conn.probe(namespace, index).await? {
            found.extend(array_paths);
        }
    }
    Ok(found)
}
