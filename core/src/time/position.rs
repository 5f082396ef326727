//! Where a tail stands, and the rule for moving on.
//!
//! Every id below the floor has been returned, and the ids seen from it on are listed. The floor
//! may pass an id only once that id can no longer arrive, and a read that would have shown it has
//! been made.

use bson::{Bson, Document, doc};

use super::seen::Seen;
use crate::{
    error::{Result, error},
    id::IdKind,
    job::Hello,
    value::{self, Class, Fields},
};

/// How long a driver can hold a write while there is no primary: 30 s to find one, twice over for
/// a retry, and the 10 s and more that an election takes.
const LONGEST_STALL: i64 = 90_000;
/// Drivers that wait for a primary look twice a second, so they all find it within this.
const LEAST_RECOVERY: i64 = 2000;

pub(super) struct Position {
    pub floor: Bson,
    pub seen: Seen,
    election: Option<Election>,
    /// Set while the list of seen ids is long, so that it can be dropped even if no more arrive.
    pub mark: Option<Mark>,
}

/// The latest election that the tail knows of.
#[derive(Clone, Copy)]
struct Election {
    term: i64,
    /// The server's clock when the tail first met this term. The election was no later.
    noticed: i64,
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

    /// A first poll cannot know when the last election was, so it takes it to be now.
    pub(super) fn note_election(&mut self, hello: &Hello) {
        let (Some(last_write), Some(now)) = (hello.last_write, hello.now) else { return };
        if self.election.is_none_or(|known| known.term < last_write.term) {
            self.election = Some(Election { term: last_write.term, noticed: now });
        }
    }

    /// The time below which every id has arrived, for a reader that has all writes up to `reached`.
    ///
    /// Writers make their ids before they wait out an election, so those arrive later than any lag
    /// allows for. Until they have had time to, the ids of that whole wait stay open.
    pub(super) fn arrived_before(&self, reached: i64, lag: i64) -> i64 {
        let mut safe = reached;
        if let Some(Election { noticed, .. }) = self.election
            && reached < noticed.saturating_add(lag.max(LEAST_RECOVERY))
        {
            safe = safe.min(noticed.saturating_sub(LONGEST_STALL));
        }
        safe.saturating_sub(lag)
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

#[cfg(test)]
mod tests {
    use super::*;

    const LAG: i64 = 5000;
    const ELECTED: i64 = 1_700_000_000_000;

    fn after_election() -> Position {
        let election = Some(Election { term: 2, noticed: ELECTED });
        Position { election, ..Position::starting_at(Bson::Null) }
    }

    #[test]
    fn stalled_writers_get_a_lag_to_land_after_an_election() {
        let position = after_election();
        assert_eq!(position.arrived_before(ELECTED + LAG - 1, LAG), ELECTED - LONGEST_STALL - LAG);
        assert_eq!(position.arrived_before(ELECTED + LAG, LAG), ELECTED);
    }

    #[test]
    fn an_election_does_not_hold_back_older_ids() {
        let an_hour_ago = ELECTED - 3_600_000;
        assert_eq!(after_election().arrived_before(an_hour_ago, LAG), an_hour_ago - LAG);
    }
}
