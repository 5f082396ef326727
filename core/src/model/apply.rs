//! Runs the steps that bring a database to its model.

use bson::doc;

use super::{Change, Changes, Edit, Model, diff::compare, duplicates::duplicates};
use crate::{
    code::Code,
    error::{Error, Result, error},
    finding::{Finding, Severity},
    job::{Conn, Job},
    target::{Namespace, Version},
};

/// The server's codes for duplicates, when it builds a unique index and when it converts one.
const DUPLICATES: [i32; 2] = [11000, 359];
/// The oldest server that keywise supports.
const OLDEST: Version = Version(6, 0);

/// What [`apply`] did.
///
/// ```
#[doc = include_str!("example_diff.txt")]
/// # let applied = on_empty_server(keywise::apply("shop", &changes).job())?;
/// assert!(applied.to_string().starts_with("Done:\n  users: create email_1"));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The steps that ran.
    pub done: Vec<Change>,
    /// The steps that were left because they need a drop.
    pub skipped: Vec<Change>,
}

/// The options of [`apply`].
///
/// ```
#[doc = include_str!("example_diff.txt")]
/// let options: keywise::Apply = keywise::apply("shop", &changes).drop(true);
/// # Ok::<(), keywise::Error>(())
/// ```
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
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
/// let changes = keywise::diff("shop", &model).run(&client).await?;
/// println!("{}", keywise::apply("shop", &changes).job().run(&client).await?);
/// # Ok(()) }
/// ```
pub fn apply(database: &str, changes: &Changes) -> Apply {
    let reviewed = Some(changes.steps.iter().map(Change::to_string).collect());
    Apply { database: database.to_owned(), model: changes.model.clone(), reviewed, drop: false }
}

impl Apply {
    /// Also drops the indexes that are not in the model, once all else has succeeded.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// let job = keywise::apply("shop", &changes).drop(true).job();
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn drop(self, drop: bool) -> Apply {
        Apply { drop, ..self }
    }

    /// The job that runs the steps.
    ///
    /// [`apply`] says how it can fail.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// let mut job = keywise::apply("shop", &changes).job();
    /// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn job(self) -> Job<Applied> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<Applied> {
        let conn = &conn.for_writing("apply")?;
        let Apply { database, model, reviewed, drop } = self;
        refuse_errors(errors_on_any_server(&model))?;
        let Changes { steps, findings, waits, on_shards, .. } =
            compare(conn, &database, model).await?;
        refuse_errors(findings)?;
        let (steps, skipped): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|step| drop || !step.needs_drop);
        if let Some(reviewed) = reviewed {
            refuse_unreviewed(&steps, &reviewed)?;
        }
        let runner = Runner { conn, database: &database, on_shards: &on_shards };
        let waits = if drop { waits } else { Vec::new() };
        for wait in &waits {
            if let Err(failure) = runner.take(wait).await {
                return Err(runner.recover(wait, failure, Vec::new()).await);
            }
        }
        for (position, step) in steps.iter().enumerate() {
            conn.report(position as u64, steps.len() as u64);
            if let Err(failure) = runner.take(step).await {
                return Err(runner.recover(step, failure, steps[..position].to_vec()).await);
            }
            conn.reach_checkpoint(step.to_string());
        }
        Ok(Applied { done: steps, skipped })
    }
}

/// What is wrong on old and new servers alike needs no command to tell.
fn errors_on_any_server(model: &Model) -> Vec<Finding> {
    let on_oldest = model.lint(OLDEST);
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

/// Waiting for a build needs no review, since it ends in an index that the model asks for.
fn refuse_unreviewed(steps: &[Change], reviewed: &[String]) -> Result<()> {
    for step in steps {
        let only_waits = matches!(step.edit, Edit::Create) && step.index.is_building;
        if !only_waits && !reviewed.contains(&step.to_string()) {
            return Err(error!(
                StaleChanges,
                "the database changed after the diff, and now needs \"{step}\""
            )
            .with_hint("run diff again"));
        }
    }
    Ok(())
}

impl Change {
    pub(super) fn drops_from(&self, collection: &str) -> bool {
        matches!(self.edit, Edit::Drop) && self.collection == collection
    }
}

struct Runner<'a> {
    conn: &'a Conn,
    database: &'a str,
    on_shards: &'a [String],
}

/// Why a step did not finish.
struct Failure {
    cause: Error,
    /// Whether one of the step's commands had succeeded.
    is_half_done: bool,
}

impl Runner<'_> {
    async fn take(&self, step: &Change) -> Result<(), Failure> {
        let target = if matches!(step.edit, Edit::Shard(_)) { "admin" } else { self.database };
        for (position, command) in step.commands(self.database).into_iter().enumerate() {
            if let Err(cause) = self.conn.write(target, command).await {
                return Err(Failure { cause, is_half_done: position > 0 });
            }
        }
        Ok(())
    }

    /// Undoes what a failed step leaves half done, and gives the error that says how things stand.
    async fn recover(&self, step: &Change, failure: Failure, mut finished: Vec<Change>) -> Error {
        let Failure { cause, is_half_done } = failure;
        // A step that may have taken effect must not be undone.
        if cause.code() == Code::Unconfirmed {
            let finished = described(&finished);
            let context = if finished.is_empty() {
                format!("\"{step}\" was sent, as the first step")
            } else {
                format!("\"{step}\" was sent (before it, these finished: {})", finished.join("; "))
            };
            return cause.recoded(Code::Unconfirmed, context).after(finished);
        }
        let is_undone = self.undo_preparation(step).await;
        let cause = self.with_duplicates(step, cause).await;
        finished.extend(self.rebuild_dropped(step, &finished).await);
        let finished = described(&finished);

        let mut effects = Vec::new();
        if !finished.is_empty() {
            effects.push(format!("these finished: {}", finished.join("; ")));
        }
        if is_half_done && !is_undone {
            effects.push(format!("{} may still refuse new duplicates", step.index.name));
        }
        if self.on_shards.contains(&step.collection) {
            effects.push("it may have taken effect on some shards".to_owned());
        }
        if effects.is_empty() {
            effects.push("nothing was changed".to_owned());
        }
        let code = cause.code();
        let context = format!("\"{step}\" failed ({})", effects.join("; and "));
        cause.recoded(code, context).after(finished)
    }

    /// Half converted, an index would refuse writes that it took before. Tells whether the index
    /// is now as it was.
    async fn undo_preparation(&self, step: &Change) -> bool {
        if !matches!(step.edit, Edit::MakeUnique) || step.index.options.prepare_unique {
            return true;
        }
        let undo = step.coll_mod(doc! { "prepareUnique": false });
        self.conn.write(self.database, undo).await.is_ok()
    }

    /// The server names one duplicate. Ours says how many there are, and what to do.
    async fn with_duplicates(&self, step: &Change, cause: Error) -> Error {
        if !cause.server_code().is_some_and(|code| DUPLICATES.contains(&code)) {
            return cause;
        }
        let namespace = Namespace::new(self.database, &step.collection);
        let index = step.stands_in_for.as_ref().unwrap_or(&step.index);
        match duplicates(self.conn, &namespace, index).await {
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

fn described(steps: &[Change]) -> Vec<String> {
    steps.iter().map(Change::to_string).collect()
}
