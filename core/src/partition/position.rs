//! Where a part's next batch starts, as its token holds it.

use bson::{Bson, Document, doc};

use crate::{error::Result, value::Fields};

pub(super) type Key = Vec<Bson>;

#[derive(Clone, Default)]
pub(crate) struct Position {
    /// The next key, or `None` at the part's start.
    pub(super) key: Option<Key>,
    /// Whether the documents of `key` itself have all been read. In a run, it speaks of the id.
    pub(super) past: bool,
    /// Set while `key` has more documents than a batch, which are then read in the order of `_id`.
    pub(super) run: Option<Run>,
    pub(super) done: bool,
}

#[derive(Clone)]
pub(super) struct Run {
    /// The next id, or `None` at the run's start.
    pub id: Option<Key>,
    /// Whether walking `_id` finds the run's documents sooner than sorting them does.
    pub walks: bool,
    /// How many documents with this very id have been read, where more than a batch share it.
    pub twins: u64,
}

impl Position {
    pub(crate) const FIELDS: [&str; 4] = ["key", "past", "run", "done"];

    pub(crate) fn to_document(&self) -> Document {
        let run = self.run.as_ref().map(Run::to_document);
        doc! { "key": &self.key, "past": self.past, "run": run, "done": self.done }
    }

    pub(crate) fn read(mut fields: Fields) -> Result<Position> {
        Ok(Position {
            key: fields.optional("key")?,
            past: fields.required("past")?,
            run: fields.optional("run")?.map(Run::read).transpose()?,
            done: fields.required("done")?,
        })
    }
}

impl Run {
    fn to_document(&self) -> Document {
        let mut run = doc! { "id": &self.id, "walks": self.walks };
        if self.twins > 0 {
            run.insert("twins", self.twins as i64);
        }
        run
    }

    fn read(run: Bson) -> Result<Run> {
        let mut run = Fields::new(run, &["id", "walks", "twins"])?;
        Ok(Run {
            id: run.optional("id")?,
            walks: run.required("walks")?,
            twins: run.or_default("twins")?,
        })
    }
}
