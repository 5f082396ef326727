//! Compares a live database with its model.

use super::{
    Change, Changes, Collection, Deployed, Edit, Model, collation::in_full, duplicates::duplicates,
};
use crate::{
    error::Result,
    finding::{Finding, Severity, finding},
    index::{Collation, Index},
    job::{CheckedIndexes, Conn, Hello, Job, Probe, Sharding, Storage},
    target::{Namespace, Topology},
};

/// Compares a database with its model, and changes nothing.
///
/// Collections that the model does not name are ignored. For an index that is to become unique, it
/// reads the data for duplicates.
///
/// The job fails with [`Code::ServerRefused`](crate::Code::ServerRefused) if the server refuses a
/// read.
///
/// ```
/// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
/// let mut job = keywise::diff("shop", &model);
/// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn diff(database: &str, model: &Model) -> Job<Changes> {
    let database = database.to_owned();
    let model = model.clone();
    Job::new(|conn| async move {
        // The steps are for the primary, so they start from its indexes.
        let mut changes = compare(&conn.on_primary(), &database, model).await?;
        // A stand-in has the same duplicates as the index that it stands in for.
        let to_check = |step: &&Change| step.makes_unique() && step.stands_in_for.is_none();
        for step in changes.steps.iter().filter(to_check) {
            let namespace = Namespace::new(&database, &step.collection);
            if let Some(finding) = duplicates(&conn, &namespace, &step.index).await? {
                changes.findings.push(finding.in_namespace(&step.collection));
            }
        }
        Ok(changes)
    })
}

impl Change {
    fn hides(&self) -> bool {
        matches!(&self.edit, Edit::Set(settings) if settings.get_bool("hidden").unwrap_or(false))
    }

    fn makes_unique(&self) -> bool {
        match self.edit {
            Edit::MakeUnique => true,
            Edit::Create => self.index.options.unique && !self.only_renames,
            _ => false,
        }
    }
}

pub(super) async fn compare(conn: &Conn, database: &str, model: Model) -> Result<Changes> {
    let hello = conn.hello().await?;
    let mut changes = Changes {
        steps: Vec::new(),
        findings: Vec::new(),
        waits: Vec::new(),
        on_shards: Vec::new(),
        model: model.clone(),
    };
    for collection in model.collections() {
        let namespace = Namespace::new(database, collection.name());
        let findings = collection.compare(conn, &namespace, &hello, &mut changes).await?;
        for finding in findings.into_iter().map(|finding| finding.in_namespace(collection.name())) {
            if !changes.findings.contains(&finding) {
                changes.findings.push(finding);
            }
        }
    }
    // An index is hidden only once whatever takes its queries over is built.
    changes.steps.sort_by_key(|step| (step.needs_drop, step.hides()));
    Ok(changes)
}

impl Collection {
    /// Adds this collection's steps to `changes`, and gives its findings.
    async fn compare(
        &self,
        conn: &Conn,
        namespace: &Namespace,
        hello: &Hello,
        changes: &mut Changes,
    ) -> Result<Vec<Finding>> {
        let sharding = conn.sharding(namespace, hello.topology).await?;
        let CheckedIndexes { indexes, storage, unsure, .. } =
            conn.checked_indexes(namespace).await?;
        let deployed = self.deployed(conn, namespace, hello, &sharding, indexes).await?;
        let mut findings = self.obstacles(hello, storage, &sharding);
        let wanted = self.wanted_in_full(conn, namespace, &deployed).await?;
        let made = self.steps(&wanted, &deployed, hello.version);

        let is_sharded = !matches!(sharding, Sharding::None);
        let drops = made.steps.iter().any(|step| step.drops_from(&self.name));
        let needed_first = if drops { made.relied_on } else { Vec::new() };
        for live in needed_first {
            // The strict Stable API cannot wait for a text index. A collection holds only one, so
            // it replaces nothing that is to be dropped, unless it keeps a key unique.
            let may_replace = !live.is_text() || live.options.unique;
            let is_unsure = may_replace && unsure.contains(&live.name);
            if is_unsure {
                findings.push(may_be_building(&live));
            }
            // A shard that lacks an index shows that only once it holds documents.
            if is_unsure || (is_sharded && live.options.unique) {
                changes.waits.push(Change::new(&self.name, live, Edit::Create));
            }
        }
        if is_sharded || made.steps.iter().any(|step| matches!(step.edit, Edit::Shard(_))) {
            changes.on_shards.push(self.name.clone());
        }
        changes.steps.extend(made.steps);
        findings.extend(made.findings);
        Ok(findings)
    }

    async fn deployed(
        &self,
        conn: &Conn,
        namespace: &Namespace,
        hello: &Hello,
        sharding: &Sharding,
        indexes: Vec<Index>,
    ) -> Result<Deployed> {
        let is_cluster = hello.topology == Topology::Sharded;
        Ok(Deployed {
            options: conn.describe(namespace).await?.options,
            shard_key: sharding.key().cloned(),
            array_paths: if is_cluster {
                self.arrays_beside_shard_key(conn, namespace, &indexes).await?
            } else {
                Vec::new()
            },
            can_shard: is_cluster && matches!(sharding, Sharding::None),
            indexes,
        })
    }

    /// What keeps the collection from being compared in full, or from being changed.
    fn obstacles(&self, hello: &Hello, storage: Storage, sharding: &Sharding) -> Vec<Finding> {
        let mut findings = self.lint(hello.version);
        findings.retain(|finding| finding.severity == Severity::Error);
        if storage == Storage::View {
            findings.push(
                finding!(Error, IndexRefused, "this is a view, which has no indexes")
                    .with_hint("model the collection that it reads"),
            );
        }
        if matches!(sharding, Sharding::Unknown) {
            findings.push(finding!(
                Warning,
                LeftOut,
                "sharding is not compared, because this user may not read config.collections"
            ));
        }
        findings
    }

    /// The model's indexes, with each collation spelt as the server lists it.
    async fn wanted_in_full(
        &self,
        conn: &Conn,
        namespace: &Namespace,
        deployed: &Deployed,
    ) -> Result<Vec<Index>> {
        let mut wanted = self.indexes_on(deployed);
        if deployed.indexes.is_empty() {
            return Ok(wanted);
        }
        for index in &mut wanted {
            if let Some(collation) = index.collation() {
                let full = in_full(conn, namespace, collation).await?;
                index.options.collation = Some(Collation::of(full));
            }
        }
        Ok(wanted)
    }

    async fn arrays_beside_shard_key(
        &self,
        conn: &Conn,
        namespace: &Namespace,
        indexes: &[Index],
    ) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        let Some(key) = &self.sharded_by else { return Ok(paths) };
        for index in
            indexes.iter().filter(|index| index.supports(key) && index.fields != key.fields)
        {
            if let Probe::Usable { array_paths } = conn.probe(namespace, index).await? {
                paths.extend(array_paths);
            }
        }
        Ok(paths)
    }
}

fn may_be_building(index: &Index) -> Finding {
    let name = index.name();
    finding!(Info, IndexBuilding, "the server does not tell this client whether {name} is built")
        .with_hint("apply makes sure of that before it drops anything")
        .on_index(name)
}
