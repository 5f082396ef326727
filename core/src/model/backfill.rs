//! Brings derived fields up to date in stored documents.
//!
//! Each update names the source value that it was computed from. If a writer has changed that
//! meanwhile, the update matches nothing and the document is read again.

use std::time::Duration;

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    finding::{Finding, finding, thousands},
    job::{Conn, Job},
    model::{Collection, Model},
    partition::{Part, Position, Reader},
    query::{self, Sort},
    syntax::{Tokens, print},
    target::Namespace,
    value::{self, count_at},
};

/// How often a document that keeps changing is read again.
const ATTEMPTS: usize = 4;
/// Keeps an `update` command well under 16 MB.
const MAX_BATCH: u64 = 10_000;

/// What a backfill did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Backfilled {
    /// The documents read.
    pub examined: u64,
    /// The documents changed.
    pub updated: u64,
    /// The documents that could not be stamped.
    pub skipped: u64,
    /// Why those could not.
    pub findings: Vec<Finding>,
}

/// Writes a model's derived fields wherever they are missing or stale. It is safe to run again.
pub fn backfill(database: &str, model: &Model) -> Backfill {
    Backfill {
        database: database.to_owned(),
        model: model.clone(),
        only: None,
        batch: 1000,
        rate: None,
        resume: None,
    }
}

/// The options of [`backfill`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Backfill {
    database: String,
    model: Model,
    only: Option<String>,
    batch: u64,
    rate: Option<u64>,
    resume: Option<String>,
}

impl Backfill {
    /// Only this collection of the model.
    pub fn collection(self, name: &str) -> Backfill {
        Backfill { only: Some(name.to_owned()), ..self }
    }

    /// The documents in one round: 1,000 by default, and at most 10,000.
    pub fn batch(self, batch: u64) -> Backfill {
        Backfill { batch, ..self }
    }

    /// Reads at most this many documents a second.
    pub fn rate(self, rate: u64) -> Backfill {
        Backfill { rate: Some(rate), ..self }
    }

    /// Goes on from a [`Job::checkpoint`] of an earlier run.
    pub fn resume(self, token: &str) -> Backfill {
        Backfill { resume: Some(token.to_owned()), ..self }
    }

    /// The job that writes.
    pub fn job(self) -> Job<Backfilled> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<Backfilled> {
        let mut collections: Vec<&Collection> = match &self.only {
            Some(name) => vec![self.model.collection(name)?],
            None => self.model.collections().iter().collect(),
        };
        collections.retain(|collection| !collection.derived.is_empty());
        if collections.is_empty() {
            return Err(error!(BadModel, "there are no `derived` fields to backfill"));
        }
        if self.rate == Some(0) {
            return Err(error!(BadArgument, "a rate is at least 1 document a second"));
        }
        let rules = collections.iter().flat_map(|collection| {
            let rule = |it: &crate::model::Derived| {
                bson::bson!([&collection.name, &it.field, &it.source, it.buckets.map(|n| n as i64)])
            };
            collection.derived.iter().map(rule)
        });
        let tokens = Tokens::of(
            doc! { "backfill": &self.database, "rules": rules.collect::<Bson>() },
            "database or model",
        )?;
        let resumed = self.resume.as_ref().map(|token| {
            tokens.read(token, &["collection", "done", "position"], |mut it| {
                let position =
                    Position::read(value::Fields::new(it.value("position"), &Position::FIELDS)?)?;
                Ok((it.required::<usize>("collection")?, it.required::<u64>("done")?, position))
            })
        });
        let (first, earlier, mut position) = resumed.transpose()?.unwrap_or_default();

        let named = |collection: &Collection| Namespace::new(&self.database, collection.name());
        let mut total = 0;
        for collection in &collections {
            total += conn.estimated_count(&named(collection)).await?;
        }
        let (mut outcome, everything) = (Backfilled::default(), Part::everything()?);
        // A checkpoint must not outlive its writes. A replica set journals by default.
        let journals = conn.hello().await?.topology == crate::target::Topology::Standalone;
        let size = self.batch.min(MAX_BATCH).min(self.rate.unwrap_or(MAX_BATCH));
        for (number, collection) in collections.iter().enumerate().skip(first) {
            let namespace = named(collection);
            let reader = Reader::new(
                conn,
                &namespace,
                &everything,
                size,
                Some(collection.stamped_fields()),
            )?;
            loop {
                let documents = reader.next(&mut position).await?;
                let read = documents.len() as u64;
                if read == 0 {
                    break;
                }
                outcome.examined += read;
                collection.restamp(conn, &namespace, documents, journals, &mut outcome).await?;
                let done = earlier.saturating_add(outcome.examined);
                conn.report(done, total);
                let checkpoint = doc! { "collection": number as i32, "done": done as i64, "position": position.to_document() };
                conn.mailbox().checkpoint = Some(tokens.write(&checkpoint)?);
                conn.mailbox().pause =
                    self.rate.map(|rate| Duration::from_secs_f64(read as f64 / rate as f64));
            }
            position = Position::default();
        }
        for finding in &mut outcome.findings {
            finding.message = format!(
                "{} documents were left as they are; in the first, {}",
                thousands(outcome.skipped),
                finding.message
            );
        }
        Ok(outcome)
    }
}

impl Backfilled {
    fn skip(&mut self, namespace: &Namespace, document: &Document, reason: impl std::fmt::Display) {
        self.skipped += 1;
        if self.findings.is_empty() {
            let id = document.get("_id").map(print).unwrap_or_default();
            self.findings
                .push(finding!(Warning, NotStamped, "{id}, {reason}").in_namespace(namespace));
        }
    }
}

impl Collection {
    fn stamped_fields(&self) -> Document {
        let paths = self
            .derived
            .iter()
            .flat_map(|it| [it.field.as_str(), it.source.as_str()])
            .chain(["_id"]);
        Sort(paths.map(|path| (path.split('.').next().unwrap_or(path).to_owned(), 1)).collect())
            .projection()
    }

    async fn restamp(
        &self,
        conn: &Conn,
        namespace: &Namespace,
        mut documents: Vec<Document>,
        journals: bool,
        outcome: &mut Backfilled,
    ) -> Result<()> {
        for attempt in 1..=ATTEMPTS {
            let (mut ids, mut updates) = (Vec::new(), Vec::new());
            for document in &documents {
                match self.update_for(document) {
                    Ok(None) => {}
                    Ok(Some(_)) if attempt == ATTEMPTS => {
                        outcome.skip(namespace, document, "the source kept changing")
                    }
                    Ok(Some(update)) => {
                        ids.extend(document.get("_id").cloned());
                        updates.push(update);
                    }
                    Err(cause) => outcome.skip(namespace, document, cause),
                }
            }
            if updates.is_empty() {
                break;
            }
            let mut command =
                doc! { "update": namespace.collection(), "updates": updates, "ordered": false };
            if journals {
                command.insert("writeConcern", doc! { "j": true });
            }
            let reply = conn.write(namespace.database(), command).await?;
            outcome.updated += count_at(&reply, "nModified").unwrap_or(0);
            if count_at(&reply, "n") == Some(ids.len() as u64) {
                break;
            }
            let again = vec![
                doc! { "$match": { "_id": { "$in": ids } } },
                doc! { "$project": self.stamped_fields() },
            ];
            documents = conn.read(namespace, again).await?;
        }
        Ok(())
    }

    /// The update statement for a stale document.
    fn update_for(&self, document: &Document) -> Result<Option<Document>> {
        let stamped = self.with_derived(document)?;
        let (mut changes, mut unchanged) = (Document::new(), Vec::new());
        for derived in &self.derived {
            let field = derived.field.as_str();
            let (operator, value) = match (value::at(document, field), value::at(&stamped, field)) {
                (Some(stored), Some(wanted)) if value::equal(stored, wanted) => continue,
                (None | Some(Bson::Null), None) => continue,
                (_, Some(wanted)) => ("$set", wanted.clone()),
                (_, None) => ("$unset", "".into()),
            };
            if let Bson::Document(fields) =
                changes.entry(operator.to_owned()).or_insert_with(|| Document::new().into())
            {
                fields.insert(field, value);
            }
            // By hash, because under a collation a changed string can still be equal.
            let hash = crate::value::hash_key(&value::key_at(document, &derived.source)?);
            unchanged.push(
                doc! { "$eq": [{ "$toHashedIndexKey": format!("${}", derived.source) }, hash] },
            );
        }
        let mut filter = query::equals("_id", &value::key_at(document, "_id")?);
        filter.insert("$expr", doc! { "$and": unchanged });
        // `multi` lets a cluster take the update without the shard key.
        Ok((!changes.is_empty()).then(|| doc! { "q": filter, "u": changes, "multi": true }))
    }
}
