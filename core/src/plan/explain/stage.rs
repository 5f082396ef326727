//! One step of a plan that a server chose, and what it took in and passed on.

use bson::{Bson, Document};

use crate::{index::Index, plan::waste::Waste};

#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    /// As the server calls it.
    pub name: String,
    /// A shard's or a facet's name, or the collection that a join reads.
    pub subject: Option<String>,
    /// The field there that a `$lookup` looks for.
    pub foreign_field: Option<String>,
    pub index: Option<String>,
    /// What the plan shows of that index. It does not show a partial filter.
    pub definition: Option<Index>,
    pub array_paths: Vec<String>,
    pub bounds: Option<Document>,
    /// Whether the index leaves documents out, so that reading all of it is no waste.
    pub is_selective: bool,
    pub filter: Option<Document>,
    pub sort: Option<Document>,
    pub limit: Option<u64>,
    pub skip: Option<u64>,
    /// The paths that it computes.
    pub writes: Vec<String>,
    /// Whether the stage reads a whole collection.
    pub scans: bool,
    pub keys_examined: Option<u64>,
    pub docs_examined: Option<u64>,
    pub returned: Option<u64>,
    pub inputs: Vec<Stage>,
    /// The pipelines that it runs itself: those of a `$facet` or a `$unionWith`.
    pub nested: Vec<Stage>,
    /// Set on the last of a run of stages that find documents.
    pub read: Option<Read>,
}

/// What a stage does, as far as judging it goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It scans, fetches, or joins the results of scans.
    Finds,
    Sorts,
    Skips,
    /// A `$match` that could not move to the front.
    Matches,
    Groups,
    /// It reads another collection.
    Joins,
    Other,
}

/// The work of a run of stages that find documents, taken together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Read {
    keys: Option<u64>,
    documents: Option<u64>,
    pub kept: Option<u64>,
    pub scans: bool,
    /// An index that it reads from end to end.
    pub walked: Option<String>,
}

impl Read {
    pub(crate) fn examined(&self) -> Option<u64> {
        self.keys.max(self.documents)
    }

    /// `None` if the query did not run.
    pub(crate) fn waste(&self) -> Option<Waste> {
        Some(Waste::of(self.examined()?, self.kept?))
    }
}

impl Stage {
    pub(crate) fn role(&self) -> Role {
        match self.name.as_str() {
            "SORT" | "$sort" => Role::Sorts,
            "SKIP" | "$skip" => Role::Skips,
            "MATCH" | "$match" => Role::Matches,
            "GROUP" | "$group" | "$bucketAuto" => Role::Groups,
            "EQ_LOOKUP" | "EQ_LOOKUP_UNWIND" | "$lookup" | "$graphLookup" | "$unionWith" => {
                Role::Joins
            }
            "FETCH" | "OR" | "SORT_MERGE" | "AND_SORTED" | "AND_HASH" | "TEXT" | "TEXT_OR"
            | "TEXT_MATCH" => Role::Finds,
            _ if self.scans || self.index.is_some() => Role::Finds,
            _ => Role::Other,
        }
    }

    /// This stage and all that feed it, from the top. Nested pipelines are left out.
    pub(crate) fn own(&self) -> Vec<&Stage> {
        std::iter::once(self).chain(self.inputs.iter().flat_map(Stage::own)).collect()
    }

    /// The same with the stages of nested pipelines.
    pub(crate) fn all(&self) -> Vec<&Stage> {
        std::iter::once(self)
            .chain(self.inputs.iter().chain(&self.nested).flat_map(Stage::all))
            .collect()
    }

    /// How many rows came in.
    pub(crate) fn taken_in(&self) -> Option<u64> {
        self.inputs.first()?.returned
    }

    /// How many rows a skip threw away, or would if it ran.
    pub(crate) fn skipped(&self) -> u64 {
        let measured =
            self.taken_in().zip(self.returned).map(|(taken, passed)| taken.saturating_sub(passed));
        measured.or(self.skip).unwrap_or(0)
    }

    /// Whether this is an index scan whose first field has no bounds.
    fn walks(&self) -> bool {
        const OPEN: [&str; 4] =
            ["[MinKey, MaxKey]", "[MaxKey, MinKey]", "[\"\", {})", "({}, \"\"]"];
        let first = self.bounds.as_ref().and_then(|bounds| bounds.values().next()?.as_array());
        let mut intervals = first.into_iter().flatten().filter_map(Bson::as_str);
        self.name == "IXSCAN"
            && !self.is_selective
            && intervals.any(|interval| OPEN.contains(&interval))
    }

    /// Sets [`Stage::read`] throughout the tree.
    pub(super) fn gather_reads(&mut self) {
        self.read = self.open_read();
    }

    /// The read that this stage is a part of, which the stage above may go on with.
    fn open_read(&mut self) -> Option<Read> {
        self.nested.iter_mut().for_each(Stage::gather_reads);
        if self.role() != Role::Finds {
            self.inputs.iter_mut().for_each(Stage::gather_reads);
            return None;
        }
        let mut read = Read {
            keys: self.keys_examined,
            documents: None,
            kept: self.returned,
            scans: self.scans,
            walked: self.index.clone().filter(|_| self.walks()),
        };
        let sum =
            |a: Option<u64>, b: Option<u64>| a.zip(b).map(|(a, b)| a.saturating_add(b)).or(a).or(b);
        for below in self.inputs.iter_mut().filter_map(Stage::open_read) {
            read.keys = sum(read.keys, below.keys);
            read.documents = sum(read.documents, below.documents);
            read.scans |= below.scans;
            read.walked = read.walked.or(below.walked);
        }
        read.documents = read.documents.max(self.docs_examined);
        Some(read)
    }
}
