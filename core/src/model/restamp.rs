//! Updates the derived fields of one batch of documents.
//!
//! Each update names the source value that it was computed from. If a writer has changed that
//! meanwhile, the update matches nothing and the document is read again.

use std::fmt::Display;

use bson::{Bson, Document, doc};

use super::Collection;
use crate::{
    error::Result,
    finding::{Finding, counted, finding},
    job::{Conn, Row},
    query::{self, Logic},
    syntax::print,
    target::Namespace,
    value::{self, count_at},
};

/// How often a document that keeps changing is read.
const ATTEMPTS: usize = 4;
/// The statements in one command: half of the 16 MB that it may take.
const COMMAND_BYTES: usize = 8 << 20;

pub(super) struct Restamper<'a> {
    conn: &'a Conn,
    journals: bool,
    pub updated: u64,
    pub skipped: u64,
    first_skipped: Option<Finding>,
}

/// Update statements that fit in one command, and the ids of their documents.
#[derive(Default)]
struct Updates {
    statements: Vec<Document>,
    ids: Vec<Bson>,
    bytes: usize,
}

impl<'a> Restamper<'a> {
    pub(super) fn new(conn: &'a Conn, journals: bool) -> Restamper<'a> {
        Restamper { conn, journals, updated: 0, skipped: 0, first_skipped: None }
    }

    pub(super) async fn restamp(
        &mut self,
        namespace: &Namespace,
        collection: &Collection,
        mut rows: Vec<Row>,
    ) -> Result<()> {
        for attempt in 1..=ATTEMPTS {
            let mut commands: Vec<Updates> = Vec::new();
            for row in std::mem::take(&mut rows) {
                match collection.update_for(&row) {
                    Ok(None) => {}
                    Ok(Some(_)) if attempt == ATTEMPTS => {
                        self.skip(namespace, &row, "the source kept changing")
                    }
                    Ok(Some(statement)) => Updates::add(&mut commands, statement, row.id()?)?,
                    Err(cause) => self.skip(namespace, &row, cause),
                }
            }
            for updates in commands {
                rows.extend(self.send(namespace, collection, updates).await?);
            }
        }
        Ok(())
    }

    /// Gives the documents as they are now, unless every statement matched.
    async fn send(
        &mut self,
        namespace: &Namespace,
        collection: &Collection,
        updates: Updates,
    ) -> Result<Vec<Row>> {
        let Updates { statements, ids, .. } = updates;
        let mut command =
            doc! { "update": namespace.collection(), "updates": statements, "ordered": false };
        if self.journals {
            command.insert("writeConcern", doc! { "j": true });
        }
        let reply = self.conn.write(namespace.database(), command).await?;
        self.updated += count_at(&reply, "nModified").unwrap_or(0);
        if count_at(&reply, "n") == Some(ids.len() as u64) {
            return Ok(Vec::new());
        }
        let again = vec![
            doc! { "$match": { "_id": { "$in": ids } } },
            doc! { "$project": collection.stamped_fields() },
        ];
        self.conn.rows(namespace, again).await
    }

    fn skip(&mut self, namespace: &Namespace, row: &Row, reason: impl Display) {
        self.skipped += 1;
        self.first_skipped.get_or_insert_with(|| {
            let id = row.id().as_ref().map(print).unwrap_or_default();
            finding!(Warning, NotStamped, "{id}, {reason}").in_namespace(namespace)
        });
    }

    pub(super) fn into_finding(self) -> Option<Finding> {
        let first = self.first_skipped?;
        let skipped = counted(self.skipped, "document");
        let message = match self.skipped {
            1 => format!("{skipped} was left as it is; in {}", first.message),
            _ => format!("{skipped} were left as they are; in the first, {}", first.message),
        };
        Some(Finding { message, ..first })
    }
}

impl Updates {
    fn add(commands: &mut Vec<Updates>, statement: Document, id: Bson) -> Result<()> {
        let bytes = Row::encode(&statement)?.as_bytes().len();
        let mut last = commands.pop().unwrap_or_default();
        if last.bytes > 0 && last.bytes + bytes > COMMAND_BYTES {
            commands.push(std::mem::take(&mut last));
        }
        last.statements.push(statement);
        last.ids.push(id);
        last.bytes += bytes;
        commands.push(last);
        Ok(())
    }
}

impl Collection {
    fn stamped_paths(&self) -> impl Iterator<Item = &str> {
        let of_derived =
            self.derived.iter().flat_map(|derived| [derived.field.as_str(), &derived.source]);
        of_derived.chain(["_id"])
    }

    /// The projection of the top-level fields that stamping reads or writes.
    pub(super) fn stamped_fields(&self) -> Document {
        let roots = self.stamped_paths().filter_map(|path| value::steps(path).next());
        roots.map(|root| (root.to_owned(), 1.into())).collect()
    }

    /// Text that is not UTF-8 matters only where something is derived from it, or in the id.
    fn readable(&self, row: &Row) -> Result<Document> {
        if let Ok(document) = row.decode() {
            return Ok(document);
        }
        let sources = self.derived.iter().map(|derived| derived.source.as_str());
        row.fields(sources.chain(["_id"]))?;
        row.decode_lossy()
    }

    /// The update statement for a stale document.
    fn update_for(&self, row: &Row) -> Result<Option<Document>> {
        let document = self.readable(row)?;
        let stamped = self.with_derived(&document)?;
        let mut set = Document::new();
        let mut unset = Document::new();
        let mut unchanged = Vec::new();
        for derived in &self.derived {
            let field = derived.field.as_str();
            match (value::at(&document, field), value::at(&stamped, field)) {
                (Some(stored), Some(wanted)) if value::equal(stored, wanted) => continue,
                (None | Some(Bson::Null), None) => continue,
                (_, Some(wanted)) => set.insert(field, wanted),
                (_, None) => unset.insert(field, ""),
            };
            // By hash, because under a collation a changed string can still be equal.
            let hash = value::hash_key(&value::key_at(&document, &derived.source)?);
            unchanged.push(
                doc! { "$eq": [{ "$toHashedIndexKey": format!("${}", derived.source) }, hash] },
            );
        }
        if unchanged.is_empty() {
            return Ok(None);
        }
        let mut changes = Document::new();
        for (operator, fields) in [("$set", set), ("$unset", unset)] {
            if !fields.is_empty() {
                changes.insert(operator, fields);
            }
        }
        let mut filter = query::equals("_id", &value::key_at(&document, "_id")?);
        filter.insert("$expr", doc! { Logic::And.name(): unchanged });
        // `multi` lets a cluster take the update without the shard key.
        Ok(Some(doc! { "q": filter, "u": changes, "multi": true }))
    }
}
