//! Where a sample's documents are stored: in what order, and under which shard key.

use bson::{Bson, doc};

use super::Sample;
use crate::{
    error::Result,
    job::{Conn, Find, Sharding, refusal::is_lasting},
    target::{Namespace, Topology},
    value,
};

/// A sampled id is at most about 150 bytes, so this many fit in a filter.
const IDS_AT_ONCE: usize = 10_000;

pub(super) async fn add_to(
    sample: &mut Sample,
    conn: &Conn,
    database: &str,
    topology: Topology,
) -> Result<()> {
    let namespace = Namespace::new(database, &sample.collection);
    let sharding = conn.sharding(&namespace, topology).await?;
    sample.shard_key = sharding.key().cloned();
    // A clustered collection is stored by `_id`, and a list of ids would scan all that lies between them.
    let is_clustered = sample.indexes.iter().any(|index| index.options.clustered);
    // Each shard has an order of its own, and a chunk that moves goes to its end.
    if matches!(sharding, Sharding::None) && !sample.is_computed() && !is_clustered {
        sample.stored_order = stored_order(sample, conn, &namespace).await?;
    }
    Ok(())
}

/// `None` if the server will not tell, or if many rows are gone.
async fn stored_order(
    sample: &Sample,
    conn: &Conn,
    namespace: &Namespace,
) -> Result<Option<Vec<usize>>> {
    let ids: Vec<&Bson> =
        sample.rows.iter().map(|row| row.get("_id").unwrap_or(&Bson::Null)).collect();
    let mut record_ids: Vec<Option<i64>> = vec![None; ids.len()];
    for asked in ids.chunks(IDS_AT_ONCE) {
        let find = Find {
            filter: doc! { "_id": { "$in": asked.iter().map(|id| (*id).clone()).collect::<Vec<_>>() } },
            projection: doc! { "_id": 1, "place": { "$meta": "recordId" } },
            limit: asked.len() as u64,
            ..Find::default()
        };
        let found = match conn.find(namespace, find).await {
            Err(error) if is_lasting(&error) => return Ok(None),
            outcome => outcome?,
        };
        for row in found.rows {
            let row = row.decode_lossy()?;
            let id = row.get("_id").unwrap_or(&Bson::Null);
            if let Ok(position) = ids.binary_search_by(|known| value::compare(known, id)) {
                record_ids[position] = row.get("place").and_then(value::integer);
            }
        }
    }
    // The few that were deleted meanwhile count as the oldest.
    if record_ids.iter().flatten().count() * 10 <= ids.len() * 9 {
        return Ok(None);
    }
    let mut oldest_first = Vec::from_iter(0..ids.len());
    oldest_first.sort_by_key(|position| record_ids[*position]);
    let mut order = vec![0; ids.len()];
    for (age, position) in oldest_first.into_iter().enumerate() {
        order[position] = age;
    }
    Ok(Some(order))
}
