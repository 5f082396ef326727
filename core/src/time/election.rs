//! What an election does to the lag that a tail allows for.
//!
//! Writers stamp their documents before they wait out an election, so those arrive later than any lag
//! allows for. Until they have had time to, the whole of that wait stays open.

use crate::job::Hello;

/// How long a driver can hold a write while there is no primary: 30 s to find one, twice over for
/// a retry, and the 10 s and more that an election takes.
const LONGEST_STALL: i64 = 90_000;
/// Drivers that wait for a primary look twice a second, so they all find it within this.
const LEAST_RECOVERY: i64 = 2000;

/// The latest election that a tail knows of.
#[derive(Clone, Copy)]
pub(super) struct Election {
    pub term: i64,
    /// The server's clock when the tail first met this term. The election was no later.
    pub noticed: i64,
}

/// A first poll cannot know when the last election was, so it takes it to be now.
pub(super) fn latest(known: Option<Election>, hello: &Hello) -> Option<Election> {
    let (Some(last_write), Some(now)) = (hello.last_write, hello.now) else { return known };
    let still_latest = known.filter(|known| known.term >= last_write.term);
    still_latest.or(Some(Election { term: last_write.term, noticed: now }))
}

/// The time below which every write has arrived, for a reader that has all writes up to `reached`.
pub(super) fn arrived_before(election: Option<Election>, reached: i64, lag: i64) -> i64 {
    let mut safe = reached;
    if let Some(Election { noticed, .. }) = election
        && reached < noticed.saturating_add(lag.max(LEAST_RECOVERY))
    {
        safe = safe.min(noticed.saturating_sub(LONGEST_STALL));
    }
    safe.saturating_sub(lag)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAG: i64 = 5000;
    const ELECTED: i64 = 1_700_000_000_000;
    const ELECTION: Option<Election> = Some(Election { term: 2, noticed: ELECTED });

    #[test]
    fn stalled_writers_get_a_lag_to_land_after_an_election() {
        assert_eq!(arrived_before(ELECTION, ELECTED + LAG - 1, LAG), ELECTED - LONGEST_STALL - LAG);
        assert_eq!(arrived_before(ELECTION, ELECTED + LAG, LAG), ELECTED);
    }

    #[test]
    fn an_election_does_not_hold_back_older_ids() {
        let an_hour_ago = ELECTED - 3_600_000;
        assert_eq!(arrived_before(ELECTION, an_hour_ago, LAG), an_hour_ago - LAG);
    }
}
