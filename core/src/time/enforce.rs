//! Installs and removes the validator that keeps a time key true.

use bson::{Document, doc};

use crate::{
    error::{Result, error},
    finding::{Finding, finding},
    job::{Conn, Job, Listed, Storage},
    target::{Namespace, Version},
    time::TimeKey,
};

/// A change to a collection's validator. It prints as the shell command.
///
/// ```
/// # let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
/// use keywise::{Reply, Step, bson::doc};
/// let mut job = key.enforce(&"shop.logs".parse()?).remove(true).job();
/// job.step(None)?;
/// let collections = Reply::Documents(vec![doc! { "name": "logs" }]);
/// let Step::Done(enforcement) = job.step(Some(collections))? else { panic!() };
/// assert!(!enforcement.applied, "there was no rule to remove");
/// assert!(enforcement.to_string().starts_with(r#"db.runCommand({ collMod: "logs""#));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Enforcement {
    /// The command that makes the change.
    pub command: Document,
    /// The whole validator after it.
    pub validator: Document,
    /// Whether the command was run.
    pub applied: bool,
    /// What to know about this validator.
    pub findings: Vec<Finding>,
}

/// The options of [`TimeKey::enforce`].
///
/// ```
/// # let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
/// let job = key.enforce(&"shop.logs".parse()?).required(true).dry_run(true).job();
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Enforce {
    key: TimeKey,
    namespace: Namespace,
    dry_run: bool,
    remove: bool,
    required: bool,
}

impl TimeKey {
    /// Makes the server refuse any write that a rewrite would lose. An existing validator stays.
    ///
    /// The job fails with [`Code::CannotEnforce`](crate::Code::CannotEnforce) on a view or a time
    /// series, if another validator is off or only warns, or if the server cannot read this kind of
    /// id. It fails with [`Code::IdsDoNotFollow`](crate::Code::IdsDoNotFollow) if an audit found
    /// so, with [`Code::InTransaction`](crate::Code::InTransaction) in a transaction or a snapshot,
    /// and with [`Code::Unconfirmed`](crate::Code::Unconfirmed) if the outcome of its write is
    /// unknown.
    ///
    /// ```no_run
    /// # #[cfg(feature = "driver")]
    /// # async fn example(client: mongodb::Client, key: keywise::TimeKey) -> Result<(), Box<dyn std::error::Error>> {
    /// let enforcement = key.enforce(&"shop.logs".parse()?).job().run(&client).await?;
    /// assert!(enforcement.applied);
    /// # Ok(()) }
    /// ```
    pub fn enforce(&self, namespace: &Namespace) -> Enforce {
        Enforce {
            key: self.clone(),
            namespace: namespace.clone(),
            dry_run: false,
            remove: false,
            required: false,
        }
    }
}

impl Enforce {
    /// Only works out the command.
    ///
    /// ```
    /// # let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// # let enforce = key.enforce(&"shop.logs".parse()?);
    /// let preview = enforce.dry_run(true);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn dry_run(self, dry_run: bool) -> Enforce {
        Enforce { dry_run, ..self }
    }

    /// Takes this field's rule out of the validator, and leaves the rest.
    ///
    /// ```
    /// # let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// # let enforce = key.enforce(&"shop.logs".parse()?);
    /// let undo = enforce.remove(true);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn remove(self, remove: bool) -> Enforce {
        Enforce { remove, ..self }
    }

    /// Also refuses a document with no date in the field.
    ///
    /// ```
    /// # let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// # let enforce = key.enforce(&"shop.logs".parse()?);
    /// let always_dated = enforce.required(true);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn required(self, required: bool) -> Enforce {
        Enforce { required, ..self }
    }

    /// The job that changes the validator. [`TimeKey::enforce`] says how it can fail.
    ///
    /// ```
    /// # let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// # let enforce = key.enforce(&"shop.logs".parse()?);
    /// assert!(matches!(enforce.job().step(None)?, keywise::Step::Request(_)));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn job(self) -> Job<Enforcement> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<Enforcement> {
        let conn = &if self.dry_run { conn.on_primary() } else { conn.for_writing("enforce")? };
        let Enforce { key, namespace, .. } = &self;
        let Listed { storage, options, .. } = conn.describe(namespace).await?;
        if storage.is_computed() && !self.remove {
            let what = storage.describe();
            return Err(error!(
                CannotEnforce,
                "{namespace} is {what}, which can have no validator"
            )
            .with_hint("enforce the key on an ordinary collection, or refresh it after writes"));
        }
        let before = options.get_document("validator").cloned().unwrap_or_default();
        let validator = if self.remove {
            key.removed_from(&before)
        } else {
            key.added_to(&before, self.required)
        };
        let verb = if storage == Storage::Missing { "create" } else { "collMod" };
        let mut command = doc! { verb: namespace.collection(), "validator": &validator };
        let mut findings = Vec::new();
        if !self.remove {
            key.require_following()?;
            findings.extend(self.check_version(conn.hello().await?.version)?);
            command.extend(self.strictness(&options, &before)?);
        }
        let applied = !self.dry_run && (!self.remove || validator != before);
        if applied {
            conn.write(namespace.database(), command.clone()).await?;
        }
        Ok(Enforcement { command, validator, applied, findings })
    }

    fn check_version(&self, version: Version) -> Result<Option<Finding>> {
        if !self.key.kind.is_enforceable_on(version) {
            return Err(error!(
                CannotEnforce,
                "only MongoDB 8.0 can validate a binary id: earlier servers cannot read one, \
                 and 8.3 crashes on trying"
            ));
        }
        Ok(self.key.kind.needs_convert().then(|| {
            finding!(
                Warning,
                CannotEnforce,
                "MongoDB 8.3 crashes on a validator that reads a binary id"
            )
            .with_hint("remove this one before you upgrade from 8.0")
        }))
    }

    /// The settings that make a lax collection refuse writes. They would bring someone else's
    /// rules into force too, so with such rules this fails.
    fn strictness(&self, options: &Document, validator: &Document) -> Result<Document> {
        let settings =
            [("validationLevel", "off", "strict"), ("validationAction", "warn", "error")];
        let mut needed = Document::new();
        for (option, lax, strict) in settings {
            if options.get_str(option).ok() != Some(lax) {
                continue;
            }
            if !self.key.removed_from(validator).is_empty() {
                let namespace = &self.namespace;
                return Err(error!(
                    CannotEnforce,
                    "{namespace} has a validator with {option} {lax:?}, so nothing would be refused"
                )
                .with_hint(format!(
                    "set it to {strict:?} with collMod, which also enforces the existing rules"
                )));
            }
            needed.insert(option, strict);
        }
        Ok(needed)
    }
}
