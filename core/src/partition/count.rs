//! The sizes of hash parts, which are planned with no server.

use bson::doc;

use super::{Fitted, Part, Parts, Span};
use crate::{job::Job, target::Namespace, value::count_at};

/// Counts the documents in each of a full set of hash parts, in one pass.
pub(crate) fn count_hash_parts(namespace: &Namespace, mut parts: Vec<Part>) -> Job<Parts> {
    let namespace = namespace.clone();
    Job::new(|conn| async move {
        let mut sizes = vec![0; parts.len()];
        let Some(first @ Part { span: Span::Hash(hashes), .. }) = parts.first() else {
            return Ok(Parts { parts, sizes, findings: Vec::new() });
        };
        let fitted = Fitted::new(&conn, &namespace, first.clone()).await?.part;
        let hash = doc! { "$toHashedIndexKey": format!("${}", hashes.key) };
        let share_below = doc! { "$add": [{ "$divide": [hash, 2f64.powi(64)] }, 0.5] };
        let number = doc! { "$floor": { "$multiply": [share_below, parts.len() as i32] } };
        let pipeline = vec![
            doc! { "$match": &first.condition },
            doc! { "$group": { "_id": number, "n": { "$sum": 1 } } },
        ];
        for group in conn.read(&namespace, pipeline).await? {
            let number = (count_at(&group, "_id").unwrap_or(0) as usize).min(parts.len() - 1);
            sizes[number] += count_at(&group, "n").unwrap_or(0);
        }
        for part in &mut parts {
            part.index = fitted.index.clone();
            part.source = fitted.source;
        }
        Ok(Parts { parts, sizes, findings: Vec::new() })
    })
}
