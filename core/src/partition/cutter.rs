//! Finds the keys that cut an index into even ranges, by walking it or by sampling.

use bson::{Bson, doc};

use super::{Fitted, RangeSpan, cuts::Cuts, position::Key};
use crate::{
    error::{Result, error},
    job::{Conn, Find},
    query::{self, KeyBound},
    syntax::print,
    target::{Namespace, Topology},
    value,
};

/// With this many sampled keys in a part, chance moves its size by about 2%.
const SAMPLES_PER_PART: u64 = 2000;
const MAX_SAMPLE: u64 = 200_000;
/// With one in this many of them left by a `where`, it is about 6%.
const LEAST_MATCHING: u64 = 8;

pub(super) struct Cutter<'a> {
    pub conn: &'a Conn,
    pub namespace: &'a Namespace,
    pub whole: Fitted,
    pub range: RangeSpan,
}

/// A key to cut at, and the documents between the last cut and it.
struct Place {
    key: Key,
    size: u64,
}

impl Cutter<'_> {
    pub(super) async fn refuse_arrays(&self) -> Result<()> {
        let mut suspects: Vec<&str> = self.range.key.paths().flat_map(value::steps).collect();
        if let Some(known) = &self.whole.array_paths {
            suspects.retain(|path| known.iter().any(|held| held == path));
        }
        for path in suspects {
            let holds_array = doc! { path: { "$type": "array" } };
            let find = Find::one(query::and(self.whole.part.condition.clone(), holds_array));
            if let Some(row) = self.conn.find_one(self.namespace, find).await? {
                let id = print(&row.id()?);
                return Err(error!(
                    ArrayKey,
                    "`{path}` is an array in the document {id}, which would fall in several parts"
                )
                .with_hint("split by a field with one value in each document, such as _id"));
            }
        }
        Ok(())
    }

    pub(super) async fn total(&self) -> Result<u64> {
        let condition = &self.whole.part.condition;
        // Through mongos the stored count includes what a moved chunk left behind.
        if condition.is_empty()
            && self.conn.settings().reads_latest()
            && self.conn.hello().await?.topology != Topology::Sharded
        {
            return self.conn.estimated_count(self.namespace).await;
        }
        self.conn.count(self.namespace, Find { filter: condition.clone(), ..Find::default() }).await
    }

    fn between(&self, start: KeyBound, end: KeyBound) -> Find {
        let part = &self.whole.part;
        Find { filter: part.filter_between(&self.range, start, end), ..self.whole.through(part) }
    }

    pub(super) async fn walk(&self, count: u64, total: u64) -> Result<Cuts> {
        // From a `min`, with no filter at all, the walk never leaves the index.
        let uses_min = count > 2
            && self.whole.part.condition.is_empty()
            && self.whole.can_bound(self.conn).await?;
        let mut cuts = Cuts::new(self.range.key.clone(), count, total);
        let mut left = total;
        while cuts.parts_left() > 1 {
            let size = ((left + cuts.parts_left() / 2) / cuts.parts_left()).max(1);
            let Some(place) = self.next_place(&mut cuts, size, uses_min).await? else { break };
            left = left.saturating_sub(place.size);
            cuts.push(place.key, place.size);
            self.conn.report(total - left, total);
        }
        Ok(cuts)
    }

    /// The place about `size` documents past the last cut, or `None` if the keys end first.
    async fn next_place(
        &self,
        cuts: &mut Cuts,
        size: u64,
        uses_min: bool,
    ) -> Result<Option<Place>> {
        let around = self.keys(cuts.last(), size - 1, uses_min).await?;
        let Ok([before, key]) = <[Key; 2]>::try_from(around) else { return Ok(None) };
        let collated = self.whole.part.source.collated;
        let differs =
            |(a, b)| query::compare_collated(a, b, collated).is_ok_and(|order| order.is_ne());
        if before.iter().zip(&key).any(differs) {
            return Ok(Some(Place { key, size }));
        }
        // Equal keys share a part, so a cut among them moves to the nearer end of their run.
        let only = Some((key.as_slice(), true));
        let length = self.conn.count(self.namespace, self.between(only, only)).await?;
        let up_to_run = self.between(cuts.last().map(|last| (last, true)), Some((&key, false)));
        let to_start = self.conn.count(self.namespace, up_to_run).await?;
        let to_end = to_start + length;
        cuts.note_run(&key, length);
        let is_end_nearer = to_start == 0 || to_end.abs_diff(size) < to_start.abs_diff(size);
        if is_end_nearer
            && let Some(next) = self.keys(cuts.last(), to_end, uses_min).await?.into_iter().next()
        {
            return Ok(Some(Place { key: next, size: to_end }));
        }
        Ok((to_start > 0).then_some(Place { key, size: to_start }))
    }

    /// The two keys that follow `skip` others, counting from the first document of `start`.
    async fn keys(&self, start: Option<&[Bson]>, skip: u64, uses_min: bool) -> Result<Vec<Key>> {
        let part = &self.whole.part;
        let from_start = match start {
            Some(key) if uses_min => {
                Find { min: Some(part.index_key(key)), ..self.whole.through(part) }
            }
            _ => self.between(start.map(|key| (key, true)), None),
        };
        let key = &self.range.key;
        let find =
            Find { sort: key.clone(), projection: key.projection(), skip, limit: 2, ..from_start };
        self.conn.find(self.namespace, find).await?.rows.iter().map(|row| row.key(key)).collect()
    }

    /// `None` if too little of the sample matches the `where` for the cuts to be even.
    pub(super) async fn sample(&self, count: u64) -> Result<Option<Cuts>> {
        let key = &self.range.key;
        let documents = self.conn.estimated_count(self.namespace).await?;
        let size = (count * SAMPLES_PER_PART).min(MAX_SAMPLE).min(documents).max(1);
        let pipeline = vec![
            doc! { "$sample": { "size": size as i64 } },
            doc! { "$match": &self.whole.part.condition },
            doc! { "$project": key.projection() },
            doc! { "$sort": key.to_document() },
        ];
        let rows = self.conn.rows(self.namespace, pipeline).await?;
        let keys = rows.iter().map(|row| row.key(key)).collect::<Result<Vec<Key>>>()?;
        let is_enough = size == documents || keys.len() as u64 * LEAST_MATCHING >= size;
        let scale = documents as f64 / size as f64;
        Ok(is_enough.then(|| Cuts::in_sample(key.clone(), count, &keys, scale)))
    }
}
