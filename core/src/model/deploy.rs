//! A model beside a live database: what differs, and the steps that end the difference.

use bson::{Document, doc};

use crate::{
    code::Code,
    error::{Error, Result, error},
    finding::{Finding, Severity, finding},
    index::Collation,
    job::{Conn, Job, Sharding},
    model::{Change, Changes, Deployed, Draft, Edit, Model},
    target::{Namespace, Topology, Version},
    value::{self, documents_at},
};

/// The server's codes for duplicates, when it builds a unique index and when it converts one.
const DUPLICATES: [i32; 2] = [11000, 359];

/// Compares a database with its model, and changes nothing. Collections that the model does not
/// name are ignored. For an index that is to become unique, it reads the data for duplicates.
pub fn diff(database: &str, model: &Model) -> Job<Changes> {
    let (database, model) = (database.to_owned(), model.clone());
    Job::new(|conn| async move {
        let mut changes = conn.changes(&database, model).await?;
        for step in changes.steps.iter().filter(|step| step.makes_unique()) {
            let namespace = Namespace::new(&database, &step.collection);
            let duplicates = conn.duplicates(&namespace, &step.index).await?;
            changes.findings.extend(duplicates.map(|it| it.in_namespace(&step.collection)));
        }
        Ok(changes)
    })
}

/// What [`apply`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The steps that ran.
    pub done: Vec<Change>,
    /// The steps that were left because they need a drop.
    pub skipped: Vec<Change>,
}

/// The options of [`apply`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Apply {
    pub(crate) database: String,
    pub(crate) model: Model,
    /// The steps that a person has seen. With `None`, whatever the model needs is run.
    pub(crate) reviewed: Option<Vec<String>>,
    pub(crate) drop: bool,
}

/// Runs those of the steps that are still needed, so it is safe to run again.
///
/// The job fails before it changes anything if the model has an error, or with
/// [`Code::StaleChanges`] if the database now needs other steps. When a step fails,
/// [`Error::finished`] lists those that ran. The job's checkpoint is the last of them.
pub fn apply(database: &str, changes: &Changes) -> Apply {
    let reviewed = Some(changes.steps.iter().map(Change::to_string).collect());
    Apply { database: database.to_owned(), model: changes.model.clone(), reviewed, drop: false }
}

impl Apply {
    /// Also drops the indexes that are not in the model, once all else has succeeded.
    pub fn drop(self, drop: bool) -> Apply {
        Apply { drop, ..self }
    }

    /// The job that runs the steps.
    pub fn job(self) -> Job<Applied> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<Applied> {
        let Apply { database, model, reviewed, drop } = self;
        // What is wrong on old and new servers alike needs no command to tell.
        let on_old = model.lint(Version(6, 0));
        refuse(
            model
                .lint(Version::default())
                .into_iter()
                .filter(|it| on_old.contains(it) || it.code != Code::UniqueNotShardable),
        )?;
        let Changes { steps, findings, .. } = conn.changes(&database, model).await?;
        refuse(findings)?;
        let is_reviewed =
            |step: &Change| reviewed.as_ref().is_none_or(|it| it.contains(&step.to_string()));
        let is_allowed = |step: &Change| drop || !step.needs_drop;
        let (steps, skipped): (Vec<_>, Vec<_>) = steps.into_iter().partition(is_allowed);
        if let Some(step) = steps.iter().find(|step| !is_reviewed(step)) {
            return Err(error!(
                StaleChanges,
                "the database changed after the diff, and now needs \"{step}\""
            )
            .with_hint("run diff again"));
        }
        for (at, step) in steps.iter().enumerate() {
            conn.report(at as u64, steps.len() as u64);
            if let Err(cause) = conn.take_step(&database, step).await {
                return Err(conn.explain_failure(&database, step, cause, &steps[..at]).await);
            }
            conn.mailbox().checkpoint = Some(step.to_string());
        }
        Ok(Applied { done: steps, skipped })
    }
}

fn refuse(findings: impl IntoIterator<Item = Finding>) -> Result<()> {
    findings
        .into_iter()
        .find(|it| it.severity == Severity::Error)
        .map_or(Ok(()), |it| Err(it.into_error()))
}

impl Change {
    fn makes_unique(&self) -> bool {
        matches!(self.edit, Edit::MakeUnique)
            || (matches!(self.edit, Edit::Create) && self.index.options.unique)
    }
}

/// Writes the model of a live database: each collection's indexes and shard key.
pub fn pull(database: &str) -> Job<Model> {
    let database = database.to_owned();
    Job::new(|conn| async move {
        let (topology, mut drafts) = (conn.hello().await?.topology, Vec::new());
        for (name, _) in
            conn.catalogue(&database).await?.into_iter().filter(|(_, is_view)| !is_view)
        {
            let namespace = Namespace::new(&database, &name);
            let (deployed, is_known) = conn.deployed(&namespace, topology).await?;
            let mut indexes = Vec::new();
            for index in deployed.indexes.iter().filter(|index| !index.is_id()).cloned() {
                indexes.push(match (index.collation(), deployed.collation()) {
                    (Some(collation), _) => {
                        let brief = conn.brief_collation(&namespace, collation).await?;
                        index.with_collation(Collation::of(brief))
                    }
                    (None, Some(_)) => index.with_collation(Collation::simple()),
                    (None, None) => index,
                });
            }
            drafts.push((
                Draft { name, indexes, shard_key: deployed.shard_key, ..Draft::default() },
                is_known,
            ));
        }
        let is_whole = drafts.iter().all(|(_, is_known)| *is_known);
        let model = Model::of_drafts(drafts.into_iter().map(|(draft, _)| draft).collect())?;
        match is_whole {
            true => Ok(model),
            false => Model::parse(&format!(
                "# Shard keys are left out: this user may not read config.collections.\n{}",
                model.to_toml()
            )),
        }
    })
}

impl Conn {
    /// The collection as it is, and whether its sharding could be read.
    async fn deployed(
        &self,
        namespace: &Namespace,
        topology: Topology,
    ) -> Result<(Deployed, bool)> {
        let sharding = self.sharding(namespace, topology).await?;
        let options = self.options(namespace).await?.unwrap_or_default();
        let deployed = Deployed {
            indexes: self.indexes(namespace).await?,
            shard_key: sharding.key().cloned(),
            array_paths: Vec::new(),
            can_shard: topology == Topology::Sharded && matches!(sharding, Sharding::None),
            options,
        };
        Ok((deployed, !matches!(sharding, Sharding::Unknown)))
    }

    async fn changes(&self, database: &str, model: Model) -> Result<Changes> {
        let (version, topology) = (self.version().await?, self.hello().await?.topology);
        let (mut steps, mut findings) = (Vec::new(), Vec::new());
        for collection in model.collections() {
            let namespace = Namespace::new(database, collection.name());
            let (mut deployed, is_known) = self.deployed(&namespace, topology).await?;
            let key = collection.sharded_by.as_ref().filter(|_| topology == Topology::Sharded);
            for index in deployed
                .indexes
                .iter()
                .filter(|it| key.is_some_and(|key| it.supports(key) && it.fields != key.fields))
            {
                deployed.array_paths.extend(self.array_paths(&namespace, index).await?);
            }
            let mut found: Vec<Finding> = collection.lint(version);
            found.retain(|finding| finding.severity == Severity::Error);
            if deployed.options.contains_key("viewOn") {
                found.push(
                    finding!(Error, IndexRefused, "this is a view, which has no indexes")
                        .with_hint("model the collection that it reads"),
                );
            }
            if !is_known {
                found.push(finding!(
                    Warning,
                    LeftOut,
                    "sharding is not compared, because this user may not read config.collections"
                ));
            }
            let mut wanted = collection.indexes_on(&deployed);
            for index in wanted.iter_mut().filter(|_| !deployed.indexes.is_empty()) {
                if let Some(collation) = index.collation() {
                    let full = self.full_collation(&namespace, collation).await?;
                    index.options.collation = Some(Collation::of(full));
                }
            }
            let (more, noticed) = collection.changes(wanted, &deployed, version);
            steps.extend(more);
            for finding in
                found.into_iter().chain(noticed).map(|it| it.in_namespace(collection.name()))
            {
                findings.extend((!findings.contains(&finding)).then_some(finding));
            }
        }
        steps.sort_by_key(|step| step.needs_drop);
        Ok(Changes { steps, findings, model })
    }

    /// A collation with every default filled in. They vary by locale, so the server is asked.
    async fn full_collation(
        &self,
        namespace: &Namespace,
        collation: &Document,
    ) -> Result<Document> {
        let find = doc! { "find": namespace.collection(), "collation": collation };
        let explain = self
            .command(namespace.database(), doc! { "explain": find, "verbosity": "queryPlanner" })
            .await?;
        let on_shard = documents_at(&explain, "queryPlanner.winningPlan.shards")
            .find_map(|it| it.get("collation"));
        let full = on_shard
            .or(value::at(&explain, "queryPlanner.collation"))
            .and_then(|it| it.as_document());
        let mut full = full.unwrap_or(collation).clone();
        full.remove("version");
        Ok(full)
    }

    async fn brief_collation(
        &self,
        namespace: &Namespace,
        collation: &Document,
    ) -> Result<Document> {
        let defaults =
            self.full_collation(namespace, &doc! { "locale": collation.get("locale") }).await?;
        let is_stated =
            |(name, value): &(String, _)| name == "locale" || defaults.get(name) != Some(value);
        Ok(collation.clone().into_iter().filter(is_stated).collect())
    }

    async fn take_step(&self, database: &str, step: &Change) -> Result<()> {
        let target = if matches!(step.edit, Edit::Shard(_)) { "admin" } else { database };
        for command in step.commands(database) {
            self.write(target, command).await?;
        }
        Ok(())
    }

    async fn explain_failure(
        &self,
        database: &str,
        step: &Change,
        cause: Error,
        finished: &[Change],
    ) -> Error {
        // Half converted, the index would refuse writes that it took before.
        if matches!(step.edit, Edit::MakeUnique) && !step.index.options.prepare_unique {
            let _ = self.write(database, step.coll_mod(doc! { "prepareUnique": false })).await;
        }
        let duplicates = match cause.server_code().is_some_and(|code| DUPLICATES.contains(&code)) {
            true => self
                .duplicates(&Namespace::new(database, &step.collection), &step.index)
                .await
                .ok()
                .flatten(),
            false => None,
        };
        let cause = duplicates.map_or(cause, Finding::into_error);
        // What was dropped to make way for this step comes back.
        let mut finished = finished.to_vec();
        let made_way =
            |it: &&Change| matches!(it.edit, Edit::Drop) && it.collection == step.collection;
        let undone: Vec<Change> = finished
            .iter()
            .filter(made_way)
            .map(|it| Change { edit: Edit::Create, ..it.clone() })
            .collect();
        for undo in undone.into_iter().filter(|_| !matches!(step.edit, Edit::Drop)) {
            finished.extend(self.take_step(database, &undo).await.is_ok().then_some(undo));
        }
        let finished: Vec<String> = finished.iter().map(Change::to_string).collect();
        let before = match finished.is_empty() {
            true => "nothing was changed".to_owned(),
            false => format!("these finished: {}", finished.join("; ")),
        };
        let code = cause.code();
        cause.recoded(code, format_args!("\"{step}\" failed ({before})")).after(finished)
    }
}
