//! Reads the documents that follow a gap.
//!
//! A key normally stands for one document, and then a page is one query. Where documents share a
//! whole key, a page that ends among them takes them in a fixed order, and its gap counts them.

use bson::{Bson, Document, doc};

use super::keyset::{self, Gap, Leg};
use crate::{
    error::Result,
    job::{Conn, Find, Found, Row, Tied, refusal},
    query::{self, Sort},
    target::Namespace,
};

pub(super) struct Reader<'a> {
    pub conn: &'a Conn,
    pub namespace: &'a Namespace,
    /// The filter, projection, collation and hint of every query.
    pub base: Find,
    /// The sort in the direction of travel, with its tie-breaker.
    pub travel: Sort,
    pub tie: i32,
    pub forwards: bool,
    /// Whether two keys whose strings differ could still be equal, and both be stored.
    pub strings_may_tie: bool,
    pub may_be_clustered: bool,
}

/// Documents in the order of travel, and the gap after them unless they are the last.
pub(super) struct Stretch {
    pub rows: Vec<Row>,
    pub onward: Option<Gap>,
}

/// The documents of one or more legs.
struct Run {
    rows: Vec<Row>,
    has_more: bool,
    /// The first of those that did not fit, if it was read.
    next: Option<Row>,
}

impl Reader<'_> {
    pub(super) async fn read(&self, start: Option<&Gap>, limit: u64) -> Result<Stretch> {
        let Some(gap @ Gap { offset: Some(offset), .. }) = start else {
            return self.read_past(start, limit).await;
        };
        let passed = self.counted_from_other_end(&gap.key, *offset).await?;
        let mut stretch = self.read_tied(&gap.key, passed, limit).await?;
        if stretch.onward.is_some() {
            return Ok(stretch);
        }
        let room = limit - stretch.rows.len() as u64;
        let rest = self.read_past(Some(&self.gap_past(gap.key.clone())), room).await?;
        stretch.rows.extend(rest.rows);
        Ok(Stretch { rows: stretch.rows, onward: rest.onward })
    }

    fn gap_past(&self, key: Vec<Bson>) -> Gap {
        Gap { tie: self.tie, key, after: self.forwards, offset: None }
    }

    /// Reads on from a gap that has no documents of one key on both of its sides.
    async fn read_past(&self, start: Option<&Gap>, room: u64) -> Result<Stretch> {
        let mut shared_key = None;
        let mut run = self.read_legs(start, None, room).await?;
        // Each round ends at an earlier key. A second one is needed only after a write.
        while let Some(key) = self.key_shared_across_end(&run).await? {
            run = self.read_legs(start, Some(&key), room).await?;
            shared_key = Some(key);
        }
        let room_left = room - run.rows.len() as u64;
        if let Some(key) = &shared_key
            && !run.has_more
            && room_left > 0
        {
            let tied = self.read_tied(key, 0, room_left).await?;
            run.rows.extend(tied.rows);
            let onward = tied.onward.unwrap_or_else(|| self.gap_past(key.clone()));
            return Ok(Stretch { rows: run.rows, onward: Some(onward) });
        }
        let onward = match run.rows.last() {
            _ if !run.has_more && shared_key.is_none() => None,
            Some(last) => Some(self.gap_past(last.key(&self.travel)?)),
            None => start.cloned(),
        };
        Ok(Stretch { rows: run.rows, onward })
    }

    /// Reads up to `room` documents beyond `start`, and short of the key `end`.
    async fn read_legs(&self, start: Option<&Gap>, end: Option<&[Bson]>, room: u64) -> Result<Run> {
        let mut filter = self.base.filter.clone();
        if let Some(end) = end {
            let legs = keyset::beyond(&self.travel.reversed(), end, false);
            let branches = legs.into_iter().flat_map(|leg| leg.branches).collect();
            filter = query::and(filter, self.any_of(branches));
        }
        let mut legs = vec![Leg { branches: vec![Document::new()], sort: self.travel.clone() }];
        if let Some(gap) = start {
            legs = keyset::beyond(&self.travel, &gap.key, gap.after != self.forwards);
            if self.base.hint.is_none() && !filter.is_empty() {
                filter = query::and(filter, keyset::loose_bound(&self.travel, &gap.key));
            }
        }
        let mut rows = Vec::new();
        let mut is_cut_short = false;
        for leg in legs {
            let find = Find {
                filter: query::and(filter.clone(), self.any_of(leg.branches)),
                sort: leg.sort,
                limit: (room - rows.len() as u64).saturating_add(1),
                ..self.base.clone()
            };
            let found = self.find(find).await?;
            rows.extend(found.rows);
            is_cut_short = found.cut_short;
            if is_cut_short || rows.len() as u64 > room {
                break;
            }
        }
        for row in &rows {
            row.key(&self.travel)?;
        }
        let kept = rows.len().min(usize::try_from(room).unwrap_or(usize::MAX));
        let next = rows.drain(kept..).next();
        Ok(Run { rows, has_more: is_cut_short || next.is_some(), next })
    }

    fn any_of(&self, branches: Vec<Document>) -> Document {
        if !self.may_be_clustered {
            return query::or(branches);
        }
        query::or(query::for_clustered(branches).into_iter().map(with_closed_ends).collect())
    }

    /// A hint only makes a page fast, so one that this member cannot use is left off.
    async fn find(&self, find: Find) -> Result<Found> {
        match self.conn.find(self.namespace, find.clone()).await {
            Err(error) if refusal::is_bad_hint(&error) => {
                self.conn.find(self.namespace, Find { hint: None, ..find }).await
            }
            outcome => outcome,
        }
    }

    /// The key of the run's last document, if a document beyond the run may have it too.
    async fn key_shared_across_end(&self, run: &Run) -> Result<Option<Vec<Bson>>> {
        let Some(last) = run.rows.last().filter(|_| run.has_more) else { return Ok(None) };
        let key = last.key(&self.travel)?;
        if let Some(next) = &run.next {
            let differs = |(ours, theirs)| {
                query::compare_collated(ours, theirs, self.strings_may_tie)
                    .is_ok_and(|order| order.is_ne())
            };
            if key.iter().zip(&next.key(&self.travel)?).any(differs) {
                return Ok(None);
            }
        }
        let second = Find {
            skip: 1,
            projection: self.travel.projection(),
            collation: self.base.collation.clone(),
            ..Find::one(self.filter_at(&key))
        };
        Ok(self.conn.find_one(self.namespace, second).await?.map(|_| key))
    }

    fn filter_at(&self, key: &[Bson]) -> Document {
        query::and(self.base.filter.clone(), keyset::at(&self.travel, key))
    }

    async fn count_at(&self, key: &[Bson]) -> Result<u64> {
        let find = Find { filter: self.filter_at(key), hint: None, ..self.base.clone() };
        self.conn.count(self.namespace, find).await
    }

    /// A gap's offset counts from the sort's start. Going backwards, this turns it into the
    /// documents passed, and those into an offset.
    async fn counted_from_other_end(&self, key: &[Bson], count: u64) -> Result<u64> {
        if self.forwards {
            return Ok(count);
        }
        Ok(self.count_at(key).await?.saturating_sub(count))
    }

    /// Reads documents of one key. The stretch has a gap only if more of them follow.
    async fn read_tied(&self, key: &[Bson], passed: u64, room: u64) -> Result<Stretch> {
        let tied = Tied {
            filter: self.filter_at(key),
            projection: self.base.projection.clone(),
            collation: self.base.collation.clone(),
            backwards: !self.forwards,
        };
        let found = self.conn.tied(self.namespace, tied, passed, room.saturating_add(1)).await?;
        let mut rows = found.rows;
        if !found.cut_short && rows.len() as u64 <= room {
            return Ok(Stretch { rows, onward: None });
        }
        rows.truncate(usize::try_from(room).unwrap_or(usize::MAX));
        let offset = self.counted_from_other_end(key, passed + rows.len() as u64).await?;
        let onward = Gap { offset: Some(offset), ..self.gap_past(key.to_vec()) };
        Ok(Stretch { rows, onward: Some(onward) })
    }

    /// Fails if a matching document holds an array at one of these paths.
    pub(super) async fn refuse_arrays(&self, paths: &[&str]) -> Result<()> {
        let holds_array = |path: &&str| doc! { *path: { "$type": "array" } };
        let branches = paths.iter().map(holds_array).collect();
        let find = Find {
            collation: self.base.collation.clone(),
            ..Find::one(query::and(self.base.filter.clone(), query::or(branches)))
        };
        if let Some(row) = self.conn.find_one(self.namespace, find).await? {
            row.key(&self.travel)?;
        }
        Ok(())
    }
}

/// The branch with both ends of its range of `_id` closed. It must already rule out the open ends.
///
/// When the server scans a cluster key backwards for a branch of an `$or`, it opens the wrong end
/// (MongoDB 8.0), so that `$lt` loses the least value of its type.
fn with_closed_ends(mut branch: Document) -> Document {
    if let Ok(tests) = branch.get_document_mut("_id") {
        for (open, closed) in [("$gt", "$gte"), ("$lt", "$lte")] {
            if let Some(end) = tests.remove(open) {
                tests.insert(closed, end);
            }
        }
    }
    branch
}
