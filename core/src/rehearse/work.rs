//! The options of a rehearsal, and its steps in order.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    Rehearsal,
    act::{Act, Limits},
    apart::check_apart,
    build::{Originals, describe},
    change::settled,
    script::Script,
    stage::{Stage, check_name, of_scratch},
    unproved::left_out,
};
use crate::{
    advise::{Estimate, Proposal, estimate},
    error::{Result, error},
    finding::{Finding, counted, finding},
    job::{Conn, Job, Sharding, Storage, optional},
    stats::analyze_database,
    target::Namespace,
    value,
    workload::Workload,
};

/// A million documents are copied and replayed in minutes.
const DEFAULT_MAX_DOCUMENTS: u64 = 1_000_000;
const DEFAULT_MAX_BYTES: u64 = 2_000_000_000;
/// The rows behind the estimates. They are in memory for all collections at once.
const ESTIMATE_ROWS: u64 = 30_000;
const MAX_ESTIMATE_ROWS_EACH: u64 = 10_000;

/// The options of [`rehearse`].
///
/// ```
/// let rehearsal: keywise::Rehearse = keywise::rehearse(&keywise::Workload::new(), keywise::Proposal::default());
/// assert!(rehearsal.max_documents(0).job().step(None).is_err());
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `job` to get something to run"]
pub struct Rehearse {
    workload: Workload,
    proposal: Proposal,
    database: Option<String>,
    /// The collections that the change names outside that database.
    elsewhere: BTreeSet<Namespace>,
    max_documents: u64,
    max_bytes: u64,
}

/// Measures a workload on a copy of its collections, makes a change there, and measures it again.
///
/// The job reads the source with the caller's read preference, and never writes to it. Its requests
/// for the scratch server have [`Route::scratch`](crate::Route::scratch) set.
///
/// It fails with [`Code::ScratchIsSource`](crate::Code::ScratchIsSource) if both are one, with
/// [`Code::UnknownCollection`](crate::Code::UnknownCollection) if the source lacks a collection of
/// the change or all of the workload's, and with [`Code::BadArgument`](crate::Code::BadArgument) if
/// the workload has no query.
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client, scratch: mongodb::Client, workload: keywise::Workload) -> Result<(), Box<dyn std::error::Error>> {
/// let advice = workload.advise_on(None, keywise::Catalog::default()).run(&client).await?;
/// let rehearsal = keywise::rehearse(&workload, (&advice).into()).job().on(&client).scratch(&scratch).run().await?;
/// println!("{rehearsal}");
/// # Ok(()) }
/// ```
pub fn rehearse(workload: &Workload, proposal: Proposal) -> Rehearse {
    Rehearse {
        workload: workload.clone(),
        proposal,
        database: None,
        elsewhere: BTreeSet::new(),
        max_documents: DEFAULT_MAX_DOCUMENTS,
        max_bytes: DEFAULT_MAX_BYTES,
    }
}

impl Rehearse {
    /// Keeps to one database. A model needs that, if the workload reads several.
    ///
    /// ```
    /// let rehearsal = keywise::rehearse(&keywise::Workload::new(), keywise::Proposal::default()).database("shop");
    /// ```
    pub fn database(mut self, name: &str) -> Rehearse {
        self.workload = self.workload.only(name);
        let others = self.proposal.namespaces().filter(|namespace| namespace.database() != name);
        self.elsewhere.extend(others.cloned());
        self.proposal.keep_to(name);
        Rehearse { database: Some(name.to_owned()), ..self }
    }

    /// The most documents to copy of one collection. The default is a million.
    ///
    /// ```
    /// let rehearsal = keywise::rehearse(&keywise::Workload::new(), keywise::Proposal::default()).max_documents(50_000);
    /// ```
    pub fn max_documents(self, documents: u64) -> Rehearse {
        Rehearse { max_documents: documents, ..self }
    }

    /// About the most bytes to copy of one collection. The default is 2 GB.
    ///
    /// ```
    /// let rehearsal = keywise::rehearse(&keywise::Workload::new(), keywise::Proposal::default()).max_bytes(500_000_000);
    /// ```
    pub fn max_bytes(self, bytes: u64) -> Rehearse {
        Rehearse { max_bytes: bytes, ..self }
    }

    /// The job. If it is cut off, give its checkpoint to [`clean_up_rehearsal`](super::clean_up_rehearsal).
    ///
    /// ```
    /// let job = keywise::rehearse(&keywise::Workload::new(), keywise::Proposal::default()).job();
    /// assert!(job.checkpoint().is_none());
    /// ```
    pub fn job(self) -> Job<Rehearsal> {
        Job::new(|conn| async move { self.run(conn.outside_session()).await })
    }

    async fn run(self, source: Conn) -> Result<Rehearsal> {
        let workload = self.workload.with_data_keys_folded();
        let mut scripts: Vec<Script> =
            workload.by_namespace().into_values().flatten().filter_map(Script::of).collect();
        let database = self.checked_database(&scripts)?;
        let scratch = source.on_scratch();
        check_apart(&source, &scratch).await?;
        let originals = describe(&source, self.wanted(&scripts)).await?;
        originals.keys().try_for_each(check_name)?;
        let mut findings = workload.input_findings();
        findings.extend(self.steps_left_out(database.as_deref(), &originals));
        findings.extend(leave_out_missing(&mut scripts, &originals)?);
        findings.extend(differences(&source, &scratch, &originals).await?);
        let proposal = settled(self.proposal.clone(), database.as_deref(), &originals)?;
        let estimate = estimated(&source, &workload, &originals, &proposal).await?;

        let databases: BTreeSet<&str> = originals.keys().map(Namespace::database).collect();
        let stage = Stage::new(scratch, databases.into_iter().map(str::to_owned).collect()).await?;
        let abandoned = stage.remove_abandoned().await.map_err(of_scratch)?;
        if abandoned > 0 {
            findings.push(finding!(Info, LeftOut, "{} of a rehearsal that was killed had been left on the scratch server, and is removed", counted(abandoned, "database")));
        }
        let act = Act {
            limits: Limits { documents: self.max_documents, bytes: self.max_bytes },
            source: &source,
            stage: &stage,
            originals: &originals,
        };
        let outcome = act.perform(&mut scripts, &proposal, &estimate).await;
        let removed = stage.remove().await;
        let mut rehearsal = outcome?;
        removed?;
        rehearsal.findings.extend(findings);
        rehearsal.findings.sort_by_key(|finding| Reverse(finding.severity));
        Ok(rehearsal)
    }

    /// The one database that the queries are on, if there is just one.
    fn checked_database(&self, scripts: &[Script]) -> Result<Option<String>> {
        if self.max_documents == 0 || self.max_bytes == 0 {
            return Err(error!(
                BadArgument,
                "cannot rehearse on a copy of nothing; allow at least one document"
            ));
        }
        let databases: BTreeSet<&str> =
            scripts.iter().map(|script| script.shape.namespace.database()).collect();
        match Vec::from_iter(databases)[..] {
            [] => {
                let place =
                    self.database.as_ref().map(|name| format!(" on `{name}`")).unwrap_or_default();
                Err(error!(
                    BadArgument,
                    "the workload has no query{place}, so there is nothing to rehearse"
                ))
            }
            [only] => Ok(Some(only.to_owned())),
            _ if self.proposal.model.is_some() => Err(error!(
                BadArgument,
                "a model is of one database, and the workload reads several"
            )
            .with_hint("name the database")),
            _ => Ok(None),
        }
    }

    fn steps_left_out(&self, database: Option<&str>, originals: &Originals) -> Vec<Finding> {
        let Some(model) = &self.proposal.model else {
            let is_all = self.proposal.namespaces().next().is_none();
            return left_out(&self.elsewhere, is_all, "the rehearsal keeps to another database");
        };
        let (read, unread): (BTreeSet<Namespace>, _) = model
            .collections()
            .iter()
            .map(|collection| Namespace::new(database.unwrap_or_default(), collection.name()))
            .partition(|namespace| originals.contains_key(namespace));
        left_out(&unread, read.is_empty(), "no query reads it, or the source lacks it")
    }

    /// The collections that the queries read or the change names. A model names only those that are read.
    fn wanted(&self, scripts: &[Script]) -> BTreeSet<Namespace> {
        let mut wanted: BTreeSet<Namespace> = self.proposal.namespaces().cloned().collect();
        for script in scripts {
            let database = script.shape.namespace.database();
            wanted.extend(
                script.collections().into_iter().map(|name| Namespace::new(database, name)),
            );
        }
        wanted
    }
}

/// A query of a collection that the source lacks would read nothing, and so seem to be fine.
fn leave_out_missing(scripts: &mut Vec<Script>, originals: &Originals) -> Result<Vec<Finding>> {
    let namespaces = scripts.iter().map(|script| &script.shape.namespace);
    let missing: BTreeSet<&Namespace> =
        namespaces.filter(|namespace| !originals.contains_key(namespace)).collect();
    scripts.retain(|script| !missing.contains(&script.shape.namespace));
    if let Some(first) = missing.first().filter(|_| scripts.is_empty()) {
        return Err(error!(
            UnknownCollection,
            "the source has no collection that the workload reads, such as `{first}`"
        )
        .with_hint("check that it is the server that wrote the log"));
    }
    let left_out = |namespace: &Namespace| {
        finding!(
            Warning,
            NotReplayed,
            "the source has no such collection, so its queries are in no figure"
        )
        .in_namespace(namespace)
    };
    Ok(missing.into_iter().map(left_out).collect())
}

/// The ways in which the copy cannot be like the source.
async fn differences(source: &Conn, scratch: &Conn, originals: &Originals) -> Result<Vec<Finding>> {
    let (ours, theirs) = (source.hello().await?, scratch.hello().await?);
    let mut findings = Vec::new();
    if ours.version != theirs.version {
        let (ours, theirs) = (ours.version, theirs.version);
        findings.push(finding!(
            Info,
            Estimate,
            "the source runs MongoDB {ours} and the scratch server {theirs}, whose plans may differ"
        ));
    }
    for namespace in originals.keys() {
        if let Sharding::By(_) = source.sharding(namespace, ours.topology).await? {
            let whole = finding!(
                Info,
                Estimate,
                "its copy is not sharded. On the source, a query with a limit may read that much on every shard"
            );
            findings.push(whole.in_namespace(namespace));
        }
    }
    Ok(findings)
}

async fn estimated(
    source: &Conn,
    workload: &Workload,
    originals: &Originals,
    proposal: &Proposal,
) -> Result<Estimate> {
    let version = source.hello().await?.version;
    let collections = originals.len() as u64;
    let rows = (ESTIMATE_ROWS / collections.max(1)).clamp(1, MAX_ESTIMATE_ROWS_EACH);
    let mut samples = Vec::new();
    for (namespace, _) in
        originals.iter().filter(|(_, original)| original.listed.storage == Storage::Collection)
    {
        let new = proposal
            .create
            .iter()
            .filter(|(own, _)| own == namespace)
            .flat_map(|(_, index)| index.paths());
        let keys = new
            .map(|path| path.trim_end_matches(".$**"))
            .filter(|path| value::check_path(path).is_ok());
        let analysis = analyze_database(namespace.database())
            .sample(rows)
            .workload(workload)
            .paths(keys.collect::<Vec<_>>());
        let sample = optional(
            analysis.sample_of(source, namespace.collection(), collections, version).await,
        )?;
        samples.extend(sample.flatten().map(|sample| (namespace.clone(), sample)));
    }
    estimate(workload, samples, proposal)
}
