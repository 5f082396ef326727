//! Where a tail stands, and the rule for moving on.
//!
//! Every id below the floor has been returned, and the ids seen from it on are listed. The floor
//! may pass an id only once that id can no longer arrive, and a read that would have shown it has
//! been made.

use bson::{Bson, Document, doc};

use super::{
    election::{self, Election},
    seen::Seen,
};
use crate::{
    error::{Result, error},
    id::IdKind,
    job::Hello,
    value::{self, Class, Fields},
};

pub(super) struct Position {
    pub floor: Bson,
    pub seen: Seen,
    election: Option<Election>,
    /// Set while the list of seen ids is long, so that it can be dropped even if no more arrive.
    pub mark: Option<Mark>,
}

/// When the server's clock said `at`, the newest id seen was of the time `newest`.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub newest: i64,
    pub at: i64,
}

impl Position {
    pub(super) const FIELDS: [&str; 5] = ["floor", "seen", "runs", "election", "mark"];

    pub(super) fn starting_at(floor: Bson) -> Position {
        Position { floor, seen: Seen::default(), election: None, mark: None }
    }

    /// A token is input, so nothing in it is trusted to be an id.
    pub(super) fn read(mut fields: Fields, kind: IdKind) -> Result<Position> {
        let mut pair = |name| -> Result<Option<[i64; 2]>> {
            let Some(numbers) = fields.optional::<Vec<i64>>(name)? else { return Ok(None) };
            numbers.try_into().map(Some).map_err(|_| error!(BadToken, "`{name}` is two numbers"))
        };
        let position = Position {
            election: pair("election")?.map(|[term, noticed]| Election { term, noticed }),
            mark: pair("mark")?.map(|[newest, at]| Mark { newest, at }),
            floor: fields.value("floor"),
            seen: Seen::read(fields.required("seen")?, fields.or_default("runs")?)?,
        };
        let is_id = |id: &Bson| Class::of(id) == Class::of(&kind.greatest());
        if !is_id(&position.floor) || !position.seen.singles().iter().all(is_id) {
            return Err(error!(BadToken, "the ids are of another kind"));
        }
        Ok(position)
    }

    pub(super) fn to_document(&self) -> Document {
        let mut position = doc! { "floor": &self.floor };
        position.extend(self.seen.to_document());
        if let Some(Election { term, noticed }) = self.election {
            position.insert("election", vec![term, noticed]);
        }
        if let Some(Mark { newest, at }) = self.mark {
            position.insert("mark", vec![newest, at]);
        }
        position
    }

    pub(super) fn note_election(&mut self, hello: &Hello) {
        self.election = election::latest(self.election, hello);
    }

    pub(super) fn arrived_before(&self, reached: i64, lag: i64) -> i64 {
        election::arrived_before(self.election, reached, lag)
    }

    pub(super) fn is_above_floor(&self, id: &Bson) -> bool {
        value::compare(id, &self.floor).is_gt()
    }

    pub(super) fn raise_floor(&mut self, floor: Bson) {
        if self.is_above_floor(&floor) {
            self.seen.forget_below(&floor);
            self.floor = floor;
        }
    }
}
