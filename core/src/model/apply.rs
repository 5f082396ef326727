//! Runs the steps that bring a database to its model.

use bson::doc;

use super::{Change, Changes, Edit, Model, diff::compare, duplicates::duplicates};
use crate::{
    code::Code,
    error::{Error, Result, error},
    finding::{Finding, Severity},
    job::{Conn, Job, refusal, unless},
    target::{Namespace, Version},
};

/// The server's codes for duplicates, when it builds a unique index and when it converts one.
const DUPLICATES: [i32; 2] = [11000, 359];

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
/// [`Error::finished`] lists those that ran, and the code is [`Code::Unconfirmed`] if that step
/// may have taken effect too. The job's checkpoint is the last step that ran.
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
        let conn = &conn.for_writing("apply")?;
        let Apply { database, model, reviewed, drop } = self;
        refuse_errors(errors_on_any_server(&model))?;
        let Changes { steps, findings, unsure, .. } = compare(conn, &database, model).await?;
        refuse_errors(findings)?;
        let (steps, skipped): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|step| drop || !step.needs_drop);
        if let Some(reviewed) = reviewed
            && let Some(step) = steps.iter().find(|step| !reviewed.contains(&step.to_string()))
        {
            return Err(error!(
                StaleChanges,
                "the database changed after the diff, and now needs \"{step}\""
            )
            .with_hint("run diff again"));
        }
        let runner = Runner { conn, database: &database };
        for wait in
            unsure.iter().filter(|wait| steps.iter().any(|step| step.drops_from(&wait.collection)))
        {
            unless(&[refusal::NOT_IN_STABLE_API], runner.take(wait).await)?;
        }
        for (position, step) in steps.iter().enumerate() {
            conn.report(position as u64, steps.len() as u64);
            if let Err(cause) = runner.take(step).await {
                return Err(runner.recover(step, cause, steps[..position].to_vec()).await);
            }
            conn.reach_checkpoint(step.to_string());
        }
        Ok(Applied { done: steps, skipped })
    }
}

/// What is wrong on old and new servers alike needs no command to tell.
fn errors_on_any_server(model: &Model) -> Vec<Finding> {
    let on_oldest = model.lint(Version(6, 0));
    let mut findings = model.lint(Version::default());
    findings
        .retain(|finding| finding.code != Code::UniqueNotShardable || on_oldest.contains(finding));
    findings
}

fn refuse_errors(findings: Vec<Finding>) -> Result<()> {
    match findings.into_iter().find(|finding| finding.severity == Severity::Error) {
        Some(finding) => Err(finding.into_error()),
        None => Ok(()),
    }
}

impl Change {
    fn drops_from(&self, collection: &str) -> bool {
        matches!(self.edit, Edit::Drop) && self.collection == collection
    }
}

struct Runner<'a> {
    conn: &'a Conn,
    database: &'a str,
}

impl Runner<'_> {
    async fn take(&self, step: &Change) -> Result<()> {
        let target = if matches!(step.edit, Edit::Shard(_)) { "admin" } else { self.database };
        for command in step.commands(self.database) {
            self.conn.write(target, command).await?;
        }
        Ok(())
    }

    /// Undoes what a failed step leaves half done, and gives the error that says how things stand.
    async fn recover(&self, step: &Change, mut cause: Error, mut finished: Vec<Change>) -> Error {
        // A step that may have taken effect must not be undone.
        let is_unconfirmed = cause.code() == Code::Unconfirmed;
        if !is_unconfirmed {
            self.undo_preparation(step).await;
            cause = self.with_duplicates(step, cause).await;
            finished.extend(self.rebuild_dropped(step, &finished).await);
        }
        let finished: Vec<String> = finished.iter().map(Change::to_string).collect();
        let context = match (is_unconfirmed, finished.join("; ")) {
            (true, none) if none.is_empty() => "was sent, as the first step".to_owned(),
            (true, steps) => format!("was sent (before it, these finished: {steps})"),
            (false, none) if none.is_empty() => "failed (nothing was changed)".to_owned(),
            (false, steps) => format!("failed (these finished: {steps})"),
        };
        let code = cause.code();
        cause.recoded(code, format_args!("\"{step}\" {context}")).after(finished)
    }

    /// Half converted, an index would refuse writes that it took before.
    async fn undo_preparation(&self, step: &Change) {
        if matches!(step.edit, Edit::MakeUnique) && !step.index.options.prepare_unique {
            let undo = step.coll_mod(doc! { "prepareUnique": false });
            let _ = self.conn.write(self.database, undo).await;
        }
    }

    /// The server names one duplicate. Ours says how many there are, and what to do.
    async fn with_duplicates(&self, step: &Change, cause: Error) -> Error {
        if !cause.server_code().is_some_and(|code| DUPLICATES.contains(&code)) {
            return cause;
        }
        let namespace = Namespace::new(self.database, &step.collection);
        match duplicates(self.conn, &namespace, &step.index).await {
            Ok(Some(finding)) => finding.into_error(),
            _ => cause,
        }
    }

    /// Brings back what was dropped to make way for the failed step.
    async fn rebuild_dropped(&self, failed: &Change, finished: &[Change]) -> Vec<Change> {
        let mut rebuilt = Vec::new();
        if matches!(failed.edit, Edit::Drop) {
            return rebuilt;
        }
        for dropped in finished.iter().filter(|step| step.drops_from(&failed.collection)) {
            let undo = Change { edit: Edit::Create, ..dropped.clone() };
            if self.take(&undo).await.is_ok() {
                rebuilt.push(undo);
            }
        }
        rebuilt
    }
}
